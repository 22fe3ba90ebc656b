use super::{Blame, blame, blame_afresh, next_failure};
use crate::level::LogLevel;
use crate::stencil::tests::with_other_numbers;

/// Checks each of `lines` bare, and in a CI runner's envelope.
fn assert_all(expected: Blame, lines: &str) {
    for line in lines.lines().skip(1) {
        assert_eq!(blame(line), expected, "{line}");
        assert_eq!(blame(&format!("2026-03-04T10:15:07.1200000Z {line}")), expected, "{line}");
        for other in with_other_numbers(line) {
            assert_eq!(blame(&other), blame_afresh(&other), "{other} after {line}");
        }
    }
}

#[test]
fn failures_are_known_by_their_wording() {
    let lines = r#"
till.c:5:16: error: 'price' undeclared
till.go:2:31: undefined: price
till.ts(2,14): error TS2322: Type 'string' is not assignable
till.ts:1:7 - error TS2322: Type 'string' is not assignable
error[E0308]: mismatched types
e: file:///app/Till.kt:3:5 Unresolved reference: price
fatal: not a git repository
  2:9  error    'b' is not defined  no-undef
F821 Undefined name `price`
ERROR in ./src/till.js 3:4
Failed to compile.
 ⨯ ./app/page.tsx:3:1
│ Error: Reference to undeclared input variable
--- FAIL: TestPay (0.00s)
test till::pays ... FAILED
test_pay (till.T.test_pay) ... ERROR
[  FAILED  ] Till.Pays (0 ms)
[FAIL] pays
(fail) pays [0.7ms]
not ok 2 - pays
  ✕ pays (21 ms)
  Failed Till.Tests.Pays [3 ms]
E       assert 3 == 5
     Failure/Error: expect(change).to eq(5)
  1 failing
Tests: 1 failed, 2 passed, 3 total
3 examples, 1 failure
Tests run: 3, Failures: 0, Errors: 2, Skipped: 0
Found 1 error. Watching for file changes.
Found 2 errors in 1 file (checked 3 source files)
compiled with 1 error and 2 warnings in 40 ms
# fail 1
BUILD FAILED in 3s
make[1]: *** [Makefile:3: till] Error 1
npm ERR! code 1
npm error Missing script: "zz"
##[error]Process completed with exit code 1.
web-1 exited with code 137
sh: 1: till: not found
ls: cannot access 'till': No such file or directory
./till.sh: line 3: /etc/till: Permission denied
curl: (7) Failed to connect to till port 80
Traceback (most recent call last):
KeyError: 'tea'
java.lang.NullPointerException
Caused by: java.io.IOException: closed
NoMethodError (undefined method `pay' for nil):
** (MatchError) no match of right hand side value
thread 'main' panicked at src/main.rs:2:5:
panic: assignment to entry in nil map
PHP Fatal error:  Uncaught TypeError
Segmentation fault (core dumped)
==71==ERROR: AddressSanitizer: heap-use-after-free
WARNING: DATA RACE
2026-03-01 12:00:03,120 ERROR till: no connection
2026-03-01 12:00:03.0 ERROR till is down
till-0 ERROR disk full
10.0.3.0 ERROR disk full
rank 0 ERROR disk full
shard 0 till ERROR disk full
till/0 FAILED to start
2026/03/01 12:00:03 [emerg] 7#7: bind() failed
E0301 12:00:03.000000    1 main.go:7] down
ts=12:00:03 level=error msg=down
{"level":50,"msg":"down"}
web-1  | 12:00:03 CRITICAL down
{"log":"ERROR down\n","stream":"stderr","time":"2026-03-01T12:00:03Z"}
2026/03/01 12:00:03 http: panic serving 10.0.0.1:80: nil map
INFO:     10.0.0.1:80 - "GET /pay HTTP/1.1" 500 Internal Server Error
 GET /pay 502 in 31ms
Completed 500 Internal Server Error in 3ms
{"level":"info","path":"/pay","status":503}
step 40: loss=nan
{'loss': nan, 'epoch': 1.0}
✗ warns about the deprecated till
test deprecated_till ... FAILED
not ok 4 - logs at INFO
PASSED: 3, FAILED: 1
1 warning and 1 error generated.
error Command failed with exit code 1.
Error response from daemon: no such image
Error loading till.toml: no such key
till : ok=3 changed=1 unreachable=0 failed=1 skipped=0
"#;
    assert_all(Blame::Failure, lines);
}

#[test]
fn weaker_wording_is_only_suspect() {
    let lines = r#"
-- Performing Test HAVE_TEA - Failed
connection refused
    till_test.go:7: change = 3, want 5
  1) gives change
[INFO] BUILD FAILURE
INFO retrying after error: timeout
Unable to read the terminal's size
  error handling
  Error handling
    raises error when empty
test error 0.23
"#;
    assert_all(Blame::Suspect, lines);
}

#[test]
fn a_warning_is_no_failure_whatever_it_mentions() {
    let lines = r#"
till.c:5:9: warning: unused variable 'error'
till.py:4:1: W291 trailing whitespace
till.py:43: DeprecationWarning: old() will raise an error: use new()
npm warn deprecated error-ex@1.0.0: failed experiment
12:00:03 WARN retry failed with IOException: closed
  1:7  warning  'a' is never used
✖ 1 problem (0 errors, 1 warning)
{"level":"warn","error":"timeout"}
[DEPRECATION] a TypeError: will be raised
the old till is deprecated
"#;
    assert_all(Blame::Warning, lines);
}

#[test]
fn names_commands_and_counts_of_zero_have_no_blame() {
    let lines = r#"
Found 0 errors. Watching for file changes.
Tests run: 3, Failures: 0, Errors: 0, Skipped: 0
test result: ok. 3 passed; 0 failed; 0 ignored
Passed!  - Failed:     0, Passed:     3, Skipped:     0
# FAIL:  0
# fail 0
    0 Error(s)
==71== ERROR SUMMARY: 0 errors from 0 contexts
No errors found
  ✓ throws TypeError: on empty input
ok 1 - reports error: timeout
not ok 3 - pays by card # TODO
--- PASS: TestStatus/ERROR (0.00s)
=== RUN   TestStatus/FAILED
test error::tests::failed_payment ... ok
test_levels.py::test_level[ERROR] PASSED   [ 10%]
test_levels.py::test_level[ERROR]
cc -O2 -Werror -Wfatal-errors -c -o error.o error.c
$ grep -c ERROR: till.log
+ echo 'error: no tea'
echo "ERROR: no tea" >&2
#7 [3/4] RUN make || echo FAILED
> till --log-level ERROR
   Compiling thiserror v2.0.3
Downloading error-ex-1.3.2.tgz
  inflating: docs/ERROR.md
checking for error_at_line... yes
   12 |   throw new TypeError("error: no tea");
till.c:5:9: note: declared here
till.cpp:3:59:   required from here
epoch 3: loss=0.38 mean_abs_error=0.49
validation error: 0.032
{"level":"info","msg":"paid","error":null}
done: { error: null, lastError: undefined }
10.0.0.1 - - "GET /error HTTP/1.1" 200 512
GET /missing 404 503 ms
GET /pay 500ms
web-1 exited with code 0
    returns a 404 error
top-5 error: 12%
till : ok=3 changed=1 unreachable=0 failed=0 skipped=0
"#;
    assert_all(Blame::None, lines);
}

#[test]
fn no_spelling_of_a_level_lacks_a_cue() {
    for (level, expected) in [
        (LogLevel::Warning, Blame::Warning),
        (LogLevel::Error, Blame::Failure),
        (LogLevel::Fatal, Blame::Failure),
    ] {
        for word in level.capitals_pattern().split('|') {
            assert_eq!(blame(&format!("12:00:03 {word} tea")), expected, "{word}");
        }
    }
}

#[test]
fn the_search_stops_at_the_start_of_a_failure() {
    let text = "tea\nerror: no milk\nwarning: no sugar\n";
    assert_eq!(next_failure(text, 0), Some(4));
    assert_eq!(next_failure(text, 4), Some(4));
    assert_eq!(next_failure(text, 19), None);
}
