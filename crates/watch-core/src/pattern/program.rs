//! Compiles a pattern into instructions for the backtracker.

use regex_syntax::hir::Look;

use super::charset::{self, Set};
use super::syntax::Node;

const MAX_INSTRUCTIONS: usize = 50_000;

/// Each group has three slots: where it was entered, and its last whole match.
pub(super) const SLOTS_PER_GROUP: usize = 3;

#[derive(Debug, Clone)]
pub(super) struct Chars {
    ascii: u128,
    all: Set,
}

impl Chars {
    fn new(set: &Set) -> Self {
        let members = (0..128u8).filter(|&byte| charset::contains(set, byte.into()));
        Self { ascii: members.fold(0, |bits, byte| bits | 1 << byte), all: set.clone() }
    }

    pub(super) fn contains(&self, character: char) -> bool {
        match u32::from(character) {
            point @ 0..128 => self.ascii >> point & 1 == 1,
            _ => charset::contains(&self.all, character),
        }
    }
}

#[derive(Debug, Clone)]
pub(super) enum Instruction {
    One(Chars),
    /// A greedy `*` of one set: it needs one backtracking frame, not one for each character.
    Run(Chars),
    Edge(Look),
    Fork {
        first: usize,
        second: usize,
    },
    Jump(usize),
    Remember(usize),
    /// Fails a loop's round that consumed nothing since the slot was remembered.
    RequireProgress(usize),
    CloseGroup(usize),
    ClearGroup(usize),
    Backreference {
        slot: usize,
        ignore_case: bool,
    },
    /// The body follows and ends with `Match`.
    Look {
        behind: bool,
        negated: bool,
        after: usize,
    },
    Match,
}

#[derive(Debug, Clone)]
pub(super) struct Program {
    pub(super) instructions: Vec<Instruction>,
    pub(super) slots: usize,
    /// If the pattern matches anywhere, it matches where the search starts.
    pub(super) one_start: bool,
}

impl Program {
    pub(super) fn compile(tree: &Node, groups: usize) -> Result<Self, String> {
        let slots = groups * SLOTS_PER_GROUP;
        let mut program = Self { instructions: Vec::new(), slots, one_start: has_one_start(tree) };
        program.emit(tree, false)?;
        program.push(Instruction::Match);
        Ok(program)
    }

    fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    /// Holds the place of an instruction whose target is not known yet.
    fn reserve(&mut self) -> usize {
        self.push(Instruction::Match);
        self.instructions.len() - 1
    }

    /// Inside a lookbehind, JavaScript matches `backward`, from right to left.
    fn emit(&mut self, node: &Node, backward: bool) -> Result<(), String> {
        // Every round of a repeat comes through here.
        if self.instructions.len() > MAX_INSTRUCTIONS {
            return Err("it is too large to compile; lower its `{n}` counts".into());
        }
        match node {
            Node::Set(set) => self.push(Instruction::One(Chars::new(set))),
            Node::Edge(edge) => self.push(Instruction::Edge(*edge)),
            Node::Sequence(nodes) if backward => {
                nodes.iter().rev().try_for_each(|node| self.emit(node, backward))?;
            }
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.emit(node, backward))?,
            Node::Either(branches) => self.emit_either(branches, backward)?,
            Node::Repeat { body, min, max, greedy } => {
                self.emit_repeat(body, (*min, *max), *greedy, backward)?;
            }
            Node::Capture { group, body } => {
                self.push(Instruction::Remember(group * SLOTS_PER_GROUP));
                self.emit(body, backward)?;
                self.push(Instruction::CloseGroup(group * SLOTS_PER_GROUP));
            }
            &Node::Look { behind, negated, ref body } => {
                let look = self.reserve();
                self.emit(body, behind)?;
                self.push(Instruction::Match);
                let after = self.instructions.len();
                self.instructions[look] = Instruction::Look { behind, negated, after };
            }
            &Node::Backreference { group, ignore_case } => {
                let slot = group * SLOTS_PER_GROUP;
                self.push(Instruction::Backreference { slot, ignore_case });
            }
        }
        Ok(())
    }

    fn emit_either(&mut self, branches: &[Node], backward: bool) -> Result<(), String> {
        let Some((last, others)) = branches.split_last() else { return Ok(()) };
        let mut exits = Vec::new();
        for branch in others {
            let fork = self.reserve();
            self.emit(branch, backward)?;
            let exit = self.reserve();
            self.instructions[fork] = Instruction::Fork { first: fork + 1, second: exit + 1 };
            exits.push(exit);
        }
        self.emit(last, backward)?;
        let end = self.instructions.len();
        for exit in exits {
            self.instructions[exit] = Instruction::Jump(end);
        }
        Ok(())
    }

    fn emit_repeat(
        &mut self,
        body: &Node,
        (min, max): (u32, Option<u32>),
        greedy: bool,
        backward: bool,
    ) -> Result<(), String> {
        let entered = self.slots;
        self.slots += 1;
        for _ in 0..min {
            self.emit_round(body, entered, backward)?;
        }
        if let (Node::Set(set), None, true) = (body, max, greedy) {
            self.push(Instruction::Run(Chars::new(set)));
            return Ok(());
        }
        let mut forks = Vec::new();
        for _ in 0..max.map_or(1, |max| max - min) {
            forks.push(self.reserve());
            self.emit_round(body, entered, backward)?;
            self.push(Instruction::RequireProgress(entered));
        }
        if max.is_none() {
            self.push(Instruction::Jump(forks[0]));
        }
        let end = self.instructions.len();
        for fork in forks {
            let (first, second) = if greedy { (fork + 1, end) } else { (end, fork + 1) };
            self.instructions[fork] = Instruction::Fork { first, second };
        }
        Ok(())
    }

    /// Each round of a loop starts with the groups inside it unset.
    fn emit_round(&mut self, body: &Node, entered: usize, backward: bool) -> Result<(), String> {
        self.push(Instruction::Remember(entered));
        self.clear_groups(body);
        self.emit(body, backward)
    }

    fn clear_groups(&mut self, node: &Node) {
        if let Node::Capture { group, .. } = node {
            self.push(Instruction::ClearGroup(group * SLOTS_PER_GROUP));
        }
        node.children().iter().for_each(|child| self.clear_groups(child));
    }
}

/// Recognizes `^…`, `.*…` and `(?=.*a)(?=.*b)`, which is how models write "and". Trying those at
/// every start would be quadratic.
fn has_one_start(node: &Node) -> bool {
    match node {
        Node::Edge(Look::StartLF) => true,
        Node::Sequence(nodes) => {
            let floats = |node: &&Node| {
                matches!(node, Node::Look { behind: false, negated: false, body }
                    if matches!(&**body, Node::Sequence(nodes)
                        if nodes.first().is_some_and(skips_anything) && !captures(body)))
            };
            let first = nodes.iter().find(|node| !floats(node));
            matches!(nodes.first(), Some(Node::Edge(Look::StartLF)))
                || first.is_none_or(skips_anything)
        }
        _ => false,
    }
}

fn skips_anything(node: &Node) -> bool {
    matches!(node, Node::Repeat { body, max: None, .. }
        if matches!(&**body, Node::Set(set) if *set == charset::any()))
}

fn captures(node: &Node) -> bool {
    matches!(node, Node::Capture { .. }) || node.children().iter().any(captures)
}
