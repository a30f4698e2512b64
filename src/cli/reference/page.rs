//! The content of the reference pages, independent of markup. There is one page for each command
//! and group, one for errors and one for settings. The sibling modules `markdown` and `man` render
//! them.

use crate::{
    args::{Arg, Effect},
    base::{error::CODES, messages, variable::Variable},
    cli::{
        sections,
        tree::{COMMANDS, Command, GLOBAL_OPTIONS},
    },
    config::KEYS,
    providers::PROVIDERS,
    ui::Profile,
};

const ERRORS: &str = "errors";
const SETTINGS: &str = "settings";

pub struct Page {
    /// The page's file name without its extension.
    pub stem: String,
    pub title: String,
    pub about: String,
    /// Each section's heading and content.
    pub sections: Vec<(String, Block)>,
}

pub enum Block {
    Text(Vec<Span>),
    /// A code block: its language and its text.
    Code(&'static str, String),
    /// The column headings and the rows.
    Table(Vec<String>, Vec<Vec<Span>>),
}

/// A piece of inline text.
pub enum Span {
    Plain(String),
    Code(String),
    /// A link: its text, and the stem of the page that it leads to.
    Link(String, String),
    /// A reference to the JSON Schema of this command's result.
    Schema(&'static Command),
}

/// Returns the stem of a command's page, such as `abx-sandbox-list`.
pub fn stem(command: &Command) -> String {
    command.title().replace(' ', "-")
}

impl Page {
    /// Returns every page, in the current language.
    pub fn all() -> impl Iterator<Item = Self> {
        COMMANDS
            .iter()
            .map(Self::of_command)
            .chain([Self::of_errors(), Self::of_settings()])
    }

    fn of_command(command: &'static Command) -> Self {
        let title = command.title();
        let about = command.about.get().into();
        let mut page = Self {
            stem: stem(command),
            title,
            about,
            sections: Vec::new(),
        };
        page.add(
            messages::heading_usage(),
            Block::Code("text", command.usage(&page.title)),
        );
        // From its first indented line on, `details` is laid out by hand. That part goes in a code
        // block to keep its layout.
        let details = command.details.map_or("", |details| details.get());
        let (prose, preformatted) = details.split_at(details.find("\n  ").unwrap_or(details.len()));
        page.add(
            messages::heading_description(),
            text([prose].into_iter().filter(|prose| !prose.is_empty()), plain),
        );
        page.add(
            String::new(),
            Block::Code("text", preformatted.trim_start_matches('\n').into()),
        );
        page.add(
            messages::heading_shortcuts(),
            text(command.shortcut, |path| code(format!("abx {path}"))),
        );
        page.add(messages::heading_aliases(), text(command.aliases, code));

        let child = |(name, child): (&str, &Command)| {
            [
                Span::Link(name.into(), stem(child)),
                plain(child.about.get()),
            ]
        };
        for (heading, commands) in sections::of(command) {
            page.add(heading, listing(commands.into_iter().map(child)));
        }
        let row = |arg: &Arg| [code(arg.synopsis()), plain(arg.description())];
        let shown = command.args.iter().filter(|arg| !arg.hidden);
        page.add(
            messages::heading_arguments(),
            listing(shown.clone().filter(|arg| arg.long.is_none()).map(row)),
        );
        page.add(
            messages::heading_options(),
            listing(shown.filter(|arg| arg.long.is_some()).map(row)),
        );
        if command.path.is_empty() {
            page.add(
                messages::heading_global_options(),
                listing(GLOBAL_OPTIONS.iter().map(row)),
            );
            let providers = PROVIDERS
                .iter()
                .map(|provider| [code(provider.id), plain(provider.about.get())]);
            page.add(messages::heading_providers(), listing(providers));
        }
        page.add(
            messages::heading_examples(),
            Block::Code("sh", command.examples.join("\n")),
        );
        if !command.is_group() {
            page.add_outcomes(command);
        }
        let others = [
            ("abx".into(), "abx"),
            (messages::heading_settings(), SETTINGS),
            (messages::heading_errors(), ERRORS),
        ];
        let others = others.into_iter().filter(|(_, stem)| *stem != page.stem);
        let others = text(others, |(name, stem)| Span::Link(name, stem.into()));
        page.add(messages::heading_see_also(), others);
        page
    }

    /// Adds the sections on a command's effect, required feature, JSON output and exit statuses.
    fn add_outcomes(&mut self, command: &'static Command) {
        let effect = match command.effect {
            Effect::Reads => messages::effect_reads(),
            Effect::Changes => messages::effect_changes(),
            Effect::Destroys => messages::effect_destroys(),
        };
        let effects = [effect]
            .into_iter()
            .chain(command.costs.then(messages::effect_costs));
        self.add(
            messages::heading_effect(),
            text([effects.collect::<Vec<_>>().join(" ")], plain),
        );
        self.add(
            messages::heading_feature(),
            text(command.needs, |feature| code(feature.name())),
        );
        self.add(messages::heading_json(), text([command], Span::Schema));
        let exits = if command.profile == Profile::Standard {
            messages::exits_standard()
        } else {
            messages::exits_by_code()
        };
        let passed = if command.passes_status {
            messages::exits_passed_on() + " "
        } else {
            String::new()
        };
        self.add(
            messages::heading_exit_status(),
            text([passed + &exits], plain),
        );
        let mut statuses: Vec<_> = command.errors().map(|code| code.exit).collect();
        statuses.sort_unstable();
        statuses.dedup();
        let rows = statuses.into_iter().map(|status| {
            let codes: Vec<_> = command
                .errors()
                .filter(|code| code.exit == status)
                .map(|code| code.name)
                .collect();
            vec![plain(status), plain(codes.join(", "))]
        });
        self.add(
            String::new(),
            Block::Table(
                vec![messages::heading_exit_status(), messages::heading_errors()],
                rows.collect(),
            ),
        );
    }

    fn of_errors() -> Self {
        let rows = CODES
            .iter()
            .map(|info| vec![code(info.name), plain(info.exit), plain(info.about.get())]);
        let headings = vec![
            messages::heading_name(),
            messages::heading_exit_status(),
            messages::heading_meaning(),
        ];
        let sections = vec![(
            messages::heading_errors(),
            Block::Table(headings, rows.collect()),
        )];
        Self {
            stem: ERRORS.into(),
            title: messages::heading_errors(),
            about: messages::about_errors(),
            sections,
        }
    }

    fn of_settings() -> Self {
        let rows = KEYS.iter().map(|key| {
            let variables = key.variables.join(", ");
            let default = key.default.unwrap_or_default();
            vec![
                code(key.name),
                code(variables),
                code(default),
                plain(key.help.get()),
            ]
        });
        let headings = vec![
            messages::heading_name(),
            messages::heading_variables(),
            messages::heading_default(),
            messages::heading_meaning(),
        ];
        let variables = Variable::ALL
            .iter()
            .map(|variable| [code(variable.name()), plain(variable.help().get())]);
        let sections = vec![
            (
                messages::heading_settings(),
                Block::Table(headings, rows.collect()),
            ),
            (messages::heading_environment_only(), listing(variables)),
        ];
        Self {
            stem: SETTINGS.into(),
            title: messages::heading_settings(),
            about: messages::about_settings(),
            sections,
        }
    }

    /// Adds a section unless its block is empty. With an empty heading, the block continues the
    /// previous section.
    fn add(&mut self, heading: String, block: Block) {
        let is_empty = match &block {
            Block::Text(spans) => spans.is_empty(),
            Block::Code(_, lines) => lines.is_empty(),
            Block::Table(_, rows) => rows.is_empty(),
        };
        self.sections
            .extend((!is_empty).then_some((heading, block)));
    }
}

fn plain(text: impl ToString) -> Span {
    Span::Plain(text.to_string())
}

fn code(text: impl ToString) -> Span {
    Span::Code(text.to_string())
}

/// Builds a paragraph with one span for each item. Renderers put commas between the spans.
fn text<T>(items: impl IntoIterator<Item = T>, span: impl Fn(T) -> Span) -> Block {
    Block::Text(items.into_iter().map(span).collect())
}

/// Builds a table of names and their meanings.
fn listing(rows: impl Iterator<Item = [Span; 2]>) -> Block {
    Block::Table(
        vec![messages::heading_name(), messages::heading_meaning()],
        rows.map(Vec::from).collect(),
    )
}
