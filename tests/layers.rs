//! Holds the order of the layers of `src/`. A module may import from its own layer and from earlier
//! ones. Generated code counts as part of the file that includes it.

use std::{fs, path::Path};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use regex::Regex;

/// `codegen` is no layer: it runs at build time, and the paths in it are the text that it generates.
const LAYERS: [&str; 23] = [
    "base",
    "os",
    "formats",
    "config",
    "ui",
    "args",
    "providers",
    "client",
    "gateway",
    "drivers",
    "context",
    "ops",
    "ops::config",
    "ops::sandbox",
    "ops::serve",
    "ops::files",
    "ops::workspace",
    "ops::template",
    "ops::provider",
    "ops::doctor",
    "ops::mcp",
    "handlers",
    "cli",
];

type ModulePath = Vec<String>;

/// The last layer that a path is in. `None` for a name that `lib.rs` only re-exports.
fn layer_of(path: &[String]) -> Option<usize> {
    LAYERS.iter().rposition(|layer| {
        path.starts_with(&layer.split("::").map(String::from).collect::<Vec<_>>())
    })
}

/// Expands the path or `use` tree at the start of `tokens`, relative to `prefix`.
fn expand(tokens: &[TokenTree], mut prefix: ModulePath, found: &mut Vec<ModulePath>) {
    let mut rest = tokens;
    loop {
        match rest.first() {
            Some(TokenTree::Ident(name)) if name == "crate" => prefix.clear(),
            Some(TokenTree::Ident(name)) if name == "super" => _ = prefix.pop(),
            Some(TokenTree::Ident(name)) => prefix.push(name.to_string()),
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                let inner: Vec<_> = group.stream().into_iter().collect();
                let branches = inner
                    .split(|token| is_punct(token, ','))
                    .filter(|branch| !branch.is_empty());
                return branches.for_each(|branch| expand(branch, prefix.clone(), found));
            }
            _ => break,
        }
        if !continues_path(rest) {
            break;
        }
        rest = &rest[3..];
    }
    found.push(prefix);
}

fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// Whether the first token is followed by `::`.
fn continues_path(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [_, first, second, ..] if is_punct(first, ':') && is_punct(second, ':'))
}

/// Collects every path in `source` that starts with `crate` or `super`.
fn imports(source: TokenStream, module: &[String], found: &mut Vec<ModulePath>) {
    let tokens: Vec<_> = source.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        match (token, &tokens[..index]) {
            (TokenTree::Ident(name), _)
                if (name == "crate" || name == "super") && continues_path(&tokens[index..]) =>
            {
                expand(&tokens[index..], module.to_vec(), found);
            }
            (TokenTree::Group(body), [.., TokenTree::Ident(keyword), TokenTree::Ident(name)])
                if keyword == "mod" =>
            {
                imports(
                    body.stream(),
                    &[module, &[name.to_string()]].concat(),
                    found,
                );
            }
            (TokenTree::Group(group), _) => imports(group.stream(), module, found),
            _ => {}
        }
    }
}

/// The imports of a module that break the order.
fn upward_imports(source: &str, module: &[String]) -> Vec<String> {
    let include = Regex::new(r#"include!\(concat!\(env!\("OUT_DIR"\), "/(\w+\.rs)"\)\);"#).unwrap();
    let source = include.replace_all(source, |found: &regex::Captures| {
        fs::read_to_string(Path::new(env!("OUT_DIR")).join(&found[1])).unwrap()
    });
    let own_layer = layer_of(module).unwrap_or_else(|| panic!("{module:?} is in no layer"));
    let mut found = Vec::new();
    imports(source.parse().unwrap(), module, &mut found);
    found
        .iter()
        .filter(|path| layer_of(path).is_none_or(|layer| layer > own_layer))
        .map(|path| path.join("::"))
        .collect()
}

fn check_folder(folder: &Path, module: &[String], faults: &mut Vec<String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if module.is_empty() && ["codegen", "lib", "main"].contains(&name) {
            continue;
        }
        let inner = if name == "mod" {
            module.to_vec()
        } else {
            [module, &[name.to_owned()]].concat()
        };
        if path.is_dir() {
            check_folder(&path, &inner, faults);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let upward = upward_imports(&fs::read_to_string(&path).unwrap(), &inner);
            faults.extend(
                upward
                    .iter()
                    .map(|import| format!("{} imports {import}", path.display())),
            );
        }
    }
}

#[test]
fn no_layer_imports_a_later_one() {
    let mut faults = Vec::new();
    check_folder(&crate::package().join("src"), &[], &mut faults);
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_spelling_of_an_upward_import_is_found() {
    let module = ["client".to_owned(), "files".to_owned()];
    for (source, expected) in [
        (
            "use crate::{base::Error, drivers::{self, open}};",
            &["drivers::self", "drivers::open"][..],
        ),
        ("fn f() { crate::cli::main(); }", &["cli::main"]),
        ("use super::super::ops::sandbox;", &["ops::sandbox"]),
        ("use crate::Staging;", &["Staging"]),
        ("mod tests { use super::super::Service; }", &[]),
        ("// crate::cli\npub(crate) use super::Service;", &[]),
    ] {
        assert_eq!(upward_imports(source, &module), expected, "{source}");
    }
    let generated = r#"include!(concat!(env!("OUT_DIR"), "/commands.rs"));"#;
    assert!(
        upward_imports(generated, &module)
            .iter()
            .any(|import| import.starts_with("ops::"))
    );
}
