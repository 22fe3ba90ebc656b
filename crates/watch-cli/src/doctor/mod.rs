//! `watch doctor`. It reads files, and asks each harness that is set up for its version.

mod harnesses;
mod profiles;
mod system;

use futures_util::future::join_all;
use serde_json::json;

use crate::args::Doctor;
use crate::console::print;
use crate::failure::{FAILED, Failure};
use crate::findings::{Finding, FindingLevel, Findings};
use crate::homes::Homes;

pub(crate) async fn run(doctor: &Doctor) -> Result<(), Failure> {
    let homes = Homes::find()?;
    let mut subjects = Vec::new();
    let all = crate::harness::ALL;
    let versions = join_all(all.iter().map(|&it| harnesses::installed_version(it, &homes))).await;
    for (&harness, version) in all.iter().zip(versions) {
        let check = |found: &mut _| harnesses::check(harness, version, &homes, found);
        subjects.push(Findings::about(harness, check));
    }
    let chosen = doctor.profile.clone().map(|name| vec![name]);
    for name in chosen.unwrap_or_else(|| profiles::named_profiles(&homes)) {
        let subject = format!("profile {name}");
        subjects.push(Findings::about(subject, |found| profiles::check(&name, &homes, found)));
    }
    subjects.push(Findings::about("system", |found| system::check(&homes, found)));
    let has_fault = subjects.iter().any(Findings::has_fault);
    let findings: Vec<_> = subjects.into_iter().flat_map(|subject| subject.all).collect();
    if doctor.json {
        print(json!({"findings": findings})).await?;
    } else {
        print(findings.iter().map(describe).collect::<Vec<_>>().join("\n")).await?;
    }
    if has_fault { Err(Failure::quiet(FAILED)) } else { Ok(()) }
}

fn describe(finding: &Finding) -> String {
    let level = match finding.level {
        FindingLevel::Ok => "ok",
        FindingLevel::Note => "note",
        FindingLevel::Fault => "FAULT",
    };
    let line = format!("{level:5}  {}: {}", finding.subject, finding.text);
    let mut text = watch_core::printable(&line).to_string();
    if let Some(fix) = &finding.fix {
        text.push_str(&format!("\n       fix: {}", watch_core::printable(fix)));
    }
    text
}
