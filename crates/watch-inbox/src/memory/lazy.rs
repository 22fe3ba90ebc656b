//! A memory takes over a kilobyte, and a quiet job without rules never uses it.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use super::Memory;

/// A [`Memory`] that is allocated when it is first changed.
#[derive(Debug, Default)]
pub(crate) struct LazyMemory(Option<Box<Memory>>);

impl LazyMemory {
    /// For a change that would do nothing to a blank one.
    pub(crate) fn unless_blank(&mut self) -> Option<&mut Memory> {
        self.0.as_deref_mut()
    }
}

impl Deref for LazyMemory {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        static BLANK: LazyLock<Memory> = LazyLock::new(Memory::default);
        self.0.as_deref().unwrap_or(&BLANK)
    }
}

impl DerefMut for LazyMemory {
    fn deref_mut(&mut self) -> &mut Memory {
        self.0.get_or_insert_default()
    }
}
