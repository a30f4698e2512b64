//! Docker's patterns, as `.dockerignore` and the sources of `COPY` use them. Unlike Git's, each
//! is anchored at the top of the project.

use std::path::Path;

use regex::Regex;

use super::{
    slash_path::clean,
    text_file::{self, Decoded},
};
use crate::base::{Result, error, messages};

pub(crate) struct Pattern(Regex);

impl Pattern {
    /// The error is the problem.
    pub fn new(text: &str) -> Result<Self, String> {
        let (cleaned, mut expression) = (clean(text), String::new());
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

    /// Whether it names the path, or a directory that holds it.
    pub fn covers(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

/// Each pattern, and whether it takes a path back in.
#[derive(Default)]
pub(crate) struct Ignored(Vec<(Pattern, bool)>);

impl Ignored {
    /// `None` if the project has no such file. One that is named after the Dockerfile comes first.
    pub fn read(project: &Path, dockerfile: &Path) -> Result<Option<Self>> {
        for path in [
            dockerfile.with_added_extension("dockerignore"),
            project.join(".dockerignore"),
        ] {
            let parsed = text_file::read_decoded(&path)
                .and_then(|file| file.as_ref().map(Self::of_file).transpose());
            if let Some(ignored) =
                parsed.map_err(|cause| error::local_file_failed(path.display(), cause))?
            {
                return Ok(Some(ignored));
            }
        }
        Ok(None)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        Self::of_file(&Decoded {
            text: text.into(),
            had_errors: false,
        })
    }

    /// A comment may be in any encoding. A pattern that could not be decoded would match nothing, and
    /// so let through what it was meant to keep out.
    fn of_file(file: &Decoded) -> Result<Self, String> {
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
            let (pattern, takes_back) = line
                .strip_prefix('!')
                .map_or((line, false), |rest| (rest.trim(), true));
            if !clean(pattern).is_empty() {
                rules.push((
                    Pattern::new(pattern).map_err(|problem| messages::on_line(number, problem))?,
                    takes_back,
                ));
            }
        }
        Ok(Self(rules))
    }

    /// The last pattern that covers the path decides.
    pub fn has(&self, path: &str) -> bool {
        self.0
            .iter()
            .rfind(|(pattern, _)| pattern.covers(path))
            .is_some_and(|(_, takes_back)| !takes_back)
    }

    /// Whether nothing under this directory can be taken back in.
    pub fn has_all_under(&self, directory: &str) -> bool {
        let last = self
            .0
            .iter()
            .rposition(|(pattern, _)| pattern.covers(directory));
        last.is_some_and(|last| self.0[last..].iter().all(|(_, takes_back)| !takes_back))
    }
}

/// A path under `root`, with `/` between its parts.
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
