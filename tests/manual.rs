//! The hand-written pages have no broken link and no command that abx would refuse, and each Chinese
//! page has the commands of its English one. `e2e/scenarios/manual.yaml` runs the commands.

use std::{
    fs,
    path::{Path, PathBuf},
};

use regex::Regex;

use crate::package;

/// As GitHub makes them of headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text
        .lines()
        .filter(|line| line.starts_with('#'))
        .map(|line| line.trim_start_matches('#').trim());
    headings
        .map(|heading| {
            heading
                .replace(' ', "-")
                .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
        })
        .collect()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let roots = [
        "README.md",
        "README.zh.md",
        "CONTRIBUTING.md",
        "docs",
        "e2e/README.md",
        "examples",
    ];
    roots
        .into_iter()
        .flat_map(|root| walkdir::WalkDir::new(package().join(root)))
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
}

/// Returns the command lines of a page's `sh` and `console` blocks, without comments.
fn command_lines(page: &Path) -> Vec<String> {
    let block = Regex::new(r"(?ms)^```(sh|console)\n(.*?)^```$").unwrap();
    let text = fs::read_to_string(page).unwrap().replace("\\\n", "");
    let mut commands = Vec::new();
    for found in block.captures_iter(&text) {
        let prompt = if &found[1] == "console" { "$ " } else { "" };
        let lines = found[2]
            .lines()
            .filter_map(|line| line.strip_prefix(prompt));
        commands.extend(lines.map(|line| line.split(" # ").next().unwrap().trim().to_owned()));
    }
    commands
}

#[test]
fn every_abx_command_parses() {
    let mut checked = 0;
    for page in pages() {
        for line in command_lines(&page) {
            let Some(words) = line.strip_prefix("abx ").and_then(shlex::split) else {
                continue;
            };
            let is_operator = |word: &String| ["|", "&", "&&", ">", "<"].contains(&word.as_str());
            let own = words.into_iter().take_while(|word| !is_operator(word));
            if let Err(error) = abx::cli::parse_only(own.map(Into::into).collect()) {
                panic!("{}: {line}: {error}", page.display());
            }
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn the_chinese_pages_have_the_same_commands() {
    let docs = package().join("docs");
    let guides = pages().filter(|page| page.starts_with(docs.join("guides")));
    let pairs = guides
        .chain([docs.join("troubleshooting.md")])
        .map(|english| {
            let chinese = docs.join("zh").join(english.strip_prefix(&docs).unwrap());
            (english, chinese)
        });
    let readme = (package().join("README.md"), package().join("README.zh.md"));
    for (english, chinese) in pairs.chain([readme]) {
        assert_eq!(
            command_lines(&chinese),
            command_lines(&english),
            "{}",
            chinese.display()
        );
    }
}

#[test]
fn no_link_is_broken() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let mut checked = 0;
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.with_file_name(&found[1])
            };
            let is_there = target.exists()
                && found
                    .get(2)
                    .is_none_or(|anchor| anchors(&target).contains(&anchor.as_str().into()));
            assert!(is_there, "{}: {}", page.display(), &found[0]);
            checked += 1;
        }
    }
    assert!(checked > 0);
}
