//! Edits JSON in place, so that taking out what was added gives back the same bytes.
//!
//! A removal must know whether an object that it leaves empty was there before. The layout says so:
//! one that we made has a line break after its brace, and in the user's own empty one, our member
//! touches the brace. Likewise a file that we made ends in a line break.

use std::ops::Range;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast};
use serde_json::{Value, json};

use super::Goal;
use super::change::{FileChange, read_plain, unusable};
use super::splice::{Bracketed, Punctuation, indent_at};
use crate::failure::Failure;

/// What the harnesses themselves accept, at most.
const COMMENTS_AND_TRAILING_COMMAS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Null if there is no such file.
pub(super) fn read_value(path: &Path) -> Result<Value, Failure> {
    let file = JsonFile::parse(Some(read_plain(path)?)).map_err(|cause| unusable(path, cause))?;
    Ok(file.value)
}

/// The texts in `list`. None, if it is no list.
pub(super) fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Reaches `goal` with `add`, which gets the binary, or with `remove`.
pub(super) fn edit(
    path: PathBuf,
    goal: Goal,
    add: fn(&mut JsonFile, &str) -> Result<(), String>,
    remove: fn(&mut JsonFile) -> Result<(), String>,
) -> Result<FileChange, Failure> {
    FileChange::edit(path, |text| {
        let mut file = JsonFile::parse(text)?;
        match goal {
            Goal::Wired { binary } => add(&mut file, binary)?,
            Goal::Removed => remove(&mut file)?,
        }
        Ok(file.text)
    })
}

/// Places in it are JSON pointers, such as `/hooks/Stop/0`.
pub(super) struct JsonFile {
    /// `None` is no file.
    text: Option<String>,
    value: Value,
}

impl JsonFile {
    fn parse(text: Option<String>) -> Result<Self, String> {
        let value = with_tree(text.as_deref().unwrap_or_default(), |top, _| top.map(Value::from))?;
        Ok(Self { text, value: value.unwrap_or_default() })
    }

    /// Null if there is nothing.
    pub(super) fn get(&self, place: &str) -> &Value {
        self.value.pointer(place).unwrap_or(&Value::Null)
    }

    /// Makes the objects on the way to `place` that are missing.
    pub(super) fn set(&mut self, place: &str, value: Value) -> Result<(), String> {
        if self.value.pointer(place) == Some(&value) {
            return Ok(());
        }
        let mut text = self.text.clone().unwrap_or_default();
        let (parent, key) = place.rsplit_once('/').unwrap_or_default();
        let written = self.pretty(&value);
        match (self.find(place)?, self.find(parent)?) {
            (Some(_), _) if place.is_empty() => return Err("it does not hold an object".into()),
            (Some(old), _) => {
                let comments = old.punctuation.comments_in(&text, &old.list.span);
                let indent = format!("\n{}", indent_at(&text, old.list.span.start));
                text.replace_range(old.list.span, &(comments + &written.replace('\n', &indent)));
            }
            (None, Some(object)) if self.get(parent).is_object() => {
                object.punctuation.append(
                    &mut text,
                    &object.list,
                    &format!("\"{key}\": {written}"),
                );
            }
            (None, Some(_)) if parent.is_empty() => return Err("it does not hold an object".into()),
            (None, Some(_)) => return Err(format!("`{}` is not an object", last_key(parent))),
            (None, None) if !place.is_empty() => return self.set(parent, json!({key: value})),
            (None, None) if self.text.is_none() => text = format!("{written}\n"),
            (None, None) => text = format!("{text}\n{written}"),
        }
        self.take(Some(text))
    }

    /// Adds to the list at `place`, which is made if it is missing.
    pub(super) fn push(&mut self, place: &str, value: Value) -> Result<(), String> {
        let Some(found) = self.find(place)? else { return self.set(place, json!([value])) };
        if !self.get(place).is_array() {
            return Err(format!("`{}` is not a list", last_key(place)));
        }
        let mut text = self.text.clone().unwrap_or_default();
        found.punctuation.append(&mut text, &found.list, &self.pretty(&value));
        self.take(Some(text))
    }

    /// Also removes what we made only to hold it.
    pub(super) fn remove(&mut self, place: &str) -> Result<(), String> {
        let mut text = self.text.clone().unwrap_or_default();
        let Some(Found { list: own, .. }) = self.find(place)? else { return Ok(()) };
        if place.is_empty() {
            let users_text = text[..own.span.start].strip_suffix('\n');
            return self.take(users_text.map(str::to_owned));
        }
        let (parent, _) = place.rsplit_once('/').unwrap_or_default();
        let Some(Found { list, punctuation }) = self.find(parent)? else { return Ok(()) };
        let is_around_ours = list.members.len() == 1
            && list.members[0].start > list.span.start + 1
            && !punctuation.has_comment_in(&list.span);
        // The top object goes only if we added it, since a file without one is no JSON.
        let (before, after) = (&text[..list.span.start], &text[list.span.end..]);
        let is_added = matches!((before.bytes().last(), after), (None, "\n") | (Some(b'\n'), ""));
        let may_go = !parent.is_empty() || is_added;
        if is_around_ours && may_go {
            return self.remove(parent);
        }
        let index = list.members.iter().position(|member| member.end == own.span.end);
        index.into_iter().for_each(|index| punctuation.remove(&mut text, &list, index));
        self.take(Some(text))
    }

    /// Parsing it again is also the check that an edit has broken nothing.
    fn take(&mut self, text: Option<String>) -> Result<(), String> {
        *self = Self::parse(text).map_err(|_| "it has a layout that cannot be edited safely")?;
        Ok(())
    }

    fn find(&self, place: &str) -> Result<Option<Found>, String> {
        with_tree(self.text.as_deref().unwrap_or_default(), |top, punctuation| {
            let node = place.split('/').skip(1).try_fold(top?, child)?;
            let members = match &node {
                Node::Object(object) => object.properties.iter().map(span_of).collect(),
                Node::Array(array) => array.elements.iter().map(span_of).collect(),
                _ => Vec::new(),
            };
            Some(Found { list: Bracketed { span: span_of(&node), members }, punctuation })
        })
    }

    /// Indented as the file is.
    fn pretty(&self, value: &Value) -> String {
        let lines = self.text.iter().flat_map(|text| text.lines());
        let mut indents =
            lines.filter(|line| line.trim().starts_with('"')).map(|it| indent_at(it, 0));
        let step = indents.find(|indent| !indent.is_empty()).unwrap_or("  ");
        let reindent = |line: &str| step.repeat(indent_at(line, 0).len() / 2) + line.trim_start();
        format!("{value:#}").lines().map(reindent).collect::<Vec<_>>().join("\n")
    }
}

/// A value's place. One that is no object or list has no members.
struct Found {
    list: Bracketed,
    punctuation: Punctuation,
}

fn child<'a>(parent: Node<'a>, key: &str) -> Option<Node<'a>> {
    match parent {
        // Of two with one name, JavaScript takes the last.
        Node::Object(object) => {
            object.properties.into_iter().rfind(|it| it.name.as_str() == key).map(|it| it.value)
        }
        Node::Array(array) => array.elements.into_iter().nth(key.parse().ok()?),
        _ => None,
    }
}

fn span_of(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn last_key(place: &str) -> &str {
    place.rsplit('/').next().unwrap_or(place)
}

fn with_tree<T>(
    text: &str,
    read: impl FnOnce(Option<Node>, Punctuation) -> T,
) -> Result<T, String> {
    let text = without_lone_surrogates(text);
    let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    let parsed = parse_to_ast(&text, &collect, &COMMENTS_AND_TRAILING_COMMAS);
    let parsed = parsed.map_err(|error| error.to_string())?;
    let mut punctuation = Punctuation::default();
    for token in parsed.tokens.iter().flatten() {
        match token.token {
            Token::Comma => punctuation.commas.push(token.range.start),
            Token::CommentLine(_) | Token::CommentBlock(_) => {
                punctuation.comments.push(token.range.start..token.range.end);
            }
            _ => {}
        }
    }
    Ok(read(parsed.value, punctuation))
}

/// JavaScript writes half an emoji as an escape that no Rust string can hold. This has U+FFFD in its
/// place, which is just as long, so that every place in it is the same in `text`.
fn without_lone_surrogates(text: &str) -> String {
    const ESCAPE_BYTES: usize = r"\uD800".len();
    let unit_at = |at: usize| {
        u16::from_str_radix(text.get(at..at + ESCAPE_BYTES)?.strip_prefix(r"\u")?, 16).ok()
    };
    let mut whole = text.to_owned();
    let mut at = 0;
    while let Some(skipped) = text.as_bytes().get(at..).and_then(|it| memchr::memchr(b'\\', it)) {
        at += skipped;
        match (unit_at(at), unit_at(at + ESCAPE_BYTES)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += ESCAPE_BYTES,
            (Some(0xd800..0xe000), _) => whole.replace_range(at..at + ESCAPE_BYTES, r"\uFFFD"),
            _ => {}
        }
        at += 2;
    }
    whole
}
