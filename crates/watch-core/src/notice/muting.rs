//! What a mute may take out of a notice, and what it keeps for its end.

use serde::{Deserialize, Serialize};

use super::lapses::{Lapse, LapseRemark, explanation_of_silence};
use super::{Notice, RunOutcome};
use crate::fold::{self, Example, Kind};

impl Notice {
    /// As [`take_out`](Self::take_out), among the lines whose origin `is_muted`. Lines that were
    /// folded with another origin's stay.
    pub fn take_out_from(
        &mut self,
        is_muted: impl Fn(&str) -> bool,
        wanted: impl FnMut(Example) -> bool,
    ) -> Notice {
        let is_from_others = |kind: &mut Kind| {
            !(kind.first.origin.as_deref().is_some_and(&is_muted)
                && kind.origins.are_all(&is_muted))
        };
        let mut others: Vec<_> = self.kinds.extract_if(.., is_from_others).collect();
        let taken = self.take_out(wanted);
        self.kinds.append(&mut others);
        self.kinds.sort_by_key(|kind| kind.first.seq);
        taken
    }
}

impl<'a> Example<'a> {
    /// The file or host that it came from, in a watch of several.
    pub fn origin(self) -> Option<&'a str> {
        self.entry.origin.as_deref()
    }
}

/// What a mute has taken out and its owner must still learn: lines of new kinds, and the lapses
/// that it has not seen both begin and end.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Withheld(Option<Notice>);

impl Withheld {
    /// Whether there is nothing to tell.
    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(Notice::is_empty)
    }

    /// Keeps these lines, folded.
    pub fn add_lines(&mut self, lines: Notice) {
        let Some(cap) = lines.cap.filter(|_| !lines.is_empty()) else { return };
        let kept = self.0.get_or_insert_with(|| lines.blank());
        kept.merge(lines);
        let (kinds, left_out) = fold::refold(std::mem::take(&mut kept.kinds), cap);
        kept.kinds = kinds;
        kept.left_out += left_out;
    }

    /// Takes over what another mute has kept.
    pub fn merge(&mut self, other: Self) {
        self.add_lines(other.0.unwrap_or_default());
    }

    /// Takes the remarks on lapses out of `notice`, if the hosts that they name `are_muted`.
    /// Returns whether there were any.
    pub fn take_lapses(
        &mut self,
        notice: &mut Notice,
        are_muted: impl Fn(Option<Vec<&str>>) -> bool,
    ) -> bool {
        let mut taken: Vec<String> = Vec::new();
        let mut silence = None::<usize>;
        for remark in std::mem::take(&mut notice.remarks) {
            if let Some((place, detail)) = silence.zip(explanation_of_silence(&remark)) {
                taken[place].extend(["; ", detail]);
                continue;
            }
            let muted = LapseRemark::read(&remark).filter(|it| are_muted(it.hosts()));
            silence = muted.filter(|it| it.lapse == Lapse::Silence).map(|_| taken.len());
            if muted.is_some() { taken.push(remark) } else { notice.remarks.push(remark) }
        }
        for remark in &taken {
            self.0.get_or_insert_with(|| notice.blank());
            self.add_lapse(remark);
        }
        !taken.is_empty()
    }

    fn add_lapse(&mut self, remark: &str) {
        let (Some(kept), Some(new)) = (&mut self.0, LapseRemark::read(remark)) else { return };
        if remark.starts_with(RunOutcome::PASSING) {
            kept.kinds.retain(|kind| !kind.first.is_outcome);
        }
        // A watch may have several symptoms at once, but each other lapse is on or off.
        let is_same = |earlier: &mut String| {
            let earlier = LapseRemark::read(earlier).filter(|_| new.lapse != Lapse::Symptom);
            earlier.is_some_and(|it| (it.names, it.lapse) == (new.names, new.lapse))
        };
        let earlier = kept.remarks.extract_if(.., is_same).last();
        let began_here =
            earlier.is_some_and(|it| LapseRemark::read(&it).is_some_and(|it| !it.is_over));
        let is_of_run =
            [RunOutcome::PASSING, RunOutcome::STILL_FAILING].map(|it| remark.starts_with(it));
        let is_needless = match new.lapse {
            _ if is_of_run.contains(&true) => true,
            // A host's return matters only beside a remark that calls several hosts absent.
            Lapse::AbsentHosts if new.is_over => began_here || !kept.has_begun(Lapse::AbsentHosts),
            _ => new.is_over && began_here,
        };
        if !is_needless {
            kept.add_remark(remark.to_owned());
        }
    }

    /// The watch's own `lapse` is over. If it began in the mute, nobody needs to hear of it.
    pub fn handle_recovery(&mut self, lapse: Lapse) {
        if let Some(kept) = self.0.as_mut().filter(|kept| kept.has_begun(lapse)) {
            kept.remarks.retain(|remark| own_remark_on(lapse, remark).is_none());
        }
    }

    /// The owner has read the lines for itself.
    pub fn forget_lines(&mut self) {
        if let Some(kept) = &mut self.0 {
            kept.kinds.clear();
            kept.left_out = 0;
        }
    }

    /// All of it, unless there is nothing to tell.
    pub fn into_notice(self) -> Option<Notice> {
        self.0.filter(|kept| !kept.is_empty())
    }
}

impl Notice {
    fn has_begun(&self, lapse: Lapse) -> bool {
        self.remarks.iter().filter_map(|it| own_remark_on(lapse, it)).any(|it| !it.is_over)
    }
}

/// `remark`, if this watch has made it about `lapse`, and has not forwarded it from a host.
fn own_remark_on(lapse: Lapse, remark: &str) -> Option<LapseRemark<'_>> {
    let is_own = |it: &LapseRemark| it.names.is_empty() || lapse == Lapse::AbsentHosts;
    LapseRemark::read(remark).filter(|it| it.lapse == lapse && is_own(it))
}
