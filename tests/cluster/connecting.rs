//! Reaching the database, and making its schema.

use std::{fs, net::TcpListener, path::Path, process::Command};

use chatspool::store::{Database, StoreError};
use futures_util::future::join_all;
use harness::Postgres;

async fn open(url: &str) -> Result<Database, StoreError> {
    Database::open(&url.parse().unwrap()).await
}

async fn refusal(url: &str) -> String {
    open(url).await.err().unwrap_or_else(|| panic!("{url} was opened")).to_string()
}

#[tokio::test]
async fn nodes_that_start_together_make_the_schema_once_and_a_newer_one_is_refused() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    for opened in join_all((0..4).map(|_| open(&url))).await {
        opened.unwrap();
    }
    assert_eq!(postgres.sql(&url, "select version from schema_version"), "1");

    postgres.sql(&url, "update schema_version set version = 2");
    assert!(refusal(&url).await.contains("has version 2, and this chatspool knows versions up to 1; upgrade"));
}

#[tokio::test]
async fn a_database_that_cannot_be_used_is_refused_by_its_cause() {
    let Some(postgres) = Postgres::start() else { return };
    let admin = postgres.new_database();
    postgres.sql(&admin, "create user ann password 's3cret'");
    postgres.write("pg_hba.conf", b"host all postgres 127.0.0.1/32 trust\nhost all ann 127.0.0.1/32 scram-sha-256\n");
    postgres.restart();
    let as_ann = |password: &str| admin.replace("postgres@", &format!("ann:{password}@"));

    for (url, cause) in [
        (as_ann("s3cret2"), "password authentication failed for user \"ann\""),
        (as_ann("s3cret"), "permission denied for database test0; make the user the owner"),
        (as_ann("s3cret").replace("test0", "other"), "database \"other\" does not exist"),
        (as_ann("s3cret") + "?sslmode=require", "server does not support TLS"),
        (as_ann("s3cret") + "?sslmode=verify-ca&sslrootcert=/nowhere.pem", "cannot read sslrootcert /nowhere.pem"),
    ] {
        let error = refusal(&url).await;
        assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
    }
    postgres.sql(&admin, "create schema chatspool authorization ann");
    open(&as_ann("s3cret")).await.unwrap();

    postgres.stop();
    let error = refusal(&admin).await;
    assert!(error.contains(&format!("127.0.0.1:{}: ", postgres.port())) && error.contains("refused"), "{error}");
}

#[tokio::test]
async fn a_list_of_hosts_ends_on_the_primary_before_and_after_a_failover() {
    let Some(primary) = Postgres::start() else { return };
    let standby = primary.standby();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let ports = [standby.port(), silent.local_addr().unwrap().port(), primary.port()];
    let hosts = ports.map(|port| format!("127.0.0.1:{port}")).join(",");
    let database = open(&format!("postgres://postgres@{hosts}/postgres?connect_timeout=1")).await.unwrap();
    let port = async || -> Result<i32, StoreError> {
        Ok(database.client().await?.query_one("select inet_server_port()", &[]).await?.get(0))
    };
    assert_eq!(port().await.unwrap(), i32::from(primary.port()));

    primary.crash();
    let error = database.dedicated().await.unwrap_err();
    assert!(matches!(error, StoreError::Unreachable(_)), "{error}");
    for cause in ["refused", "it is a standby", "no answer within 1s"] {
        assert!(error.to_string().contains(cause), "{error}");
    }
    standby.promote();
    assert_eq!(port().await.unwrap(), i32::from(standby.port()));
}

/// Makes NAME.pem and NAME.key, for `localhost`.
fn make_certificate(folder: &Path, name: &str, signer: Option<&str>) {
    let mut words = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} -out {name}.pem \
         -keyout {name}.key -addext subjectAltName=DNS:localhost"
    );
    if let Some(signer) = signer {
        words += &format!(" -CA {signer}.pem -CAkey {signer}.key -addext basicConstraints=CA:FALSE");
    }
    let output = Command::new("openssl").args(words.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test]
async fn each_sslmode_checks_what_libpq_checks() {
    let Some(postgres) = Postgres::start() else { return };
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    make_certificate(folder, "root", None);
    make_certificate(folder, "other", None);
    make_certificate(folder, "server", Some("root"));
    make_certificate(folder, "postgres", Some("root"));
    for (name, file) in [("server.crt", "server.pem"), ("server.key", "server.key"), ("root.crt", "root.pem")] {
        postgres.write(name, &fs::read(folder.join(file)).unwrap());
    }
    postgres.sql(&postgres.url("postgres"), "create database signed");
    postgres.write("pg_hba.conf", b"hostssl signed all 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 trust\n");
    postgres.configure(&["ssl=on", "ssl_ca_file='root.crt'"]);
    postgres.restart();

    for (host, rest, cause) in [
        ("127.0.0.1", "postgres", None),
        ("127.0.0.1", "postgres?sslmode=disable", Some("no encryption")),
        ("127.0.0.1", "postgres?sslmode=require", None),
        ("127.0.0.1", "postgres?sslmode=require&sslrootcert=./other.pem", Some("UnknownIssuer")),
        ("127.0.0.1", "postgres?sslmode=verify-ca&sslrootcert=./root.pem", None),
        ("127.0.0.1", "postgres?sslmode=verify-ca&sslrootcert=./server.pem", None),
        ("127.0.0.1", "postgres?sslmode=verify-full&sslrootcert=./root.pem", Some("not valid for name")),
        ("localhost", "postgres?sslmode=verify-full&sslrootcert=./root.pem", None),
        ("localhost", "postgres?sslmode=verify-full&sslrootcert=./other.pem", Some("UnknownIssuer")),
        ("localhost", "postgres?sslmode=verify-full", Some("UnknownIssuer")),
        ("localhost", "signed", Some("requires a valid client certificate")),
        ("localhost", "signed?sslcert=./postgres.pem&sslkey=./postgres.key", None),
    ] {
        let rest = rest.replace("./", &format!("{}/", folder.display()));
        let url = format!("postgres://postgres@{host}:{}/{rest}", postgres.port());
        match (open(&url).await, cause) {
            (Ok(_), None) => {}
            (Err(StoreError::Database(why)), Some(cause)) if why.contains(cause) => {}
            (outcome, _) => panic!("{url}: {:?}", outcome.err()),
        }
    }
}
