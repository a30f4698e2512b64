//! `--env` and `--env-file`.

use crate::{
    Result,
    cli::Context,
    config::{dotenv, text_file},
    error, say,
    values::{LocalPath, Pairs},
};

pub struct Variables {
    /// `NAME=VALUE`, or a name whose value is ours.
    pub env: Vec<String>,
    pub env_file: Vec<LocalPath>,
}

impl Variables {
    /// A later file wins over an earlier one, and `--env` over all. No message quotes a value.
    pub(crate) fn read(&self, ctx: &Context) -> Result<Pairs> {
        let mut pairs = Pairs::new();
        for path in &self.env_file {
            let text = text_file::read_named(path)?;
            let entries = dotenv::parse(&text);
            for (line, _) in dotenv::near_misses(&text, &entries).iter().filter(|(_, name)| is_name(name)) {
                ctx.out.warn(say::env_line_skipped(path, line));
            }
            for entry in entries {
                let open = || error::invalid_key_value(path, say::env_quote_open(entry.line));
                pairs.insert(entry.name.clone(), entry.value.clone().ok_or_else(open)?);
            }
        }
        for word in &self.env {
            match (word.split_once('='), is_name(word).then(|| std::env::var(word))) {
                (Some((name, value)), _) if !name.is_empty() => _ = pairs.insert(name.into(), value.into()),
                (_, Some(Ok(value))) => _ = pairs.insert(word.clone(), value),
                // A word with lower-case letters may be a value that has lost its name.
                (_, Some(Err(_))) if *word == word.to_uppercase() => ctx.out.warn(say::variable_not_set(word)),
                _ => return Err(error::invalid_key_value("--env", say::not_a_variable())),
            }
        }
        Ok(pairs)
    }
}

pub(crate) fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
