//! Runs a compiled pattern on one line, counting every step.

use std::ops::Range;

use super::GaveUp;
use super::program::{Instruction, Program};
use super::syntax::Edge;

const BASE_STEPS: usize = 250_000;
const STEPS_PER_BYTE: usize = 100;
const MAX_FRAMES: usize = 250_000;
const UNSET: usize = usize::MAX;

enum Frame {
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

pub(super) struct Matcher<'a> {
    program: &'a Program,
    line: &'a str,
    slots: Vec<usize>,
    frames: Vec<Frame>,
    steps_left: usize,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(program: &'a Program, line: &'a str) -> Self {
        let steps_left = BASE_STEPS + STEPS_PER_BYTE * line.len();
        Self { program, line, slots: vec![UNSET; program.slots], frames: Vec::new(), steps_left }
    }

    /// The first match that starts at or after `from`.
    pub(super) fn find(&mut self, from: usize) -> Result<Option<Range<usize>>, GaveUp> {
        let line = self.line;
        let last = if self.program.one_start { from } else { line.len() };
        for start in (from..=last).filter(|&start| line.is_char_boundary(start)) {
            if let Some(end) = self.run(0, start, false)? {
                self.unwind(0);
                return Ok(Some(start..end));
            }
        }
        Ok(None)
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
                    self.frames.push(Frame::Retry { next: second, at });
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
            match reached.map(|at| (next, at)).or_else(|| self.backtrack(base, back)) {
                Some(resumed) => (next, at) = resumed,
                None => return Ok(None),
            }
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
                self.frames.push(Frame::Shorten { next, start: at, at: end });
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
            let choices = |frame: &mut Frame| !matches!(frame, Frame::Restore { .. });
            self.frames.extract_if(base.., choices).for_each(drop);
        }
        Ok(matched != negated)
    }

    fn backtrack(&mut self, base: usize, back: bool) -> Option<(usize, usize)> {
        while self.frames.len() > base {
            match self.frames.pop()? {
                Frame::Retry { next, at } => return Some((next, at)),
                Frame::Restore { slot, value } => self.slots[slot] = value,
                Frame::Shorten { start, at, .. } if at == start => {}
                Frame::Shorten { next, start, at } => {
                    let (_, at) = self.step(at, !back)?;
                    self.frames.push(Frame::Shorten { next, start, at });
                    return Some((next, at));
                }
            }
        }
        None
    }

    fn unwind(&mut self, base: usize) {
        for frame in self.frames.drain(base..).rev() {
            if let Frame::Restore { slot, value } = frame {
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
        let text = self.line.get(self.slots[slot + 1]..self.slots[slot + 2]).unwrap_or_default();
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

    fn is_at(&self, edge: Edge, at: usize) -> bool {
        let is_word = |back| {
            self.step(at, back).is_some_and(|(seen, _)| seen.is_ascii_alphanumeric() || seen == '_')
        };
        match edge {
            Edge::LineStart => at == 0,
            Edge::LineEnd => at == self.line.len(),
            Edge::Word => is_word(true) != is_word(false),
            Edge::NotWord => is_word(true) == is_word(false),
        }
    }

    fn set(&mut self, slot: usize, value: usize) {
        let value = std::mem::replace(&mut self.slots[slot], value);
        self.frames.push(Frame::Restore { slot, value });
    }

    fn spend(&mut self, steps: usize) -> Result<(), GaveUp> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(GaveUp)?;
        if self.frames.len() > MAX_FRAMES { Err(GaveUp) } else { Ok(()) }
    }
}
