//! A URL-encoded form as a line whose fields can be asked about.

use percent_encoding::percent_decode_str;
use serde::de::IgnoredAny;

/// The JSON of a form whose only field is `payload`, as GitHub sends it, and any other form as
/// logfmt. `None` if the body is no form: curl calls whatever it sends one.
pub(super) fn decode(body: &[u8]) -> Option<String> {
    let pairs = str::from_utf8(body).ok()?.trim_ascii_end().split('&').map(decode_pair);
    let pairs: Vec<_> = pairs.collect::<Option<_>>()?;
    if let [(key, value)] = pairs.as_slice()
        && key == "payload"
        && serde_json::from_str::<IgnoredAny>(value).is_ok()
    {
        return Some(value.clone());
    }
    let fields: Vec<_> = pairs.into_iter().map(|(key, value)| logfmt_field(key, value)).collect();
    Some(fields.join(" "))
}

fn decode_pair(pair: &str) -> Option<(String, String)> {
    let decode = |text: &str| {
        percent_decode_str(&text.replace('+', " ")).decode_utf8().ok().map(String::from)
    };
    let (key, value) = pair.split_once('=').filter(|_| !pair.contains(char::is_whitespace))?;
    let is_name = |key: &String| {
        !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || "_-.[]".contains(it))
    };
    Some((decode(key).filter(is_name)?, decode(value)?))
}

fn logfmt_field(key: String, value: String) -> String {
    if value.contains(|it: char| it.is_whitespace() || it.is_control() || it == '"') {
        format!("{key}={}", serde_json::Value::String(value))
    } else {
        format!("{key}={value}")
    }
}
