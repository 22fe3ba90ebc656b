//! The check that `watch` heard the lines that a peer printed.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};

use crate::events::Notice;

const MASK: &str = "[redacted]";

/// Returns how many lines both found. A notice counts all its lines but quotes only the newest,
/// so the totals must agree, and so must each quoted line with the peer's line in that place.
pub(super) fn check(notices: &[Notice], peer: impl BufRead) -> Result<u64> {
    // A blank line is never heard.
    let mut printed =
        peer.split(b'\n').filter(|line| !line.as_ref().is_ok_and(|it| it.trim_ascii().is_empty()));
    let heard: u64 = notices.iter().map(|notice| notice.count).sum();
    let fewer = || format!("watch heard {heard} lines, and its peer found fewer");
    for notice in notices {
        for _ in notice.lines.len() as u64..notice.count {
            printed.next().with_context(fewer)??;
        }
        for line in &notice.lines {
            let theirs = printed.next().with_context(fewer)??;
            let theirs =
                anstream::adapter::strip_str(&String::from_utf8_lossy(&theirs)).to_string();
            ensure!(is_same(line, &theirs), "watch heard {line:?} where its peer found {theirs:?}");
        }
    }
    let more = printed.count();
    ensure!(more == 0, "watch heard {heard} lines, and its peer found {more} more");
    Ok(heard)
}

fn is_same(heard: &str, printed: &str) -> bool {
    match heard.split_once(MASK) {
        Some((before_secret, _)) => printed.starts_with(before_secret),
        None => heard.trim_end() == printed.trim_end(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_against(printed: &str) -> Result<u64> {
        let lines = vec!["b".to_owned(), "key [redacted]".to_owned()];
        check(&[Notice { text: String::new(), count: 3, lines }], printed.as_bytes())
    }

    #[test]
    fn colours_line_ends_blank_lines_and_masks_make_no_difference() {
        assert_eq!(check_against("a\n\n\x1b[1mb\x1b[0m\r\nkey 123\n").unwrap(), 3);
    }

    #[test]
    fn a_missing_extra_or_different_line_fails() {
        for printed in ["a\nb\n", "a\nb\nkey 1\nc\n", "a\nx\nkey 1\n", "a\nb\nlock 1\n"] {
            assert!(check_against(printed).is_err(), "{printed:?}");
        }
    }
}
