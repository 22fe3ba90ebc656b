//! `watch replay`, which needs no daemon but may read a profile.

use std::io::Write;

use serde_json::{Value, json};

use crate::rig::{World, assert_has, text};

fn line_at(second: u32, message: &str) -> String {
    let (hour, minute) = (second / 3600, second / 60 % 60);
    format!("2026-03-01T{hour:02}:{minute:02}:{:02}Z {message}\n", second % 60)
}

/// One error a minute among other lines, and another at noon.
fn a_day() -> String {
    let line = |second| match second {
        43_220 => line_at(second, "ERROR database is gone"),
        _ if second % 60 == 0 => line_at(second, &format!("ERROR request {second} timed out")),
        _ => line_at(second, "INFO served"),
    };
    (0..86_400).step_by(20).map(line).collect()
}

fn events(world: &World, arguments: &str) -> Vec<Value> {
    let output = world.run(&format!("replay --json {arguments}"));
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn times(events: &[Value]) -> Vec<String> {
    let wakes = events.iter().filter(|event| event["event"] == "wake");
    wakes.map(|wake| text(&wake["time"])[11..19].to_owned()).collect()
}

#[test]
fn tells_a_person_the_cost_and_what_a_cooldown_would_save() {
    let world = World::new();
    world.write("app.log", a_day());
    insta::assert_snapshot!(world.run("replay app.log -e ERROR"));
}

#[test]
fn prints_each_wake_at_the_logs_time_and_a_summary() {
    let world = World::new();
    world.write("app.log", a_day());
    let events = events(&world, "app.log -e ERROR --cooldown 4h --label app");
    assert_eq!(times(&events), ["00:00:00", "04:00:00", "12:00:00", "12:00:20"]);
    assert_eq!(events[3]["time"], "2026-03-01T12:00:20.020Z");
    assert_has(text(&events[3]["text"]), "[watch app · watch-1] 1 line:");
    let bytes: usize = events[..4].iter().map(|wake| text(&wake["text"]).len()).sum();
    assert_eq!(
        events[4],
        json!({"event": "summary", "lines": 4320, "heard": 1441, "wakes": 4, "bytes": bytes, "seconds": 86_380})
    );
}

#[test]
fn rotated_packed_and_untidy_logs_replay_like_one_clean_one() {
    let world = World::new();
    let day = a_day();
    let (morning, rest) = day.split_at(day.find("2026-03-01T09:00:00").unwrap());
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(morning.as_bytes()).unwrap();
    world.write("web.log.1.gz", packed.finish().unwrap());
    world.write("web.log", format!("\u{feff}{}", rest.replace('\n', "\r\n").trim_end()));
    world.write("app.log", &day);
    let options = "-e ERROR --cooldown 10m --label app";
    assert_eq!(
        events(&world, &format!("web.log web.log.1.gz {options}")),
        events(&world, &format!("app.log {options}"))
    );
}

#[test]
fn line_ends_and_blank_lines_move_no_wake() {
    let world = World::new();
    let replay = |log: &str, timing: &str| {
        world.write("app.log", log);
        let events = events(&world, &format!("app.log -e ERROR --cooldown 10m {timing}"));
        (times(&events), events.last().unwrap()["seconds"].clone())
    };
    // Longer than a block, so that one ends between lines too.
    let clean = a_day().replace("served", &"served ".repeat(10));
    for timing in ["", "--pace 20s"] {
        let expected = replay(&clean, timing);
        assert_eq!(expected.1, 86_380);
        for line_end in ["\r\n", "\r", "\n\n", "\r\n \r\n"] {
            let untidy = line_end.to_owned() + &clean.replace('\n', line_end);
            assert_eq!(replay(&untidy, timing), expected, "{line_end:?} {timing}");
        }
    }
}

#[test]
fn a_line_that_overwrites_a_bar_has_its_own_time() {
    let world = World::new();
    let bar = "loading\r".repeat(100);
    world.write("app.log", line_at(0, "up") + &bar + &line_at(600, "ERROR out of memory"));
    assert_eq!(times(&events(&world, "app.log -e ERROR")), ["00:10:00"]);
}

#[test]
fn the_budget_applies_and_what_waits_at_the_end_is_delivered() {
    let world = World::new();
    world.write("app.log", "ERROR\n".repeat(5));
    let events = events(&world, "app.log --pace 1s");
    assert_eq!(times(&events), ["00:00:00", "00:00:01", "00:00:02", "00:01:00"]);
}

#[test]
fn lines_without_a_time_or_with_a_wrong_one_come_with_their_neighbours() {
    let world = World::new();
    let stray = "2031-01-01T00:00:00Z ERROR from the future\n".to_owned();
    let lines = [
        "banner\n".to_owned(),
        line_at(600, "ERROR one"),
        "ERROR timeless\n".to_owned(),
        line_at(0, "ERROR late"),
        stray,
        line_at(1200, "ERROR two"),
    ];
    world.write("app.log", lines.concat());
    let events = events(&world, "app.log -e ERROR");
    assert_eq!(times(&events), ["00:10:00", "00:20:00"]);
    assert_eq!((&events[2]["heard"], &events[2]["seconds"]), (&json!(5), &json!(600)));
}

#[test]
fn a_silence_and_its_end_are_on_the_logs_clock() {
    let world = World::new();
    world.write("app.log", line_at(0, "up") + &line_at(3600, "up"));
    let events = events(&world, "app.log -e ERROR --silence 10m --resolved 1m");
    assert_eq!(times(&events), ["00:10:00", "01:00:00"]);
    assert_has(text(&events[1]["text"]), "[watch: stopped being silent after 1h]");
}

#[test]
fn takes_a_watch_and_its_budget_from_a_profile() {
    let world = World::with(
        "[limits]\nmax_wakes_per_day = 2\n\
         [[watch]]\nlabel = 'app'\nfile = 'x'\npattern = 'gone'\n\
         [[watch]]\nlabel = 'all'\ncommand = 'touch ran'",
    );
    world.write("app.log", a_day());
    world.write("five.log", "line\n".repeat(5));
    assert_has(world.fails("replay app.log --profile p.toml --label x", 2), "--label app or all");
    assert_eq!(times(&events(&world, "app.log --profile p.toml --label app")), ["12:00:20"]);
    assert_eq!(times(&events(&world, "five.log --profile p.toml --label all --pace 1h")).len(), 3);
    assert_has(
        world.run("replay five.log --profile p.toml --label all --pace 1h"),
        "a day:  2 wakes",
    );
    assert!(!world.path("ran").exists());
}

#[test]
fn a_profiles_watches_read_their_own_logs_under_one_budget() {
    let world = World::with(
        "[limits]\nwakes = 1\nwake_refill = '10m'\n\
         [[watch]]\nlabel = 'app'\nfile = 'logs/app.log'\npattern = 'ERROR'\n\
         [[watch]]\nlabel = 'db'\nglob = 'logs/db*.log'\npattern = 'FATAL'\n\
         [[watch]]\nlabel = 'job'\ncommand = 'true'\nsilence = '1m'",
    );
    let app = line_at(0, "ERROR one") + &line_at(30, "FATAL unheard") + &line_at(120, "ERROR two");
    let db = line_at(60, "FATAL three") + &line_at(900, "ERROR unheard");
    for (path, log) in [("logs/app.log", &app), ("logs/db.log", &db)] {
        world.write(path, log);
        world.write(&format!("{}.1", path.replace("logs", "copies")), log);
    }
    let own = events(&world, "--profile p.toml");
    assert_eq!(times(&own), ["00:00:00", "00:10:00"]);
    let second = text(&own[1]["text"]);
    assert_has(&second, "[watch app · watch-1] 1 line");
    assert_has(second, "[from db.log]\n2026-03-01T00:01:00Z FATAL three");
    assert_eq!((&own[2]["lines"], &own[2]["heard"]), (&json!(5), &json!(3)));
    assert_eq!(events(&world, "copies/db.log.1 copies/app.log.1 --profile p.toml"), own);

    world.write("other.txt", line_at(0, "printed by the job"));
    let with_job = events(&world, "logs/db.log logs/app.log other.txt --profile p.toml");
    assert_eq!(with_job.last().unwrap()["heard"], 4);
}

#[test]
fn logs_of_several_names_are_origins_and_a_stray_time_holds_none_back() {
    let world = World::new();
    let stray = "2031-01-01T00:00:00Z INFO from the future\n";
    let log = |offset: u32| {
        let errors =
            (0..5).map(|n| line_at(n * 600 + offset, "ERROR x") + &line_at(n * 600 + offset, "up"));
        errors.collect::<Vec<_>>()
    };
    let (early, late) = (log(0)[..2].concat(), log(0)[2..].concat());
    world.write("a.log", format!("{stray}{early}{stray}{late}{stray}"));
    world.write("b.log", log(300).concat());
    for options in ["-e ERROR", "-e ERROR --silence 1h"] {
        let events = events(&world, &format!("a.log b.log {options}"));
        let expected: Vec<_> = (0..10).map(|n| format!("00:{:02}:00", n * 5)).collect();
        assert_eq!(times(&events), expected, "{options}");
        assert_has(text(&events[1]["text"]), "[from b.log]");
        assert_eq!(events[10]["seconds"], 2700);
    }
}

#[test]
fn a_format_serves_the_logs_that_need_it() {
    let world = World::new();
    world.write("a.log", line_at(0, "ERROR one"));
    world.write("b.log", "3/1/2026 1:05:00 PM ERROR two\n");
    let events = events(&world, "a.log b.log --time-format '%m/%d/%Y %H:%M:%S'");
    assert_eq!(times(&events), ["00:00:00", "13:05:00"]);
}

#[test]
fn auto_is_compared_with_nothing() {
    let world = World::new();
    world.write("app.log", a_day());
    assert!(!world.run("replay app.log --auto").contains("--cooldown"));
    assert_has(world.run("replay app.log -e ERROR --cooldown 1h"), "without --cooldown: 1,441");
}

#[test]
fn bad_input_is_refused_with_the_fix() {
    let world = World::new();
    world.write("app.log", "ERROR no time here\n");
    world.write("fake.gz", "text");
    let dotted = "01.03.2026 12:00:00 ERROR expired 2025-01-01 00:00:00\n";
    world.write("dotted.log", dotted);
    world.write("day.log", a_day());
    world.write(
        "changed.log",
        a_day().replace("served", &"served ".repeat(9)) + &dotted.repeat(600),
    );
    world.write("app.xz", b"\xfd7zXZ\0ERROR");
    world.write("noise", (0..=255).collect::<Vec<u8>>());
    for (arguments, fix) in [
        ("app.log", "--pace"),
        ("missing.log", "cannot read missing.log"),
        ("fake.gz", "cannot read fake.gz"),
        ("app.log --threshold 20", "like 20/1m"),
        ("app.log --cooldown often", "write it like"),
        ("app.log --cooldown 1h --overflow queue", "--overflow"),
        ("dotted.log", "such as `01.03.2026 12:00:00 ERROR expired 2025-01-01 00:00:00`"),
        ("dotted.log --time-format %Q", "no time of day"),
        ("day.log --time-format '%d.%m.%Y %T'", "no line has a time in that --time-format"),
        ("changed.log", "--time-format"),
        ("app.xz --pace 1s", "it is no text"),
        ("noise --pace 1s", "it is no text"),
        ("app.log -c ls", "runs nothing"),
    ] {
        assert_has(world.fails(&format!("replay {arguments}"), 2), fix);
    }
    world.write("empty.log", "");
    assert_eq!(events(&world, "empty.log")[0]["wakes"], 0);
}
