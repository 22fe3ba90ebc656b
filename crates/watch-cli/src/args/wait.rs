//! The flags of `watch wait`.

use clap::Args;
use watch_jobs::Span;

use super::Query;

#[derive(Debug, Args)]
pub(crate) struct WaitArgs {
    /// Only these jobs': each an id, or a label for the newest job that has it
    #[arg(value_name = "JOB")]
    pub(crate) jobs: Vec<String>,
    /// Wait until all of them have ended, and print what they had to say
    #[arg(long)]
    pub(crate) end: bool,
    /// As --end, and exit 1 unless all of them completed
    #[arg(long)]
    pub(crate) exit_status: bool,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "D")]
    pub(crate) timeout: Option<Span>,
    #[command(flatten)]
    pub(crate) query: Query,
}
