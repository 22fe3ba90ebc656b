//! A heard line brings its stack trace, and nothing else.

use std::io::Write;
use std::process::Command;

use crate::rig::{Rig, pattern};

const PYTHON: &str = "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    1 / 0\nZeroDivisionError: division by zero";
const JAVA: &str = "java.lang.IllegalStateException: no\n\tat A.main(A.java:1)\nCaused by: java.io.IOException: gone\n\tat A.read(A.java:2)\n\t... 1 more";
const GO: &str = "panic: runtime error: index out of range [5] with length 0\ngoroutine 1 [running]:\nmain.(*T).run(...)\n\t/app/a.go:5 +0x1d\ncreated by main.main in goroutine 1\n\t/app/a.go:9\nexit status 2";

/// Checks with the output in one read, and with each line in its own.
fn assert_whole(source: &str, output: &str, from: &str) {
    let start = output[..output.find(from).unwrap_or_else(|| panic!("{output}"))]
        .rfind('\n')
        .map_or(0, |at| at + 1);
    let expected: Vec<_> = output[start..].lines().filter(|line| !line.is_empty()).collect();
    let text = format!("starting\n{}\nlistening on port 80\n", output.trim_end());
    for reads in [vec![&text[..]], text.split_inclusive('\n').collect()] {
        let mut rig = Rig::new(source, |settings| settings.max_notice_bytes = 1 << 16);
        reads.into_iter().for_each(|read| _ = rig.write(read).wait(1));
        assert_eq!(rig.wait(1000).bodies(), [expected.join("\n")], "/{source}/");
    }
}

#[test]
fn recorded_traces_come_whole() {
    assert_whole("Traceback", PYTHON, "Traceback");
    assert_whole("ZeroDivision", PYTHON, "Traceback");
    assert_whole("ERROR", &format!("12:00 ERROR failed\n{PYTHON}"), "ERROR");
    assert_whole("ERROR", &format!("12:00 ERROR failed\n{JAVA}"), "ERROR");
    assert_whole("ERROR", "ERROR failed\nTypeError: a\nb\n    at f (a.js:1:1)", "ERROR");
    assert_whole("^panic", GO, "panic");
}

#[test]
fn a_line_with_a_level_of_its_own_is_no_part_of_the_warning_before_it() {
    for level in ["ERROR", "ERR", "[ERR]", "CRIT", "EMERG", "FTL", "INF", "shop ERR"] {
        let log = format!("INFO up\nINFO ready\nWARN disk is slow\n{level} cannot reach db\n");
        assert_eq!(Rig::hearing("WARN").write(&log).close().bodies(), ["WARN disk is slow"]);
        let mut rig = Rig::hearing("WARN|db");
        assert_eq!(rig.write(&log).close().notices[0].1.kinds().count(), 2, "{level}");
    }
}

#[test]
fn real_programs_traces_come_whole() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("traces");
    std::fs::create_dir_all(&folder).unwrap();
    let chained = "try:\n  raise OSError('two\\nlines: yes')\nexcept Exception as e:\n  raise KeyError('k') from e";
    let java = "class A { public static void main(String[] a) { throw new RuntimeException(\"two\\nlines\", new Error(\"deep\")); } }";
    let go = "package main\nfunc main() { var p *int; println(*p) }";
    let panics = "fn main() { assert_eq!(1, 2, \"two\\nlines\"); }";
    for (program, file, code, script, source) in [
        ("python3", "a.py", chained, "python3 a.py", "Traceback"),
        ("node", "a.cjs", "require('fs').readFileSync('absent')", "node a.cjs", "Error: ENOENT"),
        ("java", "A.java", java, "java A.java", "Exception in thread"),
        ("javac", "B.java", "class B { int x = y; }", "javac B.java 2>&1 | sed '$d'", "error: "),
        ("go", "a.go", go, "go run a.go", "panic: "),
        (
            "rustc",
            "a.rs",
            panics,
            "rustc a.rs && RUST_BACKTRACE=0 ./a; RUST_BACKTRACE=1 ./a",
            "panicked",
        ),
        (
            "rustc",
            "b.rs",
            "fn main() { let _: u8 = \"\"; }",
            "rustc b.rs 2>&1 | sed '/^$/q'",
            "error",
        ),
        ("gcc", "a.c", "int f(int);\nint x = f();", "gcc -c a.c", "error: "),
    ] {
        let run = |script: &str| {
            Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap()
        };
        if run(&format!("command -v {program}")).status.success() {
            std::fs::write(folder.join(file), code).unwrap();
            let output = run(&format!("exec 2>&1; {script}")).stdout;
            assert_whole(source, &String::from_utf8(output).unwrap(), source);
        } else {
            assert!(std::env::var_os("CI").is_none(), "{program} is not installed");
            // The test harness would hide what `eprintln!` says.
            writeln!(std::io::stderr(), "{program} is not installed, so {file} is not tested")
                .unwrap();
        }
    }
}

#[test]
fn ordinary_lines_are_not_attached() {
    for next in
        ["INFO next", "   Compiling serde v1.0", "  ➜  Local: http://localhost", "done", "f(x)"]
    {
        let mut rig = Rig::hearing("ERROR");
        rig.write(format!("ERROR one\n{next}\nERROR two\n{JAVA}\n{next}\n")).close();
        assert_eq!(rig.bodies(), [format!("ERROR one\nERROR two\n{JAVA}")]);
    }
}

#[test]
fn an_announced_trace_is_awaited_for_the_window_and_a_later_one_is_the_next_notice() {
    let (first, rest) = PYTHON.split_once('\n').unwrap();
    let mut rig = Rig::hearing("Traceback");
    rig.write(format!("{first}\n")).wait(200).write(format!("{rest}\n")).wait(800);
    rig.write(format!("{first}\n")).wait(1000).write(format!("{rest}\nnext line\n")).wait(1000);
    assert_eq!(rig.bodies(), [PYTHON, first, rest]);
    assert_eq!(rig.times(), [220, 1300, 2020]);
}

#[test]
fn until_lets_a_trace_finish() {
    let (first, rest) = JAVA.split_once('\n').unwrap();
    let mut rig = Rig::new("", |settings| settings.filter.until = pattern("IllegalState"));
    rig.write(format!("{first}\n")).wait(200).write(format!("{rest}\nnext\n"));
    assert_eq!((rig.bodies(), rig.listener.has_matched_until()), (vec![JAVA.into()], true));
}

#[test]
fn a_long_trace_keeps_its_start_and_its_cause() {
    let frames = "\tat shop.Orders.place(Orders.java:41)\n".repeat(900);
    let mut rig = Rig::new("ERROR", |settings| settings.max_notice_bytes = 640);
    rig.write(format!("ERROR order failed\njava.lang.RuntimeException: x\n{frames}Caused by: java.io.IOException: gone\n{frames}"));
    insta::assert_snapshot!(rig.close().texts()[0]);
}

#[test]
fn traces_can_be_turned_off() {
    let mut rig = Rig::new("Traceback", |settings| settings.traces = false);
    assert_eq!(rig.write(PYTHON).close().bodies(), ["Traceback (most recent call last):"]);
}

#[test]
fn an_id_at_the_margin_is_no_header_that_shorter_ids_lack() {
    let mut rig = Rig::hearing("error");
    rig.write("2571927 switch-1 error link down\n41 node-23 temperature normal\n");
    let text = rig.close().texts().join("\n");
    assert!(text.ends_with("link down"), "{text}");
}
