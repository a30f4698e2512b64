//! Normalises paths inside an archive, an image or a build context (the files that a Dockerfile can
//! copy). These paths use `/` on every system, so `std::path` does not fit them.

/// Removes `.` and empty parts from `path`, and resolves `..` without looking at the disk. The
/// result has no leading `/`, and has `..` only at its start.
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
