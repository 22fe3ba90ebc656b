//! Shares and stores the queue of operators' messages.

use std::time::Instant;

use tokio::sync::watch;
use watch_core::Redactor;
use watch_jobs::{LocalRegistry, MessageQueue, OperatorMessage};

const NOTE: &str = "messages";

#[derive(Debug, Clone)]
pub(crate) struct Messages {
    registry: LocalRegistry,
    queue: watch::Sender<MessageQueue>,
}

impl Messages {
    pub(crate) fn load(registry: &LocalRegistry) -> Self {
        let saved = registry.note(NOTE).and_then(|note| serde_json::from_str(&note).ok());
        let texts: Vec<String> = saved.unwrap_or_default();
        let mut queue = MessageQueue::default();
        for text in texts {
            queue.add(text);
        }
        Self { registry: registry.clone(), queue: watch::Sender::new(queue) }
    }

    pub(crate) fn queue(&self) -> watch::Ref<'_, MessageQueue> {
        self.queue.borrow()
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut MessageQueue) -> T) -> T {
        let mut result = None;
        self.queue.send_modify(|queue| result = Some(change(queue)));
        result.expect("the change has been made")
    }

    /// Waits until a message is due. Cancel safe.
    pub(crate) async fn next(&self) -> OperatorMessage {
        let mut changes = self.queue.subscribe();
        loop {
            let wait = match self.queue().next(Instant::now()) {
                // Even a timer that is already due would let a wake go first.
                Some((message, wait)) if wait.is_zero() => return message.clone(),
                next => next.map(|(_, wait)| wait),
            };
            tokio::select! {
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
                _ = changes.changed() => {}
            }
        }
    }

    /// Nothing is stored unmasked, so a message that outlives a restart arrives masked.
    pub(crate) fn save(&self) {
        let mask = |message: &OperatorMessage| Redactor::default().mask_lines(&message.text);
        let texts = serde_json::Value::from_iter(self.queue().waiting().iter().map(mask));
        self.registry.set_note(NOTE, &texts.to_string());
    }
}
