//! TOML profiles, and `watch check`.

use serde_json::{Value, json};

use crate::rig::{LOG, World, assert_has};

const SHOP: &str = include_str!("fixtures/shop.toml");

fn warnings(profile: &str) -> String {
    World::with(profile).json("check")["warnings"].to_string()
}

#[test]
fn check_says_what_would_run_and_runs_nothing() {
    let world = World::with(SHOP);
    world.write("shop/keep", "");
    let report = world
        .ask("check")
        .replace(world.state("").to_str().unwrap().trim_end_matches('/'), "STATE");
    insta::assert_snapshot!(report.replace(world.path("").to_str().unwrap(), "~"), @r"
    profile: ~/p.toml
    state: STATE
    agent: acp: touch ran (in ~/shop)
    watch: errors — file: app.log
    watch: touch — command: touch ran
    worst case: 100 wakes and 1.56 MiB (about 550,000 tokens) a day; `watch replay LOG --profile P` tells what to expect
    ");
    assert!(["ran", "shop/ran", "state"].iter().all(|name| !world.path(name).exists()));
    assert_eq!(world.json("check")["warnings"], json!([]));
}

#[test]
fn the_worst_case_of_an_exec_agent_counts_its_brief() {
    let world = World::with_exec("[limits]\nwakes = 2\nwake_refill = '1h'");
    let review = world.json("check");
    assert_eq!(
        [&review["max_wakes_per_day"], &review["max_bytes_per_day"]],
        [26, 26 * (16384 + 5)]
    );
}

#[test]
fn check_warns_of_what_is_probably_not_meant() {
    let agent = "brief = 'b'\n[agent]\nexec = 'cat'\n";
    assert_has(warnings(agent), "the profile lies inside the agent's workdir");
    assert_has(warnings(&format!("{agent}workdir = 'missing'")), "missing is not a folder");
    assert_has(warnings(&format!("{agent}[limits]\nwakes = 0")), "never woken");
    assert_has(warnings("brief = 'b'"), "but no [agent]");
    assert_has(warnings(""), "no [agent] and no [[watch]]");
    assert_has(warnings("[[watch]]\nfile = 'later.log'"), "later.log does not exist yet");
}

#[test]
fn a_mistake_is_refused_with_its_file_line_and_cause() {
    let mistakes = [
        ("journal = true\nbreif = 'x'", 2, "unknown field `breif`"),
        ("\n\nbrief = 'open", 3, "string"),
        ("journal = 'yes'", 1, "expected a boolean"),
        ("\nflush_interval = 5", 2, "5"),
        ("[agent]\nexec = 'cat'", 1, "needs a `brief`"),
        ("brief = 'b'\n[agent]\nworkdir = '.'", 2, "either `acp` or `exec`"),
        ("brief = 'b'\n[agent]\nacp = 'a'\nexec = 'b'", 3, "either `acp` or `exec`"),
        ("brief = 'b'\n[agent]\nacp = []", 3, "`acp` is empty"),
        ("brief = 'b'\n[agent]\nacp = 'a'\npermissions = 'maybe'", 4, "`reject`, `allow`, `ask`"),
        ("[limits]\nwakes = 1\nmax_notice_bytes = 10", 3, "at least 256"),
        ("[limits]\nwakes = -1", 2, "-1"),
        ("[limits]\n\nwindow = 'soon'", 3, "soon"),
        ("[watch]\nfile = 'a'", 1, "[[watch]]"),
        ("[[watch]]\npath = 'a'", 2, "unknown field `path`"),
        ("\n[[watch]]\nlabel = 'a'", 2, "nothing to watch"),
        ("[[watch]]\nfile = 'a'\npty = true", 3, "`pty` is for commands only"),
        ("[[watch]]\nfile = 'a'\npattern = 'ok'\nexclude = ['ok', 'a(']", 4, "a("),
        ("[[watch]]\nfile = 'a'\npattern = \"\\d+\"", 3, "single quotes"),
    ];
    let world = World::new();
    for (profile, line, cause) in mistakes {
        world.write("p.toml", profile);
        let refusal = world.fails("check --profile p.toml", 2);
        assert_has(&refusal, &format!("{}:{line}: ", world.path("p.toml").display()));
        assert_has(&refusal, cause);
    }
}

#[test]
fn the_daemon_refuses_a_bad_profile_before_it_makes_any_state() {
    let world = World::with("breif = 'x'");
    assert_has(world.fails("daemon --profile p.toml", 2), "p.toml:1: unknown field");
    assert!(!world.path("state").exists());
}

#[test]
fn a_profile_reads_the_same_however_an_editor_saved_it() {
    let world = World::with(SHOP);
    let plain = world.json("check");
    for saved in [SHOP.replace('\n', "\r\n"), format!("\u{feff}{SHOP}"), format!("\n\n{SHOP}\n \n")]
    {
        world.write("p.toml", saved);
        assert_eq!(world.json("check"), plain);
    }
    world.write("p.toml", "\u{feff}journal = true\r\n\r\nbreif = 1\r\n");
    assert_has(world.fails("check --profile p.toml", 2), "p.toml:3: ");
    world.write("p.toml", b"\xff\xfej\0");
    assert_has(world.fails("check --profile p.toml", 2), "save it as UTF-8");
}

#[test]
fn a_name_is_looked_up_and_two_profiles_never_share_state() {
    let world = World::new();
    let check = |profile: &str| -> Value {
        serde_json::from_str(&world.run(&format!("check --json --profile {profile}"))).unwrap()
    };
    assert_has(world.fails("check --profile shop", 2), "config/watch/shop.toml or ");
    assert_has(world.fails("check --profile shop.toml", 2), "cannot read the profile");
    world.write("config/watch/shop.toml", LOG);
    world.write("shop.toml", LOG);
    assert_eq!(check("shop")["profile"], json!(world.path("config/watch/shop.toml")));
    assert_eq!(check("shop")["state"], check("config/watch/shop.toml")["state"]);
    assert_ne!(check("shop")["state"], check("shop.toml")["state"]);
}

#[test]
fn another_acp_agent_can_be_named_where_there_is_a_brief() {
    let world = World::with_exec("");
    assert_has(world.ask("check --acp 'my-agent --acp'"), "agent: acp: my-agent --acp");
    assert_has(world.fails("check --acp '' --profile p.toml", 2), "--acp is empty");
    assert_has(world.fails("daemon --acp my-agent", 2), "needs a brief");
}

#[test]
fn the_published_schema_is_fresh() {
    let published = include_str!("../../../../docs/profile.schema.json");
    let fix = "run `watch check --schema > docs/profile.schema.json`";
    assert!(World::new().run("check --schema") == published.trim_end(), "{fix}");
}
