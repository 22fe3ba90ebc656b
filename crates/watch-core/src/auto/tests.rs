use super::cues::{Cues, Pass, Up, question};
use crate::reason::blame;
use crate::stencil::tests::with_other_numbers;

fn cues(line: &str) -> Cues {
    for other in with_other_numbers(line) {
        assert_eq!(Cues::of(&other, blame(&other)), Cues::afresh(&other, blame(&other)), "{other}");
    }
    Cues::of(line, blame(line))
}

#[test]
fn a_pass_is_as_sure_as_its_words() {
    for (line, pass) in [
        ("Tests:       12 passed, 12 total", Some(Pass::Counted)),
        ("# pass 4", Some(Pass::Counted)),
        ("7 examples, 0 failures", Some(Pass::Counted)),
        ("test result: ok. 5 passed; 0 failed; 0 ignored", Some(Pass::Counted)),
        ("Success: no issues found in 3 source files", Some(Pass::Clean)),
        ("[INFO] BUILD SUCCESS", Some(Pass::Clean)),
        ("OK", Some(Pass::Clean)),
        ("✓ built in 412ms", Some(Pass::Built)),
        ("ok  \texample.org/api\t0.31s", Some(Pass::Part)),
        ("Done in 45ms.", Some(Pass::Done)),
        ("Tests:       1 failed, 11 passed, 12 total", None),
        ("2026-03-01T10:00:00Z INFO import finished with 0 errors", None),
        ("GET /health 200 OK", None),
        ("ok 3 - gives no error on an empty cart", None),
        ("Finished epoch 3", None),
        ("   Compiling serde v1.0.1", None),
        ("bypassed the cache for 3 passes", None),
    ] {
        assert_eq!(cues(line).pass, pass, "{line}");
    }
}

#[test]
fn a_server_is_up_when_it_says_so_of_itself() {
    for (line, up) in [
        ("Starting development server at http://127.0.0.1:8000/", Some(Up::WithAddress)),
        ("Serving HTTP on 0.0.0.0 port 8000 (http://0.0.0.0:8000/) ...", Some(Up::WithAddress)),
        ("Tomcat started on port 8080 (http)", Some(Up::WithAddress)),
        (r#"{"level":"info","msg":"listening at http://[::1]:3000"}"#, Some(Up::WithAddress)),
        ("database system is ready to accept connections", Some(Up::InWords)),
        ("Waiting for the server on localhost:5432", None),
        ("connected to server at 127.0.0.1:6379", None),
        ("127.0.0.1:50122 GET /ready 200", None),
        ("Error: listen EADDRINUSE: server at 127.0.0.1:3000", None),
    ] {
        assert_eq!(cues(line).up, up, "{line}");
    }
}

#[test]
fn a_question_needs_clearer_words_where_nobody_can_answer() {
    for (line, is_unfinished, takes_input, asks) in [
        ("Overwrite config? [y/N] ", true, false, true),
        ("Do you want to continue? (yes/no)", false, false, true),
        ("Enter passphrase for key 'id': ", true, false, true),
        ("Project name: ", true, true, true),
        (">>> ", true, true, true),
        ("Downloading: ", true, false, false),
        ("test_slow_path ... ", true, true, false),
        ("Did you mean `count`?", false, true, false),
    ] {
        assert_eq!(question(&[line], is_unfinished, takes_input).is_some(), asks, "{line}");
    }
    let menu = ["? Pick a template", "❯ plain", "  typed"];
    assert_eq!(question(&menu, false, true), Some("? Pick a template"));
}
