//! The values that a kind has had where its template does not look. A place that has varied is not
//! ignored for good: once it has been calm for long, a new value there is news.

use serde::{Deserialize, Serialize};

use crate::features::{ANY, Features, Number};
use crate::is_default;

const MAX_VALUES: usize = 16;
const MAX_NUMBER_PLACES: usize = 8;
/// So many lines without a new value make a place constant. It takes four times as many after each
/// change that was news, so a value that moves now and then soon costs nothing.
const CALM_LINES: u32 = 20;
/// A place that has held more numbers than this which are no HTTP statuses holds something else.
const MAX_ODD_STATUSES: u8 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Position {
    /// A wildcard of the template.
    Feature(usize),
    /// The so-manieth number with this label.
    Number(u32, usize),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Place {
    position: Position,
    /// The latest different ones.
    values: Vec<u32>,
    /// How many lines in a row have brought no new value.
    #[serde(default, skip_serializing_if = "is_default")]
    calm: u32,
    /// How often a new value has been news.
    #[serde(default, skip_serializing_if = "is_default")]
    alarms: u8,
    #[serde(default, skip_serializing_if = "is_default")]
    odd_statuses: u8,
}

/// What one line has in a place.
#[derive(Debug, Clone, Copy)]
struct Sighting {
    value: u32,
    may_be_status: bool,
    may_be_constant: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Places(Vec<Place>);

impl Places {
    /// Starts with a kind's first line, and the positions of its `wildcards`.
    pub(super) fn of(features: &Features, wildcards: impl Iterator<Item = usize>) -> Self {
        let numbers = numbers(features).filter(|(_, it)| it.may_be_status || it.may_be_setting);
        let numbers = numbers.map(|(position, _)| position).take(MAX_NUMBER_PLACES);
        let place =
            |position| Place { position, values: Vec::new(), calm: 0, alarms: 0, odd_statuses: 0 };
        let mut places = Self(wildcards.map(Position::Feature).chain(numbers).map(place).collect());
        places.record(features);
        places
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the line has a value that its kind's history does not let one expect.
    pub(super) fn has_news(&self, features: &Features) -> bool {
        self.0.iter().any(|place| place.sighting(features).is_some_and(|it| place.is_news(it)))
    }

    pub(super) fn record(&mut self, features: &Features) {
        for place in &mut self.0 {
            if let Some(sighting) = place.sighting(features) {
                place.record(sighting);
            }
        }
    }
}

impl Place {
    fn sighting(&self, features: &Features) -> Option<Sighting> {
        if let Position::Feature(at) = self.position {
            let value = (features.hashes.get(at)? >> 32) as u32;
            return Some(Sighting { value, may_be_status: false, may_be_constant: true });
        }
        let (_, number) = numbers(features).find(|&(position, _)| position == self.position)?;
        Some(Sighting {
            value: number.hash as u32,
            may_be_status: number.may_be_status,
            // A count that has had a few small values may have any other.
            may_be_constant: number.may_be_setting && self.values.len() == 1,
        })
    }

    fn is_news(&self, sighting: Sighting) -> bool {
        let is_constant = sighting.may_be_constant && self.is_calm();
        let is_status = sighting.may_be_status && self.odd_statuses <= MAX_ODD_STATUSES;
        (is_constant || is_status) && !self.values.contains(&sighting.value)
    }

    fn is_calm(&self) -> bool {
        self.calm >= CALM_LINES << (2 * self.alarms.min(12))
    }

    fn record(&mut self, sighting: Sighting) {
        // A random id is always new.
        if self.values.contains(&sighting.value) && sighting.value != ANY as u32 {
            self.calm = self.calm.saturating_add(1);
            return;
        }
        if matches!(self.position, Position::Number(..)) && !sighting.may_be_status {
            self.odd_statuses = self.odd_statuses.saturating_add(1);
            // Only the latest value is kept, so that the number can become constant again.
            if self.odd_statuses > MAX_ODD_STATUSES || self.is_calm() {
                self.values.clear();
            }
        }
        self.alarms = self.alarms.saturating_add(self.is_calm().into());
        self.calm = 0;
        if self.values.len() == MAX_VALUES {
            self.values.remove(0);
        }
        self.values.push(sighting.value);
    }
}

fn numbers(features: &Features) -> impl Iterator<Item = (Position, &Number)> {
    features.numbers.iter().enumerate().map(|(index, number)| {
        let earlier = features.numbers[..index].iter().filter(|it| it.label == number.label);
        (Position::Number(number.label, earlier.count()), number)
    })
}
