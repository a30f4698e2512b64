//! Checks the minijinja templates under a command's `show:` against the data that they will
//! receive, so that an unknown name or filter, a missing translation or a printed secret fails the
//! build. For `glue`, it generates the `Show` value that `cli::view` renders at run time. `replies`
//! uses the same checks for its expressions.

use std::collections::{BTreeSet, HashSet};

use minijinja::{
    Environment,
    machinery::{Token, tokenize},
};
use proc_macro2::TokenStream;
use quote::quote;

use super::{
    Known,
    binding::{Scope, owned},
    shape::{Shape, option_tokens},
    spec::{Cell, Profile, Show, Template},
    spec_error::{Result, SpecError, Within, ensure, find},
};

/// The filters of minijinja itself that the spec may use, besides those of `cli::filters`.
const BUILT_IN_FILTERS: [&str; 10] = [
    "capitalize",
    "default",
    "join",
    "length",
    "lower",
    "replace",
    "reverse",
    "selectattr",
    "trim",
    "upper",
];
/// The names that `cli::view` supplies to templates. They would hide an argument of the same name.
pub const RESERVED: [&str; 5] = ["result", "item", "succeeded", "quiet", "prefix"];

/// Compiles the templates of one variant of a command.
pub struct Templates<'a> {
    pub scope: Scope<'a>,
    pub profile: Profile,
    /// The arguments that the templates use, which must be passed to the view.
    pub mentioned: BTreeSet<String>,
}

impl Templates<'_> {
    /// Checks every template of `show` and generates the `Show` value. `item` is the shape of one
    /// row, if the result is a list or a feed.
    pub fn show(
        &mut self,
        show: &Show,
        result: &Shape,
        item: Option<&Shape>,
    ) -> Result<TokenStream> {
        let Show {
            header,
            text,
            message,
            line,
            table,
            fields,
            empty,
            more,
            footer,
            gap,
            rows,
            json,
        } = show;
        let by_rows = line.is_some() || !table.is_empty() || empty.is_some() || more.is_some();
        ensure(
            !by_rows || item.is_some(),
            format!("rows are shown, but the result is {result}"),
            "use `text` or `fields`",
        )?;
        let whole = [("result", result)];
        let row = [("item", item.unwrap_or(&Shape::Nothing))];
        let mut part = |key, template: &Option<Template>, extra: &[(&str, &Shape)]| {
            let compiled = template
                .as_ref()
                .map(|template| self.template(template, extra));
            compiled
                .transpose()
                .map(option_tokens)
                .within(format!("`{key}`"))
        };
        let text = if message.is_some() { message } else { text };
        let header = part("header", header, &[])?;
        let text = part("text", text, &whole)?;
        let line = part("line", line, &row)?;
        let empty = part("empty", empty, &[])?;
        let more = part("more", more, &[])?;
        let footer = part("footer", footer, &whole)?;
        let table = self.cells(table, &row)?;
        let fields = self.cells(fields, &whole)?;
        let rows = option_tokens(rows.as_ref());
        let json = option_tokens(json.as_ref());
        Ok(quote!(&Show {
            header: #header, text: #text, line: #line, table: #table, fields: #fields,
            empty: #empty, more: #more, footer: #footer, gap: #gap, rows: #rows, json: #json,
        }))
    }

    fn cells(&mut self, cells: &[Cell], extra: &[(&str, &Shape)]) -> Result<TokenStream> {
        let mut rows = Vec::new();
        for cell in cells {
            let label = self.template(&cell.label, &[])?;
            let value = self.template(&cell.value, extra)?;
            rows.push(quote!(Cell { label: #label, value: #value }));
        }
        Ok(quote!(&[#(#rows),*]))
    }

    /// Checks a template and generates its `Text`. `extra` lists the names that it may use besides
    /// the arguments. A command of the `standard` profile prints only English; any other must
    /// translate a template that has words.
    pub fn template(
        &mut self,
        template: &Template,
        extra: &[(&str, &Shape)],
    ) -> Result<TokenStream> {
        let standard = self.profile == Profile::Standard;
        match template {
            Template::Same(source) => {
                let has_words = self.check(source, extra)?;
                let hint = "write it as {en: ..., zh: ...}";
                ensure(
                    standard || !has_words,
                    format!("`zh` is missing for {source:?}"),
                    hint,
                )?;
                Ok(quote!(crate::base::Text { en: #source, zh: #source }))
            }
            Template::Translated(text) => {
                ensure(
                    !standard,
                    "the stdout of a standard command is never translated",
                    "give the English text alone",
                )?;
                self.check(&text.en, extra)
                    .and(self.check(&text.zh, extra))?;
                Ok(quote!(#text))
            }
        }
    }

    /// Checks one template's syntax, names and filters. Returns whether it has literal words, which
    /// need a translation.
    fn check(&mut self, source: &str, extra: &[(&str, &Shape)]) -> Result<bool> {
        let place = format!("template {source:?}");
        let syntax = |error: minijinja::Error| {
            SpecError::new(error.to_string(), "correct the minijinja syntax")
        };
        let environment = Environment::new();
        let template = environment
            .template_from_str(source)
            .map_err(syntax)
            .within(&place)?;
        let scope = extra.iter().fold(
            self.scope
                .with("quiet", Shape::Boolean)
                .with("prefix", Shape::String),
            |scope, (name, shape)| scope.with(name, (*shape).clone()),
        );
        self.check_names(template.undeclared_variables(true), &scope)
            .within(&place)?;
        let tokens: Vec<_> = tokenize(source, false, Default::default())
            .flatten()
            .map(|(token, _)| token)
            .collect();
        check_syntax(self.scope.known, &tokens).within(&place)?;
        // Only lower-case text counts. Text in capitals is a variable's name or a unit, which is
        // not translated.
        Ok(tokens.iter().any(
            |token| matches!(token, Token::TemplateData(text) if text.contains(char::is_lowercase)),
        ))
    }

    /// Checks an expression that the view evaluates, and returns it as a string literal.
    pub fn expression(&mut self, source: &str, extra: &[(&str, &Shape)]) -> Result<TokenStream> {
        self.check(&format!("{{{{ {source} }}}}"), extra)
            .map(|_| quote!(#source))
    }

    /// Checks the dotted paths that a template uses, and records the arguments among them.
    fn check_names(&mut self, paths: HashSet<String>, scope: &Scope<'_>) -> Result<()> {
        for path in BTreeSet::from_iter(paths) {
            let root = check_path(&path, &|name| find("name", name, &scope.variables))?;
            if !RESERVED.contains(&root) {
                self.mentioned.insert(root.into());
            }
        }
        Ok(())
    }

    /// Generates the names and values of the mentioned arguments, to pass to the view. `except` is
    /// the item of an `each`, which the view supplies itself.
    pub fn arguments(&self, except: Option<&str>) -> Result<TokenStream> {
        let mut members = Vec::new();
        for name in self
            .mentioned
            .iter()
            .filter(|name| Some(name.as_str()) != except)
        {
            let (local, shape) = self.scope.variable(name)?;
            let value = owned(quote!(#local), shape, shape)?;
            members.push(quote!((#name, serde_json::json!(#value))));
        }
        Ok(quote!(vec![#(#members),*]))
    }
}

/// Returns the shape of a top-level name, or an error if it is unknown.
type Lookup<'a, 'shape> = &'a dyn Fn(&str) -> Result<&'shape Shape>;

/// Checks the syntax, the filters and the names of an expression. `lookup` gives the shape of each top-level name.
pub fn check_expression(known: &Known, source: &str, lookup: Lookup<'_, '_>) -> Result<()> {
    let environment = Environment::new();
    let compiled = environment.compile_expression(source);
    let compiled = compiled
        .map_err(|error| SpecError::new(error.to_string(), "correct the minijinja syntax"))?;
    for path in BTreeSet::from_iter(compiled.undeclared_variables(true)) {
        check_path(&path, lookup)?;
    }
    let tokens: Vec<_> = tokenize(source, true, Default::default())
        .flatten()
        .map(|(token, _)| token)
        .collect();
    check_syntax(known, &tokens)
}

/// Checks that a path such as `result.state` exists and holds no secret. Returns its first name.
fn check_path<'p>(path: &'p str, lookup: Lookup<'_, '_>) -> Result<&'p str> {
    let mut steps = path.split('.');
    let root = steps.next().unwrap_or_default();
    let shape = steps.try_fold(lookup(root)?, field_of)?;
    ensure(
        !shape.contains_secret(),
        format!("`{path}` holds a secret"),
        "leave it out",
    )
    .map(|()| root)
}

/// Rejects unknown filters, and every block tag except those of `if`.
fn check_syntax(known: &Known, tokens: &[Token<'_>]) -> Result<()> {
    let filters = known
        .functions
        .filters
        .iter()
        .map(String::as_str)
        .chain(BUILT_IN_FILTERS);
    tokens.windows(2).try_for_each(|pair| match pair {
        [Token::Pipe, Token::Ident(name)] if !filters.clone().any(|filter| filter == *name) => {
            Err(SpecError::unknown("filter", name, filters.clone()))
        }
        // Loops and assignments make names that could not be checked.
        [Token::BlockStart, Token::Ident(tag)] => ensure(
            ["if", "elif", "else", "endif"].contains(tag),
            format!("`{tag}` is not allowed"),
            "use `line` or `table` for lists, and an operation for logic",
        ),
        _ => Ok(()),
    })
}

/// Returns the shape of the field `name`. A map or untyped JSON accepts any name.
pub fn field_of<'a>(shape: &'a Shape, name: &str) -> Result<&'a Shape> {
    match shape.without_optional() {
        Shape::Record(record) => find(&format!("field of {}", record.name), name, &record.fields),
        Shape::Map(values) => Ok(values),
        Shape::Json | Shape::Object => Ok(&Shape::Json),
        other => Err(SpecError::new(
            format!("{other} has no field `{name}`"),
            "declare a `result` that has it",
        )),
    }
}
