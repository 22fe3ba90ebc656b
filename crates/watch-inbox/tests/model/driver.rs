//! Drives an inbox on a simulated clock, with its records in a map.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};

use watch_core::{Listener, Pattern, Settings};
use watch_inbox::{
    Excerpt, InboxEvent, JobId, JobInfo, Moment, OwnerInbox, RecordKey, Restoring, Rules, Take,
    Wake,
};

pub(crate) struct Driver {
    pub(crate) inbox: OwnerInbox,
    pub(crate) elapsed: Duration,
    pub(crate) backlog_bytes: usize,
    pub(crate) paused: BTreeSet<JobId>,
    pub(crate) records: BTreeMap<RecordKey, String>,
    /// The bytes of all records that have been written.
    pub(crate) written: usize,
    /// Lines that acknowledged wakes showed only as a count, or left out.
    pub(crate) abridged: u64,
    delivered: BTreeMap<JobId, u64>,
    rules: Rules,
    start: Instant,
}

pub(crate) fn named(job: &str) -> JobInfo {
    JobInfo { id: job.to_owned(), label: "app".to_owned(), ..JobInfo::default() }
}

impl Driver {
    pub(crate) fn new(rules: Rules) -> Self {
        let start = Instant::now();
        Self {
            inbox: OwnerInbox::new(rules, Moment::new(start, SystemTime::UNIX_EPOCH)),
            elapsed: Duration::ZERO,
            backlog_bytes: 1500,
            paused: BTreeSet::new(),
            records: BTreeMap::new(),
            written: 0,
            abridged: 0,
            delivered: BTreeMap::new(),
            rules,
            start,
        }
    }

    pub(crate) fn now(&self) -> Instant {
        self.start + self.elapsed
    }

    fn moment(&self) -> Moment {
        Moment::new(self.now(), SystemTime::UNIX_EPOCH + self.elapsed)
    }

    /// A job whose name starts with `q` is a queue, and lines with `URGENT` are urgent.
    pub(crate) fn hear(&mut self, job: &str, text: &str) {
        let mut settings = Settings {
            queue: job.starts_with('q'),
            backlog_bytes: self.backlog_bytes,
            ..Settings::default()
        };
        settings.filter.urgent = vec![Pattern::new("URGENT", false).unwrap()];
        let now = self.now();
        let mut listener = Listener::new(settings, now).unwrap();
        listener.handle_bytes(now, 0, 0, text.as_bytes());
        self.inbox.open_job(named(job));
        self.paused.remove(job);
        self.inbox.handle_report(&job.into(), listener.flush(now), None, self.moment());
        self.carry_out_events();
    }

    pub(crate) fn read(&mut self, job: &str, max_bytes: usize) -> Excerpt {
        let excerpt = self.inbox.backlog(&job.into(), max_bytes);
        self.inbox.handle_read(&job.into(), &excerpt);
        self.carry_out_events();
        excerpt
    }

    pub(crate) fn collect(&mut self) -> Option<Wake> {
        self.inbox.poll_wake(Take::Free(None), self.now())
    }

    pub(crate) fn delivered(&self, job: &str) -> u64 {
        self.delivered.get(job).copied().unwrap_or(0)
    }

    pub(crate) fn carry_out_events(&mut self) {
        while let Some(event) = self.inbox.poll_event() {
            match event {
                InboxEvent::Save(key) => self.save(key),
                InboxEvent::Delivered { job, up_to } => _ = self.delivered.insert(job, up_to),
                InboxEvent::Abridged { folded, left_out, .. } => self.abridged += folded + left_out,
                InboxEvent::SetPaused(job, true) => _ = self.paused.insert(job),
                InboxEvent::SetPaused(job, false) => _ = self.paused.remove(&job),
                _ => {}
            }
        }
    }

    fn save(&mut self, key: RecordKey) {
        match self.inbox.record(&key, self.moment()) {
            Some(record) => {
                let json = record.unwrap();
                self.written += json.len();
                self.records.insert(key, json);
            }
            None => _ = self.records.remove(&key),
        }
    }

    /// As after SIGKILL: only the records are left.
    pub(crate) fn restart(&mut self) {
        self.carry_out_events();
        let mut restoring = Restoring::new(self.rules, self.moment());
        for (key, json) in self.records.iter().rev() {
            if let RecordKey::Job(id) = key {
                restoring.add_job(named(id.as_str()).into());
            }
            restoring.add(key.clone(), json).unwrap();
        }
        self.inbox = restoring.finish();
        self.paused.clear();
        self.carry_out_events();
    }
}
