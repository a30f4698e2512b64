//! Builds the contents of `generated/` from the command table: reference pages in both languages,
//! man pages, completion scripts and JSON Schemas. `tests/generated.rs` writes those files, and
//! fails when they are stale.
//!
//! `page` decides what each page says, and `markdown` and `man` render it.

mod man;
mod markdown;
mod page;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use self::page::{Page, stem};
use super::{completion::SCRIPTS, tree::COMMANDS};
use crate::{
    base::Lang,
    handlers::mcp::tools::{TOOLS, Tool},
};

/// Returns each file's text by its path under `generated/`. It switches the language of the whole
/// process while it runs, and restores it afterwards.
pub fn files() -> BTreeMap<String, String> {
    let mut files = BTreeMap::from([("index.md".into(), markdown::INDEX.into())]);
    let before = Lang::current();
    for (lang, folder) in [(Lang::Zh, "zh"), (Lang::En, "en")] {
        lang.make_current();
        files.extend(Page::all().map(|page| {
            (
                format!("reference/{folder}/{}.md", page.stem),
                markdown::render(&page),
            )
        }));
    }
    // The loop above ends in English, which is the language of the man pages.
    files.extend(Page::all().map(|page| {
        (
            format!("man/{}.1", man::name(&page.stem)),
            man::render(&page),
        )
    }));
    for (shortcut, command) in COMMANDS
        .iter()
        .filter_map(|command| Some((command.shortcut?, command)))
    {
        files.insert(
            format!("man/abx-{shortcut}.1"),
            format!(".so man1/{}.1\n", stem(command)),
        );
    }
    files.extend(SCRIPTS.map(|(_, script, file)| (format!("completions/{file}"), script.into())));
    files.extend(
        schemas().map(|(name, schema)| (format!("schemas/{name}.json"), format!("{schema:#}\n"))),
    );
    before.make_current();
    files
}

/// Returns each JSON Schema with its path under `schemas/`, without the extension.
fn schemas() -> impl Iterator<Item = (String, Value)> {
    let others = [
        ("template", crate::formats::template_manifest::schema()),
        (
            "plugins/manifest",
            schemars::schema_for!(crate::providers::plugin::manifest::Manifest).to_value(),
        ),
        (
            "spec/agents",
            crate::ops::workspace::agent::catalog::schema(),
        ),
        ("plugins/epp-1", crate::drivers::protocol_schema()),
        (
            "mcp/tools",
            json!(TOOLS.iter().map(Tool::describe).collect::<Vec<_>>()),
        ),
    ];
    let commands = COMMANDS.iter().filter(|command| !command.is_group());
    commands
        .map(|command| (stem(command), command.result_schema()))
        .chain(others.map(|(name, schema)| (name.into(), schema)))
}
