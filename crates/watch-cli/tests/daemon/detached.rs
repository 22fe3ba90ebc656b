//! The built-in profile, whose daemon `watch arm --detach` starts.

use std::collections::BTreeSet;

use crate::rig::{Process, World, assert_has, notice};

#[test]
fn nothing_but_a_good_watch_starts_the_daemon() {
    let world = World::new();
    assert_eq!(world.run("list"), "(no background jobs)");
    assert_has(world.fails("wait", 1), "nothing can arrive");
    world.fails("arm --detach -f app.log -e '('", 2);
    assert!(!world.path("state").exists());
}

#[test]
fn a_watch_outlives_its_caller_and_its_daemon() {
    let world = World::new();
    assert_eq!(world.run("arm --detach -f app.log --label log"), "watch-1");
    world.log("one");
    assert_eq!(world.run("wait"), notice("one"));
    world.kill_default_daemon();
    world.log("two");
    assert_eq!(world.run("wait"), notice("two"));
}

#[test]
fn callers_that_race_share_one_daemon() {
    let world = World::new();
    let start = |_| {
        Process::start(world.command("arm --detach -f app.log").stdout(std::process::Stdio::null()))
    };
    let mut callers: Vec<_> = (0..4).map(start).collect();
    assert!(callers.iter_mut().all(|caller| caller.exit_code() == Some(0)));
    assert_eq!(world.run("list").lines().collect::<BTreeSet<_>>().len(), 4);
}

#[test]
fn each_project_is_an_owner_that_sees_only_its_own() {
    let world = World::new();
    world.write("other/.git", "");
    world.write("other/src/keep", "");
    let within =
        |folder, arguments| world.watch(arguments).current_dir(world.path(folder)).assert();
    world.run("arm --detach -f app.log --label log");
    within("other/src", "arm --detach -f ../../app.log --label theirs").success();
    world.log("one");

    let others = format!("1 job(s) of other owners are running ({})", world.path("").display());
    let hint = format!("[watch: {others}; `watch list --all` shows them]");
    within("other", "list").stdout(format!("watch-2 [watch] running — theirs\n{hint}\n"));
    within("other", "kill watch-1").code(2);
    within("other", "output watch-1").code(2);
    within("other", "wait").stdout("[watch theirs · watch-2] 1 line:\none\n");
    assert_eq!(world.run("wait"), notice("one"));
    assert_has(world.run("list --owner nobody"), "(no background jobs)\n[watch: 2 job(s) of");
}

#[test]
fn stop_spares_other_owners_unless_it_is_told_not_to() {
    let world = World::new();
    world.run("arm --detach -f app.log");
    world.run("arm --detach -f app.log --owner 'https://ci:hunter2@host\x1b[2J'");
    assert_has(world.fails("stop", 2), "running (https://ci:[redacted]@host), and would end too");
    assert!(!world.run("list --all --json").contains("hunter2"));
    assert_has(world.run("stop --all"), "stopped the daemon");

    let world = World::new();
    world.run("arm --detach -f app.log");
    world.run("arm --detach -c true --owner other");
    world.run("wait --owner other");
    assert_has(world.run("stop"), "stopped the daemon");
}

#[test]
fn a_command_gets_its_own_callers_umask_and_no_descriptor_of_the_first() {
    let world = World::new();
    let from_shell = |script: &str| {
        let watch = world.command("");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", script]).arg(watch.get_program()).current_dir(world.path("")).env_clear();
        shell.envs(watch.get_envs().filter_map(|(name, value)| Some((name, value?))));
        assert!(shell.output().unwrap().status.success());
    };
    from_shell(r#"umask 0; "$0" arm --detach -f app.log 9>lock"#);
    from_shell(r#"umask 027; "$0" arm --detach -c 'echo $(umask; (: >&9) 2>&- || echo closed)'"#);
    assert_has(world.run("wait"), "\n0027 closed");
}

#[test]
fn a_callers_secret_variable_is_masked_in_every_watch() {
    let world = World::new();
    world.run("arm --detach -f app.log --label log");
    let mut arm =
        world.watch("arm --detach -c 'echo sent $SHOP_API_KEY >>app.log; exec sleep 600'");
    arm.env("SHOP_API_KEY", "made-up-4417").assert().success();
    assert_eq!(world.run("wait"), notice("sent [redacted]"));
    world.run("stop");
}

#[test]
fn a_command_gets_its_callers_folder_and_environment_which_is_never_stored() {
    let world = World::new();
    world.write("sub/keep", "");
    world.watch("arm --detach -f app.log").env("OF_THE_FIRST", "leaked").assert().success();
    let mut arm = world.watch("arm --detach -c 'echo $PWD ${#PRIVATE} $OF_THE_FIRST.'");
    arm.current_dir(world.path("sub")).env("PRIVATE", "swordfish").assert().success();
    assert_has(world.run("wait"), &format!("\n{} 9 .", world.path("sub").display()));

    world.kill_default_daemon();
    let files = std::fs::read_dir(world.path("state/watch/default")).unwrap();
    let stored: Vec<_> =
        files.filter_map(|file| std::fs::read(file.unwrap().path()).ok()).flatten().collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("watch-2") && !stored.contains("swordfish"));
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let world = World::new();
    world.write("state/watch/default/state.db", "not a database at all");
    assert_has(world.fails("arm --detach -f app.log", 2), "state.db is damaged");
}

#[test]
fn a_refusal_that_quotes_a_secret_masks_it() {
    let world = World::new();
    for option in ["--timeout", "--workdir"] {
        let refusal = world.fails(&format!("arm --detach -c true {option} https://a:hunter2@b"), 2);
        assert_has(refusal, "https://a:[redacted]@b");
    }
}
