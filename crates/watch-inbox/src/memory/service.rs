//! Under `auto`, a service's log wakes for what is not normal for it: a new failure, a surge, a
//! number that shifts, a steady kind that stops, and silence.

use std::time::Duration;

use watch_core::{Census, KindId, Notice, format_roughly};

use super::incidents::{Closed, Sign, Symptom};
use super::stamp::Stamp;
use super::told::{Sighting, SourceTraits};
use super::told_kind::{Novelty, ToldKind};
use super::{Auto, Memory, cooldown};

/// A busy log's first symptom waits this long for those that come with it.
const GATHERING: Duration = Duration::from_secs(4);
/// Further symptoms of one wake would say little more.
const MAX_REMARKS: usize = 3;
/// A new failure is an incident once it has had so many lines within so long. A rarer one has no
/// end that could be told.
const KEEPS_COMING: (u64, Duration) = (10, Duration::from_secs(600));
/// Fewer will do if another symptom began with it.
const LINES_BESIDE_SYMPTOM: u64 = 3;
/// What is normal is saved this often while lines come.
const SAVE_EVERY: Duration = Duration::from_secs(600);

/// A wake in the making.
#[derive(Debug, Clone, Copy)]
pub(super) struct Gathering {
    since: Stamp,
    remarks: usize,
}

impl Memory {
    /// Whether its source is a service's log. A command is one once it has logged steadily.
    pub(super) fn is_service(&self) -> bool {
        self.rules.auto == Auto::Log || (self.rules.auto == Auto::Command && self.summary.is_steady)
    }

    pub(super) fn source_traits(&self) -> SourceTraits {
        let is_busy = self.baseline.pace.patience_of_log().is_some();
        SourceTraits { is_service: self.is_service(), is_busy }
    }

    /// Until when what the job holds waits for more.
    pub(crate) fn gathers_until(&self) -> Option<Stamp> {
        self.gathering.map(|gathering| gathering.since + GATHERING)
    }

    pub(crate) fn stop_gathering(&mut self) {
        self.gathering = None;
    }

    /// A new failure waits only where more lines are likely to come.
    pub(super) fn gather_for(&mut self, news: &Notice, now: Stamp) {
        if news.is_urgent() {
            self.stop_gathering();
        } else if self.is_service() && news.has_only_failures() && self.baseline.is_busy(now) {
            self.gather(now);
        }
    }

    fn gather(&mut self, now: Stamp) -> &mut Gathering {
        self.gathering.take_if(|gathering| gathering.since + GATHERING < now);
        self.gathering.get_or_insert(Gathering { since: now, remarks: 0 })
    }

    /// Learns from a census, and returns what is worth a wake.
    pub(crate) fn handle_census(&mut self, census: Census, now: Stamp) -> Notice {
        let mut notice = census.blank.clone();
        self.remember_cap(&notice);
        let mut symptoms = self.baseline.learn(census, &mut self.summary.incidents, now);
        if !self.summary.is_steady && self.baseline.pace.patience().is_some() {
            self.summary.is_steady = true;
            self.is_summary_changed = true;
        }
        // What outlasts a mute is found again afterwards.
        if self.is_service() && self.whole_mute_until(now).is_none() {
            symptoms.sort_by_key(|symptom| symptom.began);
            for symptom in symptoms {
                self.open(symptom, &mut notice, now);
            }
        }
        self.is_summary_changed |= !self.summary.incidents.is_empty();
        if now.since(self.baseline_saved_at) >= SAVE_EVERY {
            self.save_baseline();
            self.baseline_saved_at = now;
        }
        notice
    }

    /// Takes the repeats of a service's failure. A surge of it is put into `notice`.
    pub(super) fn follow_failure(&mut self, sighting: Sighting, notice: &mut Notice, now: Stamp) {
        let Sighting { id, times, surge } = sighting;
        let Some(kind) = self.told.kinds.get(id) else { return };
        let incidents = &mut self.summary.incidents;
        let is_surging = kind.rates.last_high() == Some(now) && surge.is_none();
        let mut pause = None;
        for sign in [Sign::Failure(id)].into_iter().chain(is_surging.then_some(Sign::Surge(id))) {
            pause = pause.or(incidents.take_relapse(sign, now));
            self.is_summary_changed |= incidents.prolong(sign, times, now);
        }
        if let Some(pause) = pause
            && let Some(kind) = self.told.kinds.get_mut(id)
        {
            cooldown::remind_at_once(kind, notice, now);
            notice.add_remark(format!("back after a pause of {}", format_roughly(pause)));
            return;
        }
        let Some(kind) = self.told.kinds.get(id) else { return };
        if keeps_coming(kind) {
            self.open_failure(id, now);
        } else if let Some(surge) = surge {
            let line =
                kind.spared.as_ref().map_or(&*kind.name, |spared| spared.newest().headline());
            let symptom = Symptom::new(Sign::Surge(id), line, surge.began, now)
                .with_doubt(surge.within.div_f64(surge.times as f64) * 5)
                .with_lines(surge.times)
                .with_remark(surge.remark());
            if self.open(symptom, notice, now)
                && let Some(kind) = self.told.kinds.get_mut(id)
            {
                cooldown::remind_at_once(kind, notice, now);
            }
        }
    }

    /// Makes an incident of a new failure that the owner has been told of, if it keeps coming.
    pub(super) fn review_new_failure(&mut self, id: KindId, now: Stamp) {
        if self.told.kinds.get(id).is_some_and(keeps_coming) {
            self.open_failure(id, now);
        }
    }

    fn open_failure(&mut self, id: KindId, now: Stamp) {
        if self.summary.incidents.has(Sign::Failure(id)) {
            return;
        }
        let Some(kind) = self.told.kinds.get_mut(id) else { return };
        let rhythm = &kind.rhythm;
        kind.rates.begin_as_new(rhythm.first, rhythm.last);
        let symptom = Symptom::new(Sign::Failure(id), &kind.name, rhythm.first, rhythm.last);
        let woke_at = kind.woke_at.min(now);
        self.summary.incidents.add(symptom.with_lines(rhythm.times), None, woke_at);
        self.is_summary_changed = true;
    }

    /// Makes a symptom part of an incident. Unless the owner knows of that, it is put into `notice`.
    fn open(&mut self, mut symptom: Symptom, notice: &mut Notice, now: Stamp) -> bool {
        let began_with_it = self.told.kinds.iter().filter(|(_, kind)| {
            kind.is_of_service()
                && kind.standing == Novelty::Told
                && kind.rhythm.times >= LINES_BESIDE_SYMPTOM
                && symptom.began_with(kind.rhythm.first, Duration::ZERO)
        });
        for id in began_with_it.map(|(id, _)| id).collect::<Vec<_>>() {
            self.open_failure(id, now);
        }
        self.baseline.handle_opened(symptom.sign);
        self.save_baseline();
        self.is_summary_changed = true;

        let remark = std::mem::take(&mut symptom.remark);
        let gathering = self.gathering.filter(|gathering| now <= gathering.since + GATHERING);
        if !symptom.is_relapse
            && !self.summary.incidents.add(symptom, gathering.map(|it| it.since), now)
        {
            return false;
        }
        let gathering = self.gather(now);
        gathering.remarks += 1;
        let has_room = gathering.remarks <= MAX_REMARKS;
        if has_room {
            notice.add_remark(remark);
        }
        has_room
    }

    /// When the log will have been silent for too long, or an incident is worth a word.
    pub(super) fn service_due_at(&self) -> Option<Stamp> {
        self.silent_at().into_iter().chain(self.incident_due_at()).min()
    }

    fn silent_at(&self) -> Option<Stamp> {
        self.baseline.silent_at().filter(|_| self.is_service() && !self.rules.has_own_silence)
    }

    fn incident_due_at(&self) -> Option<Stamp> {
        self.summary.incidents.due_at(self.rules.resolved?, self.listening_since)
    }

    /// The remarks that are due.
    pub(super) fn poll_service(&mut self, now: Stamp) -> Vec<String> {
        let mut remarks = Vec::new();
        let is_due = self.service_due_at().is_some_and(|at| at <= now);
        let Some(resolved) = self.rules.resolved.filter(|_| is_due) else { return remarks };
        if self.silent_at().is_some_and(|at| at <= now) {
            let mut symptom = self.baseline.silence(now);
            remarks.push(std::mem::take(&mut symptom.remark));
            self.baseline.handle_opened(symptom.sign);
            self.summary.incidents.add(symptom, None, now);
        }
        let (words, closed) = self.summary.incidents.poll(resolved, self.listening_since, now);
        remarks.extend(words);
        for closed in closed {
            self.close(closed);
        }
        self.is_summary_changed = true;
        self.save_baseline();
        remarks
    }

    fn close(&mut self, Closed { sign, goes_on }: Closed) {
        self.baseline.handle_closed(sign, goes_on);
        let (Sign::Failure(id) | Sign::Surge(id)) = sign else { return };
        let Some(kind) = self.told.kinds.get_mut(id) else { return };
        // The incident's account covers them.
        kind.spared = None;
        if goes_on {
            kind.rates = Default::default();
        } else if sign == Sign::Failure(id) && kind.rates.is_news_when_back() {
            kind.standing = Novelty::NewAgain;
        }
    }

    /// Sums up the failures that have come as usual, for a wake that is going anyway.
    pub(super) fn take_usual_failures(&mut self, now: Stamp) -> Option<String> {
        let is_usual = |kind: &ToldKind| {
            kind.is_of_service() && kind.spared.is_some() && !kind.rates.is_abnormal()
        };
        let (mut kinds, mut lines, mut since) = (0, 0, now);
        self.told.update(is_usual, |kind| {
            kinds += 1;
            lines += kind.spared.take().map_or(0, |spared| spared.lines());
            since = since.min(std::mem::replace(&mut kind.told_at, now));
        });
        let since = since.seen_from(now);
        (kinds > 0)
            .then(|| format!("besides, {lines} line(s) of {kinds} known failure(s) since {since}"))
    }
}

fn keeps_coming(kind: &ToldKind) -> bool {
    let (lines, within) = KEEPS_COMING;
    kind.is_of_service() && kind.rhythm.times >= lines && kind.rhythm.lasted() <= within
}
