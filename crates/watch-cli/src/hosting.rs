//! `watch daemon`, `watch check` and `watch serve`.

use watch_daemon::{Place, Profile, Review};

use crate::amounts;
use crate::args::{ProfileChoice, ServerLimits};
use crate::console::{print, tell};
use crate::failure::Failure;
use crate::signals::interruption;

fn load(choice: &ProfileChoice) -> Result<Profile, Failure> {
    Ok(Profile::load(&Place::find(choice.profile.as_deref())?, choice.acp.as_deref())?)
}

pub(crate) async fn daemon(choice: &ProfileChoice, new_session: bool) -> Result<(), Failure> {
    if new_session {
        // Fails only for a group leader, which a spawned child is not.
        let _ = nix::unistd::setsid();
        // It serves every project, also if a watched command has started it.
        watch_sources::leave_lineage();
    }
    // A service manager starts it again after a failure, but not after a refusal.
    Ok(watch_daemon::run(load(choice)?, std::env::current_exe().ok(), std::io::stdout()).await?)
}

pub(crate) async fn serve(limits: &ServerLimits) -> Result<(), Failure> {
    tokio::select! {
        status = interruption()? => Err(Failure::quiet(status)),
        served = watch_daemon::serve(limits.limits(), tokio::io::stdin(), tokio::io::stdout()) => Ok(served?),
    }
}

pub(crate) async fn check(choice: &ProfileChoice, json: bool) -> Result<(), Failure> {
    let review = load(choice)?.review()?;
    if json {
        return print(serde_json::to_string(&review).map_err(Failure::refused)?).await;
    }
    print(describe(&review)).await?;
    for warning in &review.warnings {
        tell(&format!("warning: {warning}"));
    }
    Ok(())
}

fn describe(review: &Review) -> String {
    let mut lines = vec![
        format!(
            "profile: {}",
            review.profile.as_ref().map_or("built in".into(), |path| path.display().to_string())
        ),
        format!("state: {}", review.state.display()),
        format!(
            "agent: {}",
            review.agent.as_deref().unwrap_or("none; wakes wait for `watch wait`")
        ),
    ];
    lines.extend(
        review
            .watches
            .iter()
            .map(|watch| format!("watch: {} — {}: {}", watch.label, watch.source, watch.target)),
    );
    lines.push(format!(
        "worst case: {} a day; `watch replay LOG --profile P` tells what to expect",
        amounts::cost(review.max_wakes_per_day, review.max_bytes_per_day)
    ));
    lines.extend(
        review.differences.iter().map(|difference| format!("unlike inside dsh: {difference}")),
    );
    lines.join("\n")
}
