//! Matches Docker's path patterns, as used in `.dockerignore` and in the sources of `COPY`.
//! Template builds use it to choose which of a project's files to upload. Unlike git's patterns,
//! each one is anchored at the top of the project.

use std::path::Path;

use regex::Regex;

use super::{
    slash_path::clean,
    text_file::{self, Decoded},
};
use crate::base::{Result, error, messages};

/// One pattern, compiled to a regular expression.
pub(crate) struct Pattern(Regex);

impl Pattern {
    /// Compiles a pattern. One that cleans to nothing, such as `.`, matches every path. The error
    /// is a message for the user.
    pub fn new(text: &str) -> Result<Self, String> {
        let cleaned = clean(text);
        let mut expression = String::new();
        let mut rest = cleaned.chars().peekable();
        while let Some(c) = rest.next() {
            expression += &match c {
                '*' if rest.next_if_eq(&'*').is_some() => if rest.next_if_eq(&'/').is_some() {
                    "(.*/)?"
                } else {
                    ".*"
                }
                .into(),
                '*' => "[^/]*".into(),
                '?' => "[^/]".into(),
                '[' | ']' | '^' | '-' => c.to_string(),
                '\\' => regex::escape(&rest.next().unwrap_or(c).to_string()),
                _ => regex::escape(&c.to_string()),
            };
        }
        let expression = if cleaned.is_empty() {
            String::new()
        } else {
            format!("(?s)^{expression}(/|$)")
        };
        Regex::new(&expression)
            .map(Self)
            .map_err(|_| messages::bad_pattern(text))
    }

    /// Whether the pattern matches `path` or one of its parent directories.
    pub fn covers(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

/// The rules of an ignore file, in order. Each is a pattern and whether it is negated with `!`,
/// which re-includes the paths that it matches.
#[derive(Default)]
pub(crate) struct Ignored(Vec<(Pattern, bool)>);

impl Ignored {
    /// Reads `<dockerfile>.dockerignore`, or else the project's `.dockerignore`. Returns `None` if
    /// neither exists.
    pub fn read(project: &Path, dockerfile: &Path) -> Result<Option<Self>> {
        for path in [
            dockerfile.with_added_extension("dockerignore"),
            project.join(".dockerignore"),
        ] {
            let parsed = text_file::read_decoded(&path)
                .and_then(|file| file.as_ref().map(Self::parse_decoded).transpose());
            if let Some(ignored) =
                parsed.map_err(|cause| error::local_file_failed(path.display(), cause))?
            {
                return Ok(Some(ignored));
            }
        }
        Ok(None)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        Self::parse_decoded(&Decoded {
            text: text.into(),
            had_errors: false,
        })
    }

    /// Parses a decoded ignore file. A comment may be in any encoding. A pattern that could not be
    /// decoded is an error, because it would match nothing and so let through the files that it was
    /// meant to exclude.
    fn parse_decoded(file: &Decoded) -> Result<Self, String> {
        text_file::check_line_ends(file.text.as_bytes())?;
        let mut rules = Vec::new();
        for (line, number) in file
            .text
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.starts_with('#'))
        {
            let line = line.trim();
            if file.is_damaged(line) {
                return Err(messages::on_line(number, messages::not_saved_as_text()));
            }
            let (pattern, is_negated) = line
                .strip_prefix('!')
                .map_or((line, false), |rest| (rest.trim(), true));
            if !clean(pattern).is_empty() {
                rules.push((
                    Pattern::new(pattern).map_err(|problem| messages::on_line(number, problem))?,
                    is_negated,
                ));
            }
        }
        Ok(Self(rules))
    }

    /// Whether `path` is ignored. The last pattern that covers it decides.
    pub fn has(&self, path: &str) -> bool {
        self.0
            .iter()
            .rfind(|(pattern, _)| pattern.covers(path))
            .is_some_and(|(_, is_negated)| !is_negated)
    }

    /// Whether `directory` is ignored and no later `!` rule could re-include something under it. If
    /// so, a walk can skip the directory.
    pub fn has_all_under(&self, directory: &str) -> bool {
        let last = self
            .0
            .iter()
            .rposition(|(pattern, _)| pattern.covers(directory));
        last.is_some_and(|last| self.0[last..].iter().all(|(_, is_negated)| !is_negated))
    }
}

/// Returns `path` relative to `root`, with `/` between its parts on every system.
pub(crate) fn relative(root: &Path, path: &Path) -> String {
    let parts = path
        .strip_prefix(root)
        .unwrap_or(path)
        .iter()
        .map(|part| part.to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_anchored_and_the_last_one_decides() {
        let ignored = Ignored::parse(
            "# note\r\n**/cache/\r\n*.log\r\n !keep.log\r\n/docs\n!docs/a[0-9].md\n{x}\n.\n",
        )
        .unwrap();
        for path in [
            "a/b/cache/x",
            "cache",
            "z.log",
            "z.log/inside",
            "docs/b.md",
            "{x}",
        ] {
            assert!(ignored.has(path), "{path}");
        }
        for path in [
            "keep.log",
            "a/z.log",
            "a/cached",
            "docs/a1.md",
            "x",
            "# note",
            "docs2",
        ] {
            assert!(!ignored.has(path), "{path}");
        }
        assert!(!ignored.has_all_under("docs"));
        assert!(Ignored::parse(".env\r*.pem\r").is_err_and(|problem| problem.contains("CR alone")));
        assert!(Ignored::parse("# note\n[a").is_err_and(|problem| problem.starts_with("line 2:")));
    }

    #[test]
    fn a_pattern_survives_fuzzing() {
        crate::base::fuzz::run(&["**/*.lo[a-g]\n!keep/?\\*\n/a/../b/**\n"], |text| {
            _ = super::Ignored::parse(text)
                .map(|rules| (rules.has("a/b.log"), rules.has_all_under("keep")));
        });
    }
}
