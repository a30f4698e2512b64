//! Prints a generated command's result, as JSON or through the minijinja templates of its `show:`
//! in the spec. `docs/spec.md` describes those keys.
//!
//! Generated code creates one `View` for each run. It then calls `result`, `page` or `success` for
//! a single result, `each` for an action on several ids, or `feed` for items that are printed as
//! they arrive.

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

/// How many ids `View::each` works on at once.
const MAX_CONCURRENT: usize = 16;

/// The templates and options of one `show:`, as the spec compiler generates them.
pub struct Show {
    pub header: Option<Text>,
    pub text: Option<Text>,
    /// Printed once for each row or feed item.
    pub line: Option<Text>,
    pub table: &'static [Cell],
    pub fields: &'static [Cell],
    /// Printed when there are no rows.
    pub empty: Option<Text>,
    /// Printed when the list has more entries than were fetched.
    pub more: Option<Text>,
    pub footer: Option<Text>,
    /// Whether a blank line goes before the result or a feed's first item, even with `--format
    /// json`.
    pub gap: bool,
    /// The field of the result that holds the rows.
    pub rows: Option<&'static str>,
    /// The field of the result that is printed as JSON.
    pub json: Option<&'static str>,
}

/// A column of `table`, or one labelled value of `fields`.
pub struct Cell {
    pub label: Text,
    pub value: Text,
}

/// The outcome for one id of `View::each`.
pub enum Step {
    Done,
    Skipped(Error),
    Failed(Error),
}

/// Variables that one template gets besides the command's arguments, such as `result` or `item`.
type ExtraVariables<'a> = &'a [(&'static str, Value)];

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
        // A value may come from a sandbox, so keep its control characters from reaching the
        // terminal, unless a filter has marked it as safe.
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
            .id_prefix()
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

    /// Asks the user a yes-or-no question, and fails unless the answer is yes.
    pub async fn confirm(&self, question: Text) -> Result<()> {
        prompt::confirm(&self.ctx.out, &self.render(Some(question), &[])?).await
    }

    /// Prints the one sentence with which a command reports success: `instead` if given, or else
    /// `show.text`. With `--json`, the sentence is wrapped in a `Success` object.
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

    /// Prints a complete result.
    pub fn result(&self, result: &impl Serialize) -> Result<()> {
        self.page(result, false)
    }

    /// Prints a result. `more` means that it is only the start of a longer list.
    pub fn page(&self, result: &impl Serialize, more: bool) -> Result<()> {
        self.json_page(to_json(result)?, more)
    }

    /// Does the work of [`Self::page`]. It is not generic, so that it is compiled only once.
    fn json_page(&self, result: serde_json::Value, more: bool) -> Result<()> {
        let out = &self.ctx.out;
        let show = self.show;
        let result = self.with_provider(result);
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
        // Convert the result once and take the rows from that, so that a long list is not copied
        // again.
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
            self.render_unless_quiet(show.header, &[])?,
            self.render(show.text, &whole)?,
            self.fields(&whole)?,
        ];
        if items.is_empty() {
            parts.push(self.render_unless_quiet(show.empty, &[])?);
        } else {
            parts.push(self.table(&items)?);
            parts.extend(self.column(show.line, &items)?);
        }
        parts.extend([
            self.render_unless_quiet(show.more.filter(|_| more), &[])?,
            self.render_unless_quiet(show.footer, &whole)?,
        ]);
        self.print(&parts)
    }

    /// Runs `work` on the ids concurrently and prints the outcomes in order. Templates see the id
    /// as the variable `name`.
    pub async fn each(
        &self,
        name: &'static str,
        ids: Vec<String>,
        work: impl AsyncFn(String) -> Result<Step>,
    ) -> Result<()> {
        let out = &self.ctx.out;
        let work = &work;
        let steps =
            futures::stream::iter(ids).map(|id| async move { (id.clone(), work(id).await) });
        let mut steps = steps.buffered(MAX_CONCURRENT);
        let mut outcomes = Vec::new();
        // Hold back a write error until the end. Otherwise a closed pipe would stop `kill` before
        // it reached the remaining sandboxes.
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
        // Omit the footer after a failure, when a summary such as "No running sandboxes" would be
        // untrue.
        let footer = self.show.footer.filter(|_| {
            outcomes
                .iter()
                .all(|outcome| outcome.status != OutcomeStatus::Error)
        });
        printed.and_then(|()| {
            self.print(&[self.render_unless_quiet(footer, &[("succeeded", succeeded.into())])?])
        })
    }

    /// Sets the exit status to the value of the spec's `exit` expression, unless that is false or
    /// 0. A value that is not a valid status gives 1.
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

    fn evaluate(&self, expression: &str, extra: ExtraVariables<'_>) -> Result<Value> {
        let names: std::collections::BTreeMap<_, _> =
            self.arguments.iter().chain(extra).cloned().collect();
        let compiled = self.environment.compile_expression(expression);
        compiled
            .and_then(|compiled| compiled.eval(names))
            .map_err(error::display_failed)
    }

    /// Starts the output of a feed, and returns the sink for its items. `follow` means that items
    /// keep coming. `filter` is the spec's `where` expression.
    pub fn feed<T>(
        &'a self,
        follow: bool,
        filter: Option<&'static str>,
    ) -> Result<FeedPrinter<'a, T>> {
        let out = &self.ctx.out;
        let buffered_items = (out.is_json() && !follow).then(Vec::new);
        if !out.wants_json_result() {
            self.print(&[self.render_unless_quiet(self.show.header, &[])?])?;
        } else if buffered_items.is_none() {
            out.start_json_lines();
        }
        let gap_pending = self.show.gap && !out.is_json() && !out.is_quiet();
        Ok(FeedPrinter {
            view: self,
            buffered_items,
            filter,
            gap_pending,
            item: PhantomData,
        })
    }

    /// Adds `provider` to the result, or to each item of a list, if it has a `sandboxId`. This
    /// happens only when a plugin is in use or is the default provider.
    fn with_provider(&self, mut result: serde_json::Value) -> serde_json::Value {
        if let Some(provider) = self.ctx.id_prefix() {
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

    /// Renders `show.fields` as `label: value` lines, leaving out empty values. `--quiet` drops the
    /// labels.
    fn fields(&self, whole: ExtraVariables<'_>) -> Result<String> {
        let mut lines = String::new();
        for cell in self.show.fields {
            let label = self.render(Some(cell.label), &[])?;
            let value = self.render(Some(cell.value), whole)?;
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

    /// Renders `show.table` in aligned columns. `--quiet` gives tab-separated rows with no heading.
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

    /// Renders one template for every item, compiling it only once.
    fn column(&self, text: Option<Text>, items: &[Value]) -> Result<Vec<String>> {
        let Some(text) = text else {
            return Ok(Vec::new());
        };
        let template = self.compile(text)?;
        items
            .iter()
            .map(|item| self.render_compiled(&template, &[("item", item.clone())]))
            .collect()
    }

    /// Renders text that surrounds the data, such as a header or footer. `--quiet` leaves it out.
    fn render_unless_quiet(&self, text: Option<Text>, extra: ExtraVariables<'_>) -> Result<String> {
        self.render(text.filter(|_| !self.ctx.out.is_quiet()), extra)
    }

    fn render(&self, text: Option<Text>, extra: ExtraVariables<'_>) -> Result<String> {
        text.map_or(Ok(String::new()), |text| {
            self.render_compiled(&self.compile(text)?, extra)
        })
    }

    fn compile(&self, text: Text) -> Result<Template<'_, '_>> {
        self.environment
            .template_from_str(text.get())
            .map_err(error::display_failed)
    }

    fn render_compiled(
        &self,
        template: &Template<'_, '_>,
        extra: ExtraVariables<'_>,
    ) -> Result<String> {
        let names: std::collections::BTreeMap<_, _> =
            self.arguments.iter().chain(extra).cloned().collect();
        template.render(names).map_err(error::display_failed)
    }

    /// Prints the parts that are not empty, each ending in a newline.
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

/// Prints the items of a feed as they arrive.
pub struct FeedPrinter<'a, T> {
    view: &'a View<'a>,
    /// The items so far, under `--json` when not following. `finish` prints them as one array.
    buffered_items: Option<Vec<serde_json::Value>>,
    filter: Option<&'static str>,
    /// Whether the blank line of `Show::gap` has yet to be printed.
    gap_pending: bool,
    item: PhantomData<T>,
}

impl<T> FeedPrinter<'_, T> {
    /// Ends the feed by printing the buffered JSON or the footer.
    pub fn finish(self, result: &impl Serialize) -> Result<()> {
        let view = self.view;
        let out = &self.view.ctx.out;
        match self.buffered_items {
            Some(_) if let Some(field) = view.show.json => out.json(&to_json(result)?[field]),
            Some(items) => out.json(&items),
            None if out.wants_json_result() => Ok(()),
            None => view
                .print(&[view
                    .render_unless_quiet(view.show.footer, &[("result", Serde(result).into())])?]),
        }
    }
}

impl<T: Serialize> Feed<T> for FeedPrinter<'_, T> {
    fn open(&mut self) -> Result<()> {
        if std::mem::take(&mut self.gap_pending) {
            self.view.ctx.out.print("")
        } else {
            Ok(())
        }
    }

    fn push(&mut self, item: T) -> Result<()> {
        self.open()?;
        let view = self.view;
        let out = &self.view.ctx.out;
        let item = to_json(&item)?;
        if let Some(filter) = self.filter
            && !view
                .evaluate(filter, &[("item", Serde(&item).into())])?
                .is_true()
        {
            return Ok(());
        }
        match &mut self.buffered_items {
            Some(items) => items.push(item),
            None if out.wants_json_result() => out.json(&item)?,
            None => out.print(&view.render(view.show.line, &[("item", Serde(item).into())])?)?,
        }
        Ok(())
    }
}
