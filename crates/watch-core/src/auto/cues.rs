//! The wording by which a tool says where a run stands. Its failures are judged in `reason`.

use crate::event::envelope;
use crate::level::LogLevel;
use crate::reason::{Blame, Wording, any_of, blame, is_failing_verdict, is_routine};
use crate::stencil::WordingMemo;
use crate::timestamp::has_time;

/// A verdict is short, and a longer line is data that may quote anything.
const MAX_CUE_BYTES: usize = 512;
/// A line that has this many digits in so many bytes begins with a time, in whatever format.
const DIGITS_OF_TIME: usize = 12;
const HEADER_BYTES: usize = 40;

/// How surely a line says that a run went well, from the least sure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pass {
    /// Something is done, which may be any step of a job.
    Done,
    /// One package's tests have passed, and others may follow.
    Part,
    /// Something was built, perhaps beside something that was not.
    Built,
    /// Nothing is wrong.
    Clean,
    /// So many tests have passed.
    Counted,
}

/// How a line says that a server is up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Up {
    InWords,
    WithAddress,
}

/// What one line says about its run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Cues {
    pub(super) pass: Option<Pass>,
    /// The run as a whole has failed.
    pub(super) is_failing_verdict: bool,
    pub(super) up: Option<Up>,
    /// The tool waits for the next edit.
    pub(super) is_waiting: bool,
    /// Something has changed, and the tool runs again.
    pub(super) is_rerun: bool,
    /// A further step begins.
    pub(super) is_next_step: bool,
    /// It is one package's verdict.
    judges_part: bool,
}

static COUNTED: Wording = any_of![
    r"(?i)(^|[ (\[])[1-9]\d* ((tests?|specs?|examples?|checks?|files?) )?pass(ed|ing)?($|[^\w-])",
    r"(?i)\bpass(ed)?:? +[1-9]\d*($|[,;])",
    r"(?i)\b[1-9]\d* (tests?|specs?|examples?|runs?),.*\b0 failures"
];

static CLEAN: Wording = any_of![
    r"(?i)\b(0|no) (\w+ )?(errors?|failures|problems|issues|offen[cs]es)\b",
    r"(?i)\bfailures: 0\b",
    r"(?i)\b(tests|checks|specs) (have )?(passed|succeeded)",
    r"(?i)\btest result: ok",
    r"(?i)\b(build|compilation|command) (was )?(succe(ss|ssful|eded))\b",
    r"(?i)\bcompiled successfully",
    r"(?i)\b(build|tests?|checks?|lint):? ok\b",
    r"(?i)\ball (good|green|clear)\b",
    r"(?i)\bexit(ed with)? (code|status):? 0\b",
    r"(?i)\bclean exit\b"
];

static ONE_WORD: Wording = any_of![r"^ *(OK|PASS|PASSED|SUCCESS|Success)($|[:!]| \(|  [A-Z])"];

static BUILT: Wording = any_of![
    r"(?i)\b(re)?(build|compilation|bundle) (is )?(finished|completed?|done)\b",
    r"(?i)(^|[^\w ] +)(re)?(compiled|built|bundled)\b",
    r"(?i)\b(re)?(compiled|built|bundled) (in|with) \d",
    r"(?i)^successfully (compiled|built)\b",
    r"(?i)^(created|generated|wrote) .* in [\d.]+ ?m?s"
];

static DONE: Wording = any_of![
    r"(?i)(^|[^\w ] *|^ +)(done|finished|completed?)($|[.!]| running\b|\b.* (in|after) [\d.]+ ?m?s)"
];

/// A package's own verdict: the word, its name, and how long it took.
static PART: Wording = any_of![r"^(ok|FAIL)\s+\S+\s+([\d.]+s\b|\(cached\)|\[\w+ failed\])"];

static SERVING: Wording = any_of![
    r"(?i)\b(listening|serving|running|started|starting|available|ready|local|loopback|server)\b"
];

static OWN_ADDRESS: Wording = any_of![
    r"(?i)\b(localhost|127\.0\.0\.1|0\.0\.0\.0):\d",
    r"(?i)\[::1?\]:\d",
    r"(?i)\b(on|at) (port:? |\*?:)\d{2,5}\b",
    r"(?i)\b(on|at):? +(https?://)?[\w.-]+:\d{4,5}\b"
];

static UP_IN_WORDS: Wording = any_of![
    r"(?i)\blistening\b",
    r"(?i)\bready (in \d|to (accept|handle|serve)|for connections)",
    r"(?i)\bstartup complete",
    r"(?i)\b(server|application|app|service) ((is|has|now|successfully) )*(ready|started|running|up)\b",
    r"(?i)\bstarted \w+ in [\d.]+ seconds"
];

/// These speak of a server without being its start.
static NOT_UP: Wording = any_of![
    r"\b(GET|HEAD|POST|PUT|PATCH|DELETE)\b",
    r"(?i:\b(wait(ing)?|connect(ed|ing)?|not|stop(ped|ping)|shut(ting)?|tests?|curl|will)\b)"
];

static WAITING: Wording = any_of![
    r"(?i)\b(watching|waiting) (\w+ ){0,3}(changes?|modifications)\b",
    r"(?i)\bwatch(er)? (usage|is ready)",
    r"(?i)\bwatching *(\.\.\.|$)",
    r"(?i)\brestarting on (file )?change",
    r"(?i)\b(press|type|hit) .* to (re-?run|run (all|only)|filter|show help)"
];

static CHANGE: Wording = any_of![
    r"(?i)\bchanges? detected",
    r"(?i)\bdetected (\w+ ){0,2}(changes?|modifi)",
    r"(?i)\bfile (has )?changed",
    r"\w\.[a-z]+ (changed|modified)\b"
];

static RESTART: Wording = any_of![
    r"(?i)\b(restart|reload|rebuild|recompil|re-?runn)ing\b",
    r"(?i)\brerun\b",
    r"(?i)\bbuild started",
    r"(?i)\b(page|hot|hmr) (reload|update)"
];

static EXIT: Wording =
    any_of![r"(?i)\bexit(ed| (code|status))\b", r"(?i)\b(killed|terminated|SIGTERM|SIGINT)\b"];

static NEXT_STEP: Wording = any_of![
    r"^[\W ]*((?i:running|starting)|Compiling|Building|Testing|Checking|Downloading|Installing|Deploying|Uploading|Executing|Collecting)\b",
    r"^(\$|>|\+) [a-z@]"
];

static TESTS_BEGIN: Wording = any_of![r"(?i)^\W*(running|collected) \d+ (tests?|items?|specs?)\b"];

/// A share of the work, short of all of it.
static UNDER_WAY: Wording = any_of![r"\[ *\d\d?%\]"];

static QUESTION: Wording = any_of![
    r"(?i)[\[(](y(es)?[/|,] ?no?|no?/y(es)?)\b[^\])]*[\])]\W*$",
    r"(?i)\bpress .* to (continue|proceed|confirm)"
];

/// Without a line end, these ask for something too.
static REQUEST: Wording = any_of![
    r"\? *([\[(].*[\])])?\W*$",
    r"(?i)\b(pass(word|phrase)|username|login|enter|choose|select)\b.*: *$"
];

/// So does this, if anything could answer.
static PROMPT: Wording = any_of![r"\w.*: *$", r"(^|\w)>+ *$", r"^\(\w+\) $"];

/// A question that has its choices on the lines below it.
static MENU: Wording = any_of![r"^(\?|(?u:◆)) +\w"];

static ANY_PASS: Wording = Wording::union(&[&COUNTED, &CLEAN, &ONE_WORD, &BUILT, &PART, &DONE]);

/// Most lines have no cue, and one search shows that.
static ANY_CUE: Wording =
    Wording::union(&[&ANY_PASS, &OWN_ADDRESS, &UP_IN_WORDS, &WAITING, &CHANGE, &RESTART]);

impl Cues {
    /// `blame` is that of the line.
    pub(super) fn of(line: &str, blame: Blame) -> Self {
        thread_local!(static KNOWN: WordingMemo<Cues> = WordingMemo::default());
        if line.len() > MAX_CUE_BYTES {
            return Self::default();
        }
        KNOWN.with(|known| known.recall(line, || Self::afresh(line, blame)))
    }

    pub(super) fn afresh(line: &str, blame: Blame) -> Self {
        let bytes = line.as_bytes();
        if blame < Blame::Failure && !ANY_CUE.is_in(bytes) {
            return Self { is_next_step: NEXT_STEP.is_in(bytes), ..Self::default() };
        }
        let (is_waiting, judges_part) = (WAITING.is_in(bytes), PART.is_in(bytes));
        // A service's records count and reload all sorts of things, and none of that is a run.
        let may_be_verdict = || is_waiting || !is_record(line);
        if blame == Blame::Failure {
            let is_failing_verdict = is_failing_verdict(line) && may_be_verdict();
            return Self { is_failing_verdict, is_waiting, judges_part, ..Self::default() };
        }
        let is_well = blame <= Blame::Warning;
        Self {
            pass: pass(line).filter(|_| is_well && may_be_verdict()),
            is_failing_verdict: false,
            up: up(bytes).filter(|_| is_well),
            is_waiting,
            is_rerun: !is_waiting
                && (CHANGE.is_in(bytes) || (RESTART.is_in(bytes) && !is_record(line))),
            is_next_step: !is_waiting && NEXT_STEP.is_in(bytes),
            judges_part,
        }
    }

    /// The package of which their `line` is the verdict.
    pub(super) fn judged_part(self, line: &str) -> Option<&str> {
        self.judges_part.then(|| line.split_whitespace().nth(1))?
    }
}

fn pass(line: &str) -> Option<Pass> {
    let says = |wording: &Wording| wording.is_in(line.as_bytes());
    if says(&COUNTED) {
        return Some(Pass::Counted);
    }
    // A single test that has passed may be named "gives no error".
    if says(&ONE_WORD) || (says(&CLEAN) && !is_routine(line.trim_ascii_start())) {
        return Some(Pass::Clean);
    }
    let weaker = [(&BUILT, Pass::Built), (&PART, Pass::Part), (&DONE, Pass::Done)];
    weaker.into_iter().find(|(wording, _)| says(wording)).map(|(_, pass)| pass)
}

fn up(line: &[u8]) -> Option<Up> {
    let up = if OWN_ADDRESS.is_in(line) && SERVING.is_in(line) {
        Up::WithAddress
    } else if UP_IN_WORDS.is_in(line) {
        Up::InWords
    } else {
        return None;
    };
    (!NOT_UP.is_in(line)).then_some(up)
}

/// Whether any of these lines says that the tool runs again.
pub(super) fn has_rerun(lines: &str) -> bool {
    (has_change(lines) || RESTART.is_in(lines.as_bytes()))
        && lines.lines().any(|line| Cues::of(line, blame(line)).is_rerun)
}

/// Whether any of these lines has the words of a pass.
pub(super) fn has_pass(lines: &[u8]) -> bool {
    ANY_PASS.is_in(lines)
}

/// Whether any of these lines says that a file has changed.
pub(super) fn has_change(lines: &str) -> bool {
    CHANGE.is_in(lines.as_bytes())
}

pub(super) fn begins_tests(line: &str) -> bool {
    TESTS_BEGIN.is_in(line.as_bytes())
}

/// Whether a line reports that a process has ended.
pub(super) fn is_exit(line: &str) -> bool {
    EXIT.is_in(line.as_bytes())
}

/// Whether a line is a record of a service's log, with its time and its level.
pub(super) fn is_record(line: &str) -> bool {
    (line.starts_with('{') || has_time(line)) && LogLevel::stated_by(line).is_some()
}

/// Whether a passing run could make a heard line void. A service's own lines bear their time, and
/// it has no runs.
pub(super) fn may_be_mended(line: &str) -> bool {
    let body = envelope::open(line).body;
    !begins_with_date(&body)
        && !has_time(&body)
        && !body.starts_with('{')
        && Cues::of(line, blame(line)).pass.is_none()
}

/// Whether a line begins with a date and a time, in whatever format.
pub(super) fn begins_with_date(line: &str) -> bool {
    line.bytes().take(HEADER_BYTES).filter(u8::is_ascii_digit).count() >= DIGITS_OF_TIME
}

/// Whether a line shows that its run has further to go.
pub(super) fn is_under_way(line: &str) -> bool {
    UNDER_WAY.is_in(line.as_bytes())
}

/// The question that a command has stopped at, among its `last_lines`.
///
/// A command whose input is closed seldom waits for it, so then only a clear question counts.
pub(crate) fn question<'a>(
    last_lines: &[&'a str],
    is_unfinished: bool,
    takes_input: bool,
) -> Option<&'a str> {
    let last = *last_lines.last()?;
    let is_worded = |wording: &Wording| wording.is_in(last.as_bytes());
    let asks = is_worded(&QUESTION)
        || (is_unfinished && (is_worded(&REQUEST) || (takes_input && is_worded(&PROMPT))));
    if asks {
        return Some(last);
    }
    last_lines.iter().copied().rfind(|line| takes_input && MENU.is_in(line.as_bytes()))
}
