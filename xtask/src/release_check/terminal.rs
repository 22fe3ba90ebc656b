//! A person at a harness's own screen, in a tmux of the stage's own.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::stage::Stage;
use super::wait;
use crate::command::stdout_of;

pub(super) struct Terminal<'a> {
    stage: &'a Stage,
    socket: PathBuf,
}

impl<'a> Terminal<'a> {
    pub(super) fn open(stage: &'a Stage, name: &str, command: &[&str]) -> Result<Self> {
        let terminal = Self { stage, socket: stage.path(&format!("{name}.tmux")) };
        let session = ["-f", "/dev/null", "new-session", "-d", "-x", "160", "-y", "50", "env"];
        stdout_of(terminal.tmux().args(session).args(command)).context("tmux is needed")?;
        Ok(terminal)
    }

    pub(super) fn shows(&self, text: &str) -> Result<()> {
        wait::until(&format!("the screen to show {text:?}"), || Ok(self.screen()?.contains(text)))
    }

    pub(super) fn lacks(&self, text: &str) -> Result<()> {
        ensure!(!self.screen()?.contains(text), "the screen shows {text:?}");
        Ok(())
    }

    pub(super) fn say(&self, text: &str) -> Result<()> {
        stdout_of(self.tmux().args(["set-buffer", text, ";", "paste-buffer", "-p"]))?;
        self.shows(text)?;
        self.press("Enter")
    }

    /// Takes a dialog's default. One that has only just opened may ignore a key.
    pub(super) fn accept(&self, question: &str) -> Result<()> {
        self.shows(question)?;
        wait::until("the dialog to close", || {
            self.press("Enter")?;
            Ok(!self.screen()?.contains(question))
        })
    }

    pub(super) fn press(&self, key: &str) -> Result<()> {
        stdout_of(self.tmux().args(["send-keys", key])).map(drop)
    }

    fn screen(&self) -> Result<String> {
        stdout_of(self.tmux().args(["capture-pane", "-p"]))
    }

    fn tmux(&self) -> Command {
        let mut tmux = self.stage.command("tmux");
        tmux.env("LANG", "C.UTF-8").arg("-S").arg(&self.socket);
        tmux
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        // For a look at a failure.
        let screen = self.screen().unwrap_or_default();
        let _ = std::fs::write(self.socket.with_extension("screen"), screen);
        let _ = stdout_of(self.tmux().arg("kill-server"));
    }
}
