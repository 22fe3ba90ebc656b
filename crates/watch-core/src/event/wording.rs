//! What a line's words say about it. These are asked only where its shape leaves a doubt.

use regex::regex;

/// Whether it reports something that went wrong, so that what follows may be the reason.
pub(super) fn reports_failure(text: &str) -> bool {
    let failure = regex!(
        r"(?i-u:err(or)?s?\b|error|fail|fatal|panic|exception|traceback|warn|abort|crash|critical|severe|assert(ion)?(\b|_)|fault\b|\b(bug|oops|not ok|data race|deadlock|invalid|uninitiali[sz]ed|definitely lost|died|terminat))|^[✗✘✖×●⨯]|^[EF][0-9]{4} |^[0-9]+\) "
    );
    failure.is_match(text) || gives_reason(text)
}

/// Whether it says what is wrong.
pub(super) fn gives_reason(text: &str) -> bool {
    let reason = regex!(
        r"(?i-u)error:|\b(cannot|can't|could not|couldn't|unable to|not found|no such|undefined|(un)?expected|denied|refused|timed out|failed (to|for|with|assert))"
    );
    reason.is_match(text)
}

/// Whether it is the heading of a report on failures, such as `Failures:` or `2 failing`.
pub(super) fn heads_failures(text: &str) -> bool {
    let heading = regex!(
        r"^[^a-zA-Z0-9]*(?i-u:(\[error\] )?(failures|errors|fail(ed|ing) tests( [0-9]+)?|[1-9][0-9]* failing|there (was|were) [0-9]+ (failure|error)s?))[^a-zA-Z0-9]*$"
    );
    heading.is_match(text)
}

/// Whether it sums up a build or a run of tests that failed, whose reasons came before it.
pub(super) fn is_verdict(text: &str) -> bool {
    let verdict = regex!(
        r"(?-u)(?i:\b(build|tests?|test result:|compilation) (fail|stopped)|\b[1-9][0-9]* (failed|failures?|errors?|problems?)\b|could not compile|errors occurred|exit code:? [1-9]|returned [1-9] exit status)|^FAIL(ED|URES!|\t|$)|^ERRORS!|^Aborted\b|\(core dumped\)|^g?make[\[\]0-9]*: \*\*\*|^# fail [1-9]"
    );
    verdict.is_match(text)
}

/// Whether it begins one of the failures that a verdict sums up.
pub(super) fn begins_failure(text: &str) -> bool {
    let beginning = regex!(
        r"^(\[?ERROR\b|(--- )?FAIL|not ok |error(\[|:)|e: |[✗✘✖●] |[0-9]+\) |[0-9]+:[0-9]+ +error |(Failure|Error):$|[A-Za-z]+ Error\b)|: (fatal )?error[ :]| - error | FAILED$|undefined reference|^terminate called|Assertion .* failed"
    );
    beginning.is_match(text) || heads_failures(text)
}
