//! What needs a person now. `watch status` shows it, and `on_trouble` hears it begin and end.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use watch_jobs::LocalRegistry;

use crate::hooks::{HookNews, Hooks};
use crate::protocol::{Trouble, TroubleKind};

/// They are stored, so that a restart neither tells of one again nor forgets to tell of its end.
const NOTE: &str = "troubles";

#[derive(Debug, Clone)]
pub(crate) struct Troubles {
    registry: LocalRegistry,
    hooks: Hooks,
    open: Arc<Mutex<Vec<Trouble>>>,
}

/// How the troubles of one kind have changed.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub(crate) begun: Vec<Trouble>,
    pub(crate) ended: Vec<Trouble>,
}

impl Troubles {
    pub(crate) fn load(registry: &LocalRegistry, hooks: Hooks) -> Self {
        Self {
            registry: registry.clone(),
            hooks,
            open: Arc::new(Mutex::new(Self::saved(registry))),
        }
    }

    pub(crate) fn saved(registry: &LocalRegistry) -> Vec<Trouble> {
        registry.note(NOTE).and_then(|note| serde_json::from_str(&note).ok()).unwrap_or_default()
    }

    pub(crate) fn list(&self) -> Vec<Trouble> {
        self.lock().clone()
    }

    /// For a kind of which there is only one. If it is open, it only gets the newer words.
    pub(crate) fn raise(&self, trouble: Trouble) {
        self.replace(trouble.kind, vec![trouble]);
    }

    /// Begins, rewords or ends the trouble of this kind and `id`, and leaves the others as they are.
    pub(crate) fn set(&self, kind: TroubleKind, id: Option<&str>, text: Option<&str>) -> Changes {
        let mut current = self.list();
        current.retain(|other| other.kind == kind && other.id.as_deref() != id);
        let id = id.map(str::to_owned);
        current.extend(text.map(|text| Trouble { id, ..Trouble::new(kind, text) }));
        self.replace(kind, current)
    }

    /// As [`set`](Self::set), but new words for an open trouble are news to `on_trouble` too.
    pub(crate) fn renew(&self, trouble: Trouble) {
        let has_new_words = !self.lock().iter().any(|open| open.text == trouble.text);
        let changes = self.set(trouble.kind, trouble.id.as_deref(), Some(&trouble.text));
        if has_new_words && changes.begun.is_empty() {
            self.hooks.send(HookNews::Trouble(&trouble));
        }
    }

    /// Whether there was any to end.
    pub(crate) fn clear(&self, kind: TroubleKind) -> bool {
        !self.replace(kind, Vec::new()).ended.is_empty()
    }

    /// Makes `current` the troubles of this kind. One is known again by its label and id.
    pub(crate) fn replace(&self, kind: TroubleKind, current: Vec<Trouble>) -> Changes {
        let mut open = self.lock();
        let of_kind = open.extract_if(.., |trouble| trouble.kind == kind);
        let keyed = |trouble: Trouble| ((trouble.label.clone(), trouble.id.clone()), trouble);
        let mut earlier: BTreeMap<_, _> = of_kind.map(keyed).collect();
        let current: BTreeMap<_, _> = current.into_iter().map(keyed).collect();
        let mut changes = Changes::default();
        for (key, mut trouble) in current {
            match earlier.remove(&key) {
                Some(known) => trouble.since = known.since,
                None => changes.begun.push(trouble.clone()),
            }
            open.push(trouble);
        }
        changes.ended = earlier.into_values().collect();
        if !changes.begun.is_empty() || !changes.ended.is_empty() {
            self.registry.set_note(NOTE, &serde_json::json!(*open).to_string());
        }
        for trouble in &changes.ended {
            self.hooks.send(HookNews::Recovered(trouble));
        }
        for trouble in &changes.begun {
            self.hooks.send(HookNews::Trouble(trouble));
        }
        changes
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Trouble>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
