//! A small mutation fuzzer, which the unit tests of abx's parsers call. It is seeded, so a failure
//! can be repeated. Set `ABX_FUZZ_ROUNDS` to run more rounds than the default 1000.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Fragments that often trip up parsers, which the mutations insert.
#[rustfmt::skip]
const PIECES: [&str; 36] = [
    "\n", "\r\n", "\r", "\0", " ", "\t", "\"", "'", "`", "\\", "\\\n", "$", "${", "}", "{", "[", "]", "#", "=", ":", "/",
    "//", "..", "*", "**", "!", "-", "@", ",", "|", "中", "\u{feff}", "🌍", "0", "99999999999999999999", "<<",
];

/// Calls `parse` on random mutations of `samples`, and fails if it panics. It may reject any input.
pub fn run(samples: &[&str], parse: impl Fn(&str)) {
    let rounds = std::env::var("ABX_FUZZ_ROUNDS")
        .ok()
        .and_then(|rounds| rounds.parse().ok())
        .unwrap_or(1000);
    let mut rng = fastrand::Rng::with_seed(rounds);
    for _ in 0..rounds {
        let mut text: Vec<char> = samples[rng.usize(..samples.len())].chars().collect();
        for _ in 0..rng.usize(1..5) {
            let start = rng.usize(..=text.len());
            let end = (start + rng.usize(..8)).min(text.len());
            match rng.u8(..8) {
                0 => text.truncate(start),
                1 => _ = text.splice(start..start, text[rng.usize(..=start)..end].to_vec()),
                2 | 3 => _ = text.drain(start..end),
                4 => _ = text.splice(start..end, PIECES[rng.usize(..PIECES.len())].chars()),
                _ => _ = text.splice(start..start, PIECES[rng.usize(..PIECES.len())].chars()),
            }
        }
        let text: String = text.into_iter().collect();
        assert!(
            catch_unwind(AssertUnwindSafe(|| parse(&text))).is_ok(),
            "it panics on {text:?}"
        );
    }
}

#[test]
fn checked_values_survive_fuzzing() {
    use crate::base::{Timestamp, network::Rule, values::MetadataFilter};
    run(&["*.a.test", "[::1]", "10.0.0.0/8"], |text| {
        _ = text.parse::<Rule>()
    });
    run(&["2026-01-02T03:04:05.678+08:00", "2026-01-02"], |text| {
        _ = text.parse::<Timestamp>().map(|time| time.local())
    });
    run(&["a=1,b=%2F", "a%253D=1&b=+"], |text| {
        _ = (
            text.parse::<MetadataFilter>(),
            MetadataFilter::from_query(text),
        )
    });
}
