//! Translation to the `regex` crate, in a form that can search a whole block of lines.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, Look, Repetition};

use super::charset;
use super::syntax::{Edge, Node};
use super::{Pattern, PatternError};

const SIZE_LIMIT: usize = 8 << 20;

/// One search that finds every line that any of `patterns` matches, and perhaps some more.
pub(crate) fn superset_of(patterns: &[&Pattern]) -> Result<Regex, PatternError> {
    if let [only] = patterns {
        return Ok(only.automaton.clone());
    }
    let trees: Vec<_> = patterns.iter().map(|pattern| &pattern.tree).collect();
    compile(&trees).map_err(|problem| {
        let sources: Vec<_> = patterns.iter().map(|pattern| pattern.source.as_str()).collect();
        PatternError::new(&sources.join("|"), problem)
    })
}

pub(super) fn compile(trees: &[&Node]) -> Result<Regex, String> {
    let hir = Hir::alternation(trees.iter().map(|tree| translate(tree)).collect());
    let built = RegexBuilder::new(&hir.to_string()).size_limit(SIZE_LIMIT).nest_limit(400).build();
    built.map_err(|_| "it is too large to compile; lower its `{n}` counts, or shorten it".into())
}

/// No translation matches a newline, so a match in a block lies within one line. Lookaround and
/// backreferences are widened to what an automaton can do.
fn translate(node: &Node) -> Hir {
    // The group keeps the printed form of nested repeats apart: `a+?` is not `(a+)?`.
    let repeat = |sub: Hir, min, max, greedy| {
        let sub =
            Hir::capture(regex_syntax::hir::Capture { index: 1, name: None, sub: sub.into() });
        Hir::repetition(Repetition { min, max, greedy, sub: sub.into() })
    };
    match node {
        Node::Set(set) => {
            let mut set = set.clone();
            set.intersect(&charset::any());
            Hir::class(Class::Unicode(set))
        }
        Node::Edge(edge) => Hir::look(match edge {
            Edge::LineStart => Look::StartLF,
            Edge::LineEnd => Look::EndLF,
            Edge::Word => Look::WordAscii,
            Edge::NotWord => Look::WordAsciiNegate,
        }),
        Node::Sequence(nodes) => Hir::concat(nodes.iter().map(translate).collect()),
        Node::Either(nodes) => Hir::alternation(nodes.iter().map(translate).collect()),
        Node::Repeat { body, min, max, greedy } => repeat(translate(body), *min, *max, *greedy),
        Node::Capture { body, .. } => translate(body),
        Node::Look { .. } => Hir::empty(),
        Node::Backreference { .. } => {
            repeat(Hir::class(Class::Unicode(charset::any())), 0, None, true)
        }
    }
}
