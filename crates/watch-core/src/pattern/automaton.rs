//! Translation to the `regex` crate, in a form that can search a whole block of lines.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

use super::charset;
use super::syntax::Node;

const SIZE_LIMIT: usize = 8 << 20;

/// Whether the automaton for `tree` finds just what the pattern does.
pub(super) fn is_exact_for(tree: &Node) -> bool {
    !tree.needs_backtracking() && !may_match_within_a_character(&translate(tree))
}

/// An ASCII `\B` holds between the bytes of one character. `regex` skips an empty match there,
/// and with it any true match that began before.
fn may_match_within_a_character(hir: &Hir) -> bool {
    let properties = hir.properties();
    properties.look_set().contains(Look::WordAsciiNegate)
        && properties.minimum_len().is_none_or(|length| length == 0)
}

pub(super) fn compile(trees: &[&Node]) -> Result<Regex, String> {
    let mut hir = Hir::alternation(trees.iter().map(|tree| required(tree)).collect());
    if may_match_within_a_character(&hir) {
        hir = Hir::empty();
    }
    let built = RegexBuilder::new(&hir.to_string()).size_limit(SIZE_LIMIT).nest_limit(400).build();
    built.map_err(|_| "it is too large to compile; lower its `{n}` counts, or shorten it".into())
}

/// What a line must hold somewhere for `node` to match in it. Without lookaround that is the
/// node itself. With it, as in `(?<=status=)\d+`, the lookaround's text may rule out more lines.
pub(super) fn required(node: &Node) -> Hir {
    match node {
        Node::Either(branches) => Hir::alternation(branches.iter().map(required).collect()),
        Node::Capture { body, .. } | Node::Look { negated: false, body, .. } => required(body),
        Node::Sequence(parts) => {
            let looks = parts.iter().filter(|part| part.needs_backtracking()).map(required);
            looks.chain([translate(node)]).max_by_key(fixed_text).unwrap_or_else(Hir::empty)
        }
        _ => translate(node),
    }
}

/// How many characters of every match are known, in one case or the other.
fn fixed_text(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(set)) => set.iter().all(|range| range.len() == 1).into(),
        HirKind::Alternation(branches) => branches.iter().map(fixed_text).min().unwrap_or(0),
        HirKind::Repetition(Repetition { min: 0, .. }) => 0,
        other => other.subs().iter().map(fixed_text).sum(),
    }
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
        Node::Edge(edge) => Hir::look(*edge),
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
