//! Where each heard line should be, worked out without the inbox's help.

use std::collections::BTreeMap;

use watch_inbox::{Excerpt, Outcome, Part, Retry, Wake, WakeId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Place {
    Held,
    InWake(WakeId),
    Done,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Sent,
    Failed,
    SetAside,
}

#[derive(Debug)]
struct Line {
    place: Place,
    is_urgent: bool,
    /// A wake or a read may have shown it.
    is_seen: bool,
}

#[derive(Debug, Default)]
struct Job {
    lines: Vec<Line>,
    /// Reads have returned or counted the lines before this one.
    read_up_to: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Account {
    jobs: BTreeMap<String, Job>,
    wakes: BTreeMap<WakeId, Stage>,
}

/// The numbers that the lines of `text` begin with.
fn numbers_in(text: &str) -> Vec<u64> {
    text.lines()
        .filter_map(|line| line.strip_prefix("no.")?.split(' ').next()?.parse().ok())
        .collect()
}

impl Account {
    /// Makes up lines that tell their own numbers.
    pub(crate) fn hear(&mut self, job: &str, count: usize, width: usize, urgent: bool) -> String {
        let lines = &mut self.jobs.entry(job.to_owned()).or_default().lines;
        let mut text = String::new();
        for left in (0..count).rev() {
            let is_urgent = urgent && left == 0;
            let word = if is_urgent { "URGENT" } else { "item" };
            text += &format!("no.{} {word} {}\n", lines.len(), "x".repeat(width + 1));
            lines.push(Line { place: Place::Held, is_urgent, is_seen: false });
        }
        text
    }

    pub(crate) fn heard(&self, job: &str) -> u64 {
        self.jobs.get(job).map_or(0, |job| job.lines.len() as u64)
    }

    pub(crate) fn first_owed(&self, job: &str) -> u64 {
        let mut lines = self.jobs.get(job).into_iter().flat_map(|job| &job.lines);
        let owed = lines.position(|line| line.place != Place::Done);
        owed.map_or(self.heard(job), |number| number as u64)
    }

    pub(crate) fn knows(&self, wake: WakeId) -> bool {
        self.wakes.contains_key(&wake)
    }

    pub(crate) fn newest_sent(&self) -> Option<WakeId> {
        self.wakes.iter().rev().find(|(_, stage)| **stage == Stage::Sent).map(|(wake, _)| *wake)
    }

    pub(crate) fn read(&mut self, name: &str, excerpt: &Excerpt) {
        let Some(job) = self.jobs.get_mut(name) else { return };
        let returned = numbers_in(&excerpt.text);
        let trimmed = excerpt.text.strip_prefix("[backlog trimmed: ");
        let trimmed = trimmed.map_or(0, |rest| rest.split(' ').next().unwrap().parse().unwrap());
        let first = job.read_up_to + trimmed;
        job.read_up_to = first + returned.len() as u64;
        assert!(returned.iter().copied().eq(first..job.read_up_to), "{}", excerpt.text);
        assert_eq!(excerpt.more, job.read_up_to < job.lines.len() as u64);
        for (number, line) in (0..job.read_up_to).zip(&mut job.lines) {
            line.is_seen |= number >= first;
            // The marker's count stands for a line only where lines may be folded.
            let is_told = number >= first || !name.starts_with('q');
            if is_told && !is_under_way(&self.wakes, line) {
                line.place = Place::Done;
            }
        }
    }

    pub(crate) fn kill(&mut self, job: &str) {
        for line in self.jobs.get_mut(job).into_iter().flat_map(|job| &mut job.lines) {
            if !is_under_way(&self.wakes, line) {
                line.place = Place::Done;
            }
        }
    }

    pub(crate) fn send(&mut self, wake: &Wake) {
        let from = if self.knows(wake.id) { Place::InWake(wake.id) } else { Place::Held };
        self.wakes.insert(wake.id, Stage::Sent);
        for part in &wake.parts {
            let lines = &mut self.jobs.get_mut(&part.job.id).unwrap().lines;
            for number in carried(part, lines, from) {
                let line = &mut lines[number as usize];
                assert_eq!(line.place, from, "line {number} of {}", wake.text);
                assert!(wake.repeated || !line.is_seen, "line {number} of {}", wake.text);
                line.place = Place::InWake(wake.id);
            }
        }
    }

    pub(crate) fn conclude(&mut self, wake: WakeId, outcome: Outcome, retry: Option<Retry>) {
        match outcome {
            Outcome::Failed | Outcome::Unhandled => {
                self.move_lines(wake, Place::InWake(wake), true);
                let is_set_aside = retry == Some(Retry::WhenAsked);
                self.wakes.insert(wake, if is_set_aside { Stage::SetAside } else { Stage::Failed });
                return;
            }
            Outcome::NotReceived => self.move_lines(wake, Place::Held, false),
            Outcome::MaybeReceived => self.move_lines(wake, Place::Held, true),
            _ => self.move_lines(wake, Place::Done, true),
        }
        self.wakes.remove(&wake);
    }

    pub(crate) fn retry(&mut self) {
        for stage in self.wakes.values_mut().filter(|stage| **stage == Stage::SetAside) {
            *stage = Stage::Failed;
        }
    }

    pub(crate) fn hold_failed_wakes(&mut self) {
        for (wake, stage) in self.wakes.clone() {
            if stage == Stage::Failed {
                self.conclude(wake, Outcome::MaybeReceived, None);
            }
        }
    }

    pub(crate) fn restart(&mut self) {
        while let Some(wake) = self.newest_sent() {
            self.conclude(wake, Outcome::Failed, None);
        }
    }

    fn move_lines(&mut self, wake: WakeId, to: Place, is_seen: bool) {
        let lines = self.jobs.values_mut().flat_map(|job| &mut job.lines);
        for line in lines.filter(|line| line.place == Place::InWake(wake)) {
            line.place = to;
            line.is_seen |= is_seen;
        }
    }
}

fn is_under_way(wakes: &BTreeMap<WakeId, Stage>, line: &Line) -> bool {
    matches!(line.place, Place::InWake(wake) if wakes[&wake] == Stage::Sent)
}

/// The lines that a part stands for: those that a queue shows, or all that a folded notice counts.
fn carried(part: &Part, lines: &[Line], from: Place) -> Vec<u64> {
    let (notice, rendered) = part.notice.as_ref().unwrap();
    if notice.max_bytes().is_none() {
        let shown = numbers_in(&rendered.text);
        assert_eq!(shown.len() as u64, notice.count());
        return shown;
    }
    let waiting = (0..).zip(lines).filter(|(_, line)| line.place == from);
    let waiting: Vec<u64> = waiting.map(|(number, _)| number).collect();
    // An urgent line that a read only counted is still shown.
    let may_stay = lines.iter().filter(|line| line.is_urgent && line.place == Place::Done).count();
    let expected = waiting.len()..=waiting.len() + may_stay;
    assert!(expected.contains(&(notice.count() as usize)), "{expected:?}: {}", rendered.text);
    assert_eq!(rendered.shown + rendered.folded + rendered.left_out, notice.count());
    waiting
}
