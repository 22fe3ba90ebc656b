//! Runs a compiled pattern on one line, counting every step.

use std::ops::Range;

use regex_syntax::hir::Look;

use super::program::{Instruction, Program, SLOTS_PER_GROUP};

const BASE_STEPS: usize = 250_000;
const STEPS_PER_BYTE: usize = 100;
const MAX_FRAMES: usize = 250_000;
const UNSET: usize = usize::MAX;

/// Matching reached its work limit before it had an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct GaveUp;

enum Backtrack {
    Retry {
        next: usize,
        at: usize,
    },
    /// Gives a run's characters back one at a time, from `at` down to `start`.
    Shorten {
        next: usize,
        start: usize,
        at: usize,
    },
    Restore {
        slot: usize,
        value: usize,
    },
}

pub(super) struct Matcher<'p, 'a> {
    program: &'p Program,
    line: &'a str,
    slots: Vec<usize>,
    frames: Vec<Backtrack>,
    steps: usize,
    max_steps: usize,
}

impl Drop for Matcher<'_, '_> {
    fn drop(&mut self) {
        super::work::record(self.steps);
    }
}

impl<'p, 'a> Matcher<'p, 'a> {
    pub(super) fn new(program: &'p Program, line: &'a str) -> Self {
        let max_steps = BASE_STEPS + STEPS_PER_BYTE * line.len();
        let slots = vec![UNSET; program.slots];
        Self { program, line, slots, frames: Vec::new(), steps: 0, max_steps }
    }

    /// The first match that starts at or after `from`. The slots then hold its groups.
    pub(super) fn find(&mut self, from: usize) -> Result<Option<Range<usize>>, GaveUp> {
        self.unwind(0);
        let line = self.line;
        let last = if self.program.one_start { from } else { line.len() };
        for start in (from..=last).filter(|&start| line.is_char_boundary(start)) {
            if let Some(end) = self.run(0, start, false)? {
                return Ok(Some(start..end));
            }
        }
        Ok(None)
    }

    /// What a capture group holds in the first match.
    pub(super) fn find_group(&mut self, group: usize) -> Result<Option<&'a str>, GaveUp> {
        Ok(self.find(0)?.and_then(|_| self.captured(group * SLOTS_PER_GROUP)))
    }

    fn captured(&self, slot: usize) -> Option<&'a str> {
        self.line.get(self.slots[slot + 1]..self.slots[slot + 2])
    }

    /// Where the match ends. A failure leaves the slots as they were.
    fn run(&mut self, mut next: usize, mut at: usize, back: bool) -> Result<Option<usize>, GaveUp> {
        let base = self.frames.len();
        loop {
            self.spend(1)?;
            let instruction = &self.program.instructions[next];
            next += 1;
            let reached = match *instruction {
                Instruction::Match => return Ok(Some(at)),
                Instruction::Jump(target) => {
                    next = target;
                    Some(at)
                }
                Instruction::Fork { first, second } => {
                    self.frames.push(Backtrack::Retry { next: second, at });
                    next = first;
                    Some(at)
                }
                Instruction::Look { behind, negated, after } => {
                    let holds = self.look(next, at, behind, negated)?;
                    next = after;
                    holds.then_some(at)
                }
                _ => self.consume(instruction, next, at, back)?,
            };
            let resumed = reached.map(|at| (next, at)).or_else(|| self.backtrack(base, back));
            let Some((instruction, position)) = resumed else { return Ok(None) };
            next = instruction;
            at = position;
        }
    }

    /// Carries out an instruction that goes on to `next`, and returns the new position.
    fn consume(
        &mut self,
        instruction: &Instruction,
        next: usize,
        at: usize,
        back: bool,
    ) -> Result<Option<usize>, GaveUp> {
        match *instruction {
            Instruction::One(ref chars) => {
                return Ok(self
                    .step(at, back)
                    .and_then(|(seen, to)| chars.contains(seen).then_some(to)));
            }
            Instruction::Run(ref chars) => {
                let mut end = at;
                while let Some((_, to)) = self.step(end, back).filter(|step| chars.contains(step.0))
                {
                    end = to;
                }
                self.spend(end.abs_diff(at))?;
                self.frames.push(Backtrack::Shorten { next, start: at, at: end });
                return Ok(Some(end));
            }
            Instruction::Backreference { slot, ignore_case } => {
                return self.repeat_group(slot, ignore_case, at, back);
            }
            Instruction::Edge(edge) if !self.is_at(edge, at) => return Ok(None),
            Instruction::RequireProgress(slot) if self.slots[slot] == at => return Ok(None),
            Instruction::Remember(slot) => self.set(slot, at),
            Instruction::ClearGroup(slot) => self.set(slot + 1, UNSET),
            Instruction::CloseGroup(slot) => {
                let entered = self.slots[slot];
                self.set(slot + 1, entered.min(at));
                self.set(slot + 2, entered.max(at));
            }
            _ => {}
        }
        Ok(Some(at))
    }

    /// A lookaround is never re-entered, but a positive one keeps its captures.
    fn look(
        &mut self,
        body: usize,
        at: usize,
        behind: bool,
        negated: bool,
    ) -> Result<bool, GaveUp> {
        let base = self.frames.len();
        let matched = self.run(body, at, behind)?.is_some();
        if negated {
            self.unwind(base);
        } else {
            let is_choice = |frame: &mut Backtrack| !matches!(frame, Backtrack::Restore { .. });
            self.frames.extract_if(base.., is_choice).for_each(drop);
        }
        Ok(matched != negated)
    }

    fn backtrack(&mut self, base: usize, back: bool) -> Option<(usize, usize)> {
        while self.frames.len() > base {
            match self.frames.pop()? {
                Backtrack::Retry { next, at } => return Some((next, at)),
                Backtrack::Restore { slot, value } => self.slots[slot] = value,
                Backtrack::Shorten { start, at, .. } if at == start => {}
                Backtrack::Shorten { next, start, at } => {
                    let (_, at) = self.step(at, !back)?;
                    self.frames.push(Backtrack::Shorten { next, start, at });
                    return Some((next, at));
                }
            }
        }
        None
    }

    fn unwind(&mut self, base: usize) {
        for frame in self.frames.drain(base..).rev() {
            if let Backtrack::Restore { slot, value } = frame {
                self.slots[slot] = value;
            }
        }
    }

    /// A group that has not matched repeats as the empty string.
    fn repeat_group(
        &mut self,
        slot: usize,
        ignore_case: bool,
        mut at: usize,
        back: bool,
    ) -> Result<Option<usize>, GaveUp> {
        let text = self.captured(slot).unwrap_or_default();
        let mut wanted = text.chars();
        while let Some(wanted) = if back { wanted.next_back() } else { wanted.next() } {
            self.spend(1)?;
            let Some((seen, to)) = self.step(at, back) else { return Ok(None) };
            if seen != wanted && !(ignore_case && seen.to_uppercase().eq(wanted.to_uppercase())) {
                return Ok(None);
            }
            at = to;
        }
        Ok(Some(at))
    }

    /// The character beside `at`, and the position beyond it.
    fn step(&self, at: usize, back: bool) -> Option<(char, usize)> {
        if back {
            self.line[..at].chars().next_back().map(|seen| (seen, at - seen.len_utf8()))
        } else {
            self.line[at..].chars().next().map(|seen| (seen, at + seen.len_utf8()))
        }
    }

    fn is_at(&self, edge: Look, at: usize) -> bool {
        let is_word = |back| {
            self.step(at, back).is_some_and(|(seen, _)| seen.is_ascii_alphanumeric() || seen == '_')
        };
        match edge {
            Look::StartLF => at == 0,
            Look::EndLF => at == self.line.len(),
            Look::WordAscii => is_word(true) != is_word(false),
            _ => is_word(true) == is_word(false),
        }
    }

    fn set(&mut self, slot: usize, value: usize) {
        let value = std::mem::replace(&mut self.slots[slot], value);
        self.frames.push(Backtrack::Restore { slot, value });
    }

    fn spend(&mut self, steps: usize) -> Result<(), GaveUp> {
        self.steps += steps;
        if self.steps > self.max_steps || self.frames.len() > MAX_FRAMES {
            Err(GaveUp)
        } else {
            Ok(())
        }
    }
}
