//! Renders a reference `Page` as Markdown with front matter, which both GitHub and site generators
//! read. `reference::files` calls it.

use serde_json::json;

use super::page::{Block, Page, Span, stem};

pub const INDEX: &str =
    "# abx\n\n- [Command reference](reference/en/abx.md)\n- [命令参考](reference/zh/abx.md)\n";

pub fn render(
    Page {
        title,
        about,
        sections,
        ..
    }: &Page,
) -> String {
    let front_matter = format!(
        "---\ntitle: {}\ndescription: {}\n---",
        json!(title),
        json!(about)
    );
    let mut parts = vec![front_matter, format!("# {title}"), escape(about)];
    for (heading, block) in sections {
        parts.extend((!heading.is_empty() && heading != title).then(|| format!("## {heading}")));
        parts.push(match block {
            Block::Text(spans) => joined(spans, ", "),
            Block::Code(language, lines) => format!("```{language}\n{lines}\n```"),
            Block::Table(headings, rows) => {
                let body: String = rows
                    .iter()
                    .map(|row| format!("\n| {} |", joined(row, " | ")))
                    .collect();
                format!(
                    "| {} |\n{}|{body}",
                    headings.join(" | "),
                    "|---".repeat(headings.len())
                )
            }
        });
    }
    parts.join("\n\n") + "\n"
}

fn joined(spans: &[Span], separator: &str) -> String {
    let render = |span: &Span| match span {
        Span::Plain(text) => escape(text),
        Span::Code(text) if text.is_empty() => String::new(),
        Span::Code(text) => format!("`{text}`"),
        Span::Link(text, stem) => format!("[{text}]({stem}.md)"),
        Span::Schema(command) => format!("[{0}.json](../../schemas/{0}.json)", stem(command)),
    };
    spans.iter().map(render).collect::<Vec<_>>().join(separator)
}

/// Escapes the characters that Markdown would interpret. `<` becomes an entity, because some
/// renderers do not accept a backslash before it.
fn escape(text: &str) -> String {
    text.replace('|', r"\|")
        .replace('<', "&lt;")
        .replace('[', r"\[")
        .replace('*', r"\*")
}
