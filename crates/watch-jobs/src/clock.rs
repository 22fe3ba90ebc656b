//! Tokio's clock, so that tests can pause it.

use std::time::{Instant, SystemTime};

use watch_inbox::{Moment, Uptime};

pub(crate) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

pub(crate) fn moment() -> Moment {
    Moment { instant: now(), wall: SystemTime::now(), uptime: uptime() }
}

#[cfg(target_os = "linux")]
fn uptime() -> Option<Uptime> {
    use nix::time::{ClockId, clock_gettime};
    static BOOT: std::sync::LazyLock<Option<u64>> = std::sync::LazyLock::new(|| {
        let id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        // The random start of a UUID is enough.
        u64::from_str_radix(id.replace('-', "").get(..16)?, 16).ok()
    });
    Some(Uptime { boot: (*BOOT)?, since_boot: clock_gettime(ClockId::CLOCK_BOOTTIME).ok()?.into() })
}

#[cfg(not(target_os = "linux"))]
fn uptime() -> Option<Uptime> {
    None
}

/// Never returns without a deadline.
pub(crate) async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}
