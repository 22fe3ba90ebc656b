//! Puts held notices into the words of one wake, within its cap.

use std::time::{Duration, SystemTime};

use watch_core::{Heading, Notice, Rendered, Settlement, format_roughly};

use crate::ending::HeldSettlement;
use crate::held::HeldNotice;
use crate::redelivery::REDELIVERED;
use crate::{JobInfo, WakeId};

/// Room for the opening lines, kept free so that a wake still fits when it is sent again.
const PREAMBLE_BYTES: usize = 128;
/// A wake that has waited longer than this says how old it is.
const FRESH: Duration = Duration::from_secs(10);
/// The least that is worth giving to a notice and to an ending, with their newlines.
const NOTICE_FLOOR: usize = 257;
const ENDING_FLOOR: usize = 167;

/// Notices handed to an owner together. It is forgotten only when it is acknowledged.
#[derive(Debug, Clone)]
pub struct Wake {
    /// Names it to its inbox.
    pub id: WakeId,
    /// All of it, for the owner to read.
    pub text: String,
    /// Whether the owner may have seen it before; its text then says so.
    pub repeated: bool,
    /// How often it has failed.
    pub failures: u32,
    /// Whether it goes into a turn that is running, and cost no credit.
    pub mid_turn: bool,
    /// What each job has in it.
    pub parts: Vec<Part>,
}

/// One job's share of a [`Wake`].
#[derive(Debug, Clone)]
pub struct Part {
    /// The job.
    pub job: JobInfo,
    /// When its newest notice came.
    pub time: SystemTime,
    /// Its notices merged into one, and that one's text in this wake.
    pub notice: Option<(Notice, Rendered)>,
    /// How the job ended, if this wake tells of it.
    pub settlement: Option<Settlement>,
    /// Its share of the wake's text.
    pub text: String,
}

/// The bytes that a notice or an ending must have, and those that it could use.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct RoomClaim {
    pub(crate) floor: usize,
    pub(crate) want: usize,
}

impl RoomClaim {
    /// Counts the newline before the text.
    fn new(bytes: usize, floor: usize) -> Self {
        Self { floor: floor.min(bytes + 1), want: bytes + 1 }
    }

    pub(crate) fn of_notice(notice: Option<&Notice>, heading: &Heading) -> Self {
        let Some(notice) = notice else { return Self::default() };
        let whole = notice.whole_bytes(heading);
        match notice.max_bytes() {
            Some(cap) => Self::new(whole.unwrap_or(cap).min(cap), NOTICE_FLOOR),
            // A queue's lines go whole; only a remark may be shortened.
            None if notice.count() == 0 => Self::new(whole.unwrap_or_default(), NOTICE_FLOOR),
            None => Self::new(whole.unwrap_or_default(), usize::MAX),
        }
    }

    pub(crate) fn of_ending(ending: Option<&HeldSettlement>, job: &str) -> Self {
        ending.map_or(Self::default(), |ending| Self::new(ending.text(job, "").len(), ENDING_FLOOR))
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self { floor: self.floor + other.floor, want: self.want + other.want }
    }
}

/// A job's share of a wake, before it is put into words.
pub(crate) struct PartDraft<'a> {
    pub(crate) job: &'a JobInfo,
    pub(crate) held: &'a HeldNotice,
    pub(crate) heading: Heading,
    pub(crate) notice: Option<Notice>,
    /// What earlier wakes have shown of the job.
    pub(crate) shown: &'a str,
}

impl PartDraft<'_> {
    fn claims(&self) -> [RoomClaim; 2] {
        [
            RoomClaim::of_notice(self.notice.as_ref(), &self.heading),
            RoomClaim::of_ending(self.held.ending.as_ref(), &self.job.id),
        ]
    }

    fn into_part(self, notice_room: usize, ending_room: usize) -> Part {
        let notice = self.notice.map(|notice| {
            let rendered = notice.render(&self.heading, notice_room);
            (notice, rendered)
        });
        let mut text = notice.as_ref().map_or(String::new(), |(_, rendered)| rendered.text.clone());
        if let Some(ending) = &self.held.ending {
            let shown = format!("{}\n{text}", self.shown);
            text += &ending.text_after(&self.job.id, &shown, ending_room);
            if text.is_empty() {
                // A repeat is better than a wake without a word.
                text = ending.text_after(&self.job.id, "", ending_room);
            }
        }
        Part {
            job: self.job.clone(),
            time: self.held.time,
            notice,
            settlement: self.held.ending.as_ref().map(|ending| ending.settlement.clone()),
            text: text.trim_start_matches('\n').to_owned(),
        }
    }
}

/// Gives each claim its floor, and shares the rest equally among those that want more.
fn share_room(claims: &[RoomClaim], room: usize) -> Vec<usize> {
    let mut left = room.saturating_sub(claims.iter().map(|claim| claim.floor).sum());
    let mut rooms = vec![0; claims.len()];
    let mut modest_first: Vec<_> = claims.iter().enumerate().collect();
    modest_first.sort_by_key(|(_, claim)| claim.want - claim.floor);
    for (served, (index, claim)) in modest_first.into_iter().enumerate() {
        let extra = (claim.want - claim.floor).min(left / (claims.len() - served));
        rooms[index] = claim.floor + extra;
        left -= extra;
    }
    rooms
}

/// What the parts of a wake may take. The smallest wakes keep no room for their age.
pub(crate) fn room_for_parts(cap: usize) -> usize {
    (cap - PREAMBLE_BYTES).max(NOTICE_FLOOR + ENDING_FLOOR)
}

/// How old the newest and the oldest of what a wake says are, unless all of it is fresh.
fn age_line(drafts: &[PartDraft], now: SystemTime) -> Option<String> {
    let age = |time| now.duration_since(time).unwrap_or_default();
    let oldest = drafts.iter().map(|draft| age(draft.held.oldest())).max()?;
    let newest = drafts.iter().map(|draft| age(draft.held.time)).min()?;
    let age = if oldest <= FRESH {
        return None;
    } else if oldest.saturating_sub(newest) <= FRESH / 2 {
        format_roughly(oldest)
    } else if newest <= FRESH {
        format!("up to {}", format_roughly(oldest))
    } else {
        format!("{} to {}", format_roughly(newest), format_roughly(oldest))
    };
    Some(format!("[watch] this is {age} old"))
}

pub(crate) fn compose(
    id: WakeId,
    drafts: Vec<PartDraft>,
    cap: usize,
    failures: u32,
    now: SystemTime,
) -> Wake {
    let mut lines = Vec::new();
    let redelivered = drafts.iter().any(|draft| draft.held.marks.redelivered);
    if redelivered {
        lines.push(REDELIVERED.to_owned());
    }
    if drafts.iter().any(|draft| draft.held.marks.waited_for_credit) {
        let notices: u64 = drafts.iter().map(|draft| draft.held.notices.max(1)).sum();
        lines.push(format!("[watch] {notices} notice(s) arrived while the wake budget was spent"));
    }
    let (age, age_place) = (age_line(&drafts, now), lines.len());
    let claims: Vec<_> = drafts.iter().flat_map(PartDraft::claims).collect();
    let rooms = share_room(&claims, room_for_parts(cap));
    let mut parts = Vec::new();
    for (draft, rooms) in drafts.into_iter().zip(rooms.chunks(2)) {
        let part = draft.into_part(rooms[0].saturating_sub(1), rooms[1].saturating_sub(1));
        if !part.text.is_empty() {
            lines.push(part.text.clone());
        }
        parts.push(part);
    }
    let bytes: usize = lines.iter().map(|line| line.len() + 1).sum();
    if let Some(age) = age.filter(|age| bytes + age.len() <= cap) {
        lines.insert(age_place, age);
    }
    Wake { id, text: lines.join("\n"), repeated: redelivered, failures, mid_turn: false, parts }
}
