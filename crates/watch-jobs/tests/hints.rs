//! One text, spelled for each audience.

use watch_jobs::{Audience, spell};

#[test]
fn each_audience_reads_its_own_names_and_only_advice_that_it_can_follow() {
    let texts = [
        "it is buffered: try `pty = true`",
        "it was stopped; with `max_events = 0` it keeps running",
        r#"it repeats; `cooldown = "10m"` would spare that"#,
        r#"it has gone quiet; use `glob = "/var/log/it's-*.log"`"#,
        "a watch has one source; give a `file` or a `command`, not both",
        "the cap is reached; end one with `watch kill`, or raise `max_watches`",
        "`max_watches` is 0; it must be at least 1",
        "it is not UTF-8; set `encoding`, or convert it",
        "a `(` is never closed; add `)`, or write `\\(`; see `ulimit -n` and ` alone",
    ];
    let mut table = String::new();
    for text in texts {
        assert_eq!(spell(Audience::Author, text), text);
        table += &format!("author: {text}\n");
        for (name, audience) in [("shell", Audience::Shell), ("model", Audience::Model)] {
            let spelled = spell(audience, text);
            assert_eq!(spell(audience, &spelled), spelled, "spelling twice changes nothing");
            table += &format!(" {name}: {spelled}\n");
        }
    }
    insta::assert_snapshot!(table);
}
