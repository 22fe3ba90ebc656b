//! The thread that keeps every source's watches and runs the slow check.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Target;
use super::bell::Bell;
use super::slow_check::SlowCheck;
use super::watches::Watches;

pub(super) enum Request {
    Join {
        bell: Arc<Bell>,
        path: PathBuf,
        file_events: bool,
        interval: Duration,
    },
    /// The bell with this id holds a new wish.
    Update(u64),
    Leave(u64),
}

/// Starts the thread on first use. With no members, it sleeps without a timer.
pub(super) fn connect() -> io::Result<Sender<Request>> {
    static HUB: Mutex<Option<Sender<Request>>> = Mutex::new(None);
    let mut hub = HUB.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(sender) = &*hub {
        return Ok(sender.clone());
    }
    let (sender, requests) = mpsc::channel();
    let thread = std::thread::Builder::new().name("watch-files".into());
    thread.spawn(move || Hub::default().serve(&requests))?;
    Ok(hub.insert(sender).clone())
}

#[derive(Default)]
struct Hub {
    members: BTreeMap<u64, Member>,
    watches: Watches,
    /// When the members with each interval are checked next, all in one go.
    rounds: BTreeMap<Duration, Instant>,
}

struct Member {
    bell: Arc<Bell>,
    targets: Vec<Target>,
    file_events: bool,
    interval: Duration,
    check: SlowCheck,
}

impl Hub {
    fn serve(mut self, requests: &Receiver<Request>) {
        loop {
            let request = match self.rounds.values().min() {
                Some(due) => {
                    requests.recv_timeout(due.saturating_duration_since(Instant::now())).ok()
                }
                None => requests.recv().ok(),
            };
            if let Some(request) = request {
                self.handle(request);
            }
            self.run_due_rounds();
        }
    }

    fn handle(&mut self, request: Request) {
        match request {
            Request::Join { bell, path, file_events, interval } => {
                self.rounds.entry(interval).or_insert_with(|| Instant::now() + interval);
                let check = SlowCheck::new(path);
                let member = Member { bell, targets: Vec::new(), file_events, interval, check };
                self.members.insert(member.bell.id, member);
            }
            Request::Update(id) => {
                if let Some(member) = self.members.get_mut(&id)
                    && let Some(targets) = member.bell.replace_wish(None)
                {
                    member.retarget(targets, &mut self.watches);
                    member.check.reset(&member.targets);
                    member.bell.ring(false);
                }
            }
            Request::Leave(id) => {
                if let Some(mut member) = self.members.remove(&id) {
                    member.retarget(Vec::new(), &mut self.watches);
                }
            }
        }
    }

    fn run_due_rounds(&mut self) {
        let now = Instant::now();
        self.rounds.retain(|interval, due| {
            if *due > now {
                return true;
            }
            *due = now + *interval;
            let members = self.members.values_mut().filter(|member| member.interval == *interval);
            members.map(Member::check).count() > 0
        });
    }
}

impl Member {
    fn retarget(&mut self, targets: Vec<Target>, watches: &mut Watches) {
        if self.file_events {
            // Add first, so that a target in both lists is never unwatched.
            targets.iter().for_each(|target| watches.add(target, &self.bell));
            self.targets.iter().for_each(|target| watches.remove(target, &self.bell));
        }
        self.targets = targets;
    }

    fn check(&mut self) {
        if self.check.finds_change(&self.targets) {
            self.bell.ring(false);
        }
    }
}
