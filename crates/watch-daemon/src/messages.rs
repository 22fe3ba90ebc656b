//! Shares and stores the queue of operators' messages.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::{oneshot, watch};
use watch_core::Redactor;
use watch_jobs::{LocalRegistry, MessageQueue, OperatorMessage};

use crate::Error;
use crate::protocol::Said;

const NOTE: &str = "messages";

/// Who waits for the answer to each message, by its number.
type Askers = HashMap<u64, oneshot::Sender<Result<Said, Error>>>;

#[derive(Debug, Clone)]
pub(crate) struct Messages {
    registry: LocalRegistry,
    queue: watch::Sender<MessageQueue>,
    askers: Arc<Mutex<Askers>>,
}

impl Messages {
    pub(crate) fn load(registry: &LocalRegistry) -> Self {
        let saved = registry.note(NOTE).and_then(|note| serde_json::from_str(&note).ok());
        let texts: Vec<String> = saved.unwrap_or_default();
        let mut queue = MessageQueue::default();
        for text in texts {
            queue.add(text);
        }
        Self {
            registry: registry.clone(),
            queue: watch::Sender::new(queue),
            askers: Arc::default(),
        }
    }

    /// Stores a message, and returns where its answer will arrive. `None` if there is no room.
    pub(crate) fn add(&self, text: String) -> Option<oneshot::Receiver<Result<Said, Error>>> {
        self.change(|queue| queue.add(text)).then(|| self.save())?;
        let number = self.queue().waiting().last()?.number;
        let (asker, answer) = oneshot::channel();
        self.askers().insert(number, asker);
        Some(answer)
    }

    pub(crate) fn answer(&self, message: &OperatorMessage, answer: Result<Said, Error>) {
        if let Some(asker) = self.askers().remove(&message.number) {
            let _ = asker.send(answer);
        }
    }

    fn askers(&self) -> MutexGuard<'_, Askers> {
        self.askers.lock().unwrap_or_else(PoisonError::into_inner)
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
