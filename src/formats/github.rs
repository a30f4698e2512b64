//! Parses the name of a GitHub repository, as users write it for a template or a plugin to install.

/// The ways to write GitHub's address before `owner/repo`.
const URL_PREFIXES: [&str; 5] = [
    "https://github.com/",
    "https://www.github.com/",
    "http://github.com/",
    "git@github.com:",
    "github.com/",
];

/// Returns `owner/repo`, given that form with or without `.git`. The result is safe to put in a URL
/// or a path.
pub fn parse_name(text: &str) -> Option<&str> {
    let name = text.strip_suffix(".git").unwrap_or(text);
    let (owner, repository) = name.split_once('/')?;
    let is_plain = |part: &str, punctuation: &str| {
        part.contains(|c| c != '.')
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    };
    (is_plain(owner, "-_") && is_plain(repository, "-_.")).then_some(name)
}

/// Works like [`parse_name`], and also accepts the repository's URL.
pub fn parse_name_or_url(text: &str) -> Option<&str> {
    let name = URL_PREFIXES
        .iter()
        .find_map(|prefix| text.strip_prefix(prefix))
        .unwrap_or(text);
    parse_name(name.trim_end_matches('/'))
}
