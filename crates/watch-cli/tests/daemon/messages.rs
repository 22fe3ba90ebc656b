//! `watch say`.

use crate::rig::{Agent, LOG, World, assert_has, notice};

#[test]
fn messages_outlive_a_crash_in_their_order_until_they_are_acknowledged() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    for words in ["first", "second", "third"] {
        world.ask(&format!("say {words}"));
    }
    assert_eq!([agent.turn(), agent.prompt()], ["first", "second"]);
    assert_has(world.ask("status"), "messages: 2 not yet acknowledged");
    daemon.kill();

    let daemon = world.launch();
    let mut agent = Agent::resumed(&world, "s1");
    assert_eq!([agent.turn(), agent.turn()], ["second", "third"]);
    world.until_status(|status| status["messages"] == 0);
    daemon.kill();

    let _daemon = world.launch();
    let mut agent = Agent::resumed(&world, "s1");
    world.log("one");
    assert_eq!(agent.turn(), notice("one"));
}

#[test]
fn a_dash_reads_the_message_from_stdin() {
    let world = World::with_acp("");
    let (_daemon, mut agent) = world.briefed();
    let say = |stdin: String| world.watch("say - --profile p.toml").write_stdin(stdin).assert();
    say("\u{feff}two\n  lines\r\n".into()).success();
    assert_eq!(agent.turn(), "two\n  lines");
    say(String::new()).code(2);
    say("x".repeat((1 << 20) + 1)).code(2);
}

#[test]
fn say_can_wait_through_a_failure_for_the_answer_which_the_history_keeps() {
    let world = World::with_acp("");
    let (daemon, mut agent) = world.briefed();
    world.fails("say first --wait --timeout 10ms --profile p.toml", 124);
    assert_eq!(agent.turn(), "first");

    let mut say = world.watch("say how is it --wait --profile p.toml");
    let asking = std::thread::spawn(move || say.assert());
    agent.prompt();
    agent.fail("overloaded");
    agent.prompt();
    agent.say("All \x1b[1mwell at https://me:hunter2@db");
    agent.stop("end_turn");
    asking.join().unwrap().success().stdout("All well at https://me:[redacted]@db\n");
    daemon.entry("message: All well");
    let row = world.json("history")["wakes"][2].take();
    assert_eq!((row["text"].as_str(), row["tries"].as_u64()), (Some("how is it"), Some(2)));

    let mut say = world.watch("say do harm --wait --profile p.toml");
    let asking = std::thread::spawn(move || say.assert());
    agent.prompt();
    agent.stop("refusal");
    asking.join().unwrap().code(1).stdout("(no answer)\n");
}
