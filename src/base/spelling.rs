//! Guesses which known name a misspelt one stands for.

/// The candidate that a slip or two of the fingers would turn into `name`.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let most_slips = if name.len() < 6 { 1 } else { 2 };
    // The distance is slow to compute, and a file may have thousands of names. A slip changes the
    // length by at most one, and adds and drops at most one letter, which rules out most candidates.
    let letters = |word: &str| {
        word.bytes()
            .fold(0u128, |set, byte| set | 1 << (byte % 128))
    };
    let own_letters = letters(name);
    let plausible = candidates.filter(|candidate| {
        candidate.len().abs_diff(name.len()) <= most_slips
            && (letters(candidate) ^ own_letters).count_ones() as usize <= 2 * most_slips
    });
    let distances = plausible.map(|candidate| (strsim::osa_distance(candidate, name), candidate));
    distances
        .min()
        .filter(|(distance, _)| *distance <= most_slips)
        .map(|(_, candidate)| candidate)
}
