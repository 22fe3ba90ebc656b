//! What this machine lets `watch` do.

use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::{AccessFlags, access};

use crate::failure::Failure;
use crate::findings::Findings;
use crate::homes::Homes;

/// A daemon raises its own limit to the hard one, and each watch keeps a few files open.
const ENOUGH_OPEN_FILES: u64 = 1024;

pub(super) fn check(homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    check_state_folder(homes, findings);
    check_path(findings);
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE)
        && hard < ENOUGH_OPEN_FILES
    {
        findings.fault(
            format!("a process may open only {hard} files"),
            "raise `ulimit -Hn`, or `LimitNOFILE` in a systemd unit",
        );
    }
    #[cfg(target_os = "linux")]
    check_file_events(findings);
    findings.ok_unless_faulty("the state folder and the limits are in order");
    Ok(())
}

fn check_state_folder(homes: &Homes, findings: &mut Findings) {
    let Some(nearest) = homes.state.ancestors().find(|path| path.exists()) else { return };
    if !nearest.is_dir() || access(nearest, AccessFlags::W_OK | AccessFlags::X_OK).is_err() {
        findings.fault(
            format!("no state can be kept, as {} is no writable folder", nearest.display()),
            "mend that, or set XDG_STATE_HOME",
        );
    }
}

fn check_path(findings: &mut Findings) {
    let Ok(this) = std::env::current_exe() else { return };
    let first = which::which("watch").ok();
    if first.as_ref().and_then(|first| first.canonicalize().ok()).as_ref() != Some(&this) {
        let found = first.map_or("nothing".to_owned(), |first| first.display().to_string());
        findings.note(
            format!("a bare `watch` finds {found}, and not this binary"),
            format!("put {} earlier on PATH", this.parent().unwrap_or(&this).display()),
        );
    }
}

/// Tries them, since what other programs have used up is in no setting.
#[cfg(target_os = "linux")]
fn check_file_events(findings: &mut Findings) {
    use nix::errno::Errno;
    use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};

    let limit = match Inotify::init(InitFlags::IN_CLOEXEC) {
        Err(_) => "max_user_instances",
        Ok(events) => match events.add_watch("/", AddWatchFlags::IN_CREATE) {
            Err(Errno::ENOSPC) => "max_user_watches",
            _ => return,
        },
    };
    findings.fault(
        "inotify is used up, so a file's lines are found only every few seconds",
        format!("raise fs.inotify.{limit} with sysctl"),
    );
}
