//! The contents of `generated/`: reference pages in both languages, and the JSON Schema of what
//! each command prints under `--json`. A test writes them, and fails when they are stale.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use serde_json::json;

use super::tree::{Arg, COMMANDS, Command, GLOBAL_OPTIONS, Profile};
use crate::{Lang, config::KEYS, error::CODES, provider::PROVIDERS, results::Failure, say};

/// Each file by its path. It switches the language of the whole process while it works.
pub fn files() -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    let before = Lang::current();
    for (lang, folder) in [(Lang::En, "en"), (Lang::Zh, "zh")] {
        lang.make_current();
        let pages = COMMANDS.iter().map(|command| (stem(command), command_page(command)));
        let pages = pages.chain([("errors".into(), errors_page()), ("settings".into(), settings_page())]);
        files.extend(pages.map(|(name, page)| (format!("reference/{folder}/{name}.md"), page)));
    }
    before.make_current();
    let commands = COMMANDS.iter().filter(|command| !command.is_group());
    files.extend(commands.map(|command| (format!("schemas/{}.json", stem(command)), schema(command))));
    let manifest = schemars::schema_for!(crate::plugin::manifest::Manifest).to_value();
    for (name, schema) in [("manifest", manifest), ("epp-1", crate::drivers::protocol_schema())] {
        files.insert(format!("schemas/plugins/{name}.json"), format!("{schema:#}\n"));
    }
    let tools = json!(super::tools::TOOLS.iter().map(super::tools::Tool::describe).collect::<Vec<_>>());
    files.insert("schemas/mcp/tools.json".into(), format!("{tools:#}\n"));
    files
}

fn title(command: &Command) -> String {
    format!("abx {}", command.path).trim_end().into()
}

fn stem(command: &Command) -> String {
    title(command).replace(' ', "-")
}

fn schema(command: &Command) -> String {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut shapes: Vec<_> = command.results.iter().map(|result| result(&mut generator)).collect();
    shapes.push(generator.subschema_for::<Failure>());
    let document = json!({
        "$schema": generator.settings().meta_schema,
        "title": title(command),
        "anyOf": shapes,
        "$defs": generator.definitions(),
    });
    format!("{document:#}\n")
}

fn command_page(command: &Command) -> String {
    let name = title(command);
    let mut page = Page::new(&name, command.about.get());
    if let Some(details) = command.details {
        page.paragraph(&escape(details.get()));
    }
    page.section(say::heading_usage(), &format!("```text\n{}\n```", command.usage(&name)));
    page.section(say::heading_shortcuts(), &code_list(command.shortcut.map(|path| format!("abx {path}"))));
    page.section(say::heading_aliases(), &code_list(command.aliases));

    let link =
        |(name, child): (&str, &Command)| vec![format!("[`{name}`]({}.md)", stem(child)), escape(child.about.get())];
    page.listing(say::heading_commands(), command.children().map(link));
    let row = |arg: &Arg| vec![format!("`{}`", arg.synopsis()), escape(&arg.description())];
    let shown = command.args.iter().filter(|arg| !arg.hidden);
    page.listing(say::heading_arguments(), shown.clone().filter(|arg| arg.long.is_none()).map(row));
    page.listing(say::heading_options(), shown.filter(|arg| arg.long.is_some()).map(row));
    if command.path.is_empty() {
        page.listing(say::heading_global_options(), GLOBAL_OPTIONS.iter().map(row));
        let provider =
            |provider: &crate::provider::Provider| vec![format!("`{}`", provider.id), escape(provider.about.get())];
        page.listing(say::heading_providers(), PROVIDERS.iter().map(provider));
    }
    if !command.examples.is_empty() {
        page.section(say::heading_examples(), &format!("```sh\n{}\n```", command.examples.join("\n")));
    }
    page.section(say::heading_feature(), &code_list(command.needs.map(|feature| feature.name())));
    if !command.is_group() {
        page.section(say::heading_json(), &format!("[{0}.json](../../schemas/{0}.json)", stem(command)));
        let exits = if command.profile == Profile::Standard { say::exits_standard() } else { say::exits_by_code() };
        page.section(say::heading_exit_status(), &exits);
    }
    page.0
}

fn errors_page() -> String {
    let mut page = Page::new(&say::heading_errors(), "");
    let rows =
        CODES.iter().map(|code| vec![format!("`{}`", code.name), code.exit.to_string(), escape(code.about.get())]);
    page.paragraph(&table(&[say::heading_name(), say::heading_exit_status(), say::heading_meaning()], rows));
    page.0
}

fn settings_page() -> String {
    let mut page = Page::new(&say::heading_settings(), "");
    let rows = KEYS.iter().map(|key| {
        vec![format!("`{}`", key.name), code_list(key.variables), code_list(key.default), key.help.get().into()]
    });
    let headings = [say::heading_name(), say::heading_variables(), say::heading_default(), say::heading_meaning()];
    page.paragraph(&table(&headings, rows));
    page.0
}

struct Page(String);

impl Page {
    fn new(title: &str, about: &str) -> Self {
        let description = if about.is_empty() { title } else { about };
        let mut page =
            Self(format!("---\ntitle: {}\ndescription: {}\n---\n\n# {title}\n", json!(title), json!(description)));
        page.paragraph(&escape(about));
        page
    }

    fn paragraph(&mut self, text: &str) {
        if !text.is_empty() {
            self.0 += &format!("\n{}\n", text.trim_end());
        }
    }

    fn section(&mut self, heading: String, text: &str) {
        if !text.is_empty() {
            self.paragraph(&format!("## {heading}\n\n{text}"));
        }
    }

    fn listing(&mut self, heading: String, rows: impl Iterator<Item = Vec<String>>) {
        self.section(heading, &table(&[say::heading_name(), say::heading_meaning()], rows));
    }
}

/// Empty where there are no rows.
fn table(headings: &[String], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let body: String = rows.map(|row| line(&row)).collect();
    if body.is_empty() { body } else { format!("{}{}|\n{body}", line(headings), "|---".repeat(headings.len())) }
}

fn code_list(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ")
}

fn escape(text: &str) -> String {
    text.replace('|', r"\|").replace('<', r"\<").replace('[', r"\[").replace('*', r"\*")
}
