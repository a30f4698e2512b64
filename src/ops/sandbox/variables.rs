//! `--env` and `--env-file`.

pub(crate) use crate::formats::dotenv::is_variable_name as is_name;
use crate::{
    base::{
        Result, error, messages,
        values::{LocalPath, Pairs},
    },
    context::Context,
    formats::{dotenv, text_file},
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
                // A word with lower-case letters may be a value that has lost its name.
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

fn read_file(ctx: &Context, path: &LocalPath, pairs: &mut Pairs) -> Result<()> {
    let file = text_file::read_named_decoded(path)?;
    let entries = dotenv::parse(&file.text);
    for (line, _) in dotenv::skipped_lines(&file.text, &entries) {
        ctx.out.warn(messages::env_line_skipped(path, line));
    }
    for entry in entries {
        // As with Docker's option, `$NAME` is passed on as it is. The program in the sandbox may expand it.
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
