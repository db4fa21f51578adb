//! Faults, counts and waits, for the whole site or for one video.

use std::sync::Arc;

use tokio::sync::watch;

use crate::fault::{Fault, Rule};
use crate::world::Shared;
use crate::world::traffic::{Endpoint, Request, Scope};

/// The methods that [`FakeYoutube`](crate::FakeYoutube) and [`Video`](crate::Video) share; both dereference to this.
/// Through a video they cover only the requests that name it.
#[derive(Clone)]
pub struct Control {
    pub(crate) shared: Arc<Shared>,
    pub(crate) video: Option<String>,
}

impl Control {
    fn scope(&self, endpoint: Endpoint) -> Scope {
        Scope { endpoint, video: self.video.clone() }
    }

    /// Scripts the next `times` requests, or [`ALWAYS`](crate::ALWAYS) all. Faults queue in the order given.
    pub fn fail(&self, endpoint: Endpoint, times: u64, fault: Fault) {
        self.shared.world.lock().rules.push(Rule { scope: self.scope(endpoint), times, fault });
    }

    /// Forgets this video's faults; or, on the site, everybody's.
    pub fn clear_faults(&self) {
        self.shared.world.lock().rules.retain(|rule| self.video.is_some() && rule.scope.video != self.video);
    }

    /// Holds the requests that arrive from now on, until the gate is opened or dropped.
    #[must_use = "a gate opens when it is dropped"]
    pub fn hold(&self, endpoint: Endpoint) -> Gate {
        let sender = watch::Sender::new(());
        self.shared.world.lock().gates.push((self.scope(endpoint), sender.clone()));
        Gate { shared: self.shared.clone(), sender }
    }

    /// How many requests have arrived.
    pub fn count(&self, endpoint: Endpoint) -> u64 {
        self.shared.world.lock().traffic.count(&self.scope(endpoint)).arrived
    }

    /// The matching requests among the site's last 4,096, oldest first.
    pub fn requests(&self, endpoint: Endpoint) -> Vec<Request> {
        let scope = self.scope(endpoint);
        self.shared.world.lock().traffic.log.iter().filter(|request| scope.covers(request)).cloned().collect()
    }

    /// Waits until `total` requests have arrived since the start, answered or not.
    pub async fn wait_count(&self, endpoint: Endpoint, total: u64) {
        let scope = self.scope(endpoint);
        let what = format!("{total} requests of {scope:?}");
        self.shared.wait(what, |world| world.traffic.count(&scope).arrived >= total).await;
    }

    /// Waits for `more` answers, faulty ones included, counted from this call rather than from the `await`.
    pub fn wait_answers(&self, endpoint: Endpoint, more: u64) -> impl Future<Output = ()> + use<> {
        let shared = self.shared.clone();
        let scope = self.scope(endpoint);
        let total = shared.world.lock().traffic.count(&scope).answered + more;
        let what = format!("{more} more answers to {scope:?}");
        async move { shared.wait(what, |world| world.traffic.count(&scope).answered >= total).await }
    }

    /// [`Control::wait_answers`] for `get_live_chat`.
    pub fn wait_polls(&self, more: u64) -> impl Future<Output = ()> + use<> {
        self.wait_answers(Endpoint::LiveChat, more)
    }

    /// Waits until no fault scripted through this handle has turns left. The last answer may still be on its way.
    pub async fn wait_faults_used(&self) {
        let is_spent = |rule: &Rule| rule.times == 0 || rule.scope.video != self.video;
        self.shared.wait("its scripted faults to be used".into(), |world| world.rules.iter().all(is_spent)).await;
    }
}

/// Holds requests. Each is answered from the state at the time when the gate opens.
pub struct Gate {
    shared: Arc<Shared>,
    sender: watch::Sender<()>,
}

impl Gate {
    /// How many requests are waiting.
    pub fn held(&self) -> usize {
        self.sender.receiver_count()
    }

    pub async fn wait_held(&self, count: usize) {
        self.shared.wait(format!("{count} requests at a gate"), |_| self.held() >= count).await;
    }

    pub fn open(self) {}
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.shared.world.lock().gates.retain(|(_, gate)| !gate.same_channel(&self.sender));
    }
}
