//! Compiles the text of a `.gitignore` file so that it matches what git would match. File transfers
//! use it to skip ignored files.
//!
//! The `ignore` crate does the matching, but its patterns differ from git's: it expands braces, has
//! no escapes or named classes in brackets, and reads runs of stars differently. So each line is
//! first rewritten into the crate's syntax.

use std::{collections::BTreeSet, iter::Peekable, str::Chars};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

pub fn compile(text: &str, ignores_case: bool) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(".");
    builder.case_insensitive(ignores_case)?;
    // A file from classic Mac OS ends its lines with carriage returns alone.
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    for line in text
        .split(ending)
        .map(|line| line.strip_suffix('\r').unwrap_or(line))
    {
        for rewritten in rewrite_line(line).unwrap_or_default() {
            builder.add_line(None, &rewritten)?;
        }
    }
    builder.build()
}

/// Rewrites one line into the crate's syntax. Returns `None` for a line that matches nothing in
/// git, such as a comment or a malformed pattern.
fn rewrite_line(line: &str) -> Option<Vec<String>> {
    if line.starts_with('#') {
        return None;
    }
    let line = without_trailing_spaces(line);
    let (negation, line) = line
        .strip_prefix('!')
        .map_or(("", line), |rest| ("!", rest));
    let (pattern, directory_only) = line
        .strip_suffix('/')
        .map_or((line, ""), |rest| (rest, "/"));
    let is_anchored = pattern.contains('/');
    let pattern = pattern.strip_prefix('/').unwrap_or(pattern);
    if pattern.is_empty() || pattern.starts_with('/') || pattern.ends_with('/') {
        return None;
    }
    let start = if is_anchored { "/" } else { "**/" };
    let globs = rewrite_pattern(pattern, is_anchored)?;
    Some(
        globs
            .iter()
            .map(|glob| format!("{negation}{start}{glob}{directory_only}"))
            .collect(),
    )
}

fn without_trailing_spaces(line: &str) -> &str {
    let trimmed = line.trim_end_matches(' ');
    let backslashes = trimmed.len() - trimmed.trim_end_matches('\\').len();
    // An odd number of backslashes escapes the first of the spaces.
    &line[..line.len().min(trimmed.len() + backslashes % 2)]
}

/// Rewrites a pattern into one glob, or into two that together match the same paths.
fn rewrite_pattern(pattern: &str, is_anchored: bool) -> Option<Vec<String>> {
    let mut glob = String::new();
    // If a second glob is needed: its prefix, and the offset in `glob` where the shared rest
    // begins.
    let mut second_start = None;
    let mut is_literal_so_far = true;
    let mut chars = pattern.chars().peekable();
    while let Some(character) = chars.next() {
        match character {
            '*' => {
                let is_run = std::iter::from_fn(|| chars.next_if_eq(&'*')).count() > 0;
                let spans_directories =
                    is_run && is_anchored && matches!(chars.peek(), None | Some('/'));
                if spans_directories && (glob.is_empty() || glob.ends_with('/')) {
                    glob.push_str("**");
                } else if spans_directories && is_literal_so_far {
                    // git matches the literal start by itself, so in `d**/a` the stars count as leading ones.
                    // That pattern matches `d*/**/a` and also `da`.
                    let start = if chars.peek().is_some() {
                        glob.clone()
                    } else {
                        format!("{glob}*")
                    };
                    glob.push_str("*/**");
                    second_start = Some((start, glob.len()));
                } else {
                    glob.push('*');
                }
            }
            '?' => glob.push('?'),
            '[' => glob.push_str(&rewrite_brackets(&mut chars)?),
            '\\' => push_literal(&mut glob, chars.next()?, chars.peek().is_none()),
            _ => push_literal(&mut glob, character, chars.peek().is_none()),
        }
        is_literal_so_far &= !"*?[\\".contains(character);
    }
    let second = second_start.map(|(start, end)| {
        let rest = glob[end..].trim_start_matches("/**");
        let rest = if rest.is_empty() && end < glob.len() {
            "*"
        } else {
            rest.strip_prefix('/').unwrap_or(rest)
        };
        format!("{start}{rest}")
    });
    Some(second.into_iter().chain([glob]).collect())
}

/// Appends `character` to `glob`, escaped so that it matches only itself.
fn push_literal(glob: &mut String, character: char, is_last: bool) {
    match character {
        // The crate trims whitespace and a backslash from the end of a line, so put them in
        // brackets.
        _ if is_last && (character.is_whitespace() || character == '\\') => {
            glob.extend(['[', character, ']'])
        }
        '*' | '?' | '[' | ']' | '{' | '}' | '\\' => glob.extend(['\\', character]),
        _ => glob.push(character),
    }
}

/// Consumes a bracket expression from after its `[`, and returns it with every ASCII member listed.
/// Returns `None` if it is malformed.
fn rewrite_brackets(chars: &mut Peekable<Chars<'_>>) -> Option<String> {
    let is_negated = chars.next_if(|first| matches!(first, '!' | '^')).is_some();
    let mut members = BTreeSet::new();
    let mut non_ascii_ranges = String::new();
    let mut range_start = None;
    let mut is_first = true;
    loop {
        let character = chars.next()?;
        range_start = match (character, range_start) {
            (']', _) if !is_first => break,
            ('-', Some(low)) if chars.peek() != Some(&']') => {
                let high = chars.next().and_then(|high| {
                    if high == '\\' {
                        chars.next()
                    } else {
                        Some(high)
                    }
                })?;
                members.extend((low..=high).take_while(char::is_ascii));
                if !high.is_ascii() && low <= high {
                    non_ascii_ranges.extend([low.max('\x7f'), '-', high]);
                }
                None
            }
            ('[', _) if let Some(name) = class_name(chars) => {
                let is_member = named_class(&name)?;
                members.extend(('\0'..='\x7f').filter(is_member));
                None
            }
            _ => {
                let member = if character == '\\' {
                    chars.next()?
                } else {
                    character
                };
                members.insert(member);
                Some(member)
            }
        };
        is_first = false;
    }
    // In git, a bracket expression never matches a slash.
    _ = if is_negated {
        members.insert('/')
    } else {
        members.remove(&'/')
    };
    // The crate accepts `]` as a member only in first position, and `-` only in last. The added NUL
    // occurs in no file name. It keeps the brackets from being empty, and keeps `!` and `^` out of
    // first position, where they would negate.
    let negation = if is_negated { "!" } else { "" };
    let bracket = if members.remove(&']') { "]" } else { "" };
    let dash = if members.remove(&'-') { "-" } else { "" };
    Some(format!(
        "[{negation}{bracket}\0{}{non_ascii_ranges}{dash}]",
        String::from_iter(members)
    ))
}

/// Consumes `:name:]` if that comes next, and returns the name.
fn class_name(chars: &mut Peekable<Chars<'_>>) -> Option<String> {
    if chars.peek() != Some(&':') {
        return None;
    }
    let mut ahead = chars.clone();
    let inside: String = ahead
        .by_ref()
        .take_while(|character| *character != ']')
        .collect();
    let name = inside.strip_prefix(':')?.strip_suffix(':')?.to_owned();
    *chars = ahead;
    Some(name)
}

/// Returns the membership test of a POSIX character class such as `[:alpha:]`.
fn named_class(name: &str) -> Option<fn(&char) -> bool> {
    Some(match name {
        "alnum" => char::is_ascii_alphanumeric,
        "alpha" => char::is_ascii_alphabetic,
        "blank" => |character| matches!(character, ' ' | '\t'),
        "cntrl" => char::is_ascii_control,
        "digit" => char::is_ascii_digit,
        "graph" => char::is_ascii_graphic,
        "lower" => char::is_ascii_lowercase,
        "print" => |character| !character.is_ascii_control(),
        "punct" => char::is_ascii_punctuation,
        "space" => char::is_ascii_whitespace,
        "upper" => char::is_ascii_uppercase,
        "xdigit" => char::is_ascii_hexdigit,
        _ => return None,
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, path::Path, process::Command};

    use super::*;

    #[rustfmt::skip]
    const PIECES: [&str; 34] = [
        "a", "a", "b", "d", "d", "/", "/", "/", "*", "*", "?", "**/", "/**", "/***/", "[", "]", "[a-c]", "[!a]", "[\\]]",
        "[]-a]", "[[:alpha:]]", "[^[:punct:]]", "[a/]", "\\", "!", "-", "{a,b}", " ", "\t", "#", ".", "中", "[中]", "^",
    ];
    const NAMES: [&str; 16] = [
        "a", "b", "ab", "da", "a]", "]", "-", "!", "#", "a ", "a\t", "a.", "{a,b}", "a\\", "中",
        "a^",
    ];

    /// Every set of rules gets a directory of its own, so that one call of git judges them all.
    #[test]
    fn random_rules_match_what_git_matches() {
        let rounds = std::env::var("ABX_FUZZ_ROUNDS")
            .ok()
            .and_then(|rounds| rounds.parse().ok())
            .unwrap_or(300);
        let mut rng = fastrand::Rng::with_seed(rounds);
        let mut line = || {
            let line: String = (0..rng.usize(1..5))
                .map(|_| PIECES[rng.usize(..PIECES.len())])
                .collect();
            line + "\n"
        };
        let mut rules = ["d/***/a\n", "a[\\]]\n"].map(String::from).to_vec();
        rules.extend((0..rounds).map(|round| {
            if round % 3 == 0 {
                format!("{}!{}", line(), line())
            } else {
                line()
            }
        }));
        // Versions of git differ on stars that follow a literal start, which the next test covers.
        let stars_after_literal = regex::Regex::new(r"(?m)^[^*?\[\\\n]*[^*?\[\\\n/]\*\*").unwrap();
        rules.retain(|text| !stars_after_literal.is_match(text));
        let directories = ["", "d/", "d/d/", "dd/", "d/dd/d/"];
        let paths: Vec<_> = directories
            .iter()
            .flat_map(|parent| NAMES.map(|name| format!("{parent}{name}")))
            .collect();

        let root = tempfile::tempdir().unwrap();
        let mut queries = String::new();
        for (number, text) in rules.iter().enumerate() {
            let directory = root.path().join(number.to_string());
            fs::create_dir(&directory)
                .and_then(|()| fs::write(directory.join(".gitignore"), text))
                .unwrap();
            queries.extend(paths.iter().map(|path| format!("{number}/{path}\0")));
        }
        fs::write(root.path().join("queries"), queries).unwrap();
        let script = "git init -q && git -c core.ignoreCase=false check-ignore -z --stdin <queries";
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script])
            .current_dir(root.path())
            .env_clear()
            .env("HOME", root.path());
        let output = shell
            .env("PATH", std::env::var_os("PATH").unwrap())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let by_git: BTreeSet<_> = str::from_utf8(&output.stdout)
            .unwrap()
            .split('\0')
            .collect();

        let mut differences = Vec::new();
        for (number, text) in rules.iter().enumerate() {
            let compiled = compile(text, false).unwrap();
            let differs = |path: &&String| {
                is_ignored(&compiled, path) != by_git.contains(&*format!("{number}/{path}"))
            };
            differences.extend(paths.iter().find(differs).map(|path| (text, path)));
        }
        assert_eq!(differences, []);
    }

    #[test]
    fn stars_after_a_literal_start_span_directories() {
        let compiled = compile("d**/a\n", false).unwrap();
        assert!(
            ["da", "d/a", "dx/a", "d/x/y/a"]
                .iter()
                .all(|path| is_ignored(&compiled, path))
        );
        assert!(
            !["dxa", "x/d/a", "d/b"]
                .iter()
                .any(|path| is_ignored(&compiled, path))
        );
    }

    fn is_ignored(rules: &Gitignore, file: &str) -> bool {
        let steps = Path::new(file)
            .ancestors()
            .filter(|path| !path.as_os_str().is_empty());
        steps
            .enumerate()
            .any(|(height, path)| rules.matched(path, height > 0).is_ignore())
    }
}
