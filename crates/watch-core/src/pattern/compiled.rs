//! A pattern's compiled form, of which all equal patterns share one.
//!
//! It is the largest part of a quiet watch, and many watches tend to have few patterns.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use regex::Regex;

use super::automaton;
use super::openings::Openings;
use super::program::Program;
use super::syntax::{self, Node};

/// By source, and whether case is ignored.
type InUse = BTreeMap<(String, bool), Weak<Compiled>>;

#[derive(Debug)]
pub(super) struct Compiled {
    pub(super) source: String,
    ignore_case: bool,
    pub(super) tree: Node,
    /// It matches at least the same lines.
    pub(super) automaton: Arc<Regex>,
    /// Whether the automaton is exact, so that the program is only needed for named groups.
    pub(super) is_exact: bool,
    pub(super) program: Option<Program>,
    pub(super) group_names: Vec<Option<String>>,
    /// For watches that have no other pattern.
    pub(super) openings: OnceLock<Option<Arc<Openings>>>,
}

impl Compiled {
    /// The one that is in use, or else a new one. The error says what is wrong with `source`.
    pub(super) fn shared(source: &str, ignore_case: bool) -> Result<Arc<Self>, String> {
        let key = (source.to_owned(), ignore_case);
        if let Some(compiled) = in_use().get(&key).and_then(Weak::upgrade) {
            return Ok(compiled);
        }
        let compiled = Arc::new(Self::new(source, ignore_case)?);
        in_use().insert(key, Arc::downgrade(&compiled));
        Ok(compiled)
    }

    fn new(source: &str, ignore_case: bool) -> Result<Self, String> {
        let (tree, group_names) = syntax::parse(source, ignore_case)?;
        let automaton = Arc::new(automaton::compile(&[&tree])?);
        let is_exact = automaton::is_exact_for(&tree);
        let program = if !is_exact {
            Some(Program::compile(&tree, group_names.len())?)
        } else if group_names.iter().any(Option::is_some) {
            // A pattern is not refused for a size that matters only to its groups.
            Program::compile(&tree, group_names.len()).ok()
        } else {
            None
        };
        let source = source.to_owned();
        let openings = OnceLock::new();
        Ok(Self { source, ignore_case, tree, automaton, is_exact, program, group_names, openings })
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        let key = (std::mem::take(&mut self.source), self.ignore_case);
        let mut in_use = in_use();
        // Another thread may have compiled the same source meanwhile.
        if in_use.get(&key).is_some_and(|known| known.strong_count() == 0) {
            in_use.remove(&key);
        }
    }
}

fn in_use() -> MutexGuard<'static, InUse> {
    static IN_USE: Mutex<InUse> = Mutex::new(BTreeMap::new());
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_patterns_share_one_until_the_last_is_dropped() {
        let source = "only this test has it";
        let [first, second, caseless] =
            [false, false, true].map(|ignore_case| Compiled::shared(source, ignore_case).unwrap());
        assert!(Arc::ptr_eq(&first, &second));
        assert!(!Arc::ptr_eq(&first, &caseless));

        let kept = || in_use().keys().filter(|(known, _)| known == source).count();
        drop((first, caseless));
        assert_eq!(kept(), 1);
        drop(second);
        assert_eq!(kept(), 0);
    }
}
