//! The words themselves.
//!
//! The patterns are in the regex crate's verbose mode: white space is ignored, `\x20` is a space
//! and `#` begins a comment. A new word needs a part of it among the [`CUES`], and a line in the
//! tests.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// Some ways to say one thing. It is compiled when first used.
pub(crate) struct Wording(pub(crate) LazyLock<Regex>);

macro_rules! wording {
    ($pattern:expr) => {
        Wording(std::sync::LazyLock::new(|| Wording::compile($pattern)))
    };
}
pub(crate) use wording;

impl Wording {
    pub(crate) fn compile(pattern: &str) -> Regex {
        let mut builder = RegexBuilder::new(pattern);
        builder.unicode(false).ignore_whitespace(true).multi_line(true);
        builder.build().expect("the pattern is valid")
    }

    pub(crate) fn is_in(&self, text: &[u8]) -> bool {
        self.0.is_match(text)
    }

    pub(super) fn position(&self, text: &[u8]) -> Option<usize> {
        self.0.find(text).map(|found| found.start())
    }

    /// Where its first match after `from` ends, which is quicker to find than its start.
    pub(super) fn end_after(&self, text: &[u8], from: usize) -> Option<usize> {
        self.0.shortest_match_at(text, from)
    }

    pub(crate) fn blanked_out<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.replace_all(text, b" _ ")
    }
}

/// A line with any blame holds one of these. One search for them passes over ordinary output.
pub(super) static CUES: Wording = wording!(
    r"(?i: err | fail | fatal | panic | exception | traceback | warn | deprecat | crit | severe
        | emerg | abort | crash | fault\b | dumped | killed | assert | expect | undefined | nan\b
        | not\x20 | n't | cannot | unable | no\x20such | invalid | missing | denied | refused
        | timed?\x20?out | exit | returned | problem | offen[cs]e | vulnerabilit | unknown
        | unrecogni | unresolved | illegal | conflict | mismatch | broken | of\x20memory
        | no\x20space | terminate | sanitizer | data\x20race | deadlock | loss.{1,6}inf | uncaught
        | unhandled | caused\x20by )
    | \bSIG[A-Z] | \b(FTL|WRN|ALERT)\b | \*\*\* | \*\*\x20\( | \[-\] | (?u:[✗✘✖✕×❌⨯●⚠])
    | \.[A-Za-z]\w* (:\x20?\d+(:\d+)?: | \(\d+,\d+\): )     # a place in a file
    | [\x20=:\x22]5\d\d\b                                       # a server's error status
    | (^|\x20) ( [EFWC]\d{3,4}\b | \d+\)\x20 | [Ee]:\x20 | E\x20\x20 | !\x20 )
    | (level|lvl|severity).:\x20?[456]0"
);

/// How a line begins or ends whose words are only names: of a test that passed, of a command's
/// arguments, or in quoted source.
pub(super) static ROUTINE: Wording = wording!(
    r"^( (?u:[✓✔√✅○↓▶]) | ok\b | \(?(pass|skip|todo)\) | \[\+\] | (---\x20)?(PASS(ED)?|SKIP(PED)?)\b:?\x20*($|[^\x20\d:=])
        | \[\x20*(OK|RUN|PASS|PASSED|SKIPPED)\x20*\] | ===\x20(RUN|CONT|PAUSE|NAME)
        | \#\x20Subtest: | Test\x20[Cc]ase\x20.*\x20(passed|started)
        | (\$\x20|\++\x20?)[a-z./\[] | echo\x20 | \#\#\[(group|command|debug)\] | \[command\]
        | (Step\x20\d+/\d+\x20:|\#\d+\x20\[[^\]]*\])\x20[A-Z]+\x20
        | >?\x20*\d+\x20*(\||(?u:│))(\x20|$) )
    | \.\.\.\x20ok\b | \x20(\.\.\.\x20(ignored|skipped.*)|PASSED|SKIPPED|XFAIL)(\x20.*%\])?$
    | \x20\#\x20(TODO|SKIP)\b
    | ^[a-z./][\w./+-]*(\x20[\w./=-]+){0,2}(\x20--?[A-Za-z][^\x20]*){3}   # a command with its flags"
);

/// Phrases that use a failure's words to report none. They are blanked out before a line is judged.
pub(super) static HARMLESS: Wording = wording!(
    r#"(?i) \b(0|no|zero|without(\x20any)?)\x20(\w+\x20)?
            (errors?|fail(ed|ures?|ing|s)?|problems?|warnings?|offen[cs]es|vulnerabilities)($|[^\w:=]|:$)
    | (\b(errors?|err|fail(ed|ures?|s)?|warnings?|exceptions?)|error)(\x20summary)?"?\x20*[:=\x20]\x20*
        (0|null|nil|<nil>|none|false|undefined|""|''|\[\]|\{\})($|\x20?[,;|)}\]]|\.$|\x20\x20|\x20\w+[:=]|\x20errors)
    | \berror"?\x20?[:=]\x20*(-?\d*\.\d+(e-?\d+)?($|[^.\d])|\d+%)       # a measurement
    | (^|\x20)--?[a-z][\w-]*(=[^\x20]*|\x20(error|fatal|critical|warn(ing)?)\b)?
    | \blog(ging)?\x20level(:|\x20(is|set\x20to|to))?\x20\w+
    | [a-z]_[a-z]\w*\[[a-z][^\]]*\]                                 # a test's parameters
    | [a-z]\x20[45]\d\d\x20errors?$                               # a status in a test's name
    | ^\S+\x20\d+\x20problems?\x20\(0\x20errors
    | \b\d+\x20(expected\x20fail\w*|xfail\w*) | \bexpected\x20fail\w*
    | \berror\x20\d+\x20\(ignored\)"#
);

/// How compilers and package managers mark a remark, besides a log's levels.
pub(super) static REMARK: Wording =
    wording!(r"(?i) (^|:\x20)(note|hint|help|remark): | ^(\w+\x20)?(info|notice|verbose)\x20");

/// What marks a warning, besides a log's level.
pub(super) static WARNING: Wording = wording!(
    r"\bWARN(ING)?\b | \w+Warning\b | (^|:\x20)[WC]\d{3,4}\b | (?u:⚠)
    | (?i: \bdeprecat\w+[:\]] | \bwarn(ing)?(\x20\w+\d|\[[\w-]+\]|\x20\(\w+\))?:
        | ^([a-z]+\x20|\d+:\d+\x20+)?warn(ing)?\x20 )"
);

/// What makes a warning of a line that reports no failure.
pub(super) static CAUTION: Wording = wording!(r"(?i) \bdeprecat | \b[1-9]\d*\x20warnings?\b");

/// Failures that are logged at any level.
pub(super) static FAILURE_AT_ANY_LEVEL: Wording = wording!(
    r#"\b(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)\x20+(https?:)?/[^\x20]*(\x20HTTP/[\d.]+)?\\?"?
        \x20+((-|->|=>)\x20)?5\d\d($|\x20[^m])
    | \|\x205\d\d\x20\|.*\b(GET|HEAD|POST|PUT|PATCH|DELETE)\b | \b(Completed|HTTP/[\d.]+)\x205\d\d\x20
    | \bDATA\x20RACE$ | \b(?i:status(_?code)?)"?[=:]\x20?"?5\d\d\b
    | (?i: loss['"]?\x20*(=|:|is|\x20)\x20*-?(nan|inf)\b )"#
);

/// What reports a failure wherever it stands in a line.
pub(super) static FAILURE: Wording = wording!(
    r#"(^|[^\w./=$'`\[-]|(^|\W)\[|\.\.|==) (ERROR|ERR|FATAL|FAIL|FAILED|FAILURES?)
        ($|[^\w./='`-]|\.($|\x20))
    | \[[A-Z_]+_ERROR\]
    | (?i: (^|[\x20\#])[\[(](error|fail|failed)[\])]
        | (^|[\x20\]:])(error|fatal|panic)(\[[\w/-]+\]|\x20[a-z]+\d+)?\x20?(:($|[^:])|!) )
    | :\x20(fatal\x20)?error\b[^.] | \x20-\x20error\x20
    | \w(Error|Exception)(:\x20|\x20\[\w+\]:) | :\x20[\w.]+(Error|Exception)$
    | Traceback\x20\(most | \bpanicked\x20at\b | \bException\x20in\x20
    | (?i: \b(uncaught|unhandled)\x20(\w+\x20)?(\w*exception|\w*error|rejection)
        | segmentation\x20fault | core\x20dumped | \bout\x20of\x20memory\b | \bpanic\x20(serving|recovered)
        | undefined\x20reference\x20to | :\x20(command\x20)?not\x20found$
        | \bassertion\b.*\x20failed | \x20failed\x20(on|at)\x20line\x20 | no\x20space\x20left | \ban?\x20error\x20(has\x20)?occurr?ed )
    | ^[\w.\[\]-]+:\x20\*\*\*\x20"#
);

/// What reports a failure at the start of a line.
pub(super) static FAILURE_AT_START: Wording = wording!(
    r"^( (?u:[✗✘✖✕×❌⨯]) | \[-\]\x20 | not\x20ok\b | [EF]\d{3,4}\x20 | [Ee]:\x20 | E\x20{3,}\S | \*\*\x20\(\w
        | ([a-z]+\x20)?error\x20([A-Z@\x22]|code\x20) | \d+:\d+\x20+error\x20 | Error\x20(in|at|on|while|(\w+\x20)?from|\w+ing)\x20.*:
        | ([\w$]+(\.|::|\\))*[A-Z]\w*(Error|Exception)\x20\( | ([a-z]\w*\.)+[A-Z]\w*(Error|Exception)$
        | (Failures?|Errors?|Failed\x20tests):$ | Failure/Error: | Failed\x20(to\x20|.*s\]$) | Killed$ | Aborted\b
        | terminate\x20called
        | [a-z./][\w./-]*:\x20(\(\d+\)\x20[A-Z] | (.*:\x20)?(No\x20such\x20file\x20or\x20directory|Permission\x20denied)$) )"
);

/// A message about a place in a file. Compilers that give no level print only errors so.
pub(super) static DIAGNOSTIC: Wording =
    wording!(r"^[^\x20:]+\.[A-Za-z]\w*(:\d+:\d+|\(\d+,\d+\)):\x20[^\x20]");

/// A place in a file that only leads up to a diagnostic, which may be a warning.
pub(super) static LEAD_IN: Wording =
    wording!(r"^\S+:\x20(at|[Ii]n|required|recursively|instantiated)\x20");

/// A count of failures, or the word that a whole run failed.
pub(super) static VERDICT: Wording = wording!(
    r"(?i) (^|[\x20(\[])[1-9]\d*\x20((tests?|specs?|checks?|examples?|suites?|files?)\x20)?
        (fail(ed|ing|ures?|s)?|errors?|errored)($|[,.;:)!|]|\x20(\x20|\(|\||in\b|and\b|of\b|out\b|generated|found|occurred|=))
    | \b(failures?|errors|failed)(:\x20*|=)[1-9]\d*($|[,;)]|\.$|\x20\x20|\x20\w+[:=]) | ^(\#|(?u:ℹ))\x20fail\x20+[1-9]
    | \b(build|compilation|tests?|test\x20run|job|command|task|installation)\x20(has\x20)?failed($|[.:!,]|\x20(in|with|after)\b)
    | ^FAIL(ED)?($|\x20\() | ,\x20failed\x20[1-9]\d*($|,) | ^failed\x20[1-9]\d*/\d | \bfailed\x20to\x20compile | \b(app|process|server|worker)\x20crashed"
);

/// A process is said to have ended badly. The reason, if it gave one, comes just before.
pub(super) static BAD_EXIT: Wording = wording!(
    r"(?i) \b(exit(ed|ing)(\x20with)?(\x20(exit|error|status|code|a|non-zero))*|exit\x20(code|status|value)):?\x20\(?-?[1-9]\d{0,2}($|[^\w;])
    | \breturned\x20((a\x20)?non-zero|[1-9]\d?\x20(exit|\()) | \*\*\*\x20.*\x20Error\x20\d"
);

pub(super) static SUSPECT: Wording = wording!(
    r"(?i: (^|[^\w./-]) (errors?|fail(s|ed|ing|ures?)?|fatal|exception|panic|abort(ed|ing)?|crash(ed)?
            | killed | assert(ion)? | (un)?expected | expecting | undefined | cannot | can't | unable\x20to
            | (could|did|does|is|was)(\x20not|n't) | not\x20(found|available|installed|defined|supported)
            | no\x20such | invalid | missing | denied | refused | timed\x20out | problems? | offen[cs]es?
            | unknown | unrecogni[sz]ed | unresolved | illegal | conflicts? | mismatch | broken
            | terminated | deadlock | caused\x20by) ($|[^\w./-]|\.($|[\x20.])) )
    | \bSIG(SEGV|ABRT|KILL|BUS|ILL)\b | \w(Error|Exception)$
    | ^( \d+\)\x20 | (?u:●) | !\x20 | [^\x20:]+\.[A-Za-z]\w*:\x20?\d+:(\d+:)?\x20?[^\x20\d] )"
);
