//! Hearing by a field's value.

use watch_core::Condition;

use crate::rig::{Rig, pattern};

fn hearing_where(condition: &str) -> Rig {
    Rig::new("", |settings| {
        settings.filter.conditions = vec![Condition::new(condition, false).unwrap()];
        settings.filter.urgent = pattern("FATAL");
    })
}

#[test]
fn a_block_is_searched_for_fields_and_for_urgent_lines() {
    let quiet = "{\"status\":200}\n".repeat(600);
    let mut rig = hearing_where("status >= 500");
    rig.write(format!("{quiet}FATAL\n{quiet}{{\"status\":503}}\nstatus=500\n{quiet}")).close();
    assert_eq!(rig.lines(), ["FATAL", "{\"status\":503}", "status=500"]);
}

#[test]
fn a_field_that_no_line_has_is_remarked_on_once() {
    let mut rig = hearing_where("levle = error");
    assert!(rig.wait(60_000).notices.is_empty());
    for _ in 0..3 {
        rig.write("{\"level\":\"error\",\"msg\":\"levle\"}\n").wait(60_000);
    }
    assert_eq!(
        rig.close().bodies(),
        [
            "[watch: no line has had the field \"levle\" that `where` asks for, in 1 read; the last one has level, msg]"
        ]
    );
}

#[test]
fn a_source_that_ends_at_once_is_remarked_on_too() {
    assert!(hearing_where("a=1").write("b=1\n").close().bodies()[0].contains("field \"a\""));
}

#[test]
fn a_banner_before_the_records_is_no_cause_for_a_remark() {
    let mut rig = hearing_where("level = error");
    rig.write("starting\n".repeat(30)).wait(5000).write("level=info\n").wait(60_000);
    assert!(rig.close().notices.is_empty());
}
