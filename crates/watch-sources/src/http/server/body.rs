//! A body as lines.

use encoding_rs::{Encoding, UTF_8};
use hyper::HeaderMap;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderValue};
use serde::de::IgnoredAny;
use watch_core::{MAX_LINE_BYTES, fit_json};

use super::form;

/// A media type that holds one of these is not text.
const UNREAD_TYPES: [&str; 11] = [
    "multipart/",
    "image/",
    "audio/",
    "video/",
    "protobuf",
    "grpc",
    "msgpack",
    "cbor",
    "avro",
    "bson",
    "zip",
];
/// How gzip, zstd, xz and zip begin.
const COMPRESSED: [&[u8]; 4] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"PK\x03\x04"];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What a request's headers say of its body.
#[derive(Clone, Copy)]
pub(super) struct BodyFormat {
    is_form: bool,
    charset: &'static Encoding,
}

impl BodyFormat {
    /// `None` if it is one that we do not read.
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).to_lowercase();
        let content_type = headers.get(CONTENT_TYPE).map(text).unwrap_or_default();
        let mut parts = content_type.split(';').map(str::trim);
        let media_type = parts.next().unwrap_or_default();
        let charset = match parts.find_map(|parameter| parameter.strip_prefix("charset=")) {
            Some(label) => Encoding::for_label_no_replacement(label.trim_matches('"').as_bytes())?,
            None => UTF_8,
        };
        let mut codings = headers.get_all(CONTENT_ENCODING).iter().map(text);
        let is_read = codings.all(|coding| coding.is_empty() || coding == "identity")
            && !UNREAD_TYPES.iter().any(|unread| media_type.contains(unread));
        let is_form = media_type == "application/x-www-form-urlencoded";
        is_read.then_some(Self { is_form, charset })
    }

    /// Whole lines, of which a JSON document is one. `None` if the body turns out to be compressed.
    pub(super) fn lines(self, mut body: Vec<u8>, keeps_fields: bool) -> Option<Vec<u8>> {
        if COMPRESSED.iter().any(|start| body.starts_with(start)) {
            return None;
        }
        let charset = Encoding::for_bom(&body).map_or(self.charset, |(marked, _)| marked);
        if charset != UTF_8 {
            // The mark overrides the watch's own `encoding`.
            body = [BYTE_ORDER_MARK, charset.decode(&body).0.as_bytes()].concat();
        }
        if self.is_form
            && let Some(decoded) = form::decode(unmarked(&body))
        {
            body = decoded.into_bytes();
        }
        let mut lines = as_one_line(unmarked(&body), keeps_fields).unwrap_or(body);
        if !lines.ends_with(b"\n") {
            lines.push(b'\n');
        }
        Some(lines)
    }
}

fn unmarked(body: &[u8]) -> &[u8] {
    body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body)
}

/// `None` unless it is a JSON document that needs it. Strings and numbers stay as they were.
fn as_one_line(body: &[u8], keeps_fields: bool) -> Option<Vec<u8>> {
    let text = body.trim_ascii();
    let has_lines = text.contains(&b'\n') || text.contains(&b'\r');
    if !has_lines && body.len() <= MAX_LINE_BYTES {
        return None;
    }
    serde_json::from_slice::<IgnoredAny>(text).ok()?;
    let line = without_blanks(text);
    if keeps_fields && line.len() > MAX_LINE_BYTES {
        return Some(fit_json(&String::from_utf8_lossy(&line), MAX_LINE_BYTES).into_bytes());
    }
    Some(line)
}

fn without_blanks(json: &[u8]) -> Vec<u8> {
    let mut compact = Vec::with_capacity(json.len());
    let mut in_string = false;
    let mut is_escaped = false;
    for &byte in json {
        if in_string || !byte.is_ascii_whitespace() {
            compact.push(byte);
        }
        if byte == b'"' && !is_escaped {
            in_string = !in_string;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    compact
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORM: &str = "application/x-www-form-urlencoded";

    fn lines(content_type: &'static str, body: &[u8]) -> Option<String> {
        let headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(content_type))]);
        let lines = BodyFormat::of(&headers)?.lines(body.to_vec(), true)?;
        Some(str::from_utf8(unmarked(&lines)).unwrap().strip_suffix('\n').unwrap().to_owned())
    }

    #[test]
    fn only_a_json_document_loses_its_line_ends() {
        for (body, expected) in [
            (
                "\u{feff}{\r\n  \"a b\": [1.10, \"\\\" \\\\\"],\r\n  \"c\": 2\r\n}\r\n",
                r#"{"a b":[1.10,"\" \\"],"c":2}"#,
            ),
            ("{\"a\": 1}\n{\"a\": 2}\n", "{\"a\": 1}\n{\"a\": 2}"),
            ("{ not\njson", "{ not\njson"),
        ] {
            assert_eq!(lines("application/json", body.as_bytes()).unwrap(), expected);
        }
    }

    #[test]
    fn a_form_is_decoded_and_what_only_curl_calls_one_is_not() {
        for (body, expected) in [
            ("payload=%7B%0A%22name%22%3A+%22a+%C3%A9%2B%22%7D", r#"{"name":"a é+"}"#),
            ("status=failed&text=disk+is%0Afull&n=", r#"status=failed text="disk is\nfull" n="#),
            ("payload=lost", "payload=lost"),
            ("cpu=100%", "cpu=100%"),
            ("deploy a+b failed", "deploy a+b failed"),
            ("level=error msg=a+b&c", "level=error msg=a+b&c"),
            (r#"{"url":"/?a=1+2&b=%20"}"#, r#"{"url":"/?a=1+2&b=%20"}"#),
        ] {
            assert_eq!(lines(FORM, body.as_bytes()).unwrap(), expected);
        }
    }

    #[test]
    fn a_charset_is_read_and_what_is_no_text_is_refused() {
        assert_eq!(lines("text/plain; Charset=\"ISO-8859-1\"", b"caf\xe9").unwrap(), "café");
        assert_eq!(lines("application/json", b"\xff\xfe{\0\n\0}\0").unwrap(), "{}");
        assert_eq!(lines("application/octet-stream", b"failed").unwrap(), "failed");
        for content_type in
            ["multipart/form-data; boundary=x", "application/x-protobuf", "text/x; charset=cp037"]
        {
            assert_eq!(lines(content_type, b"failed"), None, "{content_type}");
        }
        assert_eq!(lines("application/json", b"\x1f\x8b\x08"), None);
    }
}
