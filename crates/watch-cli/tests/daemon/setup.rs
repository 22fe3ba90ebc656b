//! `watch setup`, on the files of a throwaway home.

use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::rig::{World, assert_has};

const BINARY: &str = env!("CARGO_BIN_EXE_watch");
const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";
const CLAUDE_SERVERS: &str = ".claude.json";
const CLAUDE_SETTINGS: &str = ".claude/settings.json";

fn json_in(world: &World, file: &str) -> Value {
    serde_json::from_str(&world.read(file)).unwrap()
}

#[test]
fn it_keeps_the_rest_is_idempotent_and_can_be_undone() {
    let configs = [
        ("codex", CODEX, "# mine\nmodel = 'm' # why\n\n[mcp_servers.other]\ncommand = \"x\"\n"),
        ("codex", CODEX, "\u{feff}# mine\r\nmodel = 'm'\r\n\r\n[features]\r\nfast = true\r\n"),
        ("gemini", GEMINI, "{\n  // mine\n  \"mcpServers\": {\n    \"other\": {}\n  }\n}\n"),
        ("gemini", GEMINI, "\u{feff}{\r\n\t// mine\r\n\t\"ui\": 1.50\r\n}\r\n"),
        ("claude", CLAUDE_SERVERS, "{\n  \"mine\": 12345678901234567890123\n}"),
        (
            "claude",
            CLAUDE_SETTINGS,
            "{\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"command\": \"mine\"}]}\n    ]\n  }\n}\n",
        ),
    ];
    for (harness, file, original) in configs {
        let world = World::new();
        world.write(file, original);
        let preview = world.run(&format!("setup {harness} --print"));
        assert_has(&preview, BINARY);
        assert_eq!(world.read(file), original);

        world.run(&format!("setup {harness}"));
        let wired = world.read(file);
        assert_has(&wired, BINARY);
        assert_has(&wired, "mine");
        if original.contains('\r') {
            assert!(wired.starts_with('\u{feff}') && !wired.replace("\r\n", "").contains('\n'));
        }
        assert_has(world.run(&format!("setup {harness}")), "is set up already");
        assert_eq!(world.read(file), wired);

        world.run(&format!("setup {harness} --remove"));
        assert_eq!(world.read(file), original);
        assert_has(world.run(&format!("setup {harness} --remove")), "no set-up to remove");
    }
}

#[test]
fn a_file_that_it_cannot_use_is_refused_before_any_is_written() {
    let configs = [
        ("codex", CODEX, "a = 1\nmodel = [", "line 2"),
        ("codex", CODEX, "mcp_servers = 1", "not a table"),
        ("codex", CODEX, "[mcp_servers.watch]\ncommand = 'npx'", "another program"),
        ("gemini", GEMINI, "{\"a\": 1 \"b\": 2}", "line 1"),
        ("gemini", GEMINI, "[]", "object"),
        ("gemini", GEMINI, "{\"mcpServers\": {\"watch\": {\"url\": \"x\"}}}", "another program"),
        ("claude", CLAUDE_SETTINGS, "{\"hooks\": {\"Stop\": 1}}", "not a list"),
        ("pi", ".pi/agent/extensions/watch.js", "// mine", "another plugin"),
    ];
    for (harness, file, original, cause) in configs {
        let world = World::new();
        world.write(file, original);
        let refusal = world.fails(&format!("setup {harness}"), 2);
        assert_has(&refusal, file);
        assert_has(&refusal, cause);
        assert_eq!(world.read(file), original);
        assert!(!world.path(CLAUDE_SERVERS).exists());
        assert!(!world.path(".pi/agent/watch-plugin").exists());
    }
}

#[test]
fn a_link_into_dotfiles_and_the_files_mode_stay() {
    let world = World::new();
    world.write("dotfiles/claude.json", "{}");
    let real = world.path("dotfiles/claude.json");
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&real, world.path(CLAUDE_SERVERS)).unwrap();
    world.run("setup claude");
    assert!(world.path(CLAUDE_SERVERS).is_symlink());
    assert_has(world.read("dotfiles/claude.json"), BINARY);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_link_to_a_file_that_is_not_there_yet_stays_a_link() {
    let world = World::new();
    world.write("dotfiles/.keep", "");
    symlink("dotfiles/claude.json", world.path(CLAUDE_SERVERS)).unwrap();
    world.run("setup claude");
    assert_has(world.read("dotfiles/claude.json"), BINARY);
    world.run("setup claude --remove");
    assert!(world.path(CLAUDE_SERVERS).is_symlink());
    assert!(!world.path("dotfiles/claude.json").exists() && !world.path(CLAUDE_SETTINGS).exists());
}

#[test]
fn a_read_only_file_stops_it_before_any_is_written() {
    let world = World::new();
    world.write(CLAUDE_SETTINGS, "{}");
    std::fs::set_permissions(world.path(CLAUDE_SETTINGS), PermissionsExt::from_mode(0o444))
        .unwrap();
    assert_has(world.fails("setup claude", 2), "settings.json: it is read-only");
    assert_eq!(world.read(CLAUDE_SETTINGS), "{}");
    assert!(!world.path(CLAUDE_SERVERS).exists());
    assert_has(world.run("setup claude --print"), "asyncRewake");
}

#[test]
fn a_set_up_that_stops_halfway_says_what_it_has_changed() {
    let world = World::new();
    std::fs::create_dir(world.path("bin")).unwrap();
    symlink("/bin/false", world.path("bin/dsh")).unwrap();
    let output = world.watch("setup dsh").env("PATH", world.path("bin")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert_has(&said, &format!("wrote {}", world.path(".dsh/watch-plugin/package.json").display()));
}

#[test]
fn another_programs_server_of_our_name_is_neither_replaced_nor_removed() {
    for (command, args) in
        [("/opt/bridge", json!(["mcp"])), ("/opt/watch", json!(["mcp", "--arm"]))]
    {
        let as_json = json!({"mcpServers": {"watch": {"command": command, "args": args}}});
        let as_toml = format!("[mcp_servers.watch]\ncommand = '{command}'\nargs = {args}\n");
        let configs = [
            ("codex", CODEX, as_toml),
            ("gemini", GEMINI, as_json.to_string()),
            ("claude", CLAUDE_SERVERS, as_json.to_string()),
        ];
        for (harness, file, original) in configs {
            let world = World::new();
            world.write(file, &original);
            assert_has(world.fails(&format!("setup {harness}"), 2), "another program");
            assert_has(world.run(&format!("setup {harness} --remove")), "no set-up to remove");
            assert_eq!(world.read(file), original);
        }
    }
}

#[test]
fn comments_that_were_added_since_outlast_the_removal() {
    for (harness, file, sign) in [("codex", CODEX, "#"), ("gemini", GEMINI, "//")] {
        let world = World::new();
        world.run(&format!("setup {harness}"));
        let wired = world.read(file);
        let comment =
            |(number, line)| format!("{line} {sign} beside {number}.\n{sign} below {number}.\n");
        world.write(file, wired.lines().enumerate().map(comment).collect::<String>());
        world.run(&format!("setup {harness} --remove"));
        let left = world.read(file);
        assert!(!left.contains("watch"), "{left}");
        for number in 0..wired.lines().count() {
            assert_has(&left, &format!("beside {number}."));
            assert_has(&left, &format!("below {number}."));
        }
    }
}

/// `members` between brackets, in any of the layouts that people and programs leave.
fn bracketed(brackets: &'static str, members: BoxedStrategy<Vec<String>>) -> BoxedStrategy<String> {
    let gap =
        select(&["", " ", "\n", "\n  ", " \n\t", " // a, \"b\"\n", " /* } */ ", "\n\n// c\n"][..]);
    let layout = (members, prop::collection::vec(gap, 12), any::<bool>());
    let write = move |(members, gaps, has_trailing_comma): (Vec<String>, Vec<&str>, bool)| {
        let mut gaps = gaps.into_iter().cycle();
        let mut gap = || gaps.next().unwrap_or_default();
        let spaced: Vec<_> = members.iter().map(|it| format!("{}{it}{}", gap(), gap())).collect();
        let comma = if has_trailing_comma && !members.is_empty() { "," } else { "" };
        format!("{}{}{comma}{}{}", &brackets[..1], spaced.join(","), gap(), &brackets[1..])
    };
    layout.prop_map(write).boxed()
}

/// An object with some of `fields`, in any order.
fn object(fields: Vec<(&'static str, BoxedStrategy<String>)>) -> BoxedStrategy<String> {
    let member = |(key, value): (&'static str, BoxedStrategy<String>)| {
        prop::option::of(value.prop_map(move |value| format!("\"{key}\": {value}")))
    };
    let members: Vec<_> = fields.into_iter().map(member).collect();
    bracketed(
        "{}",
        members
            .prop_map(|some| some.into_iter().flatten().collect::<Vec<_>>())
            .prop_shuffle()
            .boxed(),
    )
}

fn json_file() -> BoxedStrategy<String> {
    let values = [r#""cut \ud83d""#, r#""\\ud83d é \ud83d\ude00""#, "1.50", "1e999", "{}", "[ ]"];
    let value = || select(values.map(String::from).to_vec()).boxed();
    let groups =
        subsequence(vec![r#"{"hooks": [{"command": "mine"}]}"#.to_owned(), "{}".into()], 0..=2);
    let groups = || bracketed("[]", groups.clone().boxed());
    let top = object(vec![
        ("mine", value()),
        ("mcpServers", object(vec![("other", value())])),
        ("hooks", object(vec![("Stop", groups()), ("Other", groups())])),
    ]);
    let edge = || select(&["", "\n", "\n\n", "// mine\n"][..]);
    let whole =
        (edge(), top, edge()).prop_map(|(before, top, after)| format!("{before}{top}{after}"));
    prop_oneof![9 => whole, 1 => edge().prop_map(String::from)].boxed()
}

fn toml_file() -> BoxedStrategy<String> {
    // Each table has its form at the top, before any header, and its form with a header.
    let servers = select(
        &[
            ("", ""),
            ("mcp_servers = {}\n", ""),
            ("mcp_servers = { other.command = 'x,' }  # mine\n", ""),
            ("mcp_servers.a.command = 'x'\nmine = 1\n'mcp_servers' . b.command = 'x'\n", ""),
            ("", "[mcp_servers]\n"),
            ("", "# mine\n[mcp_servers.other]\nargs = [\n  '#', # why\n]\n"),
        ][..],
    );
    let features = select(
        &[
            ("", ""),
            ("features = { code_mode = {} }\n", ""),
            ("features.code_mode.enabled = true\n", ""),
            ("", "[features]\n"),
            ("", "[features]\ncode_mode = true\n"),
            ("", "[features]\ncode_mode.enabled = true # why\n"),
            ("", "[features.code_mode]\n"),
            ("", "# mine\n[ features.code_mode ] # why\n# enabled = true\n"),
            ("", "[features.code_mode.more]\n"),
            ("", "[features.code_mode]\ndirect_only_tool_namespaces = []\n"),
            ("", "[features.code_mode]\ndirect_only_tool_namespaces = ['a' ]\n"),
            ("", "[features.code_mode]\ndirect_only_tool_namespaces = [\n  'a', # why\n]\n"),
        ][..],
    );
    let filler = select(&["", "\n", "# mine\n", "\n  \n# mine\n\n"][..]);
    let layout = (servers, features, [filler.clone(), filler.clone(), filler], any::<bool>());
    let write =
        |(servers, features, [top, middle, end], is_ended): ((_, _), (_, _), [&str; 3], _)| {
            let text = [top, servers.0, features.0, features.1, middle, servers.1, end].concat();
            if is_ended { text } else { text.trim_end().to_owned() }
        };
    layout.prop_map(write).boxed()
}

/// With CRLF on all lines or on the first, or with a byte order mark.
fn saved_anyhow(text: BoxedStrategy<String>) -> impl Strategy<Value = String> {
    (text, 0..6).prop_map(|(text, way)| match way {
        0 => text.replace('\n', "\r\n"),
        1 => text.replacen('\n', "\r\n", 1),
        2 => format!("\u{feff}{text}"),
        _ => text,
    })
}

fn assert_given_back(harness: &str, files: &[&str], original: &str) {
    let world = World::new();
    files.iter().for_each(|file| world.write(file, original));
    world.run(&format!("setup {harness}"));
    assert_has(world.run(&format!("setup {harness}")), "is set up already");
    world.run(&format!("setup {harness} --remove"));
    for file in files {
        assert_eq!(std::fs::read_to_string(world.path(file)).ok().as_deref(), Some(original));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn set_up_and_removal_give_back_any_json(original in saved_anyhow(json_file())) {
        assert_given_back("claude", &[CLAUDE_SERVERS, CLAUDE_SETTINGS], &original);
    }

    #[test]
    fn set_up_and_removal_give_back_any_toml(original in saved_anyhow(toml_file())) {
        assert_given_back("codex", &[CODEX], &original);
    }
}

#[test]
fn codex_gets_its_variables_and_plain_calls_but_no_approval() {
    let world = World::new();
    world.run("setup codex");
    insta::assert_snapshot!(world.read(CODEX).replace(BINARY, "BINARY"), @r#"
    [mcp_servers.watch]
    command = "BINARY"
    args = ["mcp"]
    tool_timeout_sec = 3600
    env_vars = ["CODEX_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"]

    [features.code_mode]
    direct_only_tool_namespaces = ["mcp__watch"]
    "#);
}

#[test]
fn an_entry_made_by_hand_keeps_its_bounds_and_loses_the_channel() {
    let world = World::new();
    let entry = json!({"command": "watch", "args": ["mcp", "--channel", "--no-commands"]});
    world.write(CLAUDE_SERVERS, json!({"mcpServers": {"watch": entry}}).to_string());
    world.run("setup claude");
    assert_eq!(
        json_in(&world, CLAUDE_SERVERS)["mcpServers"]["watch"],
        json!({"command": BINARY, "args": ["mcp", "--hook", "--no-commands"]})
    );
    let hooks = &json_in(&world, CLAUDE_SETTINGS)["hooks"];
    assert_eq!(hooks["Stop"][0]["hooks"][0]["asyncRewake"], true);
    assert!(hooks["UserPromptSubmit"][0]["hooks"][0]["asyncRewake"].is_null());

    world.write(CODEX, "mcp_servers = { watch = { command = 'watch', args = ['mcp', '--no-commands'] } }\nfeatures = { a = true }\n");
    world.run("setup codex");
    assert_has(world.read(CODEX), "'--no-commands'");
    assert_has(world.run("setup codex"), "is set up already");
}

#[test]
fn a_plugin_is_written_out_of_the_binary_and_removed_whole() {
    let plugins = [("opencode", "config/opencode", "plugins"), ("pi", ".pi/agent", "extensions")];
    for (harness, home, folder) in plugins {
        let world = World::new();
        world.run(&format!("setup {harness}"));
        assert_has(world.read(&format!("{home}/{folder}/watch.js")), BINARY);
        assert!(world.path(&format!("{home}/watch-plugin/{harness}/src/index.js")).exists());
        world.run(&format!("setup {harness} --remove"));
        assert!(!world.path(&format!("{home}/{folder}/watch.js")).exists());
        assert!(!world.path(&format!("{home}/watch-plugin")).exists());
    }
}

#[test]
fn dsh_is_left_to_add_its_plugin_and_never_beside_dsh_watch() {
    let world = World::new();
    assert_has(
        world.run("setup dsh --print --dsh-profile tui"),
        "would run dsh plugin --profile tui add ",
    );
    assert!(!world.path(".dsh").exists());
    let manifest = json!({"dependencies": {"@dshworks/dsh-watch": "1"}});
    world.write(".dsh/profiles/web/package.json", manifest.to_string());
    assert_has(world.fails("setup dsh --print", 2), "remove @dshworks/dsh-watch");
}
