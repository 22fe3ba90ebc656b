//! The words themselves, as lists of patterns.
//!
//! A new word needs a part of it among the [`CUES`], and a line in the tests. Answers are kept in a
//! [`WordingMemo`](crate::stencil::WordingMemo), which limits what a pattern may ask of a number.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex::bytes::{Regex, RegexBuilder};

/// Some ways to say one thing. They are compiled into one search when first used.
pub(crate) struct Wording {
    patterns: &'static [&'static str],
    /// It finds all that any of these finds too.
    members: &'static [&'static Wording],
    search: OnceLock<Search>,
}

/// Each thread searches with a clone of its own. A clone shares the compiled pattern but not its
/// caches, which grow to megabytes and so are freed with the thread.
struct Search {
    regex: Regex,
    /// Where among a thread's clones its own is.
    slot: usize,
}

impl Search {
    fn run<T>(&self, search: impl FnOnce(&Regex) -> T) -> T {
        thread_local!(static CLONES: RefCell<Vec<Option<Regex>>> = const { RefCell::new(Vec::new()) });
        CLONES.with_borrow_mut(|clones| {
            clones.resize(clones.len().max(self.slot + 1), None);
            search(clones[self.slot].get_or_insert_with(|| self.regex.clone()))
        })
    }
}

/// A [`Wording`] of a list of patterns.
macro_rules! any_of {
    [$($pattern:expr),+ $(,)?] => {
        Wording::of(&[$($pattern),+])
    };
}
pub(crate) use any_of;

impl Wording {
    pub(crate) const fn of(patterns: &'static [&'static str]) -> Self {
        Self { patterns, members: &[], search: OnceLock::new() }
    }

    /// One search for all that any of `members` finds. It compiles none of theirs.
    pub(crate) const fn union(members: &'static [&'static Self]) -> Self {
        Self { patterns: &[], members, search: OnceLock::new() }
    }

    fn source(&self) -> String {
        let own = self.patterns.iter().map(|pattern| format!("(?:{pattern})"));
        own.chain(self.members.iter().map(|member| member.source())).collect::<Vec<_>>().join("|")
    }

    fn search(&self) -> &Search {
        static SLOTS: AtomicUsize = AtomicUsize::new(0);
        self.search.get_or_init(|| {
            let mut builder = RegexBuilder::new(&self.source());
            let regex =
                builder.unicode(false).multi_line(true).build().expect("the patterns are valid");
            Search { regex, slot: SLOTS.fetch_add(1, Ordering::Relaxed) }
        })
    }

    pub(crate) fn is_in(&self, text: &[u8]) -> bool {
        self.search().run(|regex| regex.is_match(text))
    }

    pub(super) fn position(&self, text: &[u8]) -> Option<usize> {
        self.search().run(|regex| regex.find(text)).map(|found| found.start())
    }

    pub(crate) fn blanked_out<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.blanked_out_if(text, |_| true)
    }

    /// As [`blanked_out`](Self::blanked_out), for the matches whose place `is_meant`.
    pub(super) fn blanked_out_if<'a>(
        &self,
        text: &'a [u8],
        is_meant: impl Fn(Range<usize>) -> bool,
    ) -> Cow<'a, [u8]> {
        let (mut blanked, mut done) = (Vec::new(), 0);
        self.search().run(|regex| {
            for found in regex.find_iter(text).filter(|found| is_meant(found.range())) {
                blanked.extend_from_slice(&text[done..found.start()]);
                blanked.extend_from_slice(b" _ ");
                done = found.end();
            }
        });
        if blanked.is_empty() {
            return text.into();
        }
        blanked.extend_from_slice(&text[done..]);
        blanked.into()
    }
}

/// A line with any blame holds one of these. One search for them passes over ordinary output.
pub(super) static CUES: Wording = any_of![
    r"(?i)err|fail|fatal|panic|exception|traceback|warn|deprecat|crit|severe|emerg|abort|crash",
    r"(?i)fault\b|dumped|killed|assert|expect|undefined|nan\b|not |n't|cannot|unable|no such",
    r"(?i)invalid|missing|denied|refused|timed out|exit|returned|problem|offen[cs]e|unknown",
    r"(?i)unrecogni|unresolved|illegal|conflict|mismatch|broken|of memory|no space|terminate",
    r"(?i)data race|deadlock|loss.{1,6}inf|uncaught|unhandled|caused by",
    r"\bSIG[A-Z]|\b(FTL|WRN|ALERT)\b|(level|lvl|severity).: ?[456]0",
    r"\*\*\*|\*\* \(|\[-\]|(?u:[✗✘✖✕×❌⨯●⚠])",
    r"(^| )([EFWC]\d{3,4}\b|\d+\) |[Ee]: |E  |! )",
    // A place in a file.
    r"\.[A-Za-z]\w*(: ?\d+(:\d+)?:|\(\d+,\d+\):)",
    // A server's error status.
    r#"[ =:"]5\d\d\b"#,
];

/// Lines whose words are only names: of a test, of a command's arguments, or in quoted source.
pub(super) static ROUTINE: Wording = any_of![
    // A test that passed, was skipped or has begun. `PASSED: 3` is a count, and others may follow.
    r"^((?u:[✓✔√✅○↓▶])|ok\b|\(?(pass|skip|todo)\)|\[\+\])",
    r"^(--- )?(PASS(ED)?|SKIP(PED)?)\b:? *($|[^ \d:=])",
    r"^(\[ *(OK|RUN|PASS|PASSED|SKIPPED) *\]|=== (RUN|CONT|PAUSE|NAME)|# Subtest:)",
    r"^Test [Cc]ase .* (passed|started)",
    r"\.\.\. ok\b| (\.\.\. (ignored|skipped.*)|PASSED|SKIPPED|XFAIL)( .*%\])?$",
    r"^not ok .* # (TODO|SKIP)\b",
    // A command, as a shell, a runner or an image's builder echoes it.
    r"^((\$ |\++ ?)[a-z./\[]|echo |##\[(group|command|debug)\]|\[command\])",
    r"^(Step \d+/\d+ :|#\d+ \[[^\]]*\]) [A-Z]+ ",
    // A bare command, known by three flags in a row.
    r"^[a-z./][\w./+-]*( [\w./=-]+){0,2}( --?[A-Za-z][^ ]*){3}",
    // Source behind its line number.
    r"^>? *\d+ *(\||(?u:│))( |$)",
];

/// Phrases that use a failure's words to report none. They are blanked out before a line is judged.
pub(super) static HARMLESS: Wording = any_of![
    // `0 errors`, but not the middle of `skipped=0 failed=1`.
    concat!(
        r"(?i)\b(0|no|zero|without( any)?) (\w+ )?",
        r"(errors?|fail(ed|ures?|ing|s)?|problems?|warnings?|offen[cs]es)($|[^\w:=]|:$)",
    ),
    // `Failures: 0`, `"error":null`.
    concat!(
        r#"(?i)(\b(errors|err|fail(ed|ures?|s)?|warnings?|exceptions?)|error)( summary)?"? *[:= ] *"#,
        r#"(0|null|nil|<nil>|none|false|undefined|""|''|\[\]|\{\})"#,
        r"($| ?[,;|)}\]]|\.$|  | \w+[:=]| errors)",
    ),
    // A linter's count of nothing but warnings, with the cross before it.
    r"^\S+ \d+ problems? \(0 errors",
    // A measurement: `error: 0.032`, `error: 12%`.
    r#"(?i)\berror"? ?[:=] *(-?\d*\.\d+(e-?\d+)?($|[^.\d])|\d+%)"#,
    // A flag or a setting.
    r"(?i)(^| )--?[a-z][\w-]*(=[^ ]*| (error|fatal|critical|warn(ing)?)\b)?",
    r"(?i)\blog(ging)? level(:| (is|set to|to))? \w+",
    // A test's name: `test_level[ERROR]`, `returns a 404 error`.
    r"(?i)[a-z]_[a-z]\w*\[[a-z][^\]]*\]|[a-z] [45]\d\d errors?$",
    // A failure that was allowed for.
    r"(?i)\b(\d+ )?(expected fail|xfail)\w*|\berror \d+ \(ignored\)",
];

/// How compilers and package managers mark a remark, besides a log's levels.
pub(super) static REMARK: Wording =
    any_of![r"(?i)(^|: )(note|hint|help|remark):", r"(?i)^(\w+ )?(info|notice|verbose) "];

/// What marks a warning, besides a log's level.
pub(super) static WARNING: Wording = any_of![
    r"\bWARN(ING)?\b|\w+Warning\b|(?u:⚠)",
    r"(?i)\bwarn(ing)?( \w+\d|\[[\w-]+\]| \(\w+\))?:|\bdeprecat\w+[:\]]",
    r"(?i)^([a-z]+ |\d+:\d+ +)?warn(ing)? ",
    // A linter's code for a warning or a convention.
    r"(^|: )[WC]\d{3,4}\b",
];

/// What makes a warning of a line that reports no failure.
pub(super) static CAUTION: Wording = any_of![r"(?i)\bdeprecat", r"(?i)\b[1-9]\d* warnings?\b"];

/// Failures that are logged at a mild level too.
pub(super) static FAILURE_AT_ANY_LEVEL: Wording = any_of![
    // A request and its 5xx status, which is not the `503 ms` that it took.
    concat!(
        r"\b(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +(https?:)?/[^ ]*( HTTP/[\d.]+)?",
        r#"\\?"? +((-|->|=>) )?5\d\d($| [^m])"#,
    ),
    r"\| 5\d\d \|.*\b(GET|HEAD|POST|PUT|PATCH|DELETE)\b",
    r#"\b(Completed|HTTP/[\d.]+) 5\d\d |\b(?i:status(_?code)?)"?[=:] ?"?5\d\d\b"#,
    r#"(?i)loss['"]? *(=|:|is| ) *-?(nan|inf)\b"#,
    r"\bDATA RACE$",
];

/// What reports a failure wherever it stands in a line.
pub(super) static FAILURE: Wording = any_of![
    // A word in capitals that is no part of a path, a variable, a value or a quotation.
    concat!(
        r"(^|[^\w./=$'`\[-]|(^|\W)\[|\.\.|==)",
        r"(ERROR|ERR|FATAL|FAIL|FAILED|FAILURES?)",
        r"($|[^\w./='`-]|\.($| ))",
    ),
    // A tag: `[PARSE_ERROR]`, `(fail)`.
    r"\[[A-Z_]+_ERROR\]|(?i)(^|[ #])[\[(](error|fail|failed)[\])]",
    // A label: `error:`, `error[E0308]:`, `error TS2322:`, but not the path `error::Kind`.
    r"(?i)(^|[ \]:])(error|fatal|panic)(\[[\w/-]+\]| [a-z]+\d+)? ?(:($|[^:])|!)",
    r": (fatal )?error\b[^.]| - error |^[\w.\[\]-]+: \*\*\* ",
    // An exception or a crash.
    r"\w(Error|Exception)(: | \[\w+\]:)|: [\w.]+(Error|Exception)$",
    r"Traceback \(most|\bpanicked at\b|\bException in |\bpanic (serving|recovered)",
    r"(?i)\b(uncaught|unhandled) (\w+ )?(\w*exception|\w*error|rejection)",
    r"(?i)segmentation fault|core dumped|\bout of memory\b|no space left",
    // Set phrases of linkers, shells and tests.
    r"(?i)undefined reference to|: (command )?not found$",
    r"(?i)\bassertion\b.* failed| failed (on|at) line |\ban? error (has )?occurr?ed",
];

/// What reports a failure at the start of a line, whatever follows.
pub(super) static FAILURE_AT_START: Wording = any_of![
    // A mark, or a linter's code for an error.
    r"^((?u:[✗✘✖✕×❌⨯])|\[-\] |not ok\b|[Ee]: |E {3,}\S|\*\* \(\w|[EF]\d{3,4} )",
    // The word without a colon, where it is no heading such as `error handling`.
    r#"^(([a-z]+ )?error ([A-Z@"]|code )|\d+:\d+ +error )"#,
    r"^Error (in|at|on|while|(\w+ )?from|\w+ing) .*:",
    // An exception without a colon.
    r"^([\w$]+(\.|::|\\))*[A-Z]\w*(Error|Exception) \(",
    r"^([a-z]\w*\.)+[A-Z]\w*(Error|Exception)$",
    r"^((Failures?|Errors?|Failed tests):$|Failure/Error:|Failed (to |.*s\]$))",
    r"^(Killed$|Aborted\b|terminate called)",
    // A program's name, and then its error's number or the system's words for it.
    r"^[a-z./][\w./-]*: (\(\d+\) [A-Z]|(.*: )?(No such file or directory|Permission denied)$)",
];

/// A message about a place in a file. Compilers that give no level print only errors so.
pub(super) static DIAGNOSTIC: Wording =
    any_of![r"^[^ :]+\.[A-Za-z]\w*(:\d+:\d+|\(\d+,\d+\)): [^ ]"];

/// A place in a file that only leads up to a diagnostic, which may be a warning.
pub(super) static LEAD_IN: Wording =
    any_of![r"^\S+: (at|[Ii]n|required|recursively|instantiated) "];

/// A count of failures, or the word that a whole run failed.
pub(super) static VERDICT: Wording = any_of![
    // `2 failed`, where it ends a clause: `2 failed logins` is something else.
    concat!(
        r"(?i)(^|[ (\[])[1-9]\d* ((tests?|specs?|checks?|examples?|suites?|files?) )?",
        r"(fail(ed|ing|ures?|s)?|errors?|errored)",
        r"($|[,.;:)!|]| ([ (\[|=]|(in|and|of|out)\b|generated|found|occurred))",
    ),
    // The count after the word.
    r"(?i)\b(failures?|errors|failed)(: *|=)[1-9]\d*($|[,;)]|\.$|  | \w+[:=])",
    r"(?i)^(#|(?u:ℹ)) fail +[1-9]|, failed [1-9]\d*($|,)|^failed [1-9]\d*/\d",
    concat!(
        r"(?i)\b(build|compilation|tests?|test run|job|command|task|installation) (has )?failed",
        r"($|[.:!,]| (in|with|after)\b)",
    ),
    r"(?i)^fail(ed)?($| \()|\bfailed to compile|\b(app|process|server|worker) crashed",
];

/// A process is said to have ended badly. The reason, if it gave one, comes just before.
pub(super) static BAD_EXIT: Wording = any_of![
    // A bare `exit 1` is more likely a script's source.
    concat!(
        r"(?i)\b(exit(ed|ing)( with)?( (exit|error|status|code|a|non-zero))*",
        r"|exit (code|status|value)):? \(?-?[1-9]\d{0,2}($|[^\w;])",
    ),
    r"(?i)\breturned ((a )?non-zero|[1-9]\d? (exit|\())|\*\*\* .* Error \d",
];

/// What healthy output says too.
pub(super) static SUSPECT: Wording = any_of![
    // A word that is no part of a path or a name.
    concat!(
        r"(?i)(^|[^\w./-])",
        r"(errors?|fail(s|ed|ing|ures?)?|fatal|exception|panic|abort(ed|ing)?|crash(ed)?|killed",
        r"|assert(ion)?|(un)?expected|expecting|undefined|cannot|can't|unable to|no such",
        r"|(could|did|does|is|was)( not|n't)|not (found|available|installed|defined|supported)",
        r"|invalid|missing|denied|refused|timed out|problems?|offen[cs]es?|unknown|illegal",
        r"|unrecogni[sz]ed|unresolved|conflicts?|mismatch|broken|terminated|deadlock|caused by)",
        r"($|[^\w./-]|\.($|[ .]))",
    ),
    r"\bSIG(SEGV|ABRT|KILL|BUS|ILL)\b|\w(Error|Exception)$",
    // How reports number or mark their failures.
    r"^(\d+\) |(?u:●)|! )",
    // A place without a column, as logs give their own too.
    r"^[^ :]+\.[A-Za-z]\w*: ?\d+:(\d+:)? ?[^ \d]",
];
