//! What a read takes out of a backlog.

use serde_json::json;

use crate::rig::{LOG, Peer, World, assert_has, notice};

#[test]
fn output_that_cannot_be_printed_is_not_consumed() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    world.log("one");
    world.until_heard(1);
    for options in ["", "--wait", "--json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut output = world.command(&format!("output log --profile p.toml {options}"));
        assert!(!output.stdout(writer).status().unwrap().success());
    }
    assert_has(world.ask("output log"), "one\n");
    world.log("two");
    assert_eq!(world.ask("wait"), notice("two"));
}

#[test]
fn what_happens_before_a_read_is_acknowledged_still_wakes() {
    let world = World::with("");
    let _daemon = world.daemon();
    world.ask("arm --label job -c 'echo one; until [ -e go ]; do sleep 0.02; done; echo two'");
    world.until_heard(1);
    let mut peer = Peer::connect(&world.state("control.sock"));
    assert_eq!(peer.ok(json!({"op": "output", "job": "job", "acknowledge": true}))["text"], "one");
    world.write("go", "");
    world.until_status(|status| status["jobs"][0]["status"] == "completed");
    peer.ok(json!({"op": "read", "output": true}));
    let wake = world.ask("wait");
    assert_has(&wake, "1 line:\ntwo\n");
    assert_has(&wake, "[status: completed");
}
