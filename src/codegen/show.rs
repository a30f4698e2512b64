//! Checks the templates under `show:` against the data that they will be given, and emits them
//! as a table for `cli::view`.

use std::collections::BTreeSet;

use minijinja::{
    Environment,
    machinery::{Token, tokenize},
};
use proc_macro2::TokenStream;
use quote::quote;

use super::{
    binding::{Scope, owned},
    mistake::{Mistake, Result, Within, ensure, find},
    shape::{Shape, maybe},
    spec::{Cell, Profile, Show, Template},
};

const BUILT_IN_FILTERS: [&str; 8] = ["capitalize", "default", "join", "length", "lower", "replace", "trim", "upper"];
/// Names that the view supplies; an argument of the same name would be hidden by them.
pub const RESERVED: [&str; 5] = ["result", "item", "succeeded", "quiet", "prefix"];

pub struct Templates<'a> {
    pub scope: Scope<'a>,
    pub profile: Profile,
    /// The arguments that templates name, which the view must be handed.
    pub mentioned: BTreeSet<String>,
}

impl Templates<'_> {
    /// `item` is the shape of one row, for a result that is a list or a feed.
    pub fn show(&mut self, show: &Show, result: &Shape, item: Option<&Shape>) -> Result<TokenStream> {
        let Show { header, text, message, line, table, fields, empty, more, footer, gap, rows, json } = show;
        let by_rows = line.is_some() || !table.is_empty() || empty.is_some() || more.is_some();
        ensure(
            !by_rows || item.is_some(),
            format!("rows are shown, but the result is {result}"),
            "use `text` or `fields`",
        )?;
        let whole = [("result", result)];
        let row = [("item", item.unwrap_or(&Shape::Nothing))];
        let mut part = |key, template: &Option<Template>, extra: &[(&str, &Shape)]| {
            let compiled = template.as_ref().map(|template| self.template(template, extra));
            compiled.transpose().map(maybe).within(format!("`{key}`"))
        };
        let text = if message.is_some() { message } else { text };
        let (header, text, line) =
            (part("header", header, &[])?, part("text", text, &whole)?, part("line", line, &row)?);
        let (empty, more, footer) =
            (part("empty", empty, &[])?, part("more", more, &[])?, part("footer", footer, &whole)?);
        let (table, fields) = (self.cells(table, &row)?, self.cells(fields, &whole)?);
        let (rows, json) = (maybe(rows.as_ref()), maybe(json.as_ref()));
        Ok(quote!(&Show {
            header: #header, text: #text, line: #line, table: #table, fields: #fields,
            empty: #empty, more: #more, footer: #footer, gap: #gap, rows: #rows, json: #json,
        }))
    }

    fn cells(&mut self, cells: &[Cell], extra: &[(&str, &Shape)]) -> Result<TokenStream> {
        let mut rows = Vec::new();
        for cell in cells {
            let (label, value) = (self.template(&cell.label, &[])?, self.template(&cell.value, extra)?);
            rows.push(quote!(Cell { label: #label, value: #value }));
        }
        Ok(quote!(&[#(#rows),*]))
    }

    pub fn template(&mut self, template: &Template, extra: &[(&str, &Shape)]) -> Result<TokenStream> {
        let standard = self.profile == Profile::Standard;
        match template {
            Template::Same(source) => {
                let has_words = self.check(source, extra)?;
                let mend = "write it as {en: ..., zh: ...}";
                ensure(standard || !has_words, format!("`zh` is missing for {source:?}"), mend)?;
                Ok(quote!(crate::Text { en: #source, zh: #source }))
            }
            Template::Translated(text) => {
                ensure(
                    !standard,
                    "the stdout of a standard command is never translated",
                    "give the English text alone",
                )?;
                self.check(&text.en, extra).and(self.check(&text.zh, extra))?;
                Ok(quote!(#text))
            }
        }
    }

    /// Returns whether the template has words of its own, which need a translation.
    fn check(&mut self, source: &str, extra: &[(&str, &Shape)]) -> Result<bool> {
        let place = format!("template {source:?}");
        let syntax = |error: minijinja::Error| Mistake::new(error.to_string(), "correct the minijinja syntax");
        let environment = Environment::new();
        let template = environment.template_from_str(source).map_err(syntax).within(&place)?;
        let scope = extra
            .iter()
            .fold(self.scope.with("quiet", Shape::Boolean).with("prefix", Shape::String), |scope, (name, shape)| {
                scope.with(name, (*shape).clone())
            });
        for path in BTreeSet::from_iter(template.undeclared_variables(true)) {
            let mut steps = path.split('.');
            let root = steps.next().unwrap_or_default();
            let shape = find("name", root, &scope.variables).within(&place)?;
            let shape = steps.try_fold(shape, field_of).within(&place)?;
            ensure(!shape.holds_secret(), format!("`{path}` holds a secret"), "leave it out").within(&place)?;
            if !RESERVED.contains(&root) {
                self.mentioned.insert(root.into());
            }
        }
        let tokens: Vec<_> = tokenize(source, false, Default::default()).flatten().map(|(token, _)| token).collect();
        for pair in tokens.windows(2) {
            self.check_syntax(pair).within(&place)?;
        }
        // A run of capitals is a variable's name or a unit, which is not translated.
        Ok(tokens.iter().any(|token| matches!(token, Token::TemplateData(text) if text.contains(char::is_lowercase))))
    }

    fn check_syntax(&self, pair: &[Token<'_>]) -> Result<()> {
        let own = self.scope.known.functions.filters.iter().map(String::as_str);
        let filters = own.chain(BUILT_IN_FILTERS);
        match pair {
            [Token::Pipe, Token::Ident(name)] if !filters.clone().any(|filter| filter == *name) => {
                Err(Mistake::unknown("filter", name, filters))
            }
            // Loops and assignments make names that could not be checked.
            [Token::BlockStart, Token::Ident(tag)] => ensure(
                ["if", "elif", "else", "endif"].contains(tag),
                format!("`{tag}` is not allowed"),
                "use `line` or `table` for lists, and an operation for logic",
            ),
            _ => Ok(()),
        }
    }

    /// The object that carries the mentioned arguments to the view.
    pub fn arguments(&self, except: Option<&str>) -> Result<TokenStream> {
        let mut members = Vec::new();
        for name in self.mentioned.iter().filter(|name| Some(name.as_str()) != except) {
            let (local, shape) = self.scope.variable(name)?;
            let value = owned(quote!(#local), shape, shape)?;
            members.push(quote!((#name, serde_json::json!(#value))));
        }
        Ok(quote!(vec![#(#members),*]))
    }
}

pub fn field_of<'a>(shape: &'a Shape, name: &str) -> Result<&'a Shape> {
    match shape.present() {
        Shape::Record(record) => find(&format!("field of {}", record.name), name, &record.fields),
        Shape::Map(values) => Ok(values),
        Shape::Json | Shape::Object => Ok(&Shape::Json),
        other => Err(Mistake::new(format!("{other} has no field `{name}`"), "declare a `result` that has it")),
    }
}
