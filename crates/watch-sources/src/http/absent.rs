//! What stands in for the server without the `http` feature: nothing can be opened.

use std::net::SocketAddr;

use super::HttpOptions;
use crate::OpenError;
use crate::event::ReadStep;
use crate::health::HealthReporter;

pub(crate) enum AbsentHttpSource {}

impl AbsentHttpSource {
    pub(crate) fn open(_: &HttpOptions, _: HealthReporter) -> Result<Self, OpenError> {
        Err(OpenError::Unusable(
            "this build has no HTTP; turn on the `http` feature of watch-sources".into(),
        ))
    }

    pub(crate) fn address(&self) -> SocketAddr {
        match *self {}
    }

    pub(crate) async fn next(&mut self, _: &mut Vec<u8>, _: u64) -> ReadStep {
        match *self {}
    }

    pub(crate) fn confirm(&mut self, _: u64) {
        match *self {}
    }

    pub(crate) fn awaits_confirmation(&self) -> bool {
        match *self {}
    }

    pub(crate) fn set_accepting(&mut self, _: bool) {
        match *self {}
    }

    pub(crate) async fn stop(self) {}
}
