//! A primary and its standby, and a witness inside them of who writes to each room.

use std::{sync::Arc, time::Duration};

use harness::{PATIENCE, Postgres};
use tokio::{
    sync::watch,
    task::spawn_blocking,
    time::{Instant, sleep},
};

/// Each node has a user of its own, so this needs nothing of the nodes' own numbers or fences.
const WITNESS: &str = "
    create table public.holders (work text primary key, who name not null);
    create table public.writes (video text, who name, holder name);
    create function public.note_holder() returns trigger language plpgsql as $$ begin
        delete from public.holders where work = coalesce(new.work, old.work);
        insert into public.holders select new.work, session_user where new.work is not null;
        return null;
    end $$;
    create function public.note_write() returns trigger language plpgsql as $$ begin
        insert into public.writes
        values (new.video, session_user, (select who from public.holders where work = 'room ' || new.video));
        return null;
    end $$;
    create trigger witness after insert or delete or update of node on leases
    for each row execute function public.note_holder();
    create trigger witness after insert on tail for each row execute function public.note_write()";

const REMOVE_FENCING: &str = "
    do $$ declare
        fenced text := pg_get_functiondef('commit_changes'::regproc);
        unfenced text := replace(fenced, 'if lost_fences <> ''{}'' then', 'if false then');
    begin
        assert unfenced <> fenced, 'the fence is not where it was';
        execute unfenced;
    end $$";

pub struct Database {
    servers: [Arc<Postgres>; 2],
    primary: usize,
    /// Of each of the two servers, for the nodes' links.
    pub ports: [watch::Sender<u16>; 2],
}

async fn run<T: Send + 'static>(server: &Arc<Postgres>, work: impl FnOnce(&Postgres) -> T + Send + 'static) -> T {
    let server = server.clone();
    spawn_blocking(move || work(&server)).await.unwrap()
}

impl Database {
    pub async fn start() -> Self {
        let primary = Arc::new(Postgres::start_with(&["fsync=on"]).expect("PostgreSQL is installed"));
        let standby = Arc::new(run(&primary, Postgres::standby).await);
        let ports = [primary.port(), standby.port()].map(watch::Sender::new);
        let database = Self { servers: [primary, standby], primary: 0, ports };
        for node in 0..super::NODES {
            database.sql(&format!("create role node{node} superuser login")).await;
        }
        database.wait_for_standby("*").await;
        database
    }

    async fn sql(&self, sql: &str) -> String {
        let sql = sql.to_owned();
        run(&self.servers[self.primary], move |server| server.sql(&server.url("postgres"), &sql)).await
    }

    /// With no names, the standby is asynchronous.
    async fn wait_for_standby(&self, synchronous_names: &str) {
        self.servers[self.primary].configure(&[&format!("synchronous_standby_names='{synchronous_names}'")]);
        self.sql("select pg_reload_conf()").await;
        let wanted = if synchronous_names.is_empty() { "streaming|async" } else { "streaming|sync" };
        let deadline = Instant::now() + PATIENCE;
        while self.sql("select state, sync_state from pg_stat_replication").await != wanted {
            assert!(Instant::now() < deadline, "the standby does not stream");
            sleep(Duration::from_millis(200)).await;
        }
    }

    pub async fn watch_committers(&self) {
        self.sql(WITNESS).await;
    }

    pub async fn remove_fencing(&self) {
        self.sql(REMOVE_FENCING).await;
    }

    /// How many commits have added messages, and those that came from a node that did not hold the room.
    pub async fn committers(&self) -> (u64, String) {
        let count = self.sql("select count(*) from writes").await.parse().unwrap();
        (count, self.sql("select distinct * from writes where who is distinct from holder limit 10").await)
    }

    pub async fn crash(&self) {
        run(&self.servers[self.primary], Postgres::crash).await;
    }

    pub async fn restart(&self) {
        run(&self.servers[self.primary], Postgres::restart).await;
        self.wait_for_standby("*").await;
    }

    /// After a crash. The promoted server gets a new standby, and its commits wait for that.
    pub async fn promote(&mut self) {
        let old = self.primary;
        self.primary = 1 - old;
        self.servers[self.primary].configure(&["synchronous_standby_names='*'"]);
        self.sql("select pg_reload_conf()").await;
        run(&self.servers[self.primary], Postgres::promote).await;
        self.servers[old] = Arc::new(run(&self.servers[self.primary], Postgres::standby).await);
        self.ports[old].send_replace(self.servers[old].port());
        self.wait_for_standby("*").await;
    }

    /// The primary goes on alone.
    pub async fn stop_standby(&self) {
        self.wait_for_standby("").await;
        run(&self.servers[1 - self.primary], Postgres::stop).await;
    }

    pub async fn start_standby(&self) {
        run(&self.servers[1 - self.primary], Postgres::restart).await;
    }
}
