//! A YAML tree that keeps lines and tags. Typed parsing would drop a `!!js` tag in silence.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{Spanned, Tagged};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

#[derive(Debug, Clone)]
pub(super) struct YamlNode {
    pub(super) content: YamlContent,
    pub(super) line: usize,
    tag: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) enum YamlContent {
    Scalar(Value),
    List(Vec<YamlNode>),
    Map(Vec<YamlEntry>),
}

#[derive(Debug, Clone)]
pub(super) struct YamlEntry {
    pub(super) key: String,
    pub(super) line: usize,
    pub(super) value: YamlNode,
}

impl YamlNode {
    /// Reads YAML 1.2, in which `no` and `on` are strings. An error comes with its line.
    pub(super) fn parse(text: &str) -> Result<Self, (usize, String)> {
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            (error.location().map_or(1, |location| location.line() as usize), error.to_string())
        })
    }

    pub(super) fn get(&self, key: &str) -> Option<&YamlNode> {
        let YamlContent::Map(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub(super) fn scalar(&self) -> Option<&Value> {
        if let YamlContent::Scalar(value) = &self.content { Some(value) } else { None }
    }

    /// The line of the first `!!js` value within it.
    pub(super) fn script_line(&self) -> Option<usize> {
        match &self.content {
            _ if self
                .tag
                .as_deref()
                .is_some_and(|tag| tag.trim_start_matches(STANDARD_TAGS).starts_with("js")) =>
            {
                Some(self.line)
            }
            YamlContent::Scalar(_) => None,
            YamlContent::List(items) => items.iter().find_map(YamlNode::script_line),
            YamlContent::Map(entries) => entries.iter().find_map(|entry| entry.value.script_line()),
        }
    }
}

/// Writes it as YAML in flow style, with its tags.
impl fmt::Display for YamlNode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(tag) = &self.tag {
            write!(formatter, "{} ", tag.replace(STANDARD_TAGS, "!!"))?;
        }
        let join = |parts: Vec<String>| parts.join(", ");
        match &self.content {
            YamlContent::Scalar(value) => write!(formatter, "{value}"),
            YamlContent::List(items) => {
                write!(formatter, "[{}]", join(items.iter().map(YamlNode::to_string).collect()))
            }
            YamlContent::Map(entries) => {
                let pair = |entry: &YamlEntry| {
                    format!("{}: {}", Value::from(entry.key.as_str()), entry.value)
                };
                write!(formatter, "{{{}}}", join(entries.iter().map(pair).collect()))
            }
        }
    }
}

impl<'de> Deserialize<'de> for YamlNode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value: Tagged(content, tag), referenced, .. } =
            Deserialize::deserialize(deserializer)?;
        Ok(Self { content, line: referenced.line() as usize, tag })
    }
}

impl<'de> Deserialize<'de> for YamlContent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyContent)
    }
}

struct AnyContent;

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, scalar: $scalar) -> Result<YamlContent, E> {
            Ok(YamlContent::Scalar(scalar.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyContent {
    type Value = YamlContent;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any YAML value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<YamlContent, E> {
        Ok(YamlContent::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<YamlContent, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(YamlContent::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<YamlContent, A::Error> {
        let entry = |(key, value): (Spanned<String>, YamlNode)| YamlEntry {
            line: key.referenced.line() as usize,
            key: key.value,
            value,
        };
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.map(|pair| pair.map(entry)).collect::<Result<_, _>>().map(YamlContent::Map)
    }
}
