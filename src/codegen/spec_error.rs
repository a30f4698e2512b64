//! The error type of the spec compiler. An error says where in `spec/` the problem is, what is
//! wrong and how to fix it, and `build.rs` prints it as a build error.
//!
//! Code that finds a problem creates the error. Each caller then adds its own location with
//! `Within::within`.

use std::{fmt, fs, path::Path};

pub type Result<T> = std::result::Result<T, SpecError>;

#[derive(Debug)]
pub struct SpecError {
    /// The enclosing locations, outermost first: the file, the command, the argument.
    places: Vec<String>,
    problem: String,
    /// How to fix the problem.
    hint: String,
    /// The line number, which the parser reports only for a syntax error. For other errors,
    /// `with_line` searches for the line.
    line: Option<usize>,
}

impl SpecError {
    pub fn new(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            places: Vec::new(),
            problem: problem.into(),
            hint: hint.into(),
            line: None,
        }
    }

    /// Returns the error for a name that is not among the `known` ones. Its hint lists them all,
    /// and suggests the closest if that is similar enough.
    pub fn unknown<S: AsRef<str>>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        let known: Vec<String> = known
            .into_iter()
            .map(|s| format!("`{}`", s.as_ref()))
            .collect();
        let name = format!("`{name}`");
        let nearest = known
            .iter()
            .min_by_key(|candidate| strsim::damerau_levenshtein(candidate, &name))
            .filter(|candidate| strsim::normalized_damerau_levenshtein(candidate, &name) > 0.6);
        let hint = match nearest {
            _ if known.is_empty() => "remove it; there is none here".to_owned(),
            Some(nearest) => format!(
                "did you mean {nearest}? The choices are {}",
                known.join(", ")
            ),
            None => format!("use one of {}", known.join(", ")),
        };
        Self::new(format!("unknown {what} {name}"), hint)
    }

    /// Adds a line number to the file's name, as in `spec/root.yaml:12`.
    ///
    /// The YAML passes through `serde_yaml::Value` to apply merge keys, which loses positions. So
    /// this searches the file's text for the name that each place quotes, starting from the line of
    /// the previous match. The last name searched for is the one that the problem quotes.
    pub fn with_line(mut self, root: &Path) -> Self {
        let Some(text) = self
            .places
            .first()
            .and_then(|file| fs::read_to_string(root.join(file)).ok())
        else {
            return self;
        };
        let lines: Vec<_> = text.lines().collect();
        let mut found = self.line.map(|number| number - 1);
        if found.is_none() {
            let mut entry = 0..lines.len();
            for part in self.places[1..].iter().chain([&self.problem]) {
                let Some(offset) = lines[entry.clone()]
                    .iter()
                    .position(|line| mentions(line, part))
                else {
                    continue;
                };
                entry.start += offset;
                // The first match is a top-level entry. Keep the later searches inside it.
                if found.replace(entry.start).is_none() {
                    entry.end = end_of_entry(&lines, entry.start);
                }
            }
        }
        if let Some(index) = found {
            self.places[0] += &format!(":{}", index + 1);
        }
        self
    }
}

/// Returns whether a line of YAML has the name that `part` quotes. `part` is a place or a problem,
/// such as "command `sandbox list`".
fn mentions(line: &str, part: &str) -> bool {
    let mut pieces = part.split('`');
    let kind = pieces.next().unwrap_or_default().trim();
    let Some(name) = pieces.next().map(|name| name.trim_start_matches('$')) else {
        return false;
    };
    let line = line.trim_start_matches([' ', '-']).trim_end();
    match kind {
        "command" | "group" | "tool" => line == format!("{kind}: {name}"),
        "type" | "error" | "message" | "code" | "key" | "provider" => {
            line.starts_with(&format!("{name}:"))
        }
        _ => !line.starts_with('#') && line.contains(name),
    }
}

/// Returns the index of the first line after the top-level list item or mapping entry that contains
/// line `start`.
fn end_of_entry(lines: &[&str], start: usize) -> usize {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let depth = indent(lines[start]).min(2);
    let begins_another = |line: &&str| !line.trim().is_empty() && indent(line) <= depth;
    lines[start + 1..]
        .iter()
        .position(begins_another)
        .map_or(lines.len(), |offset| start + 1 + offset)
}

impl From<serde_yaml::Error> for SpecError {
    fn from(error: serde_yaml::Error) -> Self {
        let text = error.to_string();
        // serde quotes the offending name first, then the ones that it expected.
        let mut quoted = text.split('`').skip(1).step_by(2);
        match quoted.next() {
            Some(key) if text.contains("unknown field") => Self::unknown("key", key, quoted),
            Some(value) if text.contains("unknown variant") => {
                Self::unknown("value", value, quoted)
            }
            Some(key) if text.contains("missing field") => Self::new(
                format!("`{key}` is missing"),
                format!("add `{key}:` beside its siblings"),
            ),
            _ => Self {
                line: error.location().map(|location| location.line()),
                ..Self::new(
                    &text,
                    "correct the YAML; docs/spec.md gives the form of each key",
                )
            },
        }
    }
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}. To fix: {}",
            self.places.join(": "),
            self.problem,
            self.hint
        )
    }
}

impl std::error::Error for SpecError {}

/// Adds locations to the error of a `Result`.
pub trait Within<T> {
    /// Records that the error occurred inside `place`, such as a file or a command.
    fn within(self, place: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<SpecError>> Within<T> for std::result::Result<T, E> {
    fn within(self, place: impl fmt::Display) -> Result<T> {
        self.map_err(|error| {
            let mut error = error.into();
            error.places.insert(0, place.to_string());
            error
        })
    }
}

/// Returns an error with this problem and hint unless `condition` is true.
pub fn ensure(condition: bool, problem: impl Into<String>, hint: impl Into<String>) -> Result<()> {
    if condition {
        Ok(())
    } else {
        Err(SpecError::new(problem, hint))
    }
}

/// Looks up a name. If it is missing, the error lists the names that exist.
pub fn find<'a, V>(
    what: &str,
    name: &str,
    among: &'a indexmap::IndexMap<String, V>,
) -> Result<&'a V> {
    among
        .get(name)
        .ok_or_else(|| SpecError::unknown(what, name, among.keys()))
}
