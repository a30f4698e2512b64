//! Renders a reference `Page` as a man page in roff, for `reference::files`.

use roff::{Inline, Roff, bold, roman};

use super::page::{Block, Page, Span};
use crate::base::VERSION;

/// Returns the man page's name for a page's file stem. Every name starts with `abx`.
pub fn name(stem: &str) -> String {
    if stem.starts_with("abx") {
        stem.into()
    } else {
        format!("abx-{stem}")
    }
}

pub fn render(page: &Page) -> String {
    let mut man = Roff::new();
    let name = name(&page.stem);
    man.control(
        "TH",
        [
            &*name.to_uppercase(),
            "1",
            r#""""#,
            &format!("abx {VERSION}"),
        ],
    );
    man.control("SH", ["NAME"])
        .text([roman(format!("{name} - {}", page.about))]);
    for (index, (heading, block)) in page.sections.iter().enumerate() {
        match block {
            Block::Code(..) if index == 0 => man.control("SH", ["SYNOPSIS"]),
            Block::Code(..) if heading.is_empty() => man.control("PP", []),
            _ if heading.is_empty() => &mut man,
            _ => man.control("SH", [&*heading.to_uppercase()]),
        };
        match block {
            Block::Text(spans) => _ = man.text(joined(spans, ", ")),
            Block::Code(_, lines) => {
                _ = man.control("nf", []).text([roman(lines)]).control("fi", [])
            }
            Block::Table(headings, rows) => {
                // A row becomes a tagged paragraph. The first cell is the tag and the last is the
                // text. Each cell between them follows as a `heading: value` line.
                for row in rows {
                    man.control("TP", [])
                        .text(joined(&row[..1], ""))
                        .text(joined(&row[row.len() - 1..], ""));
                    let between = headings.iter().zip(row).take(row.len() - 1).skip(1);
                    for (heading, cell) in between
                        .filter(|(_, cell)| !matches!(cell, Span::Code(text) if text.is_empty()))
                    {
                        man.control("br", [])
                            .text([roman(format!("{heading}: ")), inline(cell)]);
                    }
                }
            }
        }
    }
    man.render()
}

fn joined(spans: &[Span], separator: &str) -> Vec<Inline> {
    spans
        .iter()
        .flat_map(|span| [roman(separator), inline(span)])
        .skip(1)
        .collect()
}

fn inline(span: &Span) -> Inline {
    match span {
        Span::Plain(text) => roman(text),
        Span::Code(text) => bold(text),
        Span::Link(_, stem) => bold(format!("{}(1)", name(stem))),
        Span::Schema(command) => bold(format!("abx schema {}", command.path)),
    }
}
