//! Collects the result of each test. At the end it prints the slowest runs and the reasons for any
//! skips, and writes the results to the JSON and Markdown files that the environment names.

use std::{collections::BTreeMap, fs, sync::Mutex, time::Duration};

use serde::Serialize;

use crate::{
    Result,
    tier::{Tier, variable},
};

#[derive(Clone, Serialize)]
#[serde(tag = "result", content = "why", rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail(String),
    Skip(String),
}

#[derive(Serialize)]
struct Row {
    suite: String,
    scenario: String,
    tier: Tier,
    #[serde(flatten)]
    verdict: Verdict,
    milliseconds: u128,
}

#[derive(Default)]
pub struct Report(Mutex<Vec<Row>>);

impl Report {
    pub fn add(&self, suite: &str, scenario: &str, tier: Tier, verdict: Verdict, took: Duration) {
        let row = Row {
            suite: suite.into(),
            scenario: scenario.into(),
            tier,
            verdict,
            milliseconds: took.as_millis(),
        };
        self.0.lock().unwrap().push(row);
    }

    pub fn publish(&self) -> Result {
        let mut rows = self.0.lock().unwrap();
        rows.sort_by_key(|row| (row.suite.clone(), row.scenario.clone(), row.tier as u8));
        let mut table = String::from(
            "| Suite | Scenario | Tier | Result | ms | Note |\n|---|---|---|---|---|---|\n",
        );
        let mut skipped: BTreeMap<&str, usize> = BTreeMap::new();
        for Row {
            suite,
            scenario,
            tier,
            verdict,
            milliseconds,
        } in rows.iter()
        {
            let (result, note) = match verdict {
                Verdict::Pass => ("pass", ""),
                Verdict::Fail(why) => ("FAIL", why.as_str()),
                Verdict::Skip(why) => {
                    *skipped.entry(why).or_default() += 1;
                    ("skip", why.as_str())
                }
            };
            let note: String = note
                .replace('\n', " ")
                .replace('|', r"\|")
                .chars()
                .take(300)
                .collect();
            table += &format!(
                "| {suite} | `{scenario}` | {tier} | {result} | {milliseconds} | {note} |\n"
            );
        }
        let mut slowest: Vec<_> = rows
            .iter()
            .filter(|row| row.milliseconds >= 20_000)
            .collect();
        slowest.sort_by_key(|row| std::cmp::Reverse(row.milliseconds));
        for row in slowest.iter().take(20) {
            println!(
                "slow: {} s for {}::{}::{}",
                row.milliseconds / 1000,
                row.tier,
                row.suite,
                row.scenario
            );
        }
        for (why, count) in skipped {
            println!("skipped {count}: {why}");
        }
        for (name, text) in [
            ("ABX_E2E_JSON", serde_json::to_string_pretty(&*rows)?),
            ("ABX_E2E_MARKDOWN", table),
        ] {
            variable(name)
                .map(|path| fs::write(path, text))
                .transpose()?;
        }
        Ok(())
    }
}
