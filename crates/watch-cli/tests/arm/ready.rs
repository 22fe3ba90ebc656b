//! `--ready` and `--ready-port` in the foreground.

use tokio::net::TcpSocket;

use crate::rig::Folder;

#[test]
fn ready_is_said_once_whatever_the_filter_and_the_command_goes_on() {
    let script = "echo up >&2; echo up again >&2; until [ -e go ]; do sleep 0.02; done; echo ERROR; sleep 600";
    let folder = Folder::new();
    let armed = folder.arm(&["-c", script, "-e", "ERROR", "--stream", "stdout", "--ready", "up"]);
    assert_eq!(armed.next()["text"], "[watch echo · watch-1] 0 lines:\nup\n[watch: ready]");
    folder.append("go", "");
    assert_eq!(armed.next()["text"], "[watch echo · watch-1] 1 line:\nERROR");
}

#[tokio::test]
async fn a_port_is_ready_only_once_it_accepts() {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port().to_string();
    let folder = Folder::new();
    let armed = folder.arm(&["-c", "sleep 600", "--ready-port", &port, "--ready-timeout", "200ms"]);
    assert!(armed.next()["text"].as_str().unwrap().contains("\n[watch: not ready after 200ms]"));
    let _listener = socket.listen(8).unwrap();
    assert_eq!(armed.next()["text"], "[watch sleep · watch-1] 0 lines:\n[watch: ready]");
}

#[test]
fn bad_readiness_and_bad_conditions_are_refused() {
    for (arguments, fix) in [
        (["--ready-timeout", "5s"], "add --ready, --ready-port, --ready-url or --ready-file"),
        (["--ready-port", "0"], "port 0"),
        (["--ready", ""], "an empty --ready"),
        (["--where", "level == error"], "'level = error'"),
    ] {
        let (status, _, stderr) = Folder::new().run(&[&["-c", "true"], &arguments[..]].concat());
        assert!(status == 2 && stderr.contains(fix), "{stderr}");
    }
}
