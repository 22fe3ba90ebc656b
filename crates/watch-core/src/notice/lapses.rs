//! Knows the remarks which say that what is watched is down, or up again, as it is in maintenance.
//! Those on lost lines, or on a source that cannot be read, are not among them.

/// A way in which what is watched can be down for a while.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lapse {
    /// It says nothing.
    Silence,
    /// Its command fails.
    FailedRuns,
    /// Hosts of a fleet do not report.
    AbsentHosts,
    /// Its log is not as usual.
    Symptom,
}

/// How a remark begins, what it is about, and whether it says that this is over.
const OPENINGS: [(&str, Lapse, bool); 13] = [
    ("silent for ", Lapse::Silence, false),
    ("stopped being silent", Lapse::Silence, true),
    ("a run failed: ", Lapse::FailedRuns, false),
    ("still failing: ", Lapse::FailedRuns, false),
    ("stopped failing", Lapse::FailedRuns, true),
    ("passing: ", Lapse::FailedRuns, true),
    ("went silent, ", Lapse::AbsentHosts, false),
    ("is reporting again", Lapse::AbsentHosts, true),
    ("is no longer awaited", Lapse::AbsentHosts, true),
    ("surge: ", Lapse::Symptom, false),
    ("slower: ", Lapse::Symptom, false),
    ("missing: ", Lapse::Symptom, false),
    ("stopped ", Lapse::Symptom, true),
];
/// A restart's remark begins with how the run ended, and goes on so.
const RESTART: &str = "restarting in ";
/// How the remarks begin that go with one on a silence.
const EXPLANATIONS: [&str; 2] = ["it has printed nothing at all; ", "last lines: "];
/// A forwarded remark follows its host and the label of its watch there.
const MAX_NAMES: usize = 2;

/// What a remark on a lapse says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct LapseRemark<'a> {
    /// The names that go before it, each with its `: `.
    pub(super) names: &'a str,
    pub(super) lapse: Lapse,
    pub(super) is_over: bool,
}

impl<'a> LapseRemark<'a> {
    pub(super) fn read(remark: &'a str) -> Option<Self> {
        let known = readings(remark).find_map(|(names, words)| {
            let &(_, lapse, is_over) = OPENINGS.iter().find(|row| words.starts_with(row.0))?;
            Some(Self { names, lapse, is_over })
        });
        known.or_else(|| {
            let (ending, _) = remark.split_once("; ").filter(|it| it.1.starts_with(RESTART))?;
            let names = &ending[..ending.find(": ").map_or(0, |at| at + 2)];
            Some(Self { names, lapse: Lapse::FailedRuns, is_over: false })
        })
    }

    /// The hosts that it is about. `None` unless it names them all.
    pub(super) fn hosts(self) -> Option<Vec<&'a str>> {
        let (phrase, _) = self.names.split_once(": ")?;
        let Some((_, list)) = phrase.strip_suffix(')').and_then(|it| it.split_once(" origins ("))
        else {
            return Some(vec![phrase]);
        };
        (!list.ends_with('…')).then(|| list.split(", ").collect())
    }
}

/// The remark without its names, if it is one that explains the silence before it.
pub(super) fn explanation_of_silence(remark: &str) -> Option<&str> {
    let mut words = readings(remark).map(|(_, words)| words);
    words.find(|words| EXPLANATIONS.iter().any(|opening| words.starts_with(opening)))
}

/// The ways to split a remark into names and words.
fn readings(remark: &str) -> impl Iterator<Item = (&str, &str)> {
    let after_names = remark.match_indices(": ").take(MAX_NAMES).map(|(at, _)| at + 2);
    std::iter::once(0).chain(after_names).map(|start| remark.split_at(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remark_is_known_behind_its_host_and_label() {
        for (remark, lapse, hosts) in [
            ("silent for 3s", Lapse::Silence, None),
            ("a run failed: exit code: 1; it still runs every 1s", Lapse::FailedRuns, None),
            (
                "wakes.a: db: exit code: 1; restarting in 1s",
                Lapse::FailedRuns,
                Some(vec!["wakes.a"]),
            ),
            ("wakes.a: app: surge: 9 a minute", Lapse::Symptom, Some(vec!["wakes.a"])),
            ("2 origins (a, b): went silent, despite", Lapse::AbsentHosts, Some(vec!["a", "b"])),
            ("9 origins (a, b, c, …): went silent, despite", Lapse::AbsentHosts, None),
        ] {
            let read = LapseRemark::read(remark).unwrap();
            assert_eq!((read.lapse, read.hosts()), (lapse, hosts), "{remark}");
        }
        assert!(explanation_of_silence(crate::BUFFERING_HINT).is_some());
        for loss in ["a.log: 3 line(s) were lost", "cannot read a.log: Permission denied"] {
            assert_eq!(LapseRemark::read(loss), None);
        }
    }
}
