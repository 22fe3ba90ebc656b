//! Shows the daemons that report to a fleet's centre, and those that have gone silent.

use watch_core::FleetHost;

use super::{Control, Job};

impl Job {
    /// Copies only what has changed, since there may be thousands.
    pub(super) fn show_hosts(&mut self) {
        let listener = self.watch.listener_mut();
        let changes = listener.take_changed_hosts();
        if changes.is_empty() {
            return;
        }
        let mut has_silence_changed = false;
        self.observation.send_if_modified(|shown| {
            let is_silent = |host: &FleetHost| host.is_silent;
            for (name, host) in changes {
                let is_silent_now = host.as_ref().is_some_and(is_silent);
                let before = match host {
                    Some(host) => shown.hosts.insert(name, host),
                    None => shown.hosts.remove(&name),
                };
                has_silence_changed |= is_silent_now != before.as_ref().is_some_and(is_silent);
            }
            // Nobody waits for this.
            false
        });
        if has_silence_changed {
            self.source.set_silent_hosts(listener.silent_hosts());
        }
    }
}

impl Control {
    pub(crate) fn hosts(&self) -> Vec<FleetHost> {
        self.observation.borrow().hosts.values().cloned().collect()
    }
}
