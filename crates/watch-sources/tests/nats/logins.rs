//! Each way into a broker.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use data_encoding::BASE64URL_NOPAD;
use nats_rig::{Client, Server, lacks, needs_nats_server};
use nkeys::KeyPair;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use watch_sources::NatsOptions;

use crate::rig::{Reader, logs_at, refusal};

/// A server that holds one message, and then has these settings.
fn guarded_by(settings: &str) -> Server {
    let mut server = Server::with_streams();
    server.client().publish("logs.web", "inside");
    server.restart_with(settings);
    server
}

async fn gets_in(mut options: NatsOptions) {
    options.from_start = true;
    assert_eq!(Reader::open(options).take(1).await, ["inside"]);
}

fn with_file(server: &Server, folder: &Path, content: &str) -> NatsOptions {
    std::fs::write(folder.join("login"), content).unwrap();
    let mut options = logs_at(&server.url());
    options.broker.credentials = Some(folder.join("login"));
    options
}

#[tokio::test]
async fn a_token_or_a_password_works_in_the_url_or_in_a_file_and_is_never_shown() {
    needs_nats_server!();
    let folder = tempfile::tempdir().unwrap();
    for (settings, login) in
        [("token: s3cret", "s3cret"), ("user: u, password: s3cret", "u:s3cret")]
    {
        let server = guarded_by(&format!("authorization {{ {settings} }}"));
        gets_in(logs_at(&format!("nats://{login}@{}", server.address()))).await;
        gets_in(with_file(&server, folder.path(), &format!("\u{feff}{login}\r\n\r\n"))).await;

        let wrong = logs_at(&format!("nats://{login}-not@{}", server.address()));
        let said = format!("{wrong:?} {}", refusal(wrong.clone()));
        assert!(said.contains("refuses the login") && !said.contains("s3cret"), "{said}");
    }
}

#[tokio::test]
async fn an_nkey_seed_works() {
    needs_nats_server!();
    let (user, folder) = (KeyPair::new_user(), tempfile::tempdir().unwrap());
    let server =
        guarded_by(&format!("authorization {{ users: [{{ nkey: {} }}] }}", user.public_key()));
    gets_in(with_file(&server, folder.path(), &user.seed().unwrap())).await;
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = 2.into();
    let claims = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats});
    let encode = |part: Value| BASE64URL_NOPAD.encode(part.to_string().as_bytes());
    let header = encode(json!({"typ": "JWT", "alg": "ed25519-nkey"}));
    let signed = format!("{header}.{}", encode(claims));
    format!("{signed}.{}", BASE64URL_NOPAD.encode(&issuer.sign(signed.as_bytes()).unwrap()))
}

#[tokio::test]
async fn a_credentials_file_works() {
    needs_nats_server!();
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let (system, account) = (KeyPair::new_account(), KeyPair::new_account());
    let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "imports": -1,
        "disk_storage": -1, "streams": -1, "consumer": -1});
    let mut server = Server::stopped();
    server.restart_with(&format!(
        "operator: {}\nsystem_account: {system_key}\nresolver: MEMORY\n\
         resolver_preload {{ {system_key}: {}, {}: {} }}",
        jwt(&operator, &operator, json!({"type": "operator"})),
        jwt(&operator, &system, json!({"type": "account"})),
        account.public_key(),
        jwt(&operator, &account, json!({"type": "account", "limits": limits})),
        system_key = system.public_key(),
    ));
    let user_jwt = |is_bearer: bool| {
        let nats = json!({"type": "user", "subs": -1, "data": -1, "payload": -1, "bearer_token": is_bearer});
        jwt(&account, &user, nats)
    };
    let mut client = Client::connect(server.address(), json!({"jwt": user_jwt(true)})).unwrap();
    client.create_stream(&json!({"name": "LOGS", "subjects": ["logs.>"]}));
    client.publish("logs.web", "inside");

    let credentials = format!(
        "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
        user_jwt(false),
        user.seed().unwrap()
    );
    let folder = tempfile::tempdir().unwrap();
    gets_in(with_file(&server, folder.path(), &credentials)).await;
    gets_in(with_file(&server, folder.path(), &credentials.replace('\n', "\r\n"))).await;
    assert!(refusal(logs_at(&server.url())).contains("refuses the login"));
}

/// A certificate for `server` that vouches for itself, and its key.
fn certify(server: &Server, folder: &Path) -> (PathBuf, PathBuf) {
    let made = Command::new("openssl")
        .args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split(' '))
        .args("-subj /CN=rig -out cert.pem -keyout key.pem".split(' '))
        .args(["-addext", "basicConstraints=CA:FALSE", "-addext"])
        .arg(format!("subjectAltName=IP:{}", server.address().ip()))
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(made.status.success(), "{made:?}");
    (folder.join("cert.pem"), folder.join("key.pem"))
}

#[tokio::test]
async fn tls_works_with_a_trusted_certificate_only() {
    needs_nats_server!();
    if lacks("openssl") {
        return;
    }
    let (mut server, folder) = (guarded_by(""), tempfile::tempdir().unwrap());
    let (certificate, key) = certify(&server, folder.path());
    server.restart_with(&format!("tls {{ cert_file: {certificate:?}, key_file: {key:?} }}"));
    let mut options = logs_at(&format!("tls://{}", server.address()));
    assert!(refusal(options.clone()).contains("name its file in `nats_ca`"));
    options.broker.authorities = Some(certificate);
    gets_in(options).await;
}

/// A proxy stands in for `handshake_first`, which Debian's server is too old for.
#[tokio::test]
async fn a_broker_that_wants_the_tls_handshake_first_gets_it() {
    needs_nats_server!();
    if lacks("openssl") {
        return;
    }
    let (server, folder) = (guarded_by(""), tempfile::tempdir().unwrap());
    let (certificate, key) = certify(&server, folder.path());
    let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
    #[allow(deprecated, reason = "the NATS client brings the only provider")]
    let config = ServerConfig::builder().with_no_client_auth();
    let config = config.with_single_cert(chain, PrivateKeyDer::from_pem_file(key).unwrap());
    let (tls, broker) = (TlsAcceptor::from(Arc::new(config.unwrap())), server.address());
    let proxy = TcpListener::bind((broker.ip(), 0)).await.unwrap();
    let mut options = logs_at(&format!("tls://{}", proxy.local_addr().unwrap()));
    tokio::spawn(async move {
        loop {
            if let Ok(mut client) = tls.accept(proxy.accept().await.unwrap().0).await {
                let mut broker = TcpStream::connect(broker).await.unwrap();
                let _ = tokio::io::copy_bidirectional(&mut client, &mut broker).await;
            }
        }
    });
    options.broker.authorities = Some(certificate);
    options.from_start = true;
    // Arming blocks, and the proxy needs this thread.
    let mut reader = tokio::task::spawn_blocking(|| Reader::open(options)).await.unwrap();
    assert_eq!(reader.take(1).await, ["inside"]);
}
