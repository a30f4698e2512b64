//! Reads `--env` and `--env-file` into the environment variables for a sandbox or a command. Each
//! operation that has these options takes a [`Variables`].

pub(crate) use crate::formats::dotenv::is_variable_name as is_name;
use crate::{
    base::{
        Result, error, messages,
        values::{LocalPath, Pairs},
    },
    context::Context,
    formats::{dotenv, text_file},
};

/// The values of `--env` and `--env-file`, as the user typed them.
pub struct Variables {
    /// Each is `NAME=VALUE`, or a bare name whose value comes from abx's own environment.
    pub env: Vec<String>,
    pub env_file: Vec<LocalPath>,
}

impl Variables {
    /// Returns all the variables. A later file overrides an earlier one, and `--env` overrides
    /// every file. No message quotes a value, because it may be a secret.
    pub(crate) fn read(&self, ctx: &Context) -> Result<Pairs> {
        let mut pairs = Pairs::new();
        for path in &self.env_file {
            read_file(ctx, path, &mut pairs)?;
        }
        for word in &self.env {
            match (
                word.split_once('='),
                is_name(word).then(|| std::env::var(word)),
            ) {
                (Some((name, value)), _) if !name.is_empty() => {
                    _ = pairs.insert(name.into(), value.into())
                }
                (_, Some(Ok(value))) => _ = pairs.insert(word.clone(), value),
                // Only an upper-case word is quoted in the warning. One with lower-case letters may
                // be a value whose `NAME=` was left out.
                (_, Some(Err(_))) if *word == word.to_uppercase() => {
                    ctx.out.warn(messages::variable_not_set(word))
                }
                _ => {
                    return Err(error::invalid_key_value(
                        "--env",
                        messages::not_a_variable(),
                    ));
                }
            }
        }
        Ok(pairs)
    }
}

/// Adds the variables of one dotenv file to `pairs`, and warns about doubtful lines.
fn read_file(ctx: &Context, path: &LocalPath, pairs: &mut Pairs) -> Result<()> {
    let file = text_file::read_named_decoded(path)?;
    let entries = dotenv::parse(&file.text);
    for (line, _) in dotenv::skipped_lines(&file.text, &entries) {
        ctx.out.warn(messages::env_line_skipped(path, line));
    }
    for entry in entries {
        // `$NAME` gets no warning. It is passed on unexpanded, as with Docker's `--env-file`, and
        // the program in the sandbox may expand it.
        if let Some(doubt) = entry.doubt().filter(|_| !entry.has_reference()) {
            ctx.out.warn(messages::at_place(
                messages::place_line(path, entry.line),
                doubt,
            ));
        }
        let on_its_line = |problem| messages::on_line(entry.line, problem);
        let value = entry
            .value
            .ok_or_else(|| error::invalid_key_value(path, on_its_line(messages::bad_quoting())))?;
        if file.is_damaged(&value) {
            return Err(error::local_file_failed(
                path,
                on_its_line(messages::not_saved_as_text()),
            ));
        }
        pairs.insert(entry.name, value);
    }
    Ok(())
}
