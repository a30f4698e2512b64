//! Compiles the `args:` of a command or an MCP tool, for `commands` and `tools`. It checks the
//! arguments, and generates two things for each: its row in the table that the parser and help
//! read, and the statement that reads its value when the command runs.

use heck::{ToKebabCase, ToShoutySnakeCase, ToSnakeCase};
use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::quote;
use serde_yaml::Value;

use super::{
    binding::local,
    shape::{Shape, option_tokens},
    spec::{Arg, ArgType, Suggestions},
    spec_error::{Result, SpecError, Within, ensure},
};

impl Arg {
    /// Returns the name by which bindings and templates refer to this argument.
    pub fn variable(&self) -> String {
        self.var
            .clone()
            .unwrap_or_else(|| self.name.to_snake_case())
    }

    /// Returns an option's name without `--`, or `None` for a positional argument.
    fn long(&self) -> Option<&str> {
        self.name.strip_prefix("--")
    }

    fn is_many(&self) -> bool {
        self.many || self.rest || self.kind == ArgType::Pairs
    }

    /// Returns `required` if the spec sets it. Otherwise only a positional argument is required,
    /// and only if it has neither `default` nor `required_unless`.
    fn is_required(&self) -> bool {
        self.required.unwrap_or(
            self.long().is_none() && self.default.is_none() && self.required_unless.is_none(),
        )
    }

    fn default_text(&self) -> Option<String> {
        match self.default.as_ref()? {
            Value::String(text) => Some(text.clone()),
            other => serde_yaml::to_string(other)
                .ok()
                .map(|text| text.trim_end().to_owned()),
        }
    }

    fn choices(&self) -> Vec<&str> {
        match self.kind {
            ArgType::OutputFormat => vec!["pretty", "json"],
            _ => self.choices.iter().map(String::as_str).collect(),
        }
    }

    /// Returns the Rust type of one value, and the shape that a binding or a template sees.
    fn value(&self) -> (TokenStream, Shape) {
        match self.kind {
            ArgType::Flag => (quote!(bool), Shape::Boolean),
            ArgType::String | ArgType::Choice => (quote!(String), Shape::String),
            ArgType::OutputFormat => (quote!(crate::ui::out::Format), Shape::Nothing),
            ArgType::Secret => (quote!(crate::base::Secret), Shape::Secret),
            ArgType::Integer | ArgType::Seconds => (quote!(i64), Shape::Integer),
            ArgType::Number => (quote!(f64), Shape::Number),
            ArgType::Path => (quote!(crate::base::values::LocalPath), Shape::String),
            ArgType::RemotePath => (quote!(crate::base::values::RemotePath), Shape::String),
            ArgType::Time => (quote!(crate::base::Timestamp), Shape::Time),
            ArgType::CommaList => (quote!(crate::base::values::CommaList), Shape::String),
            ArgType::Pairs => (
                quote!((String, String)),
                Shape::Map(Box::new(Shape::String)),
            ),
            ArgType::JsonObject => (quote!(crate::base::values::JsonObject), Shape::Object),
            ArgType::MetadataFilter => (quote!(crate::base::values::MetadataFilter), Shape::String),
            ArgType::SandboxRef => (quote!(crate::base::values::SandboxRef), Shape::String),
            ArgType::TemplateRef => (quote!(crate::base::values::TemplateRef), Shape::String),
            ArgType::VolumeRef => (quote!(crate::base::values::VolumeRef), Shape::String),
        }
    }

    /// Returns the shape of the whole argument, which is a list if it repeats and optional if it
    /// may be absent.
    pub fn shape(&self) -> Shape {
        let (_, shape) = self.value();
        match self.kind {
            ArgType::Flag | ArgType::Pairs => shape,
            _ if self.is_many() => shape.list(),
            _ if self.is_required() || self.default.is_some() => shape,
            _ => shape.optional(),
        }
    }

    /// Generates the statement that reads the argument into its local variable. In the generated
    /// code, `given` holds the parsed arguments.
    pub fn reader(&self) -> TokenStream {
        let name = self.variable();
        let (rust, _) = self.value();
        let local = local(&name);
        match self.shape() {
            Shape::Boolean => quote!(let #local = given.has(#name);),
            Shape::Map(_) => {
                quote!(let #local: crate::base::values::Pairs = given.many::<#rust>(#name)?.into_iter().collect();)
            }
            Shape::List(_) => quote!(let #local = given.many::<#rust>(#name)?;),
            Shape::Optional(_) => quote!(let #local = given.optional::<#rust>(#name)?;),
            _ => quote!(let #local = given.one::<#rust>(#name)?;),
        }
    }

    /// Generates the `args::Arg` value that describes this argument at run time.
    pub fn row(&self) -> TokenStream {
        let Self {
            help,
            conflicts_with,
            rest,
            value_optional,
            ignored,
            extended_syntax,
            ..
        } = self;
        let id = self.variable();
        let required = self.is_required();
        let many = self.is_many();
        let choices = self.choices();
        let value_name = match self.kind {
            ArgType::Flag => None,
            ArgType::Pairs => Some("KEY=VALUE".to_owned()),
            _ => Some(
                self.value_name
                    .clone()
                    .unwrap_or_else(|| self.name.to_shouty_snake_case()),
            ),
        };
        let [value_name, default, required_unless, requires] = [
            value_name,
            self.default_text(),
            self.required_unless.clone(),
            self.requires.clone(),
        ]
        .map(option_tokens);
        let only_with = option_tokens(self.only_with.as_ref());
        let setting = option_tokens(self.setting.as_deref().map(super::settings::key));
        let long = option_tokens(self.long());
        let short = option_tokens(self.short);
        let min = option_tokens(self.min);
        let max = option_tokens(self.max);
        let hidden = self.hidden || *ignored;
        let rounds_up = self.kind == ArgType::Seconds;
        let kind = format!("{:?}", self.kind).to_kebab_case();
        let is_sandbox = self.kind == ArgType::SandboxRef;
        let suggests = option_tokens(self.suggests.or(match self.kind {
            ArgType::Path => Some(Suggestions::Files),
            ArgType::SandboxRef => Some(Suggestions::Sandboxes),
            ArgType::TemplateRef => Some(Suggestions::Templates),
            _ => None,
        }));
        quote!(Arg {
            id: #id, kind: #kind, suggests: #suggests, long: #long, short: #short, value_name: #value_name, help: #help, default: #default,
            choices: &[#(#choices),*], min: #min, max: #max, rounds_up: #rounds_up, required: #required,
            required_unless: #required_unless, conflicts_with: &[#(#conflicts_with),*], requires: #requires, only_with: #only_with,
            setting: #setting, is_sandbox: #is_sandbox, many: #many, rest: #rest,
            value_optional: #value_optional, hidden: #hidden, ignored: #ignored, extended_syntax: #extended_syntax,
        })
    }

    /// Checks that this argument's keys agree, and that the arguments it refers to are among
    /// `siblings`.
    fn check(&self, siblings: &[Arg]) -> Result<()> {
        let word = self.long().unwrap_or(&self.name);
        ensure(
            word.starts_with(|c: char| c.is_ascii_lowercase())
                && word
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)),
            "the name is malformed",
            "write `--some-option`, or `some_name` for a positional argument",
        )?;
        let option_only = self.short.is_some() || self.kind == ArgType::Flag || self.value_optional;
        ensure(
            !option_only || self.long().is_some(),
            "only an option can be a flag or have `short`",
            "start the name with `--`",
        )?;
        let choices_fit = self.kind == ArgType::CommaList
            || (self.kind == ArgType::Choice) != self.choices.is_empty();
        ensure(
            choices_fit,
            "`type: choice` and `choices` go together",
            "give both or neither",
        )?;
        ensure(
            self.kind != ArgType::OutputFormat || self.default.is_some(),
            "a format has no default",
            "add `default: pretty`",
        )?;
        if let Some(default) = self.default_text() {
            let choices = self.choices();
            if !choices.is_empty() && !choices.contains(&default.as_str()) {
                return Err(SpecError::unknown("default", &default, choices));
            }
            let range = self.min.unwrap_or(i64::MIN)..=self.max.unwrap_or(i64::MAX);
            let fits = self.value().1 != Shape::Integer
                || default.parse().is_ok_and(|number| range.contains(&number));
            ensure(
                fits,
                format!("the default `{default}` would be refused"),
                "use a whole number within `min` and `max`",
            )?;
        }
        for other in self
            .required_unless
            .iter()
            .chain(&self.conflicts_with)
            .chain(&self.requires)
            .chain(&self.only_with)
        {
            if !siblings.iter().any(|sibling| sibling.variable() == *other) {
                return Err(SpecError::unknown(
                    "argument",
                    other,
                    siblings.iter().map(Arg::variable),
                ));
            }
        }
        Ok(())
    }
}

/// Checks each argument's own keys and references.
pub fn check_each(args: &[Arg]) -> Result<()> {
    args.iter()
        .try_for_each(|arg| arg.check(args).within(format!("argument `{}`", arg.name)))
}

/// Runs `check_each`, and the checks that a command line needs: no spelling clashes with another
/// argument or a global option, and the order of positional arguments is unambiguous.
pub fn check(args: &[Arg], globals: &[Arg]) -> Result<()> {
    let mut taken: IndexMap<String, String> = IndexMap::new();
    let global_count = globals.len();
    for (index, arg) in globals.iter().chain(args).enumerate() {
        let owner = format!(
            "{} `{}`",
            if index < global_count {
                "the global option"
            } else {
                "argument"
            },
            arg.name
        );
        let spellings = [
            arg.long().map(|_| arg.name.clone()),
            arg.short.map(|c| format!("-{c}")),
            Some(format!("${}", arg.variable())),
        ];
        for spelling in spellings.into_iter().flatten() {
            if let Some(earlier) = taken.insert(spelling.clone(), owner.clone()) {
                let fix = if spelling.starts_with('$') {
                    "set `var`"
                } else {
                    "choose another spelling"
                };
                return Err(SpecError::new(
                    format!("`{spelling}` clashes with {earlier}"),
                    format!("{fix} for one of them"),
                ))
                .within(owner);
            }
        }
    }
    check_each(args)?;
    let positionals: Vec<_> = args.iter().filter(|arg| arg.long().is_none()).collect();
    for pair in positionals.windows(2) {
        ensure(
            !pair[0].is_many() && (pair[0].is_required() || !pair[1].is_required()),
            format!(
                "nothing could tell where `{}` ends and `{}` begins",
                pair[0].name, pair[1].name
            ),
            "put optional and repeated positional arguments last",
        )?;
    }
    Ok(())
}
