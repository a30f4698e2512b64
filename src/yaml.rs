//! Reads YAML that others have written.

use serde::de::{DeserializeOwned, Error};

const DEEPEST: usize = 256;

/// The scanner's time grows with the square of the depth of brackets, and it checks that only afterwards.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, serde_yaml::Error> {
    let step = |depth: usize, byte| match byte {
        b'[' | b'{' => Some(depth + 1).filter(|depth| *depth <= DEEPEST),
        b']' | b'}' => Some(depth.saturating_sub(1)),
        _ => Some(depth),
    };
    text.bytes().try_fold(0, step).ok_or_else(|| serde_yaml::Error::custom(crate::say::nested_too_deep(DEEPEST)))?;
    serde_yaml::from_str(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn deep_brackets_and_multiplied_aliases_are_refused() {
        let refusal = |text: &str| super::parse::<serde_yaml::Value>(text).unwrap_err().to_string();
        assert!(refusal(&"[".repeat(900_000)).contains("256"));
        let levels = (1..12).map(|level| format!("k{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
        assert!(refusal(&format!("k0: &a0 [x]\n{}", levels.collect::<String>())).contains("repetition limit"));
    }
}
