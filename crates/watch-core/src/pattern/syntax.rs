//! The parser: ECMAScript's grammar without flags (Annex B), plus `\p{…}` and `\u{…}`.

use regex_syntax::hir::Look;

use super::charset::{self, Set};

const MAX_DEPTH: usize = 48;

#[derive(Debug, Clone)]
pub(super) enum Node {
    Set(Set),
    /// `^`, `$`, `\b` or `\B`.
    Edge(Look),
    Sequence(Vec<Node>),
    Either(Vec<Node>),
    Repeat {
        body: Box<Node>,
        min: u32,
        max: Option<u32>,
        greedy: bool,
    },
    Capture {
        group: usize,
        body: Box<Node>,
    },
    Look {
        behind: bool,
        negated: bool,
        body: Box<Node>,
    },
    Backreference {
        group: usize,
        ignore_case: bool,
    },
}

impl Node {
    pub(super) fn children(&self) -> &[Node] {
        match self {
            Node::Sequence(nodes) | Node::Either(nodes) => nodes,
            Node::Repeat { body, .. } | Node::Capture { body, .. } | Node::Look { body, .. } => {
                std::slice::from_ref(body)
            }
            Node::Set(_) | Node::Edge(_) | Node::Backreference { .. } => &[],
        }
    }

    pub(super) fn needs_backtracking(&self) -> bool {
        matches!(self, Node::Look { .. } | Node::Backreference { .. })
            || self.children().iter().any(Node::needs_backtracking)
    }
}

/// The flags of a `(?i)` at the start, and the rest. JavaScript has no such form, but most other
/// languages do. `m` and `s` change nothing within one line.
fn leading_flags(source: &str) -> (&str, &str) {
    let split = source.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let are_flags = |flags: &str| !flags.is_empty() && flags.chars().all(|it| "ims".contains(it));
    split.filter(|(flags, _)| are_flags(flags)).unwrap_or(("", source))
}

/// The tree and the name of each capture group, or what is wrong.
pub(super) fn parse(
    source: &str,
    ignore_case: bool,
) -> Result<(Node, Vec<Option<String>>), String> {
    let (flags, source) = leading_flags(source);
    let ignore_case = ignore_case || flags.contains('i');
    let names = group_names(source);
    let mut parser = Parser { rest: source, ignore_case, names, opened: 0, depth: 0 };
    let tree = parser.alternatives()?;
    if !parser.rest.is_empty() {
        return Err("a `)` closes no group; write `\\)` for the character".into());
    }
    Ok((tree, parser.names.iter().map(|name| name.map(str::to_owned)).collect()))
}

/// Each capture group's name. `\2` and `\k<a>` may refer forward, so this is needed first.
fn group_names(source: &str) -> Vec<Option<&str>> {
    let (mut names, mut in_class) = (Vec::new(), false);
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        match character {
            '\\' => {
                characters.next();
            }
            '[' => in_class = true,
            ']' => in_class = false,
            '(' if in_class => {}
            '(' if !rest.starts_with('?') => names.push(None),
            '(' if rest.starts_with("?<") && !rest[2..].starts_with(['=', '!']) => {
                names.push(rest[2..].split('>').next());
            }
            _ => {}
        }
    }
    names
}

/// One member of a class, or what an escape stands for.
enum Member {
    Point(u32),
    Set(Set),
}

impl Member {
    fn into_set(self) -> Set {
        match self {
            Member::Point(point) => charset::between(point, point),
            Member::Set(set) => set,
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    ignore_case: bool,
    names: Vec<Option<&'a str>>,
    opened: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    /// The text between `open` and `close`, if it comes next.
    fn enclosed(&mut self, open: char, close: char) -> Option<&'a str> {
        let (inside, rest) = self.rest.strip_prefix(open)?.split_once(close)?;
        self.rest = rest;
        Some(inside)
    }

    fn alternatives(&mut self) -> Result<Node, String> {
        let mut branches = vec![self.sequence()?];
        while self.eat("|") {
            branches.push(self.sequence()?);
        }
        Ok(if branches.len() == 1 { branches.remove(0) } else { Node::Either(branches) })
    }

    fn sequence(&mut self) -> Result<Node, String> {
        let mut terms = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            terms.push(self.term()?);
        }
        Ok(Node::Sequence(terms))
    }

    fn term(&mut self) -> Result<Node, String> {
        let nothing = || {
            "a `*`, `+`, `?` or `{n}` has nothing to repeat; write `.*` for any text, or put `\\` \
             before the character"
                .to_owned()
        };
        if self.quantifier().is_some() {
            return Err(nothing());
        }
        let atom = self.atom()?;
        let Some((min, max)) = self.quantifier() else { return Ok(atom) };
        if matches!(atom, Node::Edge(_) | Node::Look { behind: true, .. }) {
            return Err(nothing());
        }
        if max.is_some_and(|max| max < min) {
            return Err("the numbers in `{}` are out of order; put the smaller first".into());
        }
        Ok(Node::Repeat { body: Box::new(atom), min, max, greedy: !self.eat("?") })
    }

    fn quantifier(&mut self) -> Option<(u32, Option<u32>)> {
        for (sign, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(sign) {
                return Some(bounds);
            }
        }
        let number = |digits: &str| {
            let valid = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
            valid.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let (inside, rest) = self.rest.strip_prefix('{')?.split_once('}')?;
        let bounds = match inside.split_once(',') {
            None => (number(inside)?, number(inside)),
            Some((min, "")) => (number(min)?, None),
            Some((min, max)) => (number(min)?, Some(number(max)?)),
        };
        self.rest = rest;
        Some(bounds)
    }

    fn atom(&mut self) -> Result<Node, String> {
        Ok(match self.next().unwrap_or_default() {
            '^' => Node::Edge(Look::StartLF),
            '$' => Node::Edge(Look::EndLF),
            '.' => Node::Set(charset::any()),
            '(' => self.group()?,
            '[' => Node::Set(self.class()?),
            '\\' if self.eat("b") => Node::Edge(Look::WordAscii),
            '\\' if self.eat("B") => Node::Edge(Look::WordAsciiNegate),
            '\\' => match self.backreference()? {
                Some(group) => Node::Backreference { group, ignore_case: self.ignore_case },
                None => {
                    let set = self.escape(false)?.into_set();
                    Node::Set(self.cased(set))
                }
            },
            literal => Node::Set(self.cased(charset::of(&[(literal, literal)]))),
        })
    }

    fn cased(&self, set: Set) -> Set {
        if self.ignore_case { charset::with_both_cases(&set) } else { set }
    }

    fn group(&mut self) -> Result<Node, String> {
        let looks =
            [("?=", false, false), ("?!", false, true), ("?<=", true, false), ("?<!", true, true)];
        if let Some(&(_, behind, negated)) = looks.iter().find(|(opening, ..)| self.eat(opening)) {
            return Ok(Node::Look { behind, negated, body: self.group_body()? });
        }
        if self.eat("?") {
            if !self.rest.starts_with('<') {
                return self.modified_group();
            }
            self.group_name()?;
        }
        let group = self.opened;
        self.opened += 1;
        Ok(Node::Capture { group, body: self.group_body()? })
    }

    fn group_name(&mut self) -> Result<(), String> {
        let name = self.enclosed('<', '>').unwrap_or_default();
        let is_letter = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
        if !name.starts_with(|first: char| !first.is_numeric()) || !name.chars().all(is_letter) {
            return Err("a group's name is not a word; write `(?<name>…)`".into());
        }
        if self.names.iter().filter(|other| **other == Some(name)).count() > 1 {
            return Err(format!("two groups are named `{name}`; rename one"));
        }
        Ok(())
    }

    /// `(?:…)`, and the same with flags, as in `(?i:…)`.
    fn modified_group(&mut self) -> Result<Node, String> {
        let after_flags = self.rest.trim_start_matches(['i', 'm', 's', '-']);
        let flags = &self.rest[..self.rest.len() - after_flags.len()];
        self.rest = after_flags;
        if !self.eat(":") {
            return Err(if flags.contains('i') {
                "`(?i)` works only at the start of a pattern; move it there, or write `(?i:…)`"
                    .into()
            } else {
                "JavaScript has no such `(?` group; it has `(?:`, `(?<name>`, `(?=`, `(?!`, `(?<=` and `(?<!`".into()
            });
        }
        let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
        let outer = self.ignore_case;
        self.ignore_case = (outer || on.contains('i')) && !off.contains('i');
        let body = self.group_body()?;
        self.ignore_case = outer;
        Ok(*body)
    }

    fn group_body(&mut self) -> Result<Box<Node>, String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("groups nest deeper than {MAX_DEPTH}; flatten them"));
        }
        let body = self.alternatives()?;
        self.depth -= 1;
        if !self.eat(")") {
            return Err("a `(` is never closed; add `)`, or write `\\(` for the character".into());
        }
        Ok(Box::new(body))
    }

    fn class(&mut self) -> Result<Set, String> {
        let negated = self.eat("^");
        let mut set = Set::empty();
        while !self.eat("]") {
            let first = self.class_member()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                set.union(&first.into_set());
                continue;
            }
            match (first, self.class_member()?) {
                (Member::Point(first), Member::Point(last)) if first > last => {
                    return Err("a range in `[]` is out of order; put a plain `-` last".into());
                }
                (Member::Point(first), Member::Point(last)) => {
                    set.union(&charset::between(first, last));
                }
                // As in `[\w-.]`, the dash is then an ordinary member.
                (first, last) => {
                    for member in [first, last, Member::Point('-'.into())] {
                        set.union(&member.into_set());
                    }
                }
            }
        }
        let set = self.cased(set);
        Ok(if negated { charset::negated(set) } else { set })
    }

    fn class_member(&mut self) -> Result<Member, String> {
        match self.next() {
            None => Err("a `[` is never closed; add `]`, or write `\\[` for the character".into()),
            Some('\\') => self.escape(true),
            Some(literal) => Ok(Member::Point(literal.into())),
        }
    }

    fn backreference(&mut self) -> Result<Option<usize>, String> {
        if self.names.iter().any(Option::is_some) && self.eat("k") {
            let name = self.enclosed('<', '>').unwrap_or_default();
            let group = self.names.iter().position(|known| *known == Some(name));
            return group.map(Some).ok_or_else(|| format!("`\\k<{name}>` names no group"));
        }
        let rest = self.rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
        match self.rest[..self.rest.len() - rest.len()].parse::<usize>() {
            Ok(number) if number <= self.names.len() && !self.rest.starts_with('0') => {
                self.rest = rest;
                Ok(Some(number - 1))
            }
            _ => Ok(None),
        }
    }

    fn escape(&mut self, in_class: bool) -> Result<Member, String> {
        let from_letter = self.rest;
        let letter = self.next().ok_or("it ends with `\\`; write `\\\\` for the character")?;
        if let Some(set) = charset::shorthand(letter) {
            return Ok(Member::Set(set));
        }
        if matches!(letter, 'p' | 'P')
            && let Some(name) = self.enclosed('{', '}')
        {
            let set = charset::property(name).ok_or(format!("`{name}` is no Unicode property"))?;
            return Ok(Member::Set(if letter == 'P' { charset::negated(set) } else { set }));
        }
        Ok(Member::Point(match letter {
            'b' => 0x08,
            't' => 0x09,
            'n' => 0x0a,
            'v' => 0x0b,
            'f' => 0x0c,
            'r' => 0x0d,
            'x' => self.hex(2).unwrap_or('x'.into()),
            'u' => self.code_point().unwrap_or('u'.into()),
            '0'..='7' => self.octal(letter),
            'c' => match self.next() {
                Some(name) if name.is_ascii_alphabetic() => u32::from(name) % 32,
                Some(name @ ('0'..='9' | '_')) if in_class => u32::from(name) % 32,
                _ => {
                    self.rest = from_letter;
                    '\\'.into()
                }
            },
            other => other.into(),
        }))
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        let (hex, rest) = self.rest.split_at_checked(digits)?;
        let value = u32::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))?;
        self.rest = rest;
        Some(value)
    }

    fn octal(&mut self, first: char) -> u32 {
        let mut value = u32::from(first) - u32::from('0');
        for _ in 0..if value < 4 { 2 } else { 1 } {
            let Some(digit) = self.rest.chars().next().and_then(|next| next.to_digit(8)) else {
                break;
            };
            self.next();
            value = value * 8 + digit;
        }
        value
    }

    /// What follows `\u`: braces, four digits, or a surrogate pair.
    fn code_point(&mut self) -> Option<u32> {
        let before = self.rest;
        if let Some(hex) = self.enclosed('{', '}') {
            let point = u32::from_str_radix(hex, 16).ok().filter(|&point| point <= 0x10_ffff);
            self.rest = if point.is_some() { self.rest } else { before };
            return point;
        }
        let high = self.hex(4)?;
        let after_high = self.rest;
        if (0xd800..0xdc00).contains(&high)
            && self.eat("\\u")
            && let Some(low @ 0xdc00..0xe000) = self.hex(4)
        {
            return Some(0x1_0000 + ((high - 0xd800) << 10) + (low - 0xdc00));
        }
        self.rest = after_high;
        Some(high)
    }
}
