//! The outcome of each check, and the table of them.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// The checks of one scenario. They build on each other, so the first failure ends it.
pub(super) struct Sheet {
    scenario: &'static str,
    rows: Vec<Row>,
    failure: Option<anyhow::Error>,
}

struct Row {
    check: String,
    passed: bool,
    latency: Option<Duration>,
}

impl Sheet {
    pub(super) fn new(scenario: &'static str) -> Self {
        Self { scenario, rows: Vec::new(), failure: None }
    }

    pub(super) fn check<T>(&mut self, name: &str, check: impl FnOnce() -> Result<T>) -> Result<T> {
        eprintln!("{}: {name}", self.scenario);
        let outcome = check();
        self.rows.push(Row { check: name.to_owned(), passed: outcome.is_ok(), latency: None });
        outcome.with_context(|| name.to_owned())
    }

    /// A check that returns the time from a write to the model request that it caused.
    pub(super) fn timed(
        &mut self,
        name: &str,
        check: impl FnOnce() -> Result<Duration>,
    ) -> Result<()> {
        let latency = self.check(name, check)?;
        self.rows.last_mut().expect("the check added a row").latency = Some(latency);
        Ok(())
    }

    pub(super) fn fail(&mut self, failure: anyhow::Error) {
        if self.rows.iter().all(|row| row.passed) {
            self.rows.push(Row { check: "set-up".to_owned(), passed: false, latency: None });
        }
        self.failure = Some(failure);
    }
}

/// Prints the table and each failure, and fails if there is one.
pub(super) fn print(sheets: &[Sheet]) -> Result<()> {
    let mut table = vec![["Scenario", "Check", "Result", "Write to request"].map(str::to_owned)];
    table.extend(sheets.iter().flat_map(|sheet| sheet.rows.iter().map(|row| cells(sheet, row))));
    let width = |column: usize| table.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let (scenario_width, check_width) = (width(0), width(1));
    for [scenario, check, result, latency] in &table {
        let line =
            format!("{scenario:scenario_width$}  {check:check_width$}  {result:6}  {latency}");
        println!("{}", line.trim_end());
    }

    let failures: Vec<_> = sheets
        .iter()
        .filter_map(|sheet| Some(format!("{}: {:#}", sheet.scenario, sheet.failure.as_ref()?)))
        .collect();
    ensure!(failures.is_empty(), "the release check failed\n\n{}", failures.join("\n\n"));
    Ok(())
}

fn cells(sheet: &Sheet, row: &Row) -> [String; 4] {
    [
        sheet.scenario.to_owned(),
        row.check.clone(),
        if row.passed { "ok" } else { "FAILED" }.to_owned(),
        row.latency.map(|latency| format!("{} ms", latency.as_millis())).unwrap_or_default(),
    ]
}
