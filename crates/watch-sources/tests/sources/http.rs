//! Hearing POSTs on loopback.
#![cfg(feature = "http")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use tokio::task::{JoinHandle, spawn_blocking};
use watch_sources::{HttpOptions, Intake, Source};

use crate::listener::Listener;
use crate::scratch::Scratch;

/// With the body and the signature below, the example in GitHub's guide to validating deliveries.
const SECRET: &str = "It's a Secret to Everybody";
const BEARER: &str = "Authorization: Bearer It's a Secret to Everybody\r\n";
const SIGNED: &str = "X-Hub-Signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17\r\n";

fn options(scratch: &Scratch, address: &str, secret: &str) -> HttpOptions {
    std::fs::write(scratch.path("secret"), secret).unwrap();
    HttpOptions::new(address, scratch.path("secret")).unwrap()
}

fn listen() -> (Listener, SocketAddr) {
    let scratch = Scratch::new(true);
    let source =
        Source::http(options(&scratch, "127.0.0.1:0", &format!("\u{feff}{SECRET}\r\n"))).unwrap();
    let address = source.address().unwrap();
    (Listener::new(source), address)
}

/// The status of the answer.
fn send(address: SocketAddr, request: String) -> JoinHandle<u16> {
    spawn_blocking(move || {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        let mut line = String::new();
        BufReader::new(socket).read_line(&mut line).unwrap();
        line[9..12].parse().unwrap()
    })
}

fn post(address: SocketAddr, headers: &str, body: &str) -> JoinHandle<u16> {
    let len = body.len();
    send(
        address,
        format!(
            "POST /any/path HTTP/1.1\r\nHost: x\r\n{headers}Content-Length: {len}\r\n\r\n{body}"
        ),
    )
}

async fn keep(heard: &mut Listener, lines: &[&str]) {
    heard.until(|heard| heard.source.awaits_confirmation()).await;
    heard.hears(lines).await;
    heard.source.confirm(heard.source.position());
}

#[tokio::test]
async fn a_body_is_accepted_only_once_it_is_confirmed() {
    let (mut heard, address) = listen();
    let first = post(address, BEARER, "{\n  \"a\": \"b c\"\n}\n");
    keep(&mut heard, &[r#"{"a":"b c"}"#]).await;
    assert_eq!(first.await.unwrap(), 202);
    let second = post(address, SIGNED, "Hello, World!");
    heard.hears(&["Hello, World!"]).await;
    heard.source.confirm(heard.source.position() - 1);
    heard.source.stop().await;
    assert_eq!(second.await.unwrap(), 503);
    assert!(TcpStream::connect(address).is_err());
}

#[tokio::test]
async fn refusals_are_counted_and_not_heard() {
    let (mut heard, address) = listen();
    let too_large = "x".repeat((25 << 20) + 1);
    let chunked = format!(
        "POST / HTTP/1.1\r\n{BEARER}Transfer-Encoding: chunked\r\n\r\n1900001\r\n{too_large}\r\n0\r\n\r\n"
    );
    let refused = [
        (post(address, "", "no"), 401),
        (post(address, "Authorization: Bearer It's a Secret\r\n", "no"), 401),
        (post(address, "Authorization: Bearer \r\n", "no"), 401),
        (post(address, SIGNED, "Hello, World?"), 401),
        (post(address, BEARER, &too_large), 413),
        (send(address, chunked), 413),
        (post(address, &format!("{BEARER}Content-Encoding: gzip\r\n"), "no"), 415),
        (post(address, &format!("{BEARER}{}", "X: y\r\n".repeat(200)), "no"), 431),
        (send(address, format!("GET / HTTP/1.1\r\n{BEARER}\r\n")), 405),
        (send(address, "not HTTP\r\n\r\n".into()), 400),
    ];
    let count = refused.len() as u64;
    for (answer, status) in refused {
        assert_eq!(answer.await.unwrap(), status);
    }
    heard.source.set_intake(Intake::Full);
    assert_eq!(post(address, BEARER, "paused").await.unwrap(), 503);
    heard.source.set_intake(Intake::Open);
    let largest = post(address, BEARER, &too_large[1..]);
    heard.lines_are(&[&too_large[1..]]).await;
    heard.source.confirm(heard.source.position());
    assert_eq!(largest.await.unwrap(), 202);
    heard.until(|heard| heard.remarks.len() == 3).await;
    heard.remarks.sort();
    let said: Vec<_> = heard.remarks.iter().map(|remark| &remark[..34]).collect();
    let lost = [(1, 415), (1, 503), (2, 413)];
    assert_eq!(
        said,
        lost.map(|(count, status)| format!("{count} request(s) were refused with {status}"))
    );
    heard.source.health().wait_for(|health| health.refused == Some(count + 1)).await.unwrap();
}

#[tokio::test]
async fn connections_that_say_nothing_make_room_for_a_sender() {
    let (mut heard, address) = listen();
    let mut idle: Vec<_> = (0..300).map(|_| TcpStream::connect(address).unwrap()).collect();
    let answer = post(address, BEARER, "through");
    keep(&mut heard, &["through"]).await;
    assert_eq!(answer.await.unwrap(), 202);
    let mut last_words = String::new();
    idle[0].read_to_string(&mut last_words).unwrap();
    assert!(last_words.starts_with("HTTP/1.1 503 "), "{last_words}");
}

#[tokio::test]
async fn every_signed_request_of_a_crowd_is_answered() {
    let (mut heard, address) = listen();
    let answers = spawn_blocking(move || {
        let begin = |_| {
            let mut socket = TcpStream::connect(address).unwrap();
            write!(socket, "POST / HTTP/1.1\r\n{SIGNED}Content-Length: 13\r\n\r\n").unwrap();
            socket
        };
        let mut sockets: Vec<_> = (0..300).map(begin).collect();
        // The last has a place only once the first has had to make room.
        sockets[0].peek(&mut [0]).unwrap();
        sockets.iter_mut().for_each(|socket| _ = socket.write_all(b"Hello, World!"));
        let status = |mut socket: TcpStream| {
            let mut line = [0; 12];
            socket.read_exact(&mut line).unwrap();
            String::from_utf8_lossy(&line[9..]).into_owned()
        };
        sockets.into_iter().map(status).collect::<Vec<_>>()
    });
    let confirm_all = async {
        loop {
            heard.step().await;
            heard.source.confirm(heard.source.position());
        }
    };
    let answers =
        tokio::select! { answers = answers => answers.unwrap(), () = confirm_all => return };
    let count = |status: &str| answers.iter().filter(|answer| *answer == status).count();
    assert_eq!((count("202"), count("503")), (heard.lines.len(), 300 - heard.lines.len()));
}

#[tokio::test]
async fn gitlabs_token_works_and_a_signature_tells_a_loss_from_a_strangers_request() {
    let (mut heard, address) = listen();
    let answer = post(address, &format!("X-Gitlab-Token: {SECRET}\r\n"), "pipeline");
    keep(&mut heard, &["pipeline"]).await;
    assert_eq!(answer.await.unwrap(), 202);
    let compressed = format!("{SIGNED}Content-Encoding: gzip\r\n");
    for body in ["Hello, World?", "Hello, World!"] {
        assert_eq!(post(address, &compressed, body).await.unwrap(), 415);
    }
    heard.remarks_once("1 request(s) were refused with 415").await;
}

#[tokio::test]
async fn a_body_that_stalls_is_given_up() {
    let (_heard, address) = listen();
    let answer = send(address, format!("POST / HTTP/1.1\r\n{BEARER}Content-Length: 9\r\n\r\nhalf"));
    while !answer.is_finished() {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        tokio::time::pause();
        tokio::time::advance(std::time::Duration::from_millis(500)).await;
        tokio::time::resume();
    }
    assert_eq!(answer.await.unwrap(), 408);
}

#[tokio::test]
async fn a_bad_address_or_secret_is_refused_at_once() {
    let (_heard, taken) = listen();
    let scratch = Scratch::new(true);
    let refusal = |address: &str, secret| {
        Source::http(options(&scratch, address, secret)).unwrap_err().to_string()
    };
    assert!(refusal(&taken.to_string(), SECRET).contains("choose another port"));
    assert!(refusal("0", " \n").contains("is empty"));
    assert!(refusal("0", "fifteen letters\r\n").contains("under 16 bytes"));
    assert!(HttpOptions::new("example:80", "secret").is_err());
    assert!(HttpOptions::new(":9000", "secret").unwrap().address.ip().is_loopback());
}
