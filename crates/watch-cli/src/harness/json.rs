//! Edits JSON in place, with its comments and layout.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::Goal;
use super::change::{FileChange, read_plain, unusable};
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
    let root = parse(&read_plain(path)?).map_err(|cause| unusable(path, cause))?;
    Ok(root.to_serde_value().unwrap_or_default())
}

/// Reaches `goal` with `add`, which gets the binary, or with `remove`.
pub(super) fn edit(
    path: PathBuf,
    goal: Goal,
    add: fn(&CstObject, &str) -> Result<(), String>,
    remove: fn(&CstObject),
) -> Result<FileChange, Failure> {
    FileChange::edit(path, |text| {
        let root = parse(text)?;
        let top = root.object_value_or_create().ok_or("it does not hold an object")?;
        let before = top.to_serde_value();
        match goal {
            Goal::Wired { binary } => add(&top, binary)?,
            Goal::Removed => remove(&top),
        }
        Ok(if top.to_serde_value() == before { text.to_owned() } else { root.to_string() })
    })
}

fn parse(text: &str) -> Result<CstRootNode, String> {
    CstRootNode::parse(text, &COMMENTS_AND_TRAILING_COMMAS).map_err(|error| error.to_string())
}

pub(super) fn object_in(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(key).ok_or_else(|| format!("`{key}` is not an object"))
}

pub(super) fn array_in(parent: &CstObject, key: &str) -> Result<CstArray, String> {
    parent.array_value_or_create(key).ok_or_else(|| format!("`{key}` is not a list"))
}

/// Null if there is no such key.
pub(super) fn get(object: &CstObject, key: &str) -> Value {
    object.get(key).and_then(|property| property.value()?.to_serde_value()).unwrap_or_default()
}

pub(super) fn set(object: &CstObject, key: &str, value: &Value) {
    match object.get(key) {
        Some(_) if get(object, key) == *value => {}
        Some(property) => property.set_value(input(value)),
        None => _ = object.append(key, input(value)),
    }
}

/// Removes `key` if it holds nothing, not even a comment.
pub(super) fn remove_if_empty(object: &CstObject, key: &str) {
    let Some(property) = object.get(key) else { return };
    let text = property.value().map(|value| value.to_string()).unwrap_or_default();
    if text.chars().all(|letter| letter.is_whitespace() || "{}[]".contains(letter)) {
        property.remove();
    }
}

pub(super) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
