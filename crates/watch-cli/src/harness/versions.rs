//! Which versions of a harness our set-up works with.

/// Major, minor and patch. What follows a dash is left out.
pub(crate) type Version = [u32; 3];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Versions {
    /// The oldest that is known to work.
    pub(crate) oldest: Version,
    /// The first that a plugin of ours is not written for. MCP needs no such bound.
    pub(crate) too_new: Option<Version>,
}

/// The first version in what a program's `--version` has printed.
pub(crate) fn version_in(text: &str) -> Option<Version> {
    let words = text.split(|character: char| !character.is_ascii_digit() && character != '.');
    words.into_iter().find_map(|word| {
        let mut numbers = word.split('.').map(|number| number.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next()??])
    })
}

pub(crate) fn written([major, minor, patch]: Version) -> String {
    format!("{major}.{minor}.{patch}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_the_harnesses_print() {
        assert_eq!(version_in("codex-cli 0.177.3\n"), Some([0, 177, 3]));
        assert_eq!(version_in("2.1.80 (Claude Code)"), Some([2, 1, 80]));
        assert_eq!(version_in("dsh v0.1.0-rc.8"), Some([0, 1, 0]));
        assert_eq!(version_in("needs Node 22. Sorry."), None);
    }
}
