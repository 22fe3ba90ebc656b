//! A host that has a job table of its own implements `Registry` over it, and needs no second one.

use std::sync::{Arc, Mutex};

use tokio::sync::mpsc;
use watch_jobs::{
    Control, Heading, JobInfo, Limits, Refusal, Registry, Report, Request, WatchSpec,
};

struct Tasks {
    /// Holding a control keeps its watch armed.
    running: Mutex<Vec<Control>>,
    reports: mpsc::UnboundedSender<(String, Report)>,
}

impl Registry for Tasks {
    fn register(&self, _: &Request, _: &JobInfo, control: Control) -> Result<String, Refusal> {
        let mut running = self.running.lock().map_err(Refusal::new)?;
        running.push(control);
        Ok(format!("task-{}", running.len()))
    }

    fn report(&self, job: &str, report: Report) {
        let _ = self.reports.send((job.to_owned(), report));
    }
}

async fn run_a_build() -> Result<Vec<String>, Refusal> {
    let (reports, mut reported) = mpsc::unbounded_channel();
    let tasks = Arc::new(Tasks { running: Mutex::default(), reports });

    let mut spec = WatchSpec::default();
    spec.command = Some("echo compiling; echo 'warning: unused'".into());
    spec.pattern = "warning".into();
    let job = watch_jobs::arm(&tasks, &Request::new("me", spec), &Limits::default())?;

    let mut texts = Vec::new();
    while let Some((id, report)) = reported.recv().await {
        let heading = Heading::new(&job.label, &id);
        texts.extend(report.notice.map(|notice| notice.render(&heading, 4096).text));
        if let Some(settlement) = report.settlement {
            texts.push(format!("{id} {}", settlement.status));
            break;
        }
    }
    Ok(texts)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Refusal> {
    println!("{}", run_a_build().await?.join("\n"));
    Ok(())
}

#[tokio::test]
async fn the_hosts_ids_are_in_the_texts() {
    assert_eq!(
        run_a_build().await.unwrap(),
        ["[watch echo · task-1] 1 line:\nwarning: unused", "task-1 completed"]
    );
}
