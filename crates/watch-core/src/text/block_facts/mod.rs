//! One pass that counts a block's lines and finds out whether it is plain text already.
//!
//! Every byte of every source comes through here, and as separate passes these questions
//! cost more than reading and searching the block.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86;

pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What is known of a block that has no control characters besides tab and newline.
#[derive(Debug, PartialEq)]
pub(super) struct BlockFacts<'a> {
    pub(super) newlines: usize,
    /// Whether two dashes stand at an even offset, as in the first line of any private key.
    pub(super) has_dashes: bool,
    /// The block as text, if it is valid UTF-8 without a byte order mark.
    pub(super) text: Option<&'a str>,
}

impl<'a> BlockFacts<'a> {
    /// `None` if the block has control characters.
    pub(super) fn of(bytes: &'a [u8]) -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(vectors) = x86::Vectors::widest() {
            return vectors.facts(bytes);
        }
        Self::in_passes(bytes)
    }

    /// The facts of the block with LF for each CRLF, which is written to `buffer` in the same pass.
    /// `None` if it has other control characters, is not plain UTF-8, or the processor has no way.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables, clippy::ptr_arg))]
    pub(super) fn of_crlf(bytes: &[u8], buffer: &'a mut Vec<u8>) -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(vectors) = x86::Vectors::widest() {
            return vectors.facts_of_crlf(bytes, buffer);
        }
        None
    }

    fn in_passes(bytes: &'a [u8]) -> Option<Self> {
        if has_control(bytes) {
            return None;
        }
        Some(Self {
            newlines: memchr::memchr_iter(b'\n', bytes).count(),
            has_dashes: has_dashes(bytes),
            text: unmarked_text(bytes),
        })
    }
}

/// It has no early exit, so that the compiler vectorizes it.
pub(super) fn has_control(bytes: &[u8]) -> bool {
    bytes.iter().fold(false, |any, &byte| any | is_control(byte))
}

fn has_dashes(bytes: &[u8]) -> bool {
    bytes.as_chunks().0.iter().fold(false, |any, pair| any | (pair == b"--"))
}

fn is_control(byte: u8) -> bool {
    (byte < b' ') & (byte != b'\n') & (byte != b'\t')
}

fn unmarked_text(bytes: &[u8]) -> Option<&str> {
    let text = encoding_rs::UTF_8.decode_without_bom_handling_and_without_replacement(bytes)?;
    match text {
        std::borrow::Cow::Borrowed(text) if !text.contains(BYTE_ORDER_MARK) => Some(text),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_sees_the_same_wherever_it_stands() {
        let odd: [&[u8]; 8] = [
            b"--",
            b"a",
            b"\t",
            b"\x1b",
            b"\xff",
            b"\xe4\xb8",
            "上".as_bytes(),
            BYTE_ORDER_MARK.as_bytes(),
        ];
        for length in [0, 1, 63, 64, 65, 127, 128, 200] {
            for at in 0..=length {
                for odd in odd {
                    let mut bytes = vec![b'\n'; length];
                    bytes.splice(at..at, odd.iter().copied());
                    let expected = BlockFacts::in_passes(&bytes);
                    assert_eq!(BlockFacts::of(&bytes), expected, "{odd:?} at {at} of {length}");
                    #[cfg(target_arch = "x86_64")]
                    assert!(x86::Vectors::all().all(|vectors| vectors.facts(&bytes) == expected));
                }
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            cases: 2000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn crlf_gives_the_facts_of_lf(
            before in "(\r\n|\n|\t|上|a{1,70}){0,12}",
            odd in "(\r|\x1b|\u{feff}|---)?",
            after in "(\r\n|a{1,70}){0,8}",
        ) {
            let text = [before, odd, after].concat();
            let with_lf = text.replace("\r\n", "\n");
            let expected = BlockFacts::in_passes(with_lf.as_bytes()).filter(|it| it.text.is_some());
            for vectors in x86::Vectors::all() {
                let mut buffer = Vec::new();
                proptest::prop_assert_eq!(&vectors.facts_of_crlf(text.as_bytes(), &mut buffer), &expected);
            }
        }
    }

    #[test]
    fn tells_plain_text_from_the_rest() {
        let plain = BlockFacts { newlines: 2, has_dashes: true, text: Some("é\t---\n\n") };
        assert_eq!(BlockFacts::of("é\t---\n\n".as_bytes()), Some(plain));
        assert_eq!(BlockFacts::of(b"a\r\n"), None);
        assert_eq!(BlockFacts::of(b"a\xff\n").unwrap().text, None);
    }
}
