//! What stands in for the client without the `nats` feature: nothing can be opened.

use super::{NatsCursor, NatsOptions};
use crate::OpenError;
use crate::event::ReadStep;

pub(crate) enum AbsentNatsSource {}

impl AbsentNatsSource {
    pub(crate) fn open(_: NatsOptions) -> Result<Self, OpenError> {
        Err(OpenError::Unusable(
            "this build has no NATS; turn on the `nats` feature of watch-sources".into(),
        ))
    }

    pub(crate) async fn next(&mut self, _: &mut Vec<u8>, _: u64) -> ReadStep {
        match *self {}
    }

    pub(crate) fn origin(&self, _: u64) -> Option<&str> {
        match *self {}
    }

    pub(crate) fn confirm(&mut self, _: u64) {
        match *self {}
    }

    pub(crate) fn awaits_confirmation(&self) -> bool {
        match *self {}
    }

    pub(crate) fn put_back(&mut self, _: impl Fn(u64) -> Option<u64>) {
        match *self {}
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        match *self {}
    }

    pub(crate) fn cursor(&self) -> NatsCursor {
        match *self {}
    }

    pub(crate) async fn stop(self) {}
}
