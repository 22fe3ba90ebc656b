//! The local registry with real commands.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use watch_jobs::{Change, Limits, LocalRegistry, Request, Status, Store, WatchSpec};

fn command(owner: &str, text: &str) -> Request {
    let mut spec = WatchSpec::default();
    spec.command = Some(text.into());
    Request::new(owner, spec)
}

fn registry(max_watches: usize) -> LocalRegistry {
    let mut limits = Limits::default();
    limits.max_watches = max_watches;
    LocalRegistry::new(limits).unwrap()
}

async fn appears(path: &Path) {
    let poll = async {
        while !path.exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), poll).await.unwrap();
}

#[tokio::test]
async fn an_owner_sees_only_its_own_jobs_by_id_or_label() {
    let registry = registry(8);
    for owner in ["a", "b", "b"] {
        registry.arm(&command(owner, "echo hi; sleep 60")).unwrap();
    }
    let ids: Vec<_> = registry.list(Some("b")).into_iter().map(|job| job.info.id).collect();
    assert_eq!(ids, ["watch-2", "watch-3"]);
    assert!(
        registry.kill("a", "watch-2").await.unwrap_err().to_string().contains("no job is called")
    );
    assert!(registry.job("b", "echo").unwrap_err().to_string().contains("watch-2, watch-3"));
    assert_eq!(registry.wait_output("a", "echo", 999).await.unwrap().text, "hi");
    assert_eq!(registry.output("a", "watch-1", 999).unwrap().text, "");
}

#[tokio::test]
async fn the_cap_refuses_before_anything_runs_and_says_how_to_make_room() {
    let (registry, folder) = (registry(1), tempfile::tempdir().unwrap());
    let touch = |name: &str| command("a", &format!("touch {}/{name}", folder.path().display()));
    registry.arm(&command("a", "sleep 60")).unwrap();
    assert!(registry.arm(&touch("refused")).unwrap_err().to_string().contains("end one with"));
    registry.arm(&command("b", "sleep 60")).unwrap();

    assert_eq!(registry.kill("a", "watch-1").await.unwrap().status(), Status::Killed);
    let job = registry.arm(&touch("admitted")).unwrap();
    let settlement = registry.until(|hub| hub.job(&job.id)?.settlement.clone()).await;
    assert_eq!(settlement.status, Status::Completed);
    assert_eq!(registry.kill("a", &job.id).await.unwrap().status(), Status::Completed);
    assert!(folder.path().join("admitted").exists() && !folder.path().join("refused").exists());
}

#[tokio::test]
async fn dropping_the_registry_ends_every_watch() {
    let (registry, folder) = (registry(8), tempfile::tempdir().unwrap());
    let ended = folder.path().join("ended");
    registry
        .arm(&command(
            "a",
            &format!("trap 'touch {}' TERM; echo up; sleep 60 & wait", ended.display()),
        ))
        .unwrap();
    assert_eq!(registry.wait_output("a", "watch-1", 999).await.unwrap().text, "up");
    drop(registry);
    appears(&ended).await;
}

#[tokio::test]
async fn a_remark_reaches_an_owner_who_only_reads() {
    let (registry, mut request) = (registry(8), command("a", "sleep 60"));
    request.spec_mut().silence = "10ms".parse().ok();
    registry.arm(&request).unwrap();
    assert_eq!(
        registry.wait_output("a", "watch-1", 999).await.unwrap().text,
        "[watch: silent for 10ms]"
    );
    assert_eq!(registry.inbox("a").state().held, 0);
}

#[test]
fn an_id_is_taken_whatever_blanks_surround_it() {
    let registry = registry(8);
    let mut request = command("a", "true");
    registry.record_failure(&request, "gone");
    request.job = Some(" watch-1\n".into());
    assert!(registry.check(&request).unwrap_err().to_string().contains("is taken"));
}

#[test]
fn a_secret_in_a_command_a_target_or_a_label_is_not_stored() {
    struct Sent(mpsc::Sender<Change>);
    impl Store for Sent {
        fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> std::io::Result<()> {
            changes.for_each(|change| self.0.send(change).unwrap());
            Ok(())
        }
    }
    let (registry, (sender, changes)) = (registry(8), mpsc::channel());
    registry.attach(Sent(sender), Vec::new()).unwrap();
    let name = "psql postgres://app:hunter2@db/shop";
    let mut request = command("a", name);
    request.spec_mut().label = Some(name.into());
    request.target = Some(name.into());
    registry.record_failure(&request, "gone");
    let stored = format!("{:?}", changes.try_iter().collect::<Vec<_>>());
    assert!(stored.contains("psql") && !stored.contains("hunter2"), "{stored}");
}
