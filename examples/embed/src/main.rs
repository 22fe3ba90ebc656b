//! An agent's loop that sleeps until a build reports an error.

use watch_jobs::{Limits, LocalRegistry, Refusal, Request, WatchSpec};

const OWNER: &str = "agent";
const BUILD: &str = "echo compiling; sleep 1; echo 'error: no such module'; sleep 1; exit 1";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Refusal> {
    let mut spec = WatchSpec::default();
    spec.command = Some(BUILD.into());
    spec.pattern = "^error".into();
    spec.label = Some("build".into());

    // The limits bound each notice, and how often the owner is woken.
    let registry = LocalRegistry::new(Limits::default())?;
    registry.arm(&Request::new(OWNER, spec))?;

    let inbox = registry.inbox(OWNER);
    loop {
        let wake = inbox.next_wake().await;
        // Your model's turn goes here. What is heard meanwhile is held for the next wake.
        println!("{}", wake.text);
        inbox.acknowledge(wake.id);
        inbox.set_busy(false);
        if wake.parts.iter().any(|part| part.settlement.is_some()) {
            return Ok(());
        }
    }
}
