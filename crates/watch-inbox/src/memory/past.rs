//! Learns from what a log held before the watch began, as if it had been there.

use std::collections::BTreeMap;
use std::time::Duration;

use watch_core::{Heading, KindId, Notice, PastReport, Repeats, format_roughly};

use super::Memory;
use super::incidents::SHORTEST_PAUSE;
use super::stamp::Stamp;

/// How much of its line each failure that was found shows.
const FOUND_BYTES: usize = 300;
/// What the header and the remarks may take.
const RESERVED_BYTES: usize = 512;

impl Memory {
    /// Returns a notice of the failures that it has found, which are known from then on. A memory
    /// that has learnt anything before keeps to that.
    pub(crate) fn learn_past(
        &mut self,
        past: Vec<(Duration, PastReport)>,
        now: Stamp,
    ) -> Option<Notice> {
        let &(length, _) = past
            .first()
            .filter(|_| self.told.kinds.is_empty() && self.baseline.kinds.is_empty())?;
        let (spared, listening_since) = (self.summary.spared, self.listening_since);
        self.listen(self.rules, now - length);
        let mut heard = Vec::new();
        for (age, report) in past {
            self.poll_stopped(now - age);
            match report {
                PastReport::Census(census) => _ = self.handle_census(census, now - age),
                PastReport::Notice(notice) => {
                    heard.push(notice.clone());
                    let news = self.sift(notice, now - age);
                    self.handle_shown(
                        &news,
                        &news.render(&Heading::new("", ""), usize::MAX),
                        now - age,
                    );
                }
            }
        }
        // A log that had gone quiet before is nobody's incident.
        if self.baseline.silent_at().is_some_and(|at| at <= now) {
            self.baseline.pace.accept_absence();
        }
        // Nor is what has paused, so that it is news if it comes back.
        let rules = self.rules;
        self.rules.resolved = rules.resolved.min(Some(SHORTEST_PAUSE));
        self.poll_stopped(now);
        self.listen(rules, listening_since);
        self.summary.spared = spared;
        self.mark_all_unsaved();
        self.tell_found(&heard, length, now)
    }

    fn tell_found(&mut self, heard: &[Notice], length: Duration, now: Stamp) -> Option<Notice> {
        let mut found: BTreeMap<KindId, Repeats> = BTreeMap::new();
        for (example, repeats) in heard.iter().flat_map(Notice::kinds) {
            let Some(known) = self.told.kinds.recognize(example) else { continue };
            match found.get_mut(&known.id) {
                Some(earlier) => earlier.add(repeats),
                None => _ = found.insert(known.id, repeats),
            }
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_by_key(|(_, repeats)| {
            (!repeats.newest().is_grave(), std::cmp::Reverse(repeats.times()))
        });

        let mut notice = self.summary.blank.clone()?;
        let room = notice.max_bytes()?.saturating_sub(RESERVED_BYTES).max(FOUND_BYTES / 2);
        let (since, mut left_out) = ((now - length).seen_from(now), 0);
        for (id, repeats) in found {
            let line_bytes = FOUND_BYTES.min(room / 3);
            if !notice.add_reminder(&repeats, &since, line_bytes, room) {
                self.told.kinds.remove(id);
                left_out += 1;
            } else if let Some(kind) = self.told.kinds.get_mut(id) {
                (kind.spared, kind.told_at, kind.woke_at) = (None, now, now);
            }
        }
        if notice.count() > 0 {
            let length = format_roughly(length);
            let mut remark =
                format!("found in the {length} before the watch began; these are now known");
            if left_out > 0 {
                remark += &format!(", and {left_out} more kind(s) will wake as new");
            }
            notice.add_remark(remark);
        }
        for account in self.summary.incidents.accounts(now).into_iter().take(2) {
            notice.add_remark(account);
        }
        (!notice.is_empty()).then_some(notice)
    }
}
