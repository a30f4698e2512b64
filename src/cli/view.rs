//! Shows a command's result as its `show:` says, or as JSON.

use std::marker::PhantomData;

use futures::StreamExt;
use minijinja::{Environment, Template, Value, syntax::SyntaxConfig, value::Serde};
use serde::Serialize;

use crate::{
    base::{
        Error, Result, Text, error, messages,
        results::{Outcome, OutcomeStatus, Success},
        values::{printable, to_json},
    },
    context::Context,
    ops::Feed,
    ui::{prompt, table},
};

/// How many ids of an `each` are worked on at once.
const IN_FLIGHT: usize = 16;

pub struct Show {
    pub header: Option<Text>,
    pub text: Option<Text>,
    pub line: Option<Text>,
    pub table: &'static [Cell],
    pub fields: &'static [Cell],
    pub empty: Option<Text>,
    pub more: Option<Text>,
    pub footer: Option<Text>,
    /// A blank line goes before the result or the first item of a feed, in `--format json` too.
    pub gap: bool,
    /// The field of the result that holds the rows.
    pub rows: Option<&'static str>,
    /// The field of the result that is printed as JSON.
    pub json: Option<&'static str>,
}

pub struct Cell {
    pub label: Text,
    pub value: Text,
}

/// What became of one id of an `each`.
pub enum Step {
    Done,
    Skipped(Error),
    Failed(Error),
}

type Extra<'a> = &'a [(&'static str, Value)];

pub struct View<'a> {
    ctx: &'a Context,
    show: &'a Show,
    arguments: Vec<(&'static str, Value)>,
    environment: Environment<'static>,
}

impl<'a> View<'a> {
    pub fn new(
        ctx: &'a Context,
        show: &'a Show,
        arguments: Vec<(&'static str, serde_json::Value)>,
    ) -> Self {
        let mut environment = super::expression::environment();
        environment.set_syntax(
            SyntaxConfig::builder()
                .keep_trailing_newline(true)
                .build()
                .unwrap_or_default(),
        );
        // Whatever a template prints may come from a sandbox.
        environment.set_formatter(|out, _, value| {
            let text = if value.is_none() {
                String::new()
            } else {
                value.to_string()
            };
            Ok(out.write_str(&if value.is_safe() {
                text
            } else {
                printable(&text)
            })?)
        });
        let prefix = ctx
            .qualifier()
            .map(|provider| format!("{provider}:"))
            .unwrap_or_default();
        let arguments = arguments.into_iter().chain([
            ("quiet", ctx.out.is_quiet().into()),
            ("prefix", prefix.into()),
        ]);
        let arguments = arguments
            .map(|(name, value)| (name, Serde(value).into()))
            .collect();
        Self {
            ctx,
            show,
            arguments,
            environment,
        }
    }

    pub async fn confirm(&self, question: Text) -> Result<()> {
        prompt::confirm(&self.ctx.out, &self.render(Some(question), &[])?).await
    }

    /// For a command that reports with one sentence: its own, or `instead`.
    pub fn success<T: Serialize>(&self, instead: Option<Text>, result: &T) -> Result<()> {
        let message = self.render(
            instead.or(self.show.text),
            &[("result", Serde(to_json(result)?).into())],
        )?;
        if self.ctx.out.is_json() {
            return self.ctx.out.json(&Success {
                status: "success".into(),
                message,
            });
        }
        self.ctx.out.print(&message)
    }

    pub fn result(&self, result: &impl Serialize) -> Result<()> {
        self.page(result, false)
    }

    /// A result that, if `more`, is only the start of a longer list.
    pub fn page(&self, result: &impl Serialize, more: bool) -> Result<()> {
        let (out, show, result) = (&self.ctx.out, self.show, self.qualified(to_json(result)?));
        let has_layout =
            show.text.or(show.line).is_some() || !show.table.is_empty() || !show.fields.is_empty();
        let part = |field: Option<&str>| field.map_or(&result, |name| &result[name]);
        if more && (out.wants_json_result() || out.is_quiet() || show.more.is_none()) {
            out.warn(messages::list_cut_short(
                part(show.rows).as_array().map_or(0, Vec::len),
            ));
        }
        if show.gap && !out.is_json() && !out.is_quiet() {
            out.print("")?;
        }
        if out.wants_json_result() || !has_layout {
            return out.json(part(show.json));
        }
        // The rows share the whole's values, since a list may be long.
        let whole: Value = Serde(&result).into();
        let rows = show
            .rows
            .map_or(Ok(whole.clone()), |name| whole.get_attr(name))
            .map_err(error::display_failed)?;
        let items: Vec<Value> = match part(show.rows) {
            serde_json::Value::Array(_) => {
                rows.try_iter().map_err(error::display_failed)?.collect()
            }
            serde_json::Value::Object(entries) if show.rows.is_some() => entries
                .iter()
                .map(|(key, value)| Serde(serde_json::json!({"key": key, "value": value})).into())
                .collect(),
            _ => Vec::new(),
        };
        drop(result);
        let whole = [("result", whole)];
        let mut parts = vec![
            self.frame(show.header, &[])?,
            self.render(show.text, &whole)?,
            self.fields(&whole)?,
        ];
        if items.is_empty() {
            parts.push(self.frame(show.empty, &[])?);
        } else {
            parts.push(self.table(&items)?);
            parts.extend(self.column(show.line, &items)?);
        }
        parts.extend([
            self.frame(show.more.filter(|_| more), &[])?,
            self.frame(show.footer, &whole)?,
        ]);
        self.print(&parts)
    }

    pub async fn each(
        &self,
        name: &'static str,
        ids: Vec<String>,
        work: impl AsyncFn(String) -> Result<Step>,
    ) -> Result<()> {
        let (out, work) = (&self.ctx.out, &work);
        let steps =
            futures::stream::iter(ids).map(|id| async move { (id.clone(), work(id).await) });
        let (mut steps, mut outcomes) = (steps.buffered(IN_FLIGHT), Vec::new());
        // A reader that leaves early must not save the remaining sandboxes from `kill`.
        let mut printed = Ok(());
        while let Some((id, step)) = steps.next().await {
            let (status, message, error) = match step? {
                Step::Done => (
                    OutcomeStatus::Success,
                    self.render(self.show.text, &[(name, id.as_str().into())])?,
                    None,
                ),
                Step::Skipped(error) => {
                    (OutcomeStatus::Skipped, error.message.clone(), Some(error))
                }
                Step::Failed(error) => {
                    out.fail_part(&error);
                    (OutcomeStatus::Error, error.message.clone(), Some(error))
                }
            };
            match status {
                OutcomeStatus::Success if !out.is_json() => {
                    printed = printed.and_then(|()| out.print(&message))
                }
                OutcomeStatus::Skipped if !out.is_json() => out.status(&message),
                _ => {}
            }
            let code = error.map(|error| error.code.info().name.into());
            outcomes.push(Outcome {
                id,
                status,
                message,
                code,
            });
        }
        if out.is_json() {
            return out.json(&outcomes);
        }
        let succeeded = outcomes
            .iter()
            .filter(|outcome| outcome.code.is_none())
            .count();
        // A summary such as "No running sandboxes" would be untrue after a failure.
        let footer = self.show.footer.filter(|_| {
            outcomes
                .iter()
                .all(|outcome| outcome.status != OutcomeStatus::Error)
        });
        printed
            .and_then(|()| self.print(&[self.frame(footer, &[("succeeded", succeeded.into())])?]))
    }

    /// Sets the exit status to the value of a spec's `exit` expression.
    pub fn set_exit(&self, expression: &str, result: &impl Serialize) -> Result<()> {
        let value = self.evaluate(expression, &[("result", Serde(to_json(result)?).into())])?;
        if value.is_true() {
            self.ctx.out.set_exit(
                value
                    .as_i64()
                    .and_then(|status| status.try_into().ok())
                    .unwrap_or(1),
            );
        }
        Ok(())
    }

    fn evaluate(&self, expression: &str, extra: Extra<'_>) -> Result<Value> {
        let names: std::collections::BTreeMap<_, _> =
            self.arguments.iter().chain(extra).cloned().collect();
        let compiled = self.environment.compile_expression(expression);
        compiled
            .and_then(|compiled| compiled.eval(names))
            .map_err(error::display_failed)
    }

    /// `filter` is the spec's `where`.
    pub fn feed<T>(&'a self, follow: bool, filter: Option<&'static str>) -> Result<Rows<'a, T>> {
        let out = &self.ctx.out;
        let gathered = (out.is_json() && !follow).then(Vec::new);
        if !out.wants_json_result() {
            self.print(&[self.frame(self.show.header, &[])?])?;
        } else if gathered.is_none() {
            out.start_json_lines();
        }
        let gap_due = self.show.gap && !out.is_json() && !out.is_quiet();
        Ok(Rows {
            view: self,
            gathered,
            filter,
            gap_due,
            item: PhantomData,
        })
    }

    /// Under a plugin, whatever has a sandbox's id also names its provider.
    fn qualified(&self, mut result: serde_json::Value) -> serde_json::Value {
        if let Some(provider) = self.ctx.qualifier() {
            let records = if let Some(items) = result.as_array_mut() {
                &mut items[..]
            } else {
                std::slice::from_mut(&mut result)
            };
            for record in records
                .iter_mut()
                .filter(|record| record.get("sandboxId").is_some())
            {
                record["provider"] = provider.into();
            }
        }
        result
    }

    fn fields(&self, whole: Extra<'_>) -> Result<String> {
        let mut lines = String::new();
        for cell in self.show.fields {
            let (label, value) = (
                self.render(Some(cell.label), &[])?,
                self.render(Some(cell.value), whole)?,
            );
            lines += &match value {
                value if value.is_empty() => continue,
                value if self.ctx.out.is_quiet() => format!("{value}\n"),
                value if value.contains('\n') => {
                    format!("{label}:\n  {}\n", value.replace('\n', "\n  "))
                }
                value => format!("{label}: {value}\n"),
            };
        }
        Ok(lines)
    }

    fn table(&self, items: &[Value]) -> Result<String> {
        if self.show.table.is_empty() {
            return Ok(String::new());
        }
        let mut rows = vec![Vec::new(); items.len() + 1];
        for cell in self.show.table {
            let column = [self.render(Some(cell.label), &[])?]
                .into_iter()
                .chain(self.column(Some(cell.value), items)?);
            rows.iter_mut()
                .zip(column)
                .for_each(|(row, text)| row.push(text));
        }
        if self.ctx.out.is_quiet() {
            return Ok(rows[1..].iter().map(|row| row.join("\t") + "\n").collect());
        }
        Ok(table::align(&rows))
    }

    /// One template over every item, compiled once.
    fn column(&self, text: Option<Text>, items: &[Value]) -> Result<Vec<String>> {
        let Some(text) = text else {
            return Ok(Vec::new());
        };
        let template = self.compile(text)?;
        items
            .iter()
            .map(|item| self.fill(&template, &[("item", item.clone())]))
            .collect()
    }

    /// A part that surrounds the data, and so is left out under `--quiet`.
    fn frame(&self, text: Option<Text>, extra: Extra<'_>) -> Result<String> {
        self.render(text.filter(|_| !self.ctx.out.is_quiet()), extra)
    }

    fn render(&self, text: Option<Text>, extra: Extra<'_>) -> Result<String> {
        text.map_or(Ok(String::new()), |text| {
            self.fill(&self.compile(text)?, extra)
        })
    }

    fn compile(&self, text: Text) -> Result<Template<'_, '_>> {
        self.environment
            .template_from_str(text.get())
            .map_err(error::display_failed)
    }

    fn fill(&self, template: &Template<'_, '_>, extra: Extra<'_>) -> Result<String> {
        let names: std::collections::BTreeMap<_, _> =
            self.arguments.iter().chain(extra).cloned().collect();
        template.render(names).map_err(error::display_failed)
    }

    fn print(&self, parts: &[String]) -> Result<()> {
        let lines = parts.iter().filter(|part| !part.is_empty());
        let text: String = lines
            .flat_map(|part| [part.as_str(), if part.ends_with('\n') { "" } else { "\n" }])
            .collect();
        if text.is_empty() {
            Ok(())
        } else {
            self.ctx.out.print(&text)
        }
    }
}

/// Prints the items of a feed as they come.
pub struct Rows<'a, T> {
    view: &'a View<'a>,
    /// Under `--json`, a feed that ends by itself is one array.
    gathered: Option<Vec<serde_json::Value>>,
    filter: Option<&'static str>,
    gap_due: bool,
    item: PhantomData<T>,
}

impl<T> Rows<'_, T> {
    pub fn finish(self, result: &impl Serialize) -> Result<()> {
        let (view, out) = (self.view, &self.view.ctx.out);
        match self.gathered {
            Some(_) if let Some(field) = view.show.json => out.json(&to_json(result)?[field]),
            Some(items) => out.json(&items),
            None if out.wants_json_result() => Ok(()),
            None => {
                view.print(&[view.frame(view.show.footer, &[("result", Serde(result).into())])?])
            }
        }
    }
}

impl<T: Serialize> Feed<T> for Rows<'_, T> {
    fn open(&mut self) -> Result<()> {
        if std::mem::take(&mut self.gap_due) {
            self.view.ctx.out.print("")
        } else {
            Ok(())
        }
    }

    fn push(&mut self, item: T) -> Result<()> {
        self.open()?;
        let (view, out, item) = (self.view, &self.view.ctx.out, to_json(&item)?);
        if let Some(filter) = self.filter
            && !view
                .evaluate(filter, &[("item", Serde(&item).into())])?
                .is_true()
        {
            return Ok(());
        }
        match &mut self.gathered {
            Some(items) => items.push(item),
            None if out.wants_json_result() => out.json(&item)?,
            None => out.print(&view.render(view.show.line, &[("item", Serde(item).into())])?)?,
        }
        Ok(())
    }
}
