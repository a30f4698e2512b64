//! Parses and compares the versions in a plugin's manifest, including its requirement on the
//! version of abx. A version is dotted integers, with an optional `v` and an optional suffix.

use std::cmp::Ordering;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The dotted integers without trailing zeros, so that missing parts count as 0.
    numbers: Vec<u64>,
    /// Whether there is no suffix. The derived ordering then puts `1.0` after `1.0-rc1`.
    is_release: bool,
    suffix: String,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (mut numbers, suffix) = split_version(text)?;
        while numbers.pop_if(|number| *number == 0).is_some() {}
        Some(Self {
            numbers,
            is_release: suffix.is_empty(),
            suffix: suffix.into(),
        })
    }

    /// Returns whether this version meets all of the comma-separated comparators, as in `>=0.3,
    /// <1`. Returns `None` if one is malformed.
    pub fn satisfies(&self, requirement: &str) -> Option<bool> {
        let holds = |comparator: &str| {
            let wanted = comparator
                .trim()
                .trim_start_matches(['<', '>', '=', '!', '~']);
            let order = self.cmp(&Self::parse(wanted)?);
            Some(match comparator.trim().strip_suffix(wanted)? {
                ">=" => order.is_ge(),
                "<=" => order.is_le(),
                ">" => order.is_gt(),
                "<" => order.is_lt(),
                "==" | "" => order.is_eq(),
                "!=" => order.is_ne(),
                "~=" => {
                    let (numbers, _) = split_version(wanted)?;
                    let own = self.numbers.iter().chain(std::iter::repeat(&0));
                    order != Ordering::Less
                        && numbers[..numbers.len() - 1]
                            .iter()
                            .zip(own)
                            .all(|(a, b)| a == b)
                }
                _ => return None,
            })
        };
        requirement
            .split(',')
            .try_fold(true, |all, comparator| Some(holds(comparator)? && all))
    }
}

/// Splits a version into its numbers and its suffix.
fn split_version(text: &str) -> Option<(Vec<u64>, &str)> {
    let text = text.trim().trim_start_matches('v');
    let (numbers, suffix) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len()),
    );
    let numbers = numbers
        .trim_end_matches('.')
        .split('.')
        .map(|number| number.parse().ok())
        .collect::<Option<_>>()?;
    suffix
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-+._".contains(c))
        .then_some((numbers, suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requirements() {
        for (requirement, holds) in [
            (">=0.3", Some(true)),
            (">= v0.2, <1, !=0.2.9", Some(true)),
            ("==0.3", Some(true)),
            (">0.3.0-rc1", Some(true)),
            ("~=0.2", Some(true)),
            ("~=0.2.0", Some(false)),
            (">=0.10", Some(false)),
            (">=0.1,<0.3", Some(false)),
            ("^0.3", None),
            ("=>0.3", None),
            ("", None),
        ] {
            assert_eq!(
                Version::parse("0.3.0").unwrap().satisfies(requirement),
                holds,
                "{requirement}"
            );
        }
    }

    #[test]
    fn a_requirement_survives_fuzzing() {
        crate::base::fuzz::run(&["1.2.3a1", ">=0.3,<1.0", "~=1.2", "==1.*"], |text| {
            _ = [text, "1.2.3"]
                .map(|own| super::Version::parse(own).map(|version| version.satisfies(text)));
        });
    }
}
