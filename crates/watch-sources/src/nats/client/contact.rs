//! Says once that the broker is away, and once that it is back.

use std::time::{Duration, Instant};

use super::connection::{BrokerFault, away_text};
use crate::SourceCondition;

/// A shorter outage loses nothing and delays little, so it is not worth a wake.
const AWAY_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BrokerContact {
    NotYet,
    Good,
    FailingSince(Instant),
    SaidAway,
    SaidRefused(SourceCondition),
}

impl BrokerContact {
    /// The remark to make, if any. A refusal follows even an outage, since somebody must act on it.
    pub(super) fn handle_fault(
        &mut self,
        fault: BrokerFault,
        url: &str,
        now: Instant,
    ) -> Option<String> {
        match (*self, fault) {
            (Self::Good, _) => {
                *self = Self::FailingSince(now);
                None
            }
            (Self::FailingSince(since), _) if now < since + AWAY_AFTER => None,
            (Self::SaidRefused(_) | Self::SaidAway, BrokerFault::Away(_)) => None,
            (Self::SaidRefused(said), BrokerFault::Refused(condition, _)) if said == condition => {
                None
            }
            (_, BrokerFault::Refused(condition, refusal)) => {
                *self = Self::SaidRefused(condition);
                Some(refusal)
            }
            (_, BrokerFault::Away(cause)) => {
                *self = Self::SaidAway;
                Some(format!("{}; still trying", away_text(url, &cause)))
            }
        }
    }

    /// The remark to make, if any.
    pub(super) fn handle_answer(&mut self, url: &str) -> Option<String> {
        let before = std::mem::replace(self, Self::Good);
        matches!(before, Self::SaidAway | Self::SaidRefused(_))
            .then(|| format!("the broker {url} is back"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blip_is_not_said_and_an_outage_is_said_once() {
        let start = Instant::now();
        let fail = |contact: &mut BrokerContact, seconds| {
            let now = start + Duration::from_secs(seconds);
            contact.handle_fault(BrokerFault::Away("lost".into()), "hub", now)
        };
        let mut contact = BrokerContact::Good;
        assert_eq!([0, 1].map(|second| fail(&mut contact, second)), [None, None]);
        assert_eq!(contact.handle_answer("hub"), None);

        let remarks: Vec<_> = (10..100).filter_map(|second| fail(&mut contact, second)).collect();
        assert_eq!(remarks, ["the broker hub is away (lost); still trying"]);
        assert_eq!(contact.handle_answer("hub").unwrap(), "the broker hub is back");
        assert_eq!(contact.handle_answer("hub"), None);
    }
}
