//! Expands variables in the values of a build's `ENV` and `ARG` steps, without running a shell.

/// Longer values are cut. Linux passes no longer variable to a program, so the next `RUN` fails.
const MAX_BYTES: usize = 128 << 10;

/// Replaces `$NAME`, `${NAME}`, `${NAME:-DEFAULT}` and `${NAME:+OTHER}`. `\$` is a dollar sign, and
/// anything else stays as it is, `$(COMMAND)` included. References are expanded one level deep.
pub fn expand(text: &str, lookup: &impl Fn(&str) -> Option<String>) -> String {
    expand_to_depth(text, lookup, 2)
}

fn expand_to_depth(mut text: &str, lookup: &impl Fn(&str) -> Option<String>, depth: u8) -> String {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once('$').filter(|_| depth > 0) {
        let escaped = before.strip_suffix('\\');
        expanded += escaped.unwrap_or(before);
        let reference = reference(rest).filter(|_| escaped.is_none());
        let Some((name, modifier, after)) = reference else {
            expanded.push('$');
            text = rest;
            continue;
        };
        let value = lookup(name).unwrap_or_default();
        expanded += &match (modifier.split_at_checked(2), value.is_empty()) {
            (Some((":-", word)), true) | (Some((":+", word)), false) => {
                expand_to_depth(word, lookup, depth - 1)
            }
            _ => value,
        };
        if expanded.len() > MAX_BYTES {
            return expanded;
        }
        text = after;
    }
    expanded + text
}

/// Reads what follows a `$`. Returns the variable's name, the modifier in its braces, and the rest.
fn reference(text: &str) -> Option<(&str, &str, &str)> {
    let name_length = |text: &str| {
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        starts_well.then_some(end.unwrap_or(text.len()))
    };
    let Some(braced) = text.strip_prefix('{') else {
        let (name, after) = text.split_at(name_length(text)?);
        return Some((name, "", after));
    };
    let (name, rest) = braced.split_at(name_length(braced)?);
    if !["}", ":-", ":+"].iter().any(|it| rest.starts_with(it)) {
        return None;
    }
    let mut open = 1;
    let end = rest.find(|c| {
        open += i32::from(c == '{') - i32::from(c == '}');
        open == 0
    })?;
    Some((name, &rest[..end], &rest[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::expand;

    fn lookup(name: &str) -> Option<String> {
        (name == "A").then(|| "one".into())
    }

    #[test]
    fn only_variables_are_expanded() {
        for (text, expected) in [
            ("$A:${A}b:$Ab.", "one:oneb:."),
            ("${B:-x${A}}|${A:-x}|${A:+:$A}|${B:+x}", "xone|one|:one|"),
            (
                r"\$A $(id) `id` $1 $ ${A%e} ${A",
                "$A $(id) `id` $1 $ ${A%e} ${A",
            ),
        ] {
            assert_eq!(expand(text, &lookup), expected);
        }
    }

    #[test]
    fn expansion_survives_fuzzing() {
        crate::base::fuzz::run(&[r"$A ${B:-é${A:+x}} \$"], |text| {
            _ = expand(text, &lookup)
        });
    }
}
