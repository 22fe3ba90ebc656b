//! Puts parcels into the words of one wake, within its cap.

use std::time::SystemTime;

use watch_core::{Heading, Notice, Rendered};

use super::parcel::Parcel;
use crate::{JobInfo, Settlement};

/// Room for the opening lines, kept free so that a wake still fits when it is sent again.
pub(super) const PREAMBLE_BYTES: usize = 88;
/// The least that is worth giving to a notice and to a settlement, with their newlines.
const NOTICE_FLOOR: usize = 257;
const SETTLEMENT_FLOOR: usize = 167;

/// Notices handed to an owner together. It is forgotten only when it is acknowledged.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Wake {
    /// Names it to its inbox.
    pub id: u64,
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
#[non_exhaustive]
pub struct Part {
    /// The job.
    pub job: JobInfo,
    /// When its newest notice came.
    pub time: SystemTime,
    /// Its notices merged into one, and that one's text in this wake.
    pub notice: Option<(Notice, Rendered)>,
    /// How it ended, if it has.
    pub settlement: Option<Settlement>,
    /// Its share of the wake's text.
    pub(crate) text: String,
}

/// The bytes that a notice or a settlement must have, and those that it could use.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Claim {
    pub(super) floor: usize,
    pub(super) want: usize,
}

pub(super) fn heading(job: &JobInfo) -> Heading {
    Heading::new(&job.label, &job.id)
}

/// The least room in which a parcel can go out, and the room in which it loses nothing.
pub(super) fn claim(parcel: &Parcel) -> Claim {
    let [notice, settlement] = claims(parcel);
    Claim { floor: notice.floor + settlement.floor, want: notice.want + settlement.want }
}

fn claims(parcel: &Parcel) -> [Claim; 2] {
    let claim = |want: usize, floor: usize| Claim { floor: floor.min(want + 1), want: want + 1 };
    let notice =
        parcel.notice.as_ref().map(|notice| match notice.whole_bytes(&heading(&parcel.job)) {
            Some(whole) if notice.max_bytes().is_none() => claim(whole, usize::MAX),
            whole => claim(
                whole.into_iter().chain(notice.max_bytes()).min().unwrap_or_default(),
                NOTICE_FLOOR,
            ),
        });
    let settlement = parcel
        .settlement
        .as_ref()
        .map(|settled| claim(settled.text(&parcel.job).len(), SETTLEMENT_FLOOR));
    [notice.unwrap_or_default(), settlement.unwrap_or_default()]
}

/// Gives each claim its floor, and shares the rest equally among those that want more.
fn share(claims: &[Claim], room: usize) -> Vec<usize> {
    let mut left = room.saturating_sub(claims.iter().map(|claim| claim.floor).sum());
    let mut shares = vec![0; claims.len()];
    let mut modest_first: Vec<_> = claims.iter().enumerate().collect();
    modest_first.sort_by_key(|(_, claim)| claim.want - claim.floor);
    for (waiting, (index, claim)) in (1..=claims.len()).rev().zip(modest_first) {
        let extra = (claim.want - claim.floor).min(left / waiting);
        (shares[index], left) = (claim.floor + extra, left - extra);
    }
    shares
}

/// `advice` tells a job's owner where to find what a notice leaves out.
pub(super) fn compose(
    id: u64,
    parcels: &[&Parcel],
    cap: usize,
    advice: impl Fn(&JobInfo) -> String,
) -> Wake {
    let claims: Vec<_> = parcels.iter().flat_map(|parcel| claims(parcel)).collect();
    let shares = share(&claims, cap - PREAMBLE_BYTES);
    let rooms =
        shares.as_chunks::<2>().0.iter().map(|shares| shares.map(|share| share.saturating_sub(1)));
    let parts: Vec<_> =
        parcels.iter().zip(rooms).map(|(parcel, rooms)| part(parcel, rooms, &advice)).collect();

    let repeated = parcels.iter().any(|parcel| parcel.repeated);
    let mut lines = Vec::from_iter(repeated.then(|| "[watch] redelivered".to_owned()));
    if parcels.iter().any(|parcel| parcel.starved) {
        let notices: u64 = parcels.iter().map(|parcel| parcel.notices.max(1)).sum();
        lines.push(format!("[watch] {notices} notice(s) arrived while the wake budget was spent"));
    }
    lines.extend(parts.iter().map(|part| part.text.clone()).filter(|text| !text.is_empty()));
    Wake { id, text: lines.join("\n"), repeated, failures: 0, mid_turn: false, parts }
}

fn part(
    parcel: &Parcel,
    [notice_room, room]: [usize; 2],
    advice: &impl Fn(&JobInfo) -> String,
) -> Part {
    let Parcel { job, time, settlement, .. } = parcel;
    let render =
        |notice: &Notice| notice.render(&heading(job).with_advice(&advice(job)), notice_room);
    let notice = parcel.notice.as_ref().map(|notice| (notice.clone(), render(notice)));
    let mut text = notice.as_ref().map_or(String::new(), |(_, rendered)| rendered.text.clone());
    if let Some(settlement) = settlement {
        let sentence = if parcel.announce {
            format!("\n{}", settlement.sentence(job, room))
        } else {
            String::new()
        };
        let is_shown =
            settlement.last_lines.iter().all(|last| text.lines().any(|line| line == last));
        let room = if is_shown { 0 } else { (room + 1).saturating_sub(sentence.len()) };
        text.extend([sentence, settlement.last_lines_within(job, room)]);
    }
    let text = text.trim_start_matches('\n').to_owned();
    Part { job: job.clone(), time: *time, notice, settlement: settlement.clone(), text }
}
