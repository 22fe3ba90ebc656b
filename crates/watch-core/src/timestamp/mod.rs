//! The times that logs give their lines.
//!
//! Events only ask whether a line has a time and where it ends, which a flood asks of every line.
//! A replay reads its value too, with a [`TimeReader`].

mod format;
mod own;
mod reader;
mod suffix;
mod survey;
mod written;

pub use format::TimeFormat;
pub use reader::TimeReader;
pub use survey::{LogStart, UnreadableTimes};
pub(crate) use written::{carriers_time_length, has_time};

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_time_is_read_whatever_surrounds_it_and_nothing_is_read_from_half_of_one(
            before in "([a-zé]{0,9}[|:. ]{0,9} \\[?)?",
            after in "( [b-oé+:. ]{0,20})?",
            kept in 0..19usize,
        ) {
            let time = "2026-03-01T12:00:03.25-05:30";
            let read = |time| TimeReader::new(None, jiff::Timestamp::UNIX_EPOCH).read(format!("{before}{time}{after}").as_bytes());
            prop_assert_eq!(read(time), Some("2026-03-01T17:30:03.25Z".parse().unwrap()));
            prop_assert_eq!(read(&time[..kept]), None);
        }
    }
}
