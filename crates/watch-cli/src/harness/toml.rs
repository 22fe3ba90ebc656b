//! Edits TOML in place, so that taking out what was added gives back the same bytes.
//!
//! A removal must know whether a table or a list that it leaves empty was there before. In the
//! user's own empty table our line gets a comment, and in an empty list our item a trailing comma.

use std::ops::Range;

use toml_edit::{Document, Item, TableLike, Value};
use toml_parser::lexer::TokenKind;

use super::splice::{
    Bracketed, Punctuation, end_of_blank_line, line_end, line_start, start_with_line_break,
};

const IN_USERS_TABLE: &str = " # watch setup";

/// Places in it are paths of bare keys, such as `features.code_mode`.
pub(super) struct TomlFile {
    document: Document<String>,
    punctuation: Punctuation,
    /// There is no such file, or it has held only what we put there.
    is_ours: bool,
}

impl TomlFile {
    /// `None` is no file. The error names the place without quoting it, since a line there may hold
    /// a key.
    pub(super) fn parse(text: Option<String>) -> Result<Self, String> {
        let is_ours = text.as_ref().is_none_or(|text| text.starts_with('['));
        let text = text.unwrap_or_default();
        let document = Document::parse(text.clone()).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
            format!("{} on line {line}", error.message())
        })?;
        let mut punctuation = Punctuation::default();
        for token in toml_parser::Source::new(&text).lex() {
            match token.kind() {
                TokenKind::Comma => punctuation.commas.push(token.span().start()),
                TokenKind::Comment => {
                    punctuation.comments.push(token.span().start()..token.span().end());
                }
                _ => {}
            }
        }
        Ok(Self { document, punctuation, is_ours })
    }

    pub(super) fn into_text(self) -> Option<String> {
        Some(self.text()).filter(|text| !(self.is_ours && text.is_empty()))
    }

    pub(super) fn get(&self, place: &str) -> Option<&Item> {
        let mut keys = place.split('.').filter(|key| !key.is_empty());
        keys.try_fold(self.document.as_item(), |table, key| table.get(key))
    }

    /// The texts in the list at `place`.
    pub(super) fn texts(&self, place: &str) -> Option<Vec<&str>> {
        Some(self.get(place)?.as_array()?.iter().filter_map(Value::as_str).collect())
    }

    /// Makes the tables on the way to `place` that are missing.
    pub(super) fn set(&mut self, place: &str, value: impl Into<Value>) -> Result<(), String> {
        let (mut text, value) = (self.text(), value.into());
        if let Some(old) = self.get(place) {
            let span = old.as_value().and_then(Value::span);
            text.replace_range(span.ok_or(format!("`{place}` is a table"))?, &value.to_string());
            return self.take(text);
        }
        let (parent, key) = place.rsplit_once('.').unwrap_or(("", place));
        let tables = self.tables_above(place)?;
        let (deepest, deepest_table) = tables[tables.len() - 1];
        let (holder, table) =
            *tables.iter().rfind(|(_, table)| !is_dotted(table)).unwrap_or(&tables[0]);
        let line = format!("{} = {value}", place[holder.len()..].trim_start_matches('.'));
        let has_header = table.as_table().is_some_and(|table| !table.is_implicit());
        if let Some(list) = self.bracketed(table) {
            self.punctuation.append(&mut text, &list, &line);
        } else if is_dotted(deepest_table) || (deepest == parent && has_header) {
            let last = own_values(table).into_iter().map(|value| value.end).max();
            let end = last.or(table.span().map(|header| header.start)).unwrap_or(0);
            let comment = if last.is_none() { IN_USERS_TABLE } else { "" };
            text.insert_str(line_end(&text, end), &format!("\n{line}{comment}"));
        } else if text.is_empty() && self.is_ours {
            text = format!("[{parent}]\n{key} = {value}\n");
        } else {
            let last_line = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text);
            text.insert_str(last_line.len(), &format!("\n\n[{parent}]\n{key} = {value}"));
        }
        self.take(text)
    }

    /// Adds `item` to the list at `place`, unless it is there.
    pub(super) fn include(&mut self, place: &str, item: &str) -> Result<(), String> {
        let Some(old) = self.get(place) else { return self.set(place, Value::from_iter([item])) };
        let list = self.bracketed(old).filter(|_| old.is_array());
        let list = list.ok_or_else(|| format!("`{place}` is not a list"))?;
        if self.texts(place).is_some_and(|items| items.contains(&item)) {
            return Ok(());
        }
        let comma = if list.members.is_empty() { "," } else { "" };
        let mut text = self.text();
        self.punctuation.append(&mut text, &list, &format!("{}{comma}", Value::from(item)));
        self.take(text)
    }

    /// Undoes [`include`](Self::include).
    pub(super) fn exclude(&mut self, place: &str, item: &str) -> Result<(), String> {
        let Some(old) = self.get(place) else { return Ok(()) };
        let index =
            old.as_array().and_then(|it| it.iter().position(|it| it.as_str() == Some(item)));
        let Some((list, index)) = self.bracketed(old).zip(index) else { return Ok(()) };
        if self.punctuation.comma_in(list.span.clone()).is_none() {
            return self.remove_value(place);
        }
        let mut text = self.text();
        self.punctuation.remove(&mut text, &list, index);
        self.take(text)
    }

    /// Removes a value or a whole table. Comments within it stay.
    pub(super) fn remove(&mut self, place: &str) -> Result<(), String> {
        let Some(item) = self.get(place) else { return Ok(()) };
        let Some(table) = item.as_table_like().filter(|_| item.is_table() || is_dotted(item))
        else {
            return self.remove_value(place);
        };
        let keys: Vec<_> = table.iter().map(|(key, _)| format!("{place}.{key}")).collect();
        keys.iter().rev().try_for_each(|key| self.remove(key))?;
        self.remove_empty_header(place)
    }

    fn remove_value(&mut self, place: &str) -> Result<(), String> {
        let Some(value) = self.get(place).and_then(Item::span) else { return Ok(()) };
        let tables = self.tables_above(place)?;
        let (holder, table) =
            *tables.iter().rfind(|(_, table)| !is_dotted(table)).unwrap_or(&tables[0]);
        let mut text = self.text();
        if let Some(list) = self.bracketed(table) {
            let index = list.members.iter().position(|member| member.end == value.end);
            index.into_iter().for_each(|index| self.punctuation.remove(&mut text, &list, index));
            return self.take(text);
        }
        let is_users_table = text[value.end..line_end(&text, value.end)] == *IN_USERS_TABLE;
        let comments = self.punctuation.comments_in(&text, &value);
        let end = value.end + if is_users_table { IN_USERS_TABLE.len() } else { 0 };
        let start = line_start(&text, value.start);
        remove_lines(&mut text, start..end, comments.trim_end());
        self.take(text)?;
        if is_users_table { Ok(()) } else { self.remove_empty_header(holder) }
    }

    fn remove_empty_header(&mut self, place: &str) -> Result<(), String> {
        let table =
            self.get(place).filter(|table| !place.is_empty() && own_values(table).is_empty());
        let table = table.and_then(Item::as_table).filter(|table| !table.is_implicit());
        let Some(start) = table.and_then(|table| Some(table.span()?.start)) else { return Ok(()) };
        let mut text = self.text();
        let end = text[start..].find(']').map_or(start, |length| start + length + 1);
        let has_gap = text[..start].ends_with("\n\n") && end_of_blank_line(&text, end).is_some();
        remove_lines(&mut text, start - usize::from(has_gap)..end, "");
        self.take(text)
    }

    /// The tables that there are on the way to `place`, from the top one, each with its own place.
    fn tables_above<'a>(&self, place: &'a str) -> Result<Vec<(&'a str, &Item)>, String> {
        let ends = [0].into_iter().chain(place.match_indices('.').map(|(at, _)| at));
        let tables = ends.map_while(|end| Some((&place[..end], self.get(&place[..end])?)));
        let checked = tables.map(|(place, item)| match item.is_table_like() {
            true => Ok((place, item)),
            false => Err(format!("`{place}` is not a table")),
        });
        checked.collect()
    }

    /// `None` unless it is an array or an inline table.
    fn bracketed(&self, item: &Item) -> Option<Bracketed> {
        let span = item.as_value()?.span()?;
        if let Some(array) = item.as_array() {
            return Some(Bracketed {
                span,
                members: array.iter().filter_map(Value::span).collect(),
            });
        }
        item.as_inline_table()?;
        let text = self.document.raw();
        let mut values = own_values(item);
        values.sort_by_key(|value| value.start);
        // A member starts with its key, which is on its value's line.
        let mut previous_end = span.start + 1;
        let mut members = Vec::new();
        for value in values {
            let comma = self.punctuation.comma_in(previous_end..value.start);
            let from = comma.map_or(previous_end, |at| at + 1).max(line_start(text, value.start));
            members.push(text.len() - text[from..].trim_start().len()..value.end);
            previous_end = value.end;
        }
        Some(Bracketed { span, members })
    }

    fn text(&self) -> String {
        self.document.raw().to_owned()
    }

    /// Parsing it again is also the check that an edit has broken nothing.
    fn take(&mut self, text: String) -> Result<(), String> {
        let edited = Self::parse(Some(text));
        let edited = edited.map_err(|_| "it has a layout that cannot be edited safely")?;
        *self = Self { is_ours: self.is_ours, ..edited };
        Ok(())
    }
}

/// Whether it is a table only by way of keys such as `a.b = 1`.
fn is_dotted(item: &Item) -> bool {
    item.as_table_like().is_some_and(TableLike::is_dotted)
}

/// The values that are written under a table's header, or within its braces.
fn own_values(table: &Item) -> Vec<Range<usize>> {
    let values = table.as_table_like().map(TableLike::get_values).unwrap_or_default();
    values.into_iter().filter_map(|(_, value)| value.span()).collect()
}

/// Puts `comments` in the place of `span`, and closes the gap if that leaves nothing on its line.
fn remove_lines(text: &mut String, mut span: Range<usize>, comments: &str) {
    if let Some(end) = end_of_blank_line(text, span.end).filter(|_| comments.is_empty()) {
        span = match start_with_line_break(text, &span) {
            Some(start) => start..end,
            None => span.start..text[end..].find('\n').map_or(end, |length| end + length + 1),
        };
    }
    text.replace_range(span, comments);
}
