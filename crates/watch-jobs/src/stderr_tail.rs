//! The end of an owner's stderr, which is where it says why it fails.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;
use watch_core::{SafeStream, one_line};

const SHOWN_LINES: usize = 10;
const MAX_LINE_BYTES: usize = 400;
/// How long the pipe of a process that has just ended may take to bring its last words.
const LAST_WORDS: Duration = Duration::from_millis(250);

/// Passes a child's stderr on to this process's, masked and cleaned, and keeps its end. Clones
/// share what is kept.
#[derive(Debug, Clone, Default)]
pub struct StderrTail(Arc<watch::Sender<Kept>>);

#[derive(Debug, Default)]
struct Kept {
    /// Counts the children, since one that is gone may have left its pipe to others.
    child: u64,
    lines: VecDeque<String>,
    is_open: bool,
}

impl StderrTail {
    /// Forgets the last child's, and follows this one until it is closed. Needs a tokio runtime.
    pub fn follow(&self, mut stderr: ChildStderr) {
        let child = self.0.borrow().child + 1;
        self.0.send_replace(Kept { child, is_open: true, ..Kept::default() });
        let kept = self.0.clone();
        tokio::spawn(async move {
            let mut stream = SafeStream::default();
            let mut is_open = true;
            while is_open {
                let mut chunk = Vec::with_capacity(4096);
                is_open = stderr.read_buf(&mut chunk).await.is_ok_and(|read| read > 0);
                let lines =
                    if is_open { stream.push(&chunk) } else { Vec::from_iter(stream.finish()) };
                kept.send_if_modified(|kept| kept.take(child, &lines));
                pass_on(&lines).await;
            }
            kept.send_modify(|kept| kept.is_open &= kept.child != child);
        });
    }

    /// Its last ten lines, masked and printable.
    pub async fn last_lines(&self) -> Vec<String> {
        self.wait_for_last_words().await;
        self.0.borrow().lines.iter().cloned().collect()
    }

    /// Waits until all of an ended child's stderr has been passed on, with a timeout: a process
    /// that it left behind may keep the pipe open.
    pub(crate) async fn wait_for_last_words(&self) {
        let mut kept = self.0.subscribe();
        let _ = tokio::time::timeout(LAST_WORDS, kept.wait_for(|kept| !kept.is_open)).await;
    }
}

/// A reader who stops reading holds up only the child, as if it wrote there itself.
async fn pass_on(lines: &[String]) {
    if !lines.is_empty() {
        let text = lines.join("\n") + "\n";
        let write = move || std::io::stderr().write_all(text.as_bytes());
        let _ = tokio::task::spawn_blocking(write).await;
    }
}

impl Kept {
    /// Returns whether they are the last child's.
    fn take(&mut self, child: u64, lines: &[String]) -> bool {
        if child != self.child {
            return false;
        }
        let short = lines.iter().map(|line| one_line(line, MAX_LINE_BYTES));
        self.lines.extend(short.filter(|line| !line.is_empty()));
        self.lines.drain(..self.lines.len().saturating_sub(SHOWN_LINES));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_lines_of_the_last_child_are_kept() {
        let mut kept = Kept::default();
        let lines: Vec<_> = (1..=12).map(|number| number.to_string()).collect();
        kept.take(0, &lines);
        kept.take(0, &[String::new()]);
        kept.take(7, &["from another child".to_owned()]);
        assert_eq!(kept.lines, &lines[2..]);
    }
}
