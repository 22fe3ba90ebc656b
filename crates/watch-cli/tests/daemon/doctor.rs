//! `watch init`, and what `watch doctor` finds.

use serde_json::{Value, json};

use crate::rig::{World, assert_has, text, until};

/// The findings of this level about `subject`, each with its fix. Only stand-ins are on PATH.
fn findings(world: &World, subject: &str, level: &str) -> String {
    let output = world.watch("doctor --json").env("PATH", world.path("bin")).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let all = report["findings"].as_array().unwrap();
    let has_fault = all.iter().any(|finding| finding["level"] == "fault");
    assert_eq!(output.status.code(), Some(i32::from(has_fault)));
    all.iter()
        .filter(|finding| finding["subject"] == subject && finding["level"] == level)
        .map(|finding| format!("{} => {}\n", text(&finding["text"]), finding["fix"]))
        .collect()
}

/// A stand-in that only tells a version.
fn install(world: &World, program: &str) {
    let version = match program {
        "claude" => "2.1.80 (Claude Code)",
        "pi" | "opencode" => "1.19.5",
        _ => "0.177.3",
    };
    install_script(world, program, &format!("echo '{version}'"));
}

/// `install` makes the file, since one that this process has had open for writing may be busy.
fn install_script(world: &World, program: &str, script: &str) {
    world.write("script", format!("#!/bin/sh\n{script}\n"));
    std::fs::create_dir_all(world.path("bin")).unwrap();
    let paths = [world.path("script"), world.path(&format!("bin/{program}"))];
    assert!(std::process::Command::new("install").args(paths).status().unwrap().success());
}

fn write_profile(world: &World, agent: &str) {
    world.write("work/.keep", "");
    let workdir = json!(world.path("work"));
    world.write(
        "config/watch/p.toml",
        format!("brief = 'b'\n[agent]\nworkdir = {workdir}\n{agent}"),
    );
}

#[test]
fn init_writes_a_profile_that_passes_the_check() {
    let world = World::new();
    for agent in ["claude", "codex", "gemini", "opencode", "pi", "dsh"] {
        world.run(&format!("init {agent} --file \"it's a.log\" --agent {agent}"));
        let checked = world.run(&format!("check --profile {agent}"));
        assert_has(&checked, &world.path("it's a.log").to_string_lossy());
        assert!(checked.contains(&format!("acp: {agent}")) || checked.contains("agent: exec: "));
    }
}

#[test]
fn a_profile_from_init_hears_errors() {
    let world = World::new();
    assert_has(world.run("init p.toml --file app.log"), "watch wait --profile p.toml");
    assert_has(world.read("p.toml"), "\nauto = true");
    assert_eq!(world.json("check")["max_wakes_per_day"], 100);
    let _daemon = world.daemon();
    world.log("all is well\nTypeError: x\nERROR y");
    let wake = world.ask("wait");
    assert!(wake.ends_with("2 lines:\nTypeError: x\nERROR y"), "{wake}");
}

#[test]
fn init_takes_several_files_a_glob_and_an_agent_of_ones_own() {
    let world = World::new();
    world.write("shop [1]/jobs/a.log", "");
    let init = "init ../p.toml -f app.log -f db.log --glob 'jobs/*.log' --exec 'cat >> ../woken'";
    assert!(
        world.watch(init).current_dir(world.path("shop [1]")).output().unwrap().status.success()
    );
    world.write("woken", "");
    let _daemon = world.daemon();
    world.write("shop [1]/jobs/a.log", "TypeError: x\n");
    world.write("shop [1]/db.log", "FATAL out of memory\n");
    until("both wakes", || {
        ["TypeError", "FATAL"].iter().all(|word| world.read("woken").contains(word))
    });
    assert_has(world.read("woken"), "jobs/a.log]\nTypeError");

    world.run("init own -f app.log --acp 'my-agent --acp'");
    assert_has(world.run("check --profile own"), "acp: my-agent --acp");
    assert_has(world.fails("init two -f a.log --acp a --exec b", 2), "cannot be used with");
}

#[test]
fn init_never_overwrites_and_leaves_nothing_when_it_refuses() {
    let world = World::new();
    assert_has(world.fails("init a -f app.log -e '('", 2), "watch: bad pattern");
    assert_has(world.fails("init ../a -f app.log", 2), "no name for a profile");
    assert_eq!(world.path("config/watch").read_dir().unwrap().count(), 0);
    world.write("config/watch/a.toml", "mine");
    assert_has(world.fails("init a -f app.log", 2), "exists");
    assert_eq!(world.read("config/watch/a.toml"), "mine");
}

#[test]
fn a_fresh_set_up_is_sound_and_one_that_is_missing_is_noted() {
    let world = World::new();
    install(&world, "codex");
    assert_has(findings(&world, "codex", "note"), "watch setup codex");
    for harness in ["claude", "codex", "opencode", "pi"] {
        install(&world, harness);
        world.run(&format!("setup {harness}"));
        assert_has(findings(&world, harness, "ok"), "set up with");
    }
}

#[test]
fn a_harness_that_is_absent_or_of_another_version_is_not_ok() {
    let world = World::new();
    world.run("setup opencode");
    assert_has(findings(&world, "opencode", "fault"), "not on PATH");
    let cases = [
        ("echo 0.15.2", "fault", "upgrade it to 1."),
        ("echo 3.0.0", "fault", "upgrade watch"),
        ("echo 'needs Node 22.1.0'; exit 1", "note", "gives no version"),
    ];
    for (script, level, cause) in cases {
        install_script(&world, "opencode", script);
        assert_has(findings(&world, "opencode", level), cause);
        assert_eq!(findings(&world, "opencode", "ok"), "");
    }
    install_script(&world, "opencode", "echo 2.2.5");
    assert_has(findings(&world, "opencode", "ok"), "set up with");
}

#[test]
fn a_harness_that_is_set_to_ignore_us_is_not_ok() {
    let (codex, gemini) = (".codex/config.toml", ".gemini/settings.json");
    let claude = ".claude/settings.json";
    let cases = [
        ("codex", codex, "args", "enabled = false\nargs", "`enabled = false`"),
        ("codex", codex, "args", "enabled_tools = ['job_list']\nargs", "`enabled_tools`"),
        ("gemini", gemini, "{", r#"{"mcp": {"excluded": ["watch"]},"#, "`mcp.excluded`"),
        ("gemini", gemini, "{", "{", "does not trust"),
        ("claude", claude, "{", r#"{"disableAllHooks": true,"#, "hooks are off"),
        ("claude", claude, "{", r#"{"permissions": {"deny": ["mcp__watch"]},"#, "deny"),
        (
            "pi",
            ".pi/agent/settings.json",
            "",
            r#"{"extensions": ["-extensions/watch.js"]}"#,
            "`ext",
        ),
        (
            "opencode",
            "config/opencode/opencode.jsonc",
            "",
            r#"{"tools": {"watch": false}}"#,
            "`tools`",
        ),
    ];
    for (harness, file, old, new, cause) in cases {
        let world = World::new();
        install(&world, harness);
        world.run(&format!("setup {harness}"));
        world.write(file, world.read(file).replacen(old, new, 1));
        assert_has(findings(&world, harness, "fault") + &findings(&world, harness, "note"), cause);
        assert_eq!(findings(&world, harness, "ok"), "");
    }

    let world = World::new();
    install(&world, "opencode");
    world.run("setup opencode");
    let mut doctor = world.watch("doctor");
    let output = doctor.env("PATH", world.path("bin")).env("OPENCODE_PURE", "1").output().unwrap();
    assert_has(String::from_utf8_lossy(&output.stdout), "FAULT  opencode: OPENCODE_PURE");
}

#[test]
fn a_set_up_that_would_fail_is_a_fault_with_its_fix() {
    let binary = env!("CARGO_BIN_EXE_watch");
    let server = |command: &str, args: Value| {
        json!({"mcpServers": {"watch": {"command": command, "args": args}}}).to_string()
    };
    let faults = [
        ("claude", ".claude.json", server(binary, json!(["mcp", "--channel"])), "--channel"),
        ("gemini", ".gemini/settings.json", server("watch", json!(["mcp"])), "procps"),
        ("gemini", ".gemini/settings.json", server("/gone/watch", json!(["mcp"])), "not there"),
        (
            "codex",
            ".codex/config.toml",
            format!("[mcp_servers.watch]\ncommand = '{binary}'\nargs = ['mcp']"),
            "XDG_STATE_HOME",
        ),
        ("pi", ".pi/agent/watch-plugin/pi/src/index.js", "// older".to_owned(), "this release's"),
    ];
    for (harness, file, content, cause) in faults {
        let world = World::new();
        install(&world, harness);
        world.run(&format!("setup {harness}"));
        world.write(file, content);
        let found = findings(&world, harness, "fault");
        assert_has(&found, cause);
        assert_has(&found, &format!("watch setup {harness}"));
        world.run(&format!("setup {harness}"));
        assert_eq!(findings(&world, harness, "fault"), "");
    }
}

#[test]
fn an_agent_that_would_not_do_as_the_profile_says_is_found() {
    let world = World::new();
    for program in ["codex", "codex-acp", "gemini"] {
        install(&world, program);
    }
    let cases = [
        ("acp = ['absent']", "fault", "not found", "acp = 'exec codex app-server'"),
        ("acp = ['gemini', '--acp']", "fault", "trust", "acp = 'gemini --acp --skip-trust'"),
        (
            "acp = ['codex-acp']",
            "fault",
            "stops nothing",
            "acp = 'INITIAL_AGENT_MODE=read-only codex-acp'",
        ),
        ("exec = 'codex exec -'", "note", "only read", "exec = 'codex exec -s workspace-write -'"),
        ("acpp = 'x'", "fault", "acpp", "acp = 'codex'"),
    ];
    for (agent, level, cause, mended) in cases {
        write_profile(&world, agent);
        assert_has(findings(&world, "profile p", level), cause);
        write_profile(&world, mended);
        assert_eq!(findings(&world, "profile p", level), "");
    }
}

#[test]
fn the_nearest_of_geminis_rules_says_whether_a_folder_is_trusted() {
    let world = World::new();
    install(&world, "gemini");
    write_profile(&world, "acp = ['gemini', '--acp']");
    let (home, work) = (world.path("").display().to_string(), world.path("work"));
    let rules = json!({&home: "TRUST_FOLDER"});
    world.write(".gemini/trustedFolders.json", rules.to_string());
    assert_eq!(findings(&world, "profile p", "fault"), "");
    let rules = json!({&home: "TRUST_FOLDER", work.to_str().unwrap(): "DO_NOT_TRUST"});
    world.write(".gemini/trustedFolders.json", rules.to_string());
    assert_has(findings(&world, "profile p", "fault"), "does not trust");
}

#[test]
fn a_state_folder_that_cannot_be_made_is_a_fault() {
    let world = World::new();
    world.write("state", "");
    assert_has(findings(&world, "system", "fault"), "XDG_STATE_HOME");
}
