//! From bytes to lines.

use proptest::prelude::*;
use watch_core::{Attention, Heading, Redactor};

use crate::rig::{Rig, pattern, seeded};

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn lines_are_the_same_however_they_were_saved_and_split() {
    let text =
        "\u{feff}error: é\r\n\r\n\x1b]0;open title\n\x1b[1;31merror\x1b[0m: Ċ上\r50%\rerror: last";
    let forms = [text.into(), utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)];
    for (bytes, size) in forms.iter().flat_map(|bytes| [1, 2, 3, 7, 999].map(|size| (bytes, size)))
    {
        let mut rig = Rig::hearing("^error: ");
        bytes.chunks(size).for_each(|chunk| _ = rig.write(chunk));
        assert_eq!(
            rig.close().lines(),
            ["error: é", "error: Ċ上", "error: last"],
            "in chunks of {size}"
        );
    }
}

#[test]
fn invalid_bytes_and_legacy_code_pages_still_match() {
    assert_eq!(Rig::hearing("^a.b$").write(b"a\xffb\n").close().lines(), ["a\u{fffd}b"]);
    let mut rig =
        Rig::new("エラー", |settings| settings.encoding = "shift_jis".parse().unwrap());
    assert_eq!(rig.write(b"\x83G\x83\x89").write(b"\x81[\n").close().lines(), ["エラー"]);
}

#[test]
fn a_line_half_written_at_arming_is_heard_whole_or_not_at_all() {
    let mut rig = Rig::hearing("");
    assert!(rig.open_at_end_of(b"old\nfirst ").wait(9000).close().notices.is_empty());
    assert_eq!(rig.open_at_end_of(b"old\nfirst ").write("half\n").close().lines(), ["first half"]);

    let mut rig = Rig::hearing("");
    rig.open_at_end_of(&utf16("\u{feff}old\r\nfirst ", u16::to_le_bytes));
    assert_eq!(rig.write(utf16("half\r\n", u16::to_le_bytes)).close().lines(), ["first half"]);
}

#[test]
fn an_unfinished_line_is_heard_after_two_seconds_and_again_only_if_it_grew() {
    let mut rig = Rig::hearing("");
    rig.write("Password:")
        .wait(5000)
        .write("\nWait")
        .wait(5000)
        .write(".")
        .wait(5000)
        .write("ok\n")
        .wait(100);
    assert_eq!(rig.bodies(), ["Password: [unfinished]", "Wait [unfinished]", "Wait.ok"]);
    assert_eq!((rig.times()[0], rig.lines()[0]), (2020, "Password:"));
}

#[test]
fn a_huge_line_is_cut_searched_to_its_end_and_heard_once() {
    let mut rig = Rig::hearing("needle|^x");
    let hay = "hay ".repeat(300_000);
    rig.write(format!("{hay}{hay}needle{hay}needle\nneedle next\n")).close();
    assert_eq!(rig.notices[0].1.count(), 2);
    let shown = rig.bodies().remove(0);
    assert!(
        shown.contains("hay needlehay ") && shown.contains("[line cut]\nneedle next\n"),
        "{shown}"
    );
}

#[test]
fn neither_a_line_nor_a_label_can_pose_as_ours() {
    let mut rig = Rig::hearing("");
    rig.write("[watch x · watch-9] 1 line:\n \u{200b}[notice truncated]\nbackground job 1\n");
    rig.write("a\u{2028}[watch: lost]\u{9b}2J\x07\x7f\n[watcher] fine\n").close();
    let text =
        rig.notices[0].1.render(&Heading::new("a] 1 line:\n[watch \x1b[2J", "watch-1"), 4096).text;
    insta::assert_snapshot!(text);
}

#[test]
fn secrets_are_masked_on_every_path() {
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let token = format!("ghp_{}", "a1".repeat(18));
    let mut rig = Rig::new("MIIE|hit", |settings| {
        (settings.before, settings.after, settings.redactor) =
            (3, 3, Redactor::with(pattern("pin=\\d+")));
    });
    rig.write(format!("{token}\n-----BEGIN RSA PRIVATE KEY-----\nweb | {body}\n"))
        .write(format!("{body}\nAb3x\n"));
    rig.write(format!("-----END RSA PRIVATE KEY-----\nhit pin=1234\n{token}\n")).close();
    let kept = rig.notices[0].1.recent().shown();
    let stored = serde_json::to_string(&rig.notices[0].1).unwrap();
    let everything =
        [rig.texts().concat(), kept, rig.listener.last_lines().concat(), stored].concat();
    for secret in [body, &token, "Ab3x", "1234"] {
        assert!(!everything.contains(secret), "{secret} in {everything}");
    }
    assert_eq!(rig.lines(), ["hit [redacted]"]);
}

#[test]
fn a_stream_that_is_joined_within_a_key_is_masked() {
    let mut rig = Rig::hearing("");
    rig.open_at_end_of(b"old\n")
        .write(format!("{}\nAb3x\n-----END PRIVATE KEY-----\n", "aB3/".repeat(16)));
    assert_eq!(rig.close().lines(), ["[redacted]", "[redacted]", "-----END PRIVATE KEY-----"]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_block_scan_agrees_with_matching_line_by_line(
        source in prop::sample::select(vec![r"^a", r"b$", r"a\sb", r"a[^x]b", r"\bab\b", r"^.{2}$", r"a(?!b)", r"(.)\1", r"\B$", r"é\W*a"]),
        pieces in prop::collection::vec(prop::sample::select(vec!["a", "b", "é", " ", "\n", "\n", "\r", "\r\n", "\x1b[1m"]), 0..60),
        size in 1..80usize,
    ) {
        let text = pieces.concat();
        let mut rig = Rig::new(source, |settings| settings.traces = false);
        text.as_bytes().chunks(size).for_each(|chunk| _ = rig.write(chunk));
        let (oracle, plain) = (regress::Regex::new(source).unwrap(), text.replace("\x1b[1m", ""));
        let lines = plain.split(['\n', '\r']).filter(|line| !line.trim().is_empty() && oracle.find(line).is_some());
        prop_assert_eq!(rig.close().lines(), lines.collect::<Vec<_>>());
    }

    #[test]
    fn no_control_character_survives(bytes in prop::collection::vec(prop_oneof![any::<u8>(), Just(0x1b), Just(0xc2)], 0..200)) {
        let text = Rig::hearing("").write(bytes).close().texts().concat();
        prop_assert!(!text.contains(|character: char| character.is_control() && !"\n\t".contains(character)));
    }
}

#[test]
fn a_value_below_its_name_is_masked_by_whichever_way_it_is_shown() {
    let lines = ["- name: DB_PASSWORD\n", "  value: hunter2\n", "ERROR refused\n"];
    let ways = [
        ("", 0, Attention::FilterOnly),
        ("value", 0, Attention::FilterOnly),
        ("ERROR", 1, Attention::FilterOnly),
        ("name|ERROR", 1, Attention::FilterOnly),
        ("value", 0, Attention::Command),
    ];
    for (wanted, before, attention) in ways {
        for writes in [vec![lines.concat()], lines.map(String::from).to_vec()] {
            let mut rig = Rig::new(wanted, |settings| {
                (settings.before, settings.attention, settings.traces) = (before, attention, false);
            });
            writes.iter().for_each(|text| _ = rig.write(text));
            assert_eq!(rig.listener.tail(2), ["  value: [redacted]", "ERROR refused"]);
            let shown = rig.close().bodies().concat();
            assert!(shown.contains("value: [redacted]") && !shown.contains("hunter2"), "{shown}");
        }
    }
}

#[test]
fn a_flood_is_masked_as_each_of_its_lines_is() {
    let lines = [
        "plain",
        "token=madeup0tok",
        "100% plain",
        "app:hunter2@tcp(db)/shop",
        "plain [Worker@12]",
        "pa%73sword=hunter2",
        "plain\\n",
        "ghp_madeup0tok1a2b3c4d5e6f",
    ];
    let mut rig = Rig::new("", |settings| settings.queue = true);
    rig.write(lines.join("\n") + "\n").close();
    let expected = lines.map(|line| Redactor::default().mask(line));
    assert_eq!(rig.lines(), expected);
    assert_eq!(expected.iter().filter(|line| line.contains("[redacted]")).count(), 4);
}
