//! A profile's own watches.

use crate::rig::{LOG, World, assert_has, notice, until};

#[test]
fn one_that_fails_to_arm_is_journalled_and_told_once_while_the_others_go_on() {
    let world = World::with(&format!("{LOG}[[watch]]\nlabel = 'bad'\nfile = 'x'\npattern = '('"));
    let daemon = world.daemon();
    assert_has(daemon.entry("failed to arm"), "standing watch bad (line 7)");
    assert_has(world.ask("wait"), "[status: failed, could not arm: ");
    daemon.terminate();

    let daemon = world.daemon();
    daemon.entry("failed to arm");
    world.log("one");
    assert_eq!(world.ask("wait"), notice("one"));
}

#[test]
fn the_cap_holds_for_them_too() {
    let world = World::with(&format!("[limits]\nmax_watches = 1\n{LOG}[[watch]]\nfile = 'x'"));
    assert_has(
        world.fails("check --profile p.toml", 2),
        "p.toml:6: this watch passes the cap of 1",
    );
    let daemon = world.daemon();
    assert_has(daemon.entry("failed to arm"), "the cap of 1 watches is reached");
    assert_has(world.fails("arm -f y --profile p.toml", 2), "the cap of 1 watches is reached");
}

#[test]
fn a_command_that_fails_is_started_again_and_says_so() {
    let world = World::with("[[watch]]\ncommand = 'mkdir tried 2>&- && exit 3; echo fine'");
    let _daemon = world.daemon();
    assert_has(world.ask("wait"), "stream died (exit code: 3); restarting in 1s");
    world.until_status(|status| status["jobs"][0]["status"] == "completed");
    assert_has(world.ask("wait"), "fine");
}

#[test]
fn the_restart_policy_can_be_always_or_never() {
    let world = World::with(
        "[[watch]]\ncommand = 'echo >>always'\nrestart = 'always'\n\
         [[watch]]\ncommand = 'echo >>never; exit 3'\nrestart = 'never'",
    );
    let _daemon = world.daemon();
    until("a second run", || world.lines("always").len() > 1);
    assert_has(world.ask("wait watch-2"), "[status: failed, stream died (exit code: 3)]");
    assert_eq!(world.lines("never").len(), 1);
}

#[test]
fn one_that_was_killed_comes_back_at_the_next_start() {
    let world = World::with(LOG);
    let daemon = world.daemon();
    world.ask("kill log");
    daemon.terminate();
    let _daemon = world.daemon();
    assert_eq!(world.ask("list"), "watch-1 [watch] killed — log\nwatch-2 [watch] running — log");
}

#[test]
fn paths_start_at_the_profiles_folder() {
    let world = World::new();
    world.write("etc/shop.toml", "[[watch]]\ncommand = 'pwd'\n[[watch]]\nfile = 'a.log'");
    let daemon =
        crate::rig::Daemon::start(&world, &mut world.command("daemon --profile etc/shop.toml"));
    daemon.entry("up");
    world.append("etc/a.log", "found");
    assert_has(
        world.run("wait watch-1 --profile ./etc/../etc/shop.toml"),
        &format!("\n{}", world.path("etc").display()),
    );
    assert_has(world.run("wait watch-2 --profile etc/shop.toml"), "found");
}
