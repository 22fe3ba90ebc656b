//! Weighs each line's claim to a place in the reason.
//!
//! A line that is blamed has a weight, which is less the more was printed and blamed after it. It
//! lends that weight to the lines around it, less with each step away. A line's claim is the most
//! that it is lent. The figures are round ones: halving or doubling any changes little.

use foldhash::HashMap;

use super::Focus;
use super::printed::Printed;
use super::report::{self, DOWN, UP};
use super::wording::{Blame, Summing};
use crate::event::shape::Role;
use crate::level::LogLevel;

/// What a suspect line weighs beside a failure.
const SUSPECT_WEIGHT: f32 = 0.4;
/// What a line keeps of its weight after an exit that was logged as an error, and so not tolerated.
const CLEAN_UP_WEIGHT: f32 = 0.3;
/// How much a weight falls for each later failure of another kind,
const PER_LATER_FAILURE: f32 = 0.15;
/// for each later line of its own kind,
const PER_LATER_REPEAT: f32 = 0.2;
/// and each time that its distance from the end, or from the start of its run, doubles.
const PER_DOUBLING: f32 = 0.15;
/// The distance from the end is measured in pages of this many lines.
const PAGE_LINES: f32 = 100.0;
/// A guess that is weaker than this part of the strongest claim is not worth its bytes.
const LEAST_GUESS: f32 = 0.12;
/// Lending stops at this weight, which bounds the work.
const LEAST_LOAN: f32 = 0.01;
/// A long line is clipped, so it takes no more than this from a loan.
const COSTLIEST_LINE_BYTES: usize = 200;

/// How a weight is lent to a row of lines.
struct Loan {
    /// The part of the weight that the nearest line gets.
    share: f32,
    /// What is lent halves with each so many bytes of lines.
    half_bytes: f32,
}

/// A trace or a diff is worth nearly as much as its failure, and a heading or excerpt above it too.
const TO_REPORT_BELOW: Loan = Loan { share: 0.95, half_bytes: 1200.0 };
const TO_REPORT_ABOVE: Loan = Loan { share: 0.8, half_bytes: 600.0 };
/// A report has shapes that are not known here, so any line near a failure may be part of it.
const TO_SURROUNDINGS: Loan = Loan { share: 0.65, half_bytes: 450.0 };
/// A command's last words may say why it failed, in any wording.
const TO_LAST_WORDS: Loan = Loan { share: 0.5, half_bytes: 600.0 };
/// What follows the report of a bad exit is usually a script or a runner cleaning up.
const TO_CLEAN_UP: Loan = Loan { share: 0.15, half_bytes: 30.0 };

/// Why a line may be shown, from the least sure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ground {
    /// It is suspect, or stands near a failure or the end.
    #[default]
    Guess,
    /// It belongs to a failure.
    Report,
    Failure,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct LineClaim {
    /// From 0, for a line that is never shown, to 1.
    pub(super) strength: f32,
    pub(super) ground: Ground,
}

struct Scales<'a> {
    lines: &'a [Printed<'a>],
    claims: Vec<LineClaim>,
}

/// One claim for each line.
pub(super) fn weigh(lines: &[Printed], focus: Focus) -> Vec<LineClaim> {
    let mut scales = Scales { lines, claims: vec![LineClaim::default(); lines.len()] };
    // A runner may mark a failed test in one place, and report it in milder words in another.
    let has_failed_tests = lines.iter().any(|line| line.summing == Some(Summing::Verdict));
    for (index, weight) in weights(lines) {
        if lines[index].blame == Blame::Failure {
            scales.raise(index, weight, Ground::Failure);
            scales.lend_to_report(index, weight, Ground::Report);
        } else if focus == Focus::Ending {
            scales.raise(index, weight, Ground::Guess);
            scales.lend_to_report(index, weight, Ground::Guess);
        } else if has_failed_tests && !report::below(lines, index).is_empty() {
            scales.raise(index, weight, Ground::Report);
            scales.lend_to_report(index, weight, Ground::Report);
        }
        if focus == Focus::Ending {
            scales.lend_to_surroundings(index, weight);
        }
    }
    if focus == Focus::Ending {
        scales.lend_to_last_lines();
        scales.drop_weak_guesses();
    }
    scales.claims
}

/// The failures and the suspect lines, each with its weight.
fn weights(lines: &[Printed]) -> Vec<(usize, f32)> {
    let places = places_in_runs(lines);
    let last_exit = lines.iter().rposition(Printed::is_bad_exit);
    let mut last_number = lines.last().map_or(0, |line| line.number);
    let mut weights: Vec<(usize, f32)> = Vec::new();
    let mut later_of_kind = HashMap::<u64, f32>::default();
    let (mut later_failures, mut later_suspects) = (0.0, 0.0);
    for (index, line) in lines.iter().enumerate().rev() {
        if Some(index) == last_exit {
            // This is an end too. What a runner prints as it cleans up must not crowd it out.
            (last_number, later_failures, later_suspects) = (line.number, 0.0, 0.0);
            if LogLevel::stated_by(line.text()) >= Some(LogLevel::Error) {
                weights.iter_mut().for_each(|(_, weight)| *weight *= CLEAN_UP_WEIGHT);
            }
        }
        let (mut weight, rivals) = match line.blame {
            _ if line.is_library || !line.has_words => continue,
            Blame::None | Blame::Warning => continue,
            Blame::Suspect => (SUSPECT_WEIGHT, later_failures + later_suspects),
            Blame::Failure => (1.0, later_failures),
        };
        let repeats = later_of_kind.entry(line.kind).or_default();
        let pages = (last_number - line.number) as f32 / PAGE_LINES;
        weight /= 1.0 + rivals * PER_LATER_FAILURE;
        weight /= 1.0 + *repeats * PER_LATER_REPEAT;
        weight /= 1.0 + (1.0 + pages).log2() * PER_DOUBLING;
        weight /= 1.0 + (1.0 + places[index] as f32).log2() * PER_DOUBLING;
        weights.push((index, weight));

        let is_new = *repeats == 0.0 && places[index] == 0 && line.summing.is_none();
        if is_new && line.blame == Blame::Failure {
            later_failures += 1.0;
        } else if is_new {
            later_suspects += 1.0;
        }
        *repeats += 1.0;
    }
    weights
}

/// For each line, how many lines with the same blame stand directly before it. Such a run is one
/// message or one list, and its start says the most.
fn places_in_runs(lines: &[Printed]) -> Vec<usize> {
    let mut places = vec![0; lines.len()];
    for index in 1..lines.len() {
        if lines[index].blame == lines[index - 1].blame && lines[index].summing.is_none() {
            places[index] = places[index - 1] + 1;
        }
    }
    places
}

impl Scales<'_> {
    fn lend_to_report(&mut self, index: usize, weight: f32, ground: Ground) {
        if !self.lines[index].is_bad_exit() {
            self.lend(report::below(self.lines, index), weight, TO_REPORT_BELOW, ground);
            self.lend(report::above(self.lines, index), weight, TO_REPORT_ABOVE, ground);
        }
    }

    fn lend_to_surroundings(&mut self, index: usize, weight: f32) {
        let lines = self.lines;
        let towards = |direction| report::neighbours(lines, index, direction);
        if lines[index].summing.is_some() {
            self.lend(towards(UP), weight, TO_LAST_WORDS, Ground::Guess);
        } else {
            self.lend(towards(UP), weight, TO_SURROUNDINGS, Ground::Guess);
            let until_exit = towards(DOWN).take_while(|&at| !lines[at].is_bad_exit());
            self.lend(until_exit, weight, TO_SURROUNDINGS, Ground::Guess);
        }
    }

    fn lend_to_last_lines(&mut self) {
        let last_failure = self.lines.iter().rfind(|line| line.blame == Blame::Failure);
        let has_exited = last_failure.is_some_and(Printed::is_bad_exit);
        let loan = if has_exited { TO_CLEAN_UP } else { TO_LAST_WORDS };
        self.lend((0..self.lines.len()).rev(), 1.0, loan, Ground::Guess);
    }

    fn lend(
        &mut self,
        indices: impl IntoIterator<Item = usize>,
        weight: f32,
        loan: Loan,
        ground: Ground,
    ) {
        let lines = self.lines;
        let mut weight = weight * loan.share;
        let sayable =
            indices.into_iter().filter(|&at| lines[at].has_words && !lines[at].is_library);
        for (step, index) in sayable.enumerate() {
            if weight < LEAST_LOAN {
                break;
            }
            // The step that was under way says where a failure happened. Other steps say nothing.
            let is_other_step = step > 0 && lines[index].role == Role::Progress;
            if report::is_surrounding_source(lines, index) {
                self.raise(index, weight / 2.0, Ground::Guess);
            } else if !is_other_step {
                self.raise(index, weight, ground);
            }
            let bytes = lines[index].text().len().min(COSTLIEST_LINE_BYTES);
            weight *= 0.5_f32.powf(bytes as f32 / loan.half_bytes);
        }
    }

    fn raise(&mut self, index: usize, strength: f32, ground: Ground) {
        let claim = &mut self.claims[index];
        claim.strength = claim.strength.max(strength);
        claim.ground = claim.ground.max(ground);
    }

    fn drop_weak_guesses(&mut self) {
        let strongest = self.claims.iter().map(|claim| claim.strength).fold(0.0, f32::max);
        for claim in &mut self.claims {
            if claim.ground == Ground::Guess && claim.strength < strongest * LEAST_GUESS {
                claim.strength = 0.0;
            }
        }
    }
}
