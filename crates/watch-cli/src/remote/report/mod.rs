//! `watch report`: one page with all that a daemon and its agent have done.

mod charts;
mod page;

use askama::Template;
use watch_daemon::Overview;
use watch_jobs::Span;

use super::{Daemon, history, running};
use crate::args::{DaemonAddress, Query};
use crate::console::print;
use crate::failure::{FAILED, Failure};
use page::Page;

pub(super) async fn run(address: DaemonAddress, since: Span) -> Result<(), Failure> {
    let daemon = Daemon::at(&address)?;
    let history = history::read(&daemon, None, Some(since))?.wakes;
    let stored = Overview::read(&daemon.place, daemon.owner.as_deref())?;
    let (overview, absence) = match running::prompt_status(&Query { address, json: false }).await {
        Ok(status) => (stored.updated(status), None),
        Err(failure) => (stored, Some(failure.message)),
    };
    let page = Page::new(&daemon.place, since, &history, &overview, absence.as_deref());
    print(page.render().map_err(|error| Failure::new(FAILED, error.to_string()))?).await
}
