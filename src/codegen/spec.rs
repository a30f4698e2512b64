//! Parses the YAML files under `spec/` into structs that mirror them. The rest of the spec compiler
//! works on these structs. Each struct rejects unknown keys, so a typo fails the build.
//!
//! Doc comments on types that derive `JsonSchema`, and on their fields, are copied into the
//! generated JSON Schemas (see `schemas`). Editing one makes those files stale.

use std::{fs, path::Path};

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::DeserializeOwned, de::Error as _};
use serde_json::Value as Json;
use serde_yaml::Value;

use super::spec_error::{Result, SpecError, Within, find};

/// Parses one YAML file, with its merge keys (`<<`) applied and any byte order mark ignored.
pub fn read<T: DeserializeOwned>(root: &Path, file: &str) -> Result<T> {
    let parse = || -> Result<T> {
        let text = fs::read_to_string(root.join(file)).map_err(|error| {
            SpecError::new(error.to_string(), "restore the file, saved as UTF-8")
        })?;
        let mut value: Value = serde_yaml::from_str(text.trim_start_matches('\u{feff}'))?;
        value.apply_merge()?;
        Ok(serde_yaml::from_value(value)?)
    };
    parse().within(file)
}

/// Deserializes each entry of a mapping separately, so that an error can name its entry. `what` is
/// the word for an entry in that error, such as "type".
pub fn entries<T: DeserializeOwned>(
    what: &str,
    raw: IndexMap<String, Value>,
) -> Result<IndexMap<String, T>> {
    raw.into_iter()
        .map(|(name, value)| {
            let entry = serde_yaml::from_value(value).within(format!("{what} `{name}`"))?;
            Ok((name, entry))
        })
        .collect()
}

/// For the schema of a key that has a short form.
#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[allow(dead_code)]
pub enum Either<A, B> {
    Short(A),
    Long(B),
}

/// One parsed file of `spec/commands/`.
pub struct CommandFile {
    pub name: String,
    pub types: IndexMap<String, Type>,
    pub groups: Vec<Group>,
    pub commands: Vec<Command>,
    pub tools: Vec<Tool>,
}

/// Returns the paths of a folder's YAML files, relative to the package and sorted.
pub fn yaml_files(root: &Path, folder: &str) -> Result<Vec<String>> {
    let listing = fs::read_dir(root.join(folder))
        .map_err(|error| SpecError::new(error.to_string(), "restore the directory"))
        .within(folder)?;
    let mut paths: Vec<String> = listing
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| {
            !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"))
        })
        .map(|name| format!("{folder}/{name}"))
        .collect();
    paths.sort();
    Ok(paths)
}

/// Reads the shell scripts that commands may run, by file name.
pub fn scripts(root: &Path) -> Result<IndexMap<String, String>> {
    const FOLDER: &str = "spec/scripts";
    let read = || {
        let mut scripts = IndexMap::new();
        for entry in fs::read_dir(root.join(FOLDER))? {
            let entry = entry?;
            // A checkout on Windows may have CRLF line endings, which break the sandbox's shell.
            let text = fs::read_to_string(entry.path())?
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n");
            scripts.insert(entry.file_name().to_string_lossy().into_owned(), text);
        }
        scripts.sort_keys();
        std::io::Result::Ok(scripts)
    };
    read()
        .map_err(|error| SpecError::new(error.to_string(), "restore the scripts, saved as UTF-8"))
        .within(FOLDER)
}

/// Parses every file of `spec/commands/`.
pub fn command_files(root: &Path) -> Result<Vec<CommandFile>> {
    let shared_args = read(root, SHARED_ARGS)?;
    yaml_files(root, "spec/commands")?
        .into_iter()
        .map(|name| command_file(root, name, &shared_args))
        .collect()
}

const SHARED_ARGS: &str = "spec/args.yaml";

/// Replaces each `use: NAME` among an entry's arguments with that argument of `spec/args.yaml`.
/// Keys beside `use` override the shared ones.
fn expand_shared_args(
    entry: &mut Value,
    shared_args: &IndexMap<String, serde_yaml::Mapping>,
) -> Result<()> {
    let args = entry.get_mut("args").and_then(Value::as_sequence_mut);
    for arg in args.into_iter().flatten().filter_map(Value::as_mapping_mut) {
        let Some(name) = arg.remove("use") else {
            continue;
        };
        let shared = find(
            "shared argument",
            name.as_str().unwrap_or_default(),
            shared_args,
        )?;
        *arg = shared.clone().into_iter().chain(arg.clone()).collect();
    }
    Ok(())
}

/// Parses the command file at `name`, a path relative to the package.
fn command_file(
    root: &Path,
    name: String,
    shared_args: &IndexMap<String, serde_yaml::Mapping>,
) -> Result<CommandFile> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Raw {
        /// A place for YAML anchors; nothing reads it.
        #[serde(default, rename = "shared")]
        _shared: Value,
        #[serde(default)]
        types: IndexMap<String, Value>,
        #[serde(default)]
        commands: Vec<Value>,
        #[serde(default)]
        tools: Vec<Tool>,
    }
    let raw: Raw = read(root, &name)?;
    let types = entries("type", raw.types).within(&name)?;
    let mut groups = Vec::new();
    let mut commands = Vec::new();
    for mut entry in raw.commands {
        let label = |key| {
            entry
                .get(key)
                .and_then(Value::as_str)
                .map(|path| format!("{key} `{path}`"))
        };
        match (label("group"), label("command")) {
            (Some(place), _) => {
                groups.push(serde_yaml::from_value(entry).within(place).within(&name)?)
            }
            (None, place) => {
                let place =
                    place.unwrap_or_else(|| format!("entry {}", groups.len() + commands.len() + 1));
                expand_shared_args(&mut entry, shared_args)
                    .within(&place)
                    .within(&name)?;
                commands.push(Command::read(entry).within(place).within(&name)?);
            }
        }
    }
    Ok(CommandFile {
        name,
        types,
        groups,
        commands,
        tools: raw.tools,
    })
}

/// A sentence in both languages.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `en` and `zh`")]
pub struct Text {
    #[serde(deserialize_with = "not_blank")]
    pub en: String,
    #[serde(deserialize_with = "not_blank")]
    pub zh: String,
}

fn not_blank<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<String, D::Error> {
    Some(String::deserialize(deserializer)?)
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| D::Error::custom("an `en` or `zh` text is blank"))
}

impl ToTokens for Text {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { en, zh } = self;
        tokens.extend(quote!(crate::base::Text { en: #en, zh: #zh }));
    }
}

/// An output template: one for both languages, or one for each.
#[derive(Clone, JsonSchema)]
#[schemars(untagged)]
pub enum Template {
    Same(String),
    Translated(Text),
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self::Same(text)),
            other => serde_yaml::from_value(other)
                .map(Self::Translated)
                .map_err(D::Error::custom),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Type {
    pub about: String,
    #[serde(default)]
    pub fields: IndexMap<String, Field>,
    /// The values of an enum, in place of `fields`.
    #[serde(default, rename = "enum")]
    pub values: Vec<String>,
    /// A service may send other values too, which are passed on as they are.
    #[serde(default)]
    pub open: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Field {
    #[serde(rename = "type")]
    pub shape: String,
    /// The field's name in a reply, where that differs, or a minijinja expression over the reply's fields.
    pub from: Option<String>,
    pub about: Option<String>,
    #[serde(default)]
    pub flatten: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub group: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub profile: Profile,
    pub about: Text,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Debug, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Standard,
    Extension,
    Native,
}

/// Implements `ToTokens` for enums by writing `Enum::Variant`. The library must define an enum with
/// the same name and variants, which the generated code imports.
macro_rules! emitted_by_name {
    ($($kind:ident),*) => {$(
        impl ToTokens for $kind {
            fn to_tokens(&self, tokens: &mut TokenStream) {
                let variant = quote::format_ident!("{}", format!("{self:?}"));
                tokens.extend(quote!($kind::#variant));
            }
        }
    )*};
}

emitted_by_name!(Effect, Profile, Suggestions, TimeUnit);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub command: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    #[serde(default)]
    pub former_names: Vec<String>,
    pub shortcut: Option<String>,
    pub profile: Profile,
    pub effect: Effect,
    /// A cloud or a language model may charge for it.
    #[serde(default)]
    pub costs: bool,
    /// It exits with the status of what it ran.
    #[serde(default)]
    pub passes_status: bool,
    pub about: Text,
    pub details: Option<Text>,
    pub needs: Option<String>,
    #[serde(default)]
    #[schemars(with = "Vec<Either<SharedArg, Arg>>")]
    pub args: Vec<Arg>,
    #[serde(default)]
    pub examples: Vec<String>,
    #[serde(default)]
    pub variants: Vec<Action>,
}

impl Command {
    /// The keys of an `Action` that may also be written directly in a command.
    pub const ACTION_KEYS: [&str; 9] = [
        "call", "script", "handler", "confirm", "result", "feed", "show", "on", "exit",
    ];

    /// Deserializes a command. Action keys written directly in it become its last variant.
    fn read(mut entry: Value) -> Result<Self> {
        let mut inline = serde_yaml::Mapping::new();
        for key in Self::ACTION_KEYS {
            if let Some(value) = entry.as_mapping_mut().and_then(|keys| keys.remove(key)) {
                inline.insert(key.into(), value);
            }
        }
        let mut command: Self = serde_yaml::from_value(entry).map_err(|error| {
            // serde's list of expected keys lacks the action keys, which were removed above. Add
            // them if the unknown key is in the command itself, and not in a nested mapping.
            let action_keys: String = Self::ACTION_KEYS.map(|key| format!(", `{key}`")).concat();
            let is_command_key = error.to_string().contains("one of `command`");
            if is_command_key {
                serde_yaml::Error::custom(format!("{error}{action_keys}"))
            } else {
                error
            }
        })?;
        if !inline.is_empty() {
            command
                .variants
                .push(serde_yaml::from_value(inline.into())?);
        }
        Ok(command)
    }
}

/// A tool of the MCP server.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub tool: String,
    pub effect: Effect,
    pub needs: String,
    pub about: Text,
    #[serde(default)]
    pub args: Vec<Arg>,
    pub call: String,
    pub result: String,
}

/// The most that it can do.
#[derive(Clone, Copy, PartialEq, Deserialize, Debug, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Reads,
    Changes,
    /// It may delete or replace something, or runs whatever it is given.
    Destroys,
}

/// What a shell offers for an argument.
#[derive(Clone, Copy, Deserialize, Debug, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Suggestions {
    Files,
    Providers,
    Sandboxes,
    Settings,
    Templates,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Debug, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ArgType {
    Flag,
    String,
    Secret,
    Integer,
    Number,
    Seconds,
    Path,
    RemotePath,
    Time,
    Choice,
    CommaList,
    Pairs,
    JsonObject,
    MetadataFilter,
    SandboxRef,
    TemplateRef,
    VolumeRef,
    OutputFormat,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arg {
    /// `--name` for an option, a bare name for a positional argument.
    pub name: String,
    pub short: Option<char>,
    /// The `$name` in bindings, where the one made from `name` is taken.
    pub var: Option<String>,
    #[serde(rename = "type")]
    pub kind: ArgType,
    pub help: Text,
    pub value_name: Option<String>,
    #[schemars(with = "Option<Json>")]
    pub default: Option<Value>,
    pub required: Option<bool>,
    pub required_unless: Option<String>,
    #[serde(default, deserialize_with = "one_or_several")]
    #[schemars(with = "Either<String, Vec<String>>")]
    pub conflicts_with: Vec<String>,
    pub requires: Option<String>,
    /// Without this other argument it is accepted, with a warning that it has no effect.
    pub only_with: Option<String>,
    /// The key of `config.yaml` that this option overrides.
    pub setting: Option<String>,
    /// Paths, sandboxes and templates follow from the type.
    pub suggests: Option<Suggestions>,
    #[serde(default)]
    pub choices: Vec<String>,
    pub min: Option<i64>,
    pub max: Option<i64>,
    #[serde(default)]
    pub many: bool,
    #[serde(default)]
    pub rest: bool,
    #[serde(default)]
    pub value_optional: bool,
    #[serde(default)]
    pub hidden: bool,
    #[serde(default)]
    pub ignored: bool,
    /// A flag that asks for what happens anyway.
    #[serde(default)]
    pub implied: bool,
    #[serde(default)]
    pub extended_syntax: bool,
}

/// An argument of `spec/args.yaml`. Any key of an argument may stand beside `use`, and overrides the shared one.
#[derive(JsonSchema)]
#[allow(dead_code)]
struct SharedArg {
    #[schemars(rename = "use")]
    name: String,
}

/// Deserializes either one string or a list of strings.
fn one_or_several<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(name) => Ok(vec![name]),
        names => serde_yaml::from_value(names).map_err(D::Error::custom),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    /// Chosen when any of these arguments is given.
    #[serde(default)]
    pub when: Vec<String>,
    pub call: Option<Call>,
    pub script: Option<Script>,
    pub handler: Option<Handler>,
    pub confirm: Option<Text>,
    pub result: Option<String>,
    pub feed: Option<Feed>,
    #[serde(default, deserialize_with = "text_or_parts")]
    #[schemars(with = "Either<Template, Show>")]
    pub show: Show,
    #[serde(default)]
    pub on: IndexMap<u16, Reaction>,
    /// A minijinja expression over `result` that gives the exit status. `true` counts as 1.
    pub exit: Option<String>,
}

/// The `with:` of a call, which maps each parameter's name to its value, such as a `$argument` or a
/// literal.
pub type Bindings = IndexMap<String, Value>;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub operation: String,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Json>")]
    pub with: Bindings,
    pub each: Option<Box<Each>>,
    pub pages: Option<Pages>,
    pub sort: Option<Sort>,
    /// The part of the reply that fills the result: a field's name, or a minijinja expression.
    pub take: Option<String>,
    pub poll: Option<Poll>,
    /// Another call to envd, which must succeed before this one is made. Its reply is not used.
    pub first: Option<Box<Call>>,
    /// Another call to make if this one is refused with a certain status.
    pub otherwise: Option<Box<Otherwise>>,
}

/// Repeats a call while its `feed` follows, until the sandbox stops.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Poll {
    /// The parameter that takes the time from which items are wanted.
    pub since: String,
    pub unit: TimeUnit,
    /// Looks whether the sandbox has stopped even when the feed does not follow.
    #[serde(default)]
    pub always_checks_sandbox: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Otherwise {
    pub on: u16,
    pub call: Call,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The script's file under `spec/scripts/`.
    pub file: String,
    /// The arguments that become `$1`, `$2` and so on.
    #[serde(default)]
    pub with: Vec<String>,
    /// The field of the result that the lines fill; the others take the arguments of their names.
    pub into: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handler {
    pub function: String,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Json>")]
    pub with: Bindings,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Each {
    pub item: String,
    #[serde(rename = "in")]
    pub list: Option<String>,
    /// An operation that returns the sandboxes, in place of `in`.
    pub from: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pages {
    #[schemars(with = "Json")]
    pub limit: Value,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sort {
    pub by: Vec<String>,
    #[schemars(with = "Option<Json>")]
    pub order: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Feed {
    pub of: String,
    /// Whether items keep coming, which makes the JSON one line for each.
    #[schemars(with = "Json")]
    pub follow: Value,
    /// A minijinja expression over `item` and the arguments. Only items for which it holds are printed.
    #[serde(rename = "where")]
    pub filter: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    pub header: Option<Template>,
    pub text: Option<Template>,
    /// Like `text`, but under `--json` too the sentence is printed, and not the result.
    pub message: Option<Template>,
    pub line: Option<Template>,
    #[serde(default)]
    pub table: Vec<Cell>,
    #[serde(default)]
    pub fields: Vec<Cell>,
    pub empty: Option<Template>,
    pub more: Option<Template>,
    pub footer: Option<Template>,
    #[serde(default)]
    pub gap: bool,
    /// The field of the result that holds the rows, where the result is not itself the list.
    pub rows: Option<String>,
    /// The field of the result that is printed as JSON, in place of the whole.
    pub json: Option<String>,
}

/// Deserializes `show`, where `show: TEMPLATE` is short for `show: {text: TEMPLATE}`.
fn text_or_parts<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Show, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let show = if value.is_string() || value.get("en").or(value.get("zh")).is_some() {
        serde_yaml::from_value(value).map(|text| Show {
            text: Some(text),
            ..Show::default()
        })
    } else {
        serde_yaml::from_value(value)
    };
    show.map_err(D::Error::custom)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cell {
    pub label: Template,
    pub value: Template,
}

/// What an HTTP status means to one command.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reaction {
    pub show: Option<Template>,
    pub error: Option<String>,
    pub skip: Option<String>,
}
