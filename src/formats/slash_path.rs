//! Paths inside an archive, an image or a build context, which have `/` on every system.

/// With no `.`, no empty part, and no `..` but at the start.
pub fn clean(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            _ = parts.pop()
        } else {
            parts.push(part)
        }
    }
    parts.join("/")
}
