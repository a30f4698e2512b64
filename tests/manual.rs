//! The hand-written pages lead nowhere that does not exist.

use std::{fs, path::Path};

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

#[test]
fn no_link_is_broken() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let roots = [
        "README.md",
        "README.zh.md",
        "docs",
        "e2e/README.md",
        "examples",
    ];
    let files = roots
        .iter()
        .flat_map(|root| walkdir::WalkDir::new(package().join(root)))
        .map(|entry| entry.unwrap().into_path());
    let mut checked = 0;
    for page in files.filter(|path| path.extension().is_some_and(|ending| ending == "md")) {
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
