//! Tells the lines of a stack trace or compiler diagnostic from the ordinary lines around it.

/// Unrecognized lines that may lie within a trace, such as a message of several lines.
const MAX_DOUBTFUL_LINES: u8 = 6;

/// What a line is to the event before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Continues,
    /// It belongs only if a later line continues the trace.
    Doubtful,
    Ends,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Closed,
    /// Any heard line: a trace may follow.
    Heard,
    /// A Java or Node exception, before its frames.
    Thrown,
    Frames,
    /// The properties that Node prints after the frames.
    Properties,
    Python,
    PythonEnded,
    PythonGroup,
    RustHeader,
    RustMessage,
    RustFrames,
    GoHeader,
    Go,
    DiagnosticHeader,
    Diagnostic,
}

#[derive(Debug, Default)]
pub(crate) struct Trace {
    state: State,
    doubtful: u8,
}

impl Trace {
    /// The trace that may follow a heard line.
    pub(crate) fn after(line: &str) -> Self {
        let state = opening(line).unwrap_or_else(|| match line {
            _ if line.starts_with("error[") => State::DiagnosticHeader,
            _ if names_exception(line) => State::Thrown,
            _ => State::Heard,
        });
        Self { state, doubtful: 0 }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.state != State::Closed
    }

    /// Whether more of the trace is all but certain to come after `last_line`.
    pub(crate) fn is_expected_after(&self, last_line: &str) -> bool {
        use State::*;
        match self.state {
            Thrown | Python | RustHeader | GoHeader | DiagnosticHeader => true,
            Heard => {
                last_line.split_whitespace().any(|word| word.contains('.') && names_exception(word))
            }
            RustFrames => last_line == "stack backtrace:",
            Go => last_line.starts_with("goroutine "),
            _ => false,
        }
    }

    pub(crate) fn advance(&mut self, line: &str) -> Step {
        if self.state == State::Closed {
            return Step::Ends;
        }
        if let Some(state) = self.continuation(line) {
            *self = Self { state, doubtful: 0 };
            return Step::Continues;
        }
        let patience = match self.state {
            State::Thrown | State::PythonEnded | State::RustMessage | State::GoHeader
                if !is_log_record(line) =>
            {
                MAX_DOUBTFUL_LINES
            }
            State::Heard | State::Diagnostic => 1,
            _ => 0,
        };
        if self.doubtful >= patience {
            *self = Self::default();
            return Step::Ends;
        }
        if self.state == State::Heard && names_exception(line) {
            self.state = State::Thrown;
        }
        self.doubtful += 1;
        Step::Doubtful
    }

    fn continuation(&self, line: &str) -> Option<State> {
        use State::*;
        let body = line.trim_ascii_start();
        let indented = body.len() < line.len();
        let starts = |openings: &[&str]| openings.iter().any(|opening| body.starts_with(opening));
        match self.state {
            // The doubtful line was source code, as javac, clang and tsc print it.
            Heard | Diagnostic if self.doubtful > 0 => is_underline(body).then_some(Diagnostic),
            Heard if line.starts_with(|first: char| first.is_ascii_digit()) => None,
            Heard if names_exception(line) && first_word(line).contains('.') => Some(Thrown),
            Heard if body.starts_with("Traceback (") => Some(Python),
            Heard if !indented && !starts(&["Caused by: ", "goroutine ", "stack backtrace:"]) => {
                None
            }
            Heard => opening(line),
            Thrown | Frames => match opening(line) {
                Some(next @ (Thrown | Frames | Properties)) => Some(next),
                _ => (self.state == Frames && line.starts_with("Node.js v")).then_some(Closed),
            },
            Properties => (indented.then_some(Properties)).or((line == "}").then_some(Frames)),
            Python if indented || line.starts_with("Traceback (") => Some(Python),
            Python => is_python_exception(line).then_some(PythonEnded),
            PythonEnded => starts(&["During handling of the above", "The above exception was"])
                .then_some(Python),
            PythonGroup => (indented && starts(&["|", "+"])).then_some(PythonGroup),
            RustHeader => Some(RustMessage),
            RustMessage | RustFrames if starts(&["note: run with", "note: Some details"]) => {
                Some(Closed)
            }
            RustMessage if starts(&["left:", "right:"]) => Some(RustMessage),
            RustMessage => (line == "stack backtrace:").then_some(RustFrames),
            RustFrames => {
                (indented && (starts(&["at "]) || is_numbered(body, ": "))).then_some(RustFrames)
            }
            GoHeader if starts(&["[signal ", "panic: ", "runtime stack:"]) => Some(GoHeader),
            GoHeader => opening(line).filter(|&next| next == Go),
            Go if line.starts_with("exit status ") => Some(Closed),
            Go => (line.starts_with('\t')
                || is_go_call(line)
                || starts(&["goroutine ", "created by ", "..."]))
            .then_some(Go),
            DiagnosticHeader | Diagnostic => {
                let note =
                    starts(&["note: ", "help: ", "= ", "...", ":::", "symbol: ", "location: "]);
                (note || is_snippet(body) || body.contains(": note: ")).then_some(Diagnostic)
            }
            Closed => None,
        }
    }
}

/// The state after a line that can be recognized as part of a trace on its own.
fn opening(line: &str) -> Option<State> {
    let body = line.trim_ascii_start();
    if body.len() < line.len() {
        return match body {
            _ if body.starts_with("at ") => {
                Some(if body.ends_with('{') { State::Properties } else { State::Frames })
            }
            _ if body.starts_with("... ") => Some(State::Frames),
            _ if body.starts_with("Suppressed: ") || body.starts_with("Caused by: ") => {
                Some(State::Thrown)
            }
            _ if body.starts_with("File \"") => Some(State::Python),
            _ if body.starts_with("+ Exception Group Traceback") => Some(State::PythonGroup),
            _ => is_snippet(body).then_some(State::Diagnostic),
        };
    }
    match line {
        "stack backtrace:" => Some(State::RustFrames),
        _ if line.ends_with("Traceback (most recent call last):") => Some(State::Python),
        _ if is_rust_panic(line) => Some(State::RustHeader),
        _ if line.starts_with("goroutine ") && line.ends_with("]:") => Some(State::Go),
        _ if line.starts_with("panic: ") || line.starts_with("fatal error: ") => {
            Some(State::GoHeader)
        }
        _ if line.starts_with("Caused by: ") || line.starts_with("Exception in thread ") => {
            Some(State::Thrown)
        }
        _ => None,
    }
}

/// How many of the lines before a heard one, given newest first, lead up to it. Python prints its
/// exception after the frames, and Rust its message after the place.
pub(crate) fn lead_up<'a>(heard: &str, before: impl Iterator<Item = &'a str>) -> usize {
    for (index, line) in before.enumerate() {
        if index == 0 && is_rust_panic(line) {
            return 1;
        }
        if line.ends_with("Traceback (most recent call last):") {
            return if is_python_exception(heard) || heard.starts_with(' ') {
                index + 1
            } else {
                0
            };
        }
        if !line.starts_with(' ') {
            break;
        }
    }
    0
}

/// Whether [`lead_up`] could reach back through this line.
pub(crate) fn may_lead_up(line: &str) -> bool {
    line.starts_with(' ') || line.ends_with(':')
}

fn is_rust_panic(line: &str) -> bool {
    line.ends_with(':') && line.contains(" panicked at ")
}

fn first_word(line: &str) -> &str {
    &line[..line.bytes().position(|byte| byte == b':' || byte == b' ').unwrap_or(line.len())]
}

/// `TypeError: …`, `java.io.IOException`, `Error [ERR_X]: …`.
fn names_exception(line: &str) -> bool {
    let line = line.strip_prefix("Uncaught ").unwrap_or(line);
    line.starts_with(|first: char| first.is_ascii_alphabetic()) && {
        let name = first_word(line);
        let rest = &line[name.len()..];
        (name.ends_with("Error") || name.ends_with("Exception") || name.ends_with("Throwable"))
            && (rest.is_empty() || rest.starts_with(':') || rest.starts_with(" ["))
    }
}

fn is_python_exception(line: &str) -> bool {
    let name = line.split_once(": ").map_or(line, |(name, _)| name);
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_alphanumeric() || "_.<>".contains(letter))
}

fn is_go_call(line: &str) -> bool {
    line.ends_with(')')
        && line.split_once('(').is_some_and(|(name, _)| !name.is_empty() && !name.contains(' '))
}

/// A timestamp, a bracket or a level opens a new record rather than going on with a message.
fn is_log_record(line: &str) -> bool {
    line.starts_with(|first: char| first.is_ascii_digit() || first == '[')
        || matches!(first_word(line), "TRACE" | "DEBUG" | "INFO" | "WARN" | "WARNING" | "ERROR")
}

fn is_numbered(body: &str, then: &str) -> bool {
    let rest = body.trim_start_matches(|digit: char| digit.is_ascii_digit());
    rest.len() < body.len() && rest.trim_start_matches(' ').starts_with(then)
}

/// A line of source with its gutter, as rustc and gcc print it.
fn is_snippet(body: &str) -> bool {
    body.starts_with("--> ")
        || body == "|"
        || body.starts_with("| ")
        || ["|", "+ ", "- ", "~ "].iter().any(|gutter| is_numbered(body, gutter))
}

fn is_underline(body: &str) -> bool {
    body.bytes().all(|byte| b"^~ ".contains(&byte))
}
