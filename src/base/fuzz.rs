//! A small mutation fuzzer on `proptest`, which the unit tests of abx's parsers call. It is seeded,
//! so a failure can be repeated, and it shrinks a failure to the fewest mutations. Set
//! `ABX_FUZZ_ROUNDS` to run more rounds than the default 1000.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};

/// Fragments that often trip up parsers, which the mutations insert.
#[rustfmt::skip]
const PIECES: [&str; 36] = [
    "\n", "\r\n", "\r", "\0", " ", "\t", "\"", "'", "`", "\\", "\\\n", "$", "${", "}", "{", "[", "]", "#", "=", ":", "/",
    "//", "..", "*", "**", "!", "-", "@", ",", "|", "中", "\u{feff}", "🌍", "0", "99999999999999999999", "<<",
];

/// A change to a short range of a text.
#[derive(Clone, Debug)]
enum Edit {
    Insert(&'static str),
    Replace(&'static str),
    Delete,
    /// Repeats the text from this earlier place up to the end of the range.
    Repeat(Index),
    Truncate,
}

/// Generates one of `samples` with a few edits.
fn mutated(samples: &[&str]) -> impl Strategy<Value = String> {
    let edit = prop_oneof![
        3 => select(&PIECES[..]).prop_map(Edit::Insert),
        1 => select(&PIECES[..]).prop_map(Edit::Replace),
        2 => Just(Edit::Delete),
        1 => any::<Index>().prop_map(Edit::Repeat),
        1 => Just(Edit::Truncate),
    ];
    let samples: Vec<Vec<char>> = samples.iter().map(|text| text.chars().collect()).collect();
    let edits = vec((edit, any::<Index>(), 0..8_usize), 1..5);
    (select(samples), edits).prop_map(|(mut text, edits)| {
        for (edit, start, length) in edits {
            let start = start.index(text.len() + 1);
            let end = (start + length).min(text.len());
            match edit {
                Edit::Insert(piece) => _ = text.splice(start..start, piece.chars()),
                Edit::Replace(piece) => _ = text.splice(start..end, piece.chars()),
                Edit::Delete => _ = text.drain(start..end),
                Edit::Repeat(from) => {
                    let repeated = text[from.index(start + 1)..end].to_vec();
                    text.splice(start..start, repeated);
                }
                Edit::Truncate => text.truncate(start),
            }
        }
        text.into_iter().collect()
    })
}

/// Calls `parse` on random mutations of `samples`, and fails if it panics. It may reject any input.
pub fn run(samples: &[&str], parse: impl Fn(&str)) {
    let cases = std::env::var("ABX_FUZZ_ROUNDS")
        .ok()
        .and_then(|rounds| rounds.parse().ok())
        .unwrap_or(1000);
    let mut runner = TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let outcome = runner.run(&mutated(samples), |text| {
        parse(&text);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
#[should_panic(expected = r#"minimal failing input: "\0"#)]
fn a_panic_is_found_and_its_input_is_shrunk() {
    run(&["a plain sample"], |text| assert!(!text.contains('\0')));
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
