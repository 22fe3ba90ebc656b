//! Operators' messages, kept until a turn has acknowledged them.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use watch_budget::{Backoff, LONGEST_BACKOFF};
use watch_core::Redactor;
use watch_jobs::{Failure, LocalRegistry};

const NOTE: &str = "messages";
const MAX_WAITING: usize = 16;
/// One that has failed this often holds up no later one, and may be set aside.
const MANY_FAILURES: u32 = 4;

#[derive(Debug, Clone)]
pub(super) struct Message {
    number: u64,
    pub(super) text: String,
    pub(super) failures: u32,
    backoff: Backoff,
    /// Another prompt has worked since it first failed.
    is_suspect: bool,
    is_set_aside: bool,
}

impl Message {
    fn new(number: u64, text: String) -> Self {
        let backoff = Backoff::up_to(LONGEST_BACKOFF);
        Self { number, text, failures: 0, backoff, is_suspect: false, is_set_aside: false }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Messages {
    registry: LocalRegistry,
    waiting: Arc<watch::Sender<Vec<Message>>>,
}

impl Messages {
    pub(crate) fn load(registry: &LocalRegistry) -> Self {
        let saved = registry.note(NOTE).and_then(|note| serde_json::from_str(&note).ok());
        let texts: Vec<String> = saved.unwrap_or_default();
        let waiting = (0..).zip(texts).map(|(number, text)| Message::new(number, text)).collect();
        Self { registry: registry.clone(), waiting: Arc::new(watch::Sender::new(waiting)) }
    }

    pub(crate) fn count(&self) -> usize {
        self.waiting.borrow().len()
    }

    pub(crate) fn count_set_aside(&self) -> usize {
        self.waiting.borrow().iter().filter(|message| message.is_set_aside).count()
    }

    /// False if there is no room. The oldest that was set aside gives way first.
    pub(crate) fn add(&self, text: String) -> bool {
        let is_added = self.waiting.send_if_modified(|waiting| {
            let number = waiting.last().map_or(0, |last| last.number + 1);
            if waiting.len() >= MAX_WAITING {
                match waiting.iter().position(|message| message.is_set_aside) {
                    Some(oldest) => _ = waiting.remove(oldest),
                    None => return false,
                }
            }
            waiting.push(Message::new(number, text));
            true
        });
        self.save();
        is_added
    }

    /// Ends every backoff, takes up what was set aside, and returns how many had failed.
    pub(crate) fn retry(&self) -> usize {
        let mut count = 0;
        self.waiting.send_modify(|waiting| {
            for message in waiting.iter_mut().filter(|message| message.failures > 0) {
                *message = Message::new(message.number, std::mem::take(&mut message.text));
                count += 1;
            }
        });
        count
    }

    /// Waits until one is due. Cancel safe.
    pub(super) async fn next(&self) -> Message {
        let mut waiting = self.waiting.subscribe();
        loop {
            let next = first_due(&waiting.borrow_and_update()).cloned();
            let Some(message) = next else {
                let _ = waiting.changed().await;
                continue;
            };
            // A timer that is already due would still let a wake go first.
            let wait = message.backoff.remaining(Instant::now().into_std());
            if wait.is_zero() {
                return message;
            }
            tokio::select! {
                () = sleep(wait) => {}
                _ = waiting.changed() => {}
            }
        }
    }

    pub(super) fn acknowledge(&self, message: &Message) {
        self.waiting.send_modify(|waiting| waiting.retain(|other| other.number != message.number));
        self.save();
    }

    pub(super) fn fail(&self, failed: &Message) -> Failure {
        let mut failure = Failure::RetryIn(Duration::ZERO);
        self.waiting.send_modify(|waiting| {
            if let Some(message) = waiting.iter_mut().find(|other| other.number == failed.number) {
                message.failures += 1;
                message.is_set_aside = message.is_suspect && message.failures >= MANY_FAILURES;
                let wait = message.backoff.fail(Instant::now().into_std());
                failure =
                    if message.is_set_aside { Failure::SetAside } else { Failure::RetryIn(wait) };
            }
        });
        failure
    }

    /// The agent works, so a message that goes on failing is itself at fault.
    pub(super) fn note_success(&self) {
        self.waiting.send_modify(|waiting| {
            for message in waiting {
                message.is_suspect |= message.failures > 0;
            }
        });
    }

    /// Nothing is stored unmasked, so one that outlives a restart arrives masked.
    fn save(&self) {
        let mask = |message: &Message| Redactor::default().mask_lines(&message.text);
        let texts: Vec<_> = self.waiting.borrow().iter().map(mask).collect();
        self.registry.set_note(NOTE, &serde_json::json!(texts).to_string());
    }
}

/// Messages keep their order, but for those that keep failing.
fn first_due(waiting: &[Message]) -> Option<&Message> {
    let blocking = waiting.iter().position(|message| message.failures < MANY_FAILURES);
    let candidates = &waiting[..blocking.map_or(waiting.len(), |place| place + 1)];
    let sendable = candidates.iter().filter(|message| !message.is_set_aside);
    let now = Instant::now().into_std();
    sendable.min_by_key(|message| message.backoff.remaining(now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_that_keeps_failing_lets_the_next_pass_and_is_set_aside_once_that_works() {
        let messages = Messages::load(&LocalRegistry::new(Default::default()).unwrap());
        assert!(messages.add("poison".into()) && messages.add("fine".into()));
        for seconds in [1, 2, 4, 8] {
            let message = messages.next().await;
            assert_eq!(message.text, "poison");
            assert_eq!(messages.fail(&message), Failure::RetryIn(Duration::from_secs(seconds)));
        }
        let message = messages.next().await;
        assert_eq!(message.text, "fine");
        messages.acknowledge(&message);
        messages.note_success();
        assert_eq!(messages.fail(&messages.next().await), Failure::SetAside);
        assert!(tokio::time::timeout(LONGEST_BACKOFF * 9, messages.next()).await.is_err());
        assert_eq!(messages.retry(), 1);
        assert_eq!(messages.next().await.text, "poison");
    }
}
