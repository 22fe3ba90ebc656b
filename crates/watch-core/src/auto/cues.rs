//! The wording by which a tool says where a run stands. Its failures are judged in `reason`.

use crate::event::envelope;
use crate::level::LogLevel;
use crate::reason::{Blame, Wording, blame, is_failing_verdict, wording};
use crate::timestamp::has_time;

/// A verdict is short, and a longer line is data that may quote anything.
const MAX_CUE_BYTES: usize = 512;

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
}

static COUNTED: Wording = wording!(
    r"(?i) (^|[\x20(\[])[1-9]\d*\x20((tests?|specs?|examples?|checks?|files?)\x20)?pass(ed|ing)?($|[^\w-])
    | \bpass(ed)?:?\x20+[1-9]\d*($|[,;]) | \b[1-9]\d*\x20(tests?|specs?|examples?|runs?),.*\b0\x20failures"
);

static CLEAN: Wording = wording!(
    r"(?i: \b(0|no)\x20(\w+\x20)?(errors?|failures|problems|issues|offen[cs]es)\b | \bfailures:\x200\b
        | \b(tests|checks|specs)\x20(have\x20)?(passed|succeeded) | \btest\x20result:\x20ok
        | \b(build|compilation|command)\x20(was\x20)?(succe(ss|ssful|eded))\b | \bcompiled\x20successfully
        | \b(build|tests?|checks?|lint):?\x20ok\b | \ball\x20(good|green|clear)\b
        | \bexit(ed\x20with)?\x20(code|status):?\x200\b | \bclean\x20exit\b )
    | ^\x20*(OK|PASS|PASSED|SUCCESS|Success)($|[:!]|\x20\(|\x20\x20[A-Z])"
);

static BUILT: Wording = wording!(
    r"(?i) \b(re)?(build|compilation|bundle)\x20(is\x20)?(finished|completed?|done)\b
    | (^|[^\w\x20]\x20+)(re)?(compiled|built|bundled)\b | \b(re)?(compiled|built|bundled)\x20(in|with)\x20\d
    | ^successfully\x20(compiled|built|installed)\b | ^(created|generated|wrote)\x20.*\x20in\x20[\d.]+\x20?m?s"
);

static DONE: Wording = wording!(
    r"(?i) (^|[^\w\x20]\x20*|^\x20+)(done|finished|completed?)($|[.!]|\x20running\b|\b.*\x20(in|after)\x20[\d.]+\x20?m?s)"
);

/// A package's own verdict: the word, its name, and how long it took.
static PART: Wording = wording!(r"^(ok|FAIL)\s+\S+\s+([\d.]+s\b|\(cached\)|\[\w+\x20failed\])");

static SERVING: Wording = wording!(
    r"(?i) \b(listening|serving|running|started|starting|available|ready|local|loopback|server)\b"
);

static OWN_ADDRESS: Wording = wording!(
    r"(?i) \b(localhost|127\.0\.0\.1|0\.0\.0\.0):\d | \[::1?\]:\d | \b(on|at)\x20(port:?\x20|\*?:)\d{2,5}\b
    | \b(on|at):?\x20+(https?://)?[\w.-]+:\d{4,5}\b"
);

static UP_IN_WORDS: Wording = wording!(
    r"(?i) \blistening\b | \bready\x20(in\x20\d|to\x20(accept|handle|serve)|for\x20connections) | \bstartup\x20complete
    | \b(server|application|app|service)\x20((is|has|now|successfully)\x20)*(ready|started|running|up)\b
    | \bstarted\x20\w+\x20in\x20[\d.]+\x20seconds"
);

/// These speak of a server without being its start.
static NOT_UP: Wording = wording!(
    r"\b(GET|HEAD|POST|PUT|PATCH|DELETE)\b
    | (?i: \b(wait(ing)?|connect(ed|ing)?|not|stop(ped|ping)|shut(ting)?|tests?|curl|will)\b )"
);

static WAITING: Wording = wording!(
    r"(?i) \b(watching|waiting)\x20(\w+\x20){0,3}(changes?|modifications)\b | \bwatch(er)?\x20(usage|is\x20ready)
    | \bwatching\x20*(\.\.\.|$) | \brestarting\x20on\x20(file\x20)?change
    | \b(press|type|hit)\x20.*\x20to\x20(re-?run|run\x20(all|only)|filter|show\x20help)"
);

static CHANGE: Wording = wording!(
    r"(?i) \bchanges?\x20detected | \bdetected\x20(\w+\x20){0,2}(changes?|modifi) | \bfile\x20(has\x20)?changed"
);

static RESTART: Wording = wording!(
    r"(?i) \b(restart|reload|rebuild|recompil|re-?runn)ing\b | \brerun\b | \bbuild\x20started
    | \b(page|hot|hmr)\x20(reload|update)"
);

static EXIT: Wording =
    wording!(r"(?i) \bexit(ed|\x20(code|status))\b | \b(killed|terminated|SIGTERM|SIGINT)\b");

static NEXT_STEP: Wording = wording!(
    r"^[\W\x20]*((?i:running|starting)|Compiling|Building|Testing|Checking|Downloading|Installing|Deploying
        | Uploading|Executing|Collecting)\b
    | ^(\$|>|\+)\x20[a-z@]"
);

/// A share or a count of steps, short of the end.
static UNDER_WAY: Wording = wording!(r"\[\x20*\d\d?%\]");

static QUESTION: Wording = wording!(
    r"(?i) [\[(](y(es)?[/|,]\x20?no?|no?/y(es)?)\b[^\])]*[\])]\W*$ | \bpress\x20.*\x20to\x20(continue|proceed|confirm)"
);

/// Without a line end, these ask for something too.
static REQUEST: Wording = wording!(
    r"\?\x20*([\[(].*[\])])?\W*$ | (?i: \b(pass(word|phrase)|username|login|enter|choose|select)\b.*:\x20*$ )"
);

/// So does this, if anything could answer.
static PROMPT: Wording = wording!(r"\w.*:\x20*$ | (^|\w)>+\x20*$ | ^\(\w+\)\x20$");

/// A question that has its choices on the lines below it.
static MENU: Wording = wording!(r"^(\?|(?u:◆))\x20+\w");

impl Cues {
    pub(super) fn of(line: &str, blame: Blame) -> Self {
        if line.len() > MAX_CUE_BYTES {
            return Self::default();
        }
        let bytes = line.as_bytes();
        let is_waiting = WAITING.is_in(bytes);
        // A service's records count all sorts of things, and none of them ends a run.
        let may_be_verdict = || is_waiting || !is_record(line);
        if blame == Blame::Failure {
            let is_failing_verdict = is_failing_verdict(line) && may_be_verdict();
            return Self { is_failing_verdict, is_waiting, ..Self::default() };
        }
        let is_well = blame <= Blame::Warning;
        Self {
            pass: pass(bytes).filter(|_| is_well && may_be_verdict()),
            is_failing_verdict: false,
            up: up(bytes).filter(|_| is_well),
            is_waiting,
            is_rerun: !is_waiting && (CHANGE.is_in(bytes) || RESTART.is_in(bytes)),
            is_next_step: !is_waiting && NEXT_STEP.is_in(bytes),
        }
    }
}

fn pass(line: &[u8]) -> Option<Pass> {
    let wordings = [
        (&COUNTED, Pass::Counted),
        (&CLEAN, Pass::Clean),
        (&BUILT, Pass::Built),
        (&PART, Pass::Part),
        (&DONE, Pass::Done),
    ];
    wordings.into_iter().find(|(wording, _)| wording.is_in(line)).map(|(_, pass)| pass)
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

/// Whether any of these lines says that a file has changed.
pub(super) fn has_change(lines: &str) -> bool {
    CHANGE.is_in(lines.as_bytes())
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
    !has_time(&body) && !body.starts_with('{') && Cues::of(line, blame(line)).pass.is_none()
}

/// The package of which `line` is the verdict.
pub(super) fn judged_part(line: &str) -> Option<&str> {
    line.split_whitespace().nth(1).filter(|_| PART.is_in(line.as_bytes()))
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
