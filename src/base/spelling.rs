//! Guesses which known name a misspelt one stands for. The checks of settings files and template
//! manifests use it for their "Did you mean" hints.

/// Returns the candidate closest to `name`, if it is at most two edits away, or one for a short
/// name. An edit inserts, deletes or replaces a letter, or swaps two adjacent ones.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let max_edits = if name.len() < 6 { 1 } else { 2 };
    // The edit distance is slow to compute, and a file may have thousands of names. One edit
    // changes the length by at most one, and adds and drops at most one letter, so two cheap tests
    // rule out most candidates first.
    let letters = |word: &str| {
        word.bytes()
            .fold(0u128, |set, byte| set | 1 << (byte % 128))
    };
    let own_letters = letters(name);
    let plausible = candidates.filter(|candidate| {
        candidate.len().abs_diff(name.len()) <= max_edits
            && (letters(candidate) ^ own_letters).count_ones() as usize <= 2 * max_edits
    });
    let distances = plausible.map(|candidate| (strsim::osa_distance(candidate, name), candidate));
    distances
        .min()
        .filter(|(distance, _)| *distance <= max_edits)
        .map(|(_, candidate)| candidate)
}
