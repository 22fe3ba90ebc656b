//! Takes out of a JSON value what says least. The last to go are the fields that were asked about,
//! those that say what happened, and those that say to what.

use serde_json::{Map, Value};

/// Keys whose values say what happened, in small letters. A key counts if it ends in one.
const TELLING_KEYS: [&str; 24] = [
    "msg",
    "message",
    "event",
    "level",
    "severity",
    "err",
    "error",
    "errors",
    "exception",
    "cause",
    "causes",
    "reason",
    "detail",
    "type",
    "exc_value",
    "code",
    "status",
    "@m",
    "@mt",
    "title",
    "action",
    "conclusion",
    "result",
    "state",
];
/// Keys whose values say which thing it is, in small letters.
const NAMING_KEYS: [&str; 9] =
    ["id", "iid", "uid", "number", "ref", "login", "url", "html_url", "web_url"];
const NAMING_ENDINGS: [&str; 3] = ["name", "title", "branch"];
/// Tried in turn until the line fits.
const LIMITS: [Limits; 7] = [
    Limits { string: 160, items: 8, members: 40, depth: usize::MAX },
    Limits { string: 60, items: 3, members: 16, depth: usize::MAX },
    Limits { string: 32, items: 2, members: 6, depth: usize::MAX },
    Limits { string: 32, items: 1, members: 0, depth: usize::MAX },
    Limits { string: 12, items: 0, members: 0, depth: usize::MAX },
    Limits { string: 12, items: 0, members: 0, depth: 1 },
    Limits { string: 12, items: 0, members: 0, depth: 0 },
];
/// A telling string gets this many times the bytes of an ordinary one.
const TELLING_FACTOR: usize = 6;
const MAX_TELLING_ITEMS: usize = 8;
/// A name or a link that is cut is of little use.
const MIN_NAME_BYTES: usize = 120;
/// Further down, names are those of what a thing merely belongs to, such as its repository's owner.
const NAMING_DEPTH: usize = 1;

#[derive(Debug, Clone, Copy)]
struct Limits {
    /// Bytes of an ordinary string.
    string: usize,
    /// Of an ordinary list.
    items: usize,
    /// Of an object, besides those that matter.
    members: usize,
    /// How many objects deep a key keeps the objects round it.
    depth: usize,
}

/// Why a value is kept.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Interest {
    Ordinary,
    Telling,
    Naming,
}

/// Where in a document a value stands.
struct Place<'a> {
    depth: usize,
    /// What is left of each asked field's path that leads through here.
    asked: Vec<&'a str>,
}

/// Shorter and shorter forms of `value`. `asked` are dotted paths.
pub(super) fn ever_shorter(value: &Value, asked: &[String]) -> impl Iterator<Item = Value> {
    let top = Place { depth: 0, asked: asked.iter().map(String::as_str).collect() };
    LIMITS.into_iter().map(move |limits| limits.shrink(value, Interest::Ordinary, &top))
}

impl Place<'_> {
    /// The place of a member, or of an item by its index.
    fn below(&self, key: &str) -> Self {
        let rests = self.asked.iter().filter_map(|path| path.strip_prefix(key));
        let asked =
            rests.filter_map(|rest| rest.strip_prefix('.').or(rest.is_empty().then_some("")));
        Self { depth: self.depth + 1, asked: asked.collect() }
    }

    fn leads_to_asked(&self) -> bool {
        !self.asked.is_empty()
    }

    /// That of a member of the object here. Whatever was asked about is named, however deep.
    fn interest_in(&self, key: &str) -> Interest {
        let has_names = self.depth <= NAMING_DEPTH || self.leads_to_asked();
        if self.asked.contains(&key) || (has_names && is_naming_key(key)) {
            Interest::Naming
        } else if is_telling_key(key) {
            Interest::Telling
        } else {
            Interest::Ordinary
        }
    }
}

impl Limits {
    fn shrink(self, value: &Value, interest: Interest, place: &Place) -> Value {
        match value {
            Value::String(text) => {
                let most = match interest {
                    Interest::Ordinary => self.string,
                    Interest::Telling => self.string * TELLING_FACTOR,
                    Interest::Naming => (self.string * TELLING_FACTOR).max(MIN_NAME_BYTES),
                };
                without_middle(text, most).into()
            }
            Value::Array(items) => self.shrink_list(items, interest, place).into(),
            Value::Object(members) => self.shrink_object(members, place).into(),
            other => other.clone(),
        }
    }

    /// Keeps its first and last items, and any that was asked about.
    fn shrink_list(self, items: &[Value], interest: Interest, place: &Place) -> Vec<Value> {
        let most = if interest == Interest::Ordinary { self.items } else { MAX_TELLING_ITEMS };
        let middle = most / 2..items.len().saturating_sub(most.div_ceil(2));
        let gap = |count: usize| (count > 0).then(|| Value::from(format!("… {count} more")));
        let (mut shrunk, mut skipped) = (Vec::new(), 0);
        for (index, item) in items.iter().enumerate() {
            let key = if place.leads_to_asked() { index.to_string() } else { String::new() };
            let below = place.below(&key);
            if middle.contains(&index) && !below.leads_to_asked() {
                skipped += 1;
            } else {
                shrunk.extend(gap(std::mem::take(&mut skipped)));
                shrunk.push(self.shrink(item, interest, &below));
            }
        }
        shrunk.extend(gap(skipped));
        shrunk
    }

    fn shrink_object(self, members: &Map<String, Value>, place: &Place) -> Map<String, Value> {
        let mut shrunk = Map::new();
        let mut ordinary = 0;
        for (key, value) in members {
            let (interest, below) = (place.interest_in(key), place.below(key));
            if interest == Interest::Ordinary && !self.holds_interest(value, &below) {
                ordinary += 1;
                if ordinary > self.members {
                    continue;
                }
            }
            shrunk.insert(key.clone(), self.shrink(value, interest, &below));
        }
        if ordinary > self.members {
            shrunk.insert("…".to_owned(), format!("{} more", ordinary - self.members).into());
        }
        shrunk
    }

    fn holds_interest(self, value: &Value, place: &Place) -> bool {
        let matters = |(key, value): (&String, &Value)| {
            place.interest_in(key) != Interest::Ordinary
                || self.holds_interest(value, &place.below(key))
        };
        let members = value.as_object().filter(|_| place.depth <= self.depth);
        place.leads_to_asked() || members.is_some_and(|members| members.iter().any(matters))
    }
}

fn is_telling_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    TELLING_KEYS.iter().any(|telling| key.ends_with(telling))
}

fn is_naming_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    NAMING_KEYS.contains(&key.as_str()) || NAMING_ENDINGS.iter().any(|it| key.ends_with(it))
}

/// A wrapped error has its root cause at the end.
fn without_middle(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(most / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - most / 2)..];
    format!("{start}…{end}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn even_the_shortest_form_has_what_was_asked_about_and_its_name() {
        let user = json!({"login": "octocat", "type": "User"});
        let document = json!({
            "zen": "x".repeat(500),
            "data": {"run": {
                "node_id": "abc", "name": "Nightly deploy of the shop", "actor": user,
                "jobs": [{"took": 1}, {"took": 2}, {"id": 7, "took": 3, "os": "linux"}, {"took": 4}],
                "outcome": "failure",
            }},
            "sender": user,
        });
        let asked = ["data.run.outcome".to_owned(), "data.run.jobs.2.took".to_owned()];
        let forms: Vec<_> = ever_shorter(&document, &asked).collect();
        let run = json!({
            "name": "Nightly deploy of the shop",
            "jobs": ["… 2 more", {"id": 7, "took": 3, "…": "1 more"}, "… 1 more"],
            "outcome": "failure",
            "…": "2 more",
        });
        assert_eq!(forms[forms.len() - 1], json!({"data": {"run": run}, "…": "2 more"}));
        assert_eq!(forms[forms.len() - 2]["sender"], user);
    }
}
