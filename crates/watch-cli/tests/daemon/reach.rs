//! What a model can and cannot do to its daemon.

use serde_json::json;

use crate::rig::{Daemon, LOG, Mcp, World, assert_has, until};

/// A daemon whose agent has run `script`, in which `w` is `watch` for its profile. Returns all that
/// the script printed.
fn agent_runs(script: &str, keys: &str) -> (World, Daemon, String) {
    let world = World::with(&format!(
        "brief = 'BRIEF'\n[agent]\nexec = 'sh ~/agent.sh'\nworkdir = 'work'\n{keys}\n{LOG}"
    ));
    let binary = assert_cmd::cargo::cargo_bin!("watch").display();
    world.write("work/w", format!("exec '{binary}' \"$@\" --profile ~/p.toml"));
    let body = format!("w() {{ sh ~/work/w \"$@\"; }}\n({script}) >~/said 2>&1; touch ~/done");
    world.write("agent.sh", format!("mkdir ~/once 2>&- || exit 0\n{body}"));
    let daemon = world.daemon();
    world.log("one");
    until("the agent's run", || world.path("done").exists());
    let said = world.read("said");
    (world, daemon, said)
}

#[cfg(target_os = "linux")]
#[test]
fn the_agents_shell_has_a_models_powers() {
    let script = "w arm -c 'touch ran'; w say hi; w reload; w retry; w stop; w list --owner other
        w kill log; w kill --all; w arm -f own.log --label own; w list";
    let (world, daemon, said) = agent_runs(script, "");
    assert_has(&said, "does not let its agent arm commands");
    for deed in ["use `say`", "use `reload`", "use `retry`", "use `stop`", "act for another owner"]
    {
        assert_has(&said, &format!("agent and its processes cannot {deed}"));
    }
    daemon.entry("refused: a model tried to end the standing watch log");
    let jobs = &world.json("status")["jobs"];
    assert_eq!([&jobs[0]["status"], &jobs[1]["label"]], ["running", "own"]);
    world.ask("say the operator may");
}

#[cfg(target_os = "linux")]
#[test]
fn an_orphan_in_a_new_session_is_still_the_agents() {
    let orphan = "until [ -e ~/go ]; do sleep 0.05; done; sh w stop 2>~/refusal";
    let (world, daemon, _) = agent_runs(&format!("setsid -f sh -c '{orphan}'"), "");
    daemon.terminate();
    let _daemon = world.daemon();
    world.write("go", "");
    until("the refusal", || world.read("refusal").contains("cannot use `stop`"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_that_the_model_arms_is_the_models_too() {
    let (world, _daemon, _) =
        agent_runs("w arm -c 'sh w say hi 2>~/refusal'", "allow_commands = true");
    until("the refusal", || world.read("refusal").contains("cannot use `say`"));
}

#[test]
fn a_model_ends_its_own_watches_and_no_standing_one() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    let mut model = Mcp::start(&world, "--profile p.toml");
    let refusal = model.refusal("job_kill", json!({"job_id": "log"}));
    assert_has(refusal, "a model cannot end the standing watch log");
    model.call("watch", json!({"path": "app.log", "label": "own"}));
    assert_has(model.call("job_kill", json!({"job_id": "own"})), "requested cancellation");
    assert_has(world.ask("kill log"), "requested cancellation");
}

#[test]
fn a_models_mute_of_a_standing_watch_is_short_and_spares_urgent_lines() {
    let world = World::with(&format!("{LOG}urgent = 'FATAL'"));
    let _daemon = world.daemon();
    let mut model = Mcp::start(&world, "--profile p.toml");
    assert_has(model.refusal("watch_mute", json!({"duration": "25h"})), "for at most 1d");
    model.call("watch_mute", json!({"duration": "1d", "pattern": "."}));
    assert_eq!(world.json("status")["jobs"][0]["mutes"][0]["author"], "model");
    world.log("ERROR routine\nFATAL database is gone");
    let wake = world.ask("wait");
    assert!(wake.contains("FATAL") && !wake.contains("routine"), "{wake}");
}

#[test]
fn a_model_neither_lifts_nor_shortens_the_operators_mute() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    let mut model = Mcp::start(&world, "--profile p.toml");
    let mutes = || world.json("status")["jobs"][0]["mutes"].take();
    world.ask("mute --for 2d");
    let operators = mutes();
    model.call("watch_mute", json!({"duration": "1m"}));
    assert_has(model.call("watch_mute", json!({"duration": "0"})), "the operator's mute of");
    assert_has(model.refusal("watch_mute", json!({"duration": "0"})), "cannot lift the operator's");
    assert_eq!(mutes(), operators);
    model.call("watch_mute", json!({"duration": "1m"}));
    world.ask("unmute");
    assert!(mutes().is_null());
}

#[test]
fn a_workdir_that_holds_the_home_folder_allows_no_file() {
    for workdir in ["", "workdir = '~'", "workdir = '/'", "workdir = '~/..'"] {
        let world = World::with_exec(workdir);
        world.write(".ssh/notes", "private\n");
        let _daemon = world.daemon();
        let mut model = Mcp::start(&world, "--profile p.toml");
        let refusal = model.refusal("watch", json!({"path": world.path(".ssh/notes")}));
        assert_has(refusal, "outside the allowed folders");
    }
}

#[test]
fn the_profile_its_state_and_its_secrets_are_denied_even_where_all_is_allowed() {
    let hook = "[[watch]]\nlisten = '127.0.0.1:0'\nsecret_file = 'hook.secret'";
    let world = World::with_exec(&format!("allow_files = ['/']\n{hook}"));
    world.write("hook.secret", "9f3c1e0a7b5d4c2e9f3c1e0a7b5d4c2e\n");
    world.write("config/watch/p.env", "KEY=1\n");
    std::os::unix::fs::symlink("p.toml", world.path("link")).unwrap();
    let daemon = world.daemon();
    let mut model = Mcp::start(&world, "--profile p.toml");
    let own = ["hook.secret", "p.toml", "link", "config/watch/p.env"].map(|name| world.path(name));
    for path in own.into_iter().chain([world.state("history.jsonl")]) {
        let refusal = model.refusal("watch", json!({"path": path}));
        assert_has(refusal, "a profile, its state or its secrets");
    }
    model.call("watch", json!({"glob": "*.toml", "auto": false, "from_start": true}));
    daemon.terminate();

    let _daemon = world.daemon();
    world.append("p.toml", "# a private note");
    world.append("public.toml", "a public note");
    until("the public file", || world.runs().concat().contains("a public note"));
    assert!(["private note", "allow_files"].iter().all(|it| !world.runs().concat().contains(it)));
}

#[test]
fn turning_off_allow_commands_ends_the_models_commands_and_not_the_operators() {
    let world = World::with_exec("allow_commands = true");
    let _daemon = world.daemon();
    let mut model = Mcp::start(&world, "--profile p.toml");
    model.call("watch", json!({"command": "echo $$ >~/pid; exec sleep 600"}));
    world.ask("arm -c 'sleep 600'");
    let pid = world.pid_in("pid");
    world.edit_profile("true", "false");
    world.ask("reload");
    assert!(!crate::rig::is_running(pid));
    assert_has(world.nth_run(0), "the operator has turned off `allow_commands`");
    assert_eq!(world.json("status")["jobs"][1]["status"], "running");
}
