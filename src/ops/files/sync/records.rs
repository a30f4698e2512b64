//! Reads what the script `transfer::LIST` prints of a directory in the sandbox. The sandbox chooses
//! that text, so a name from here must pass [`checked_listing`] before it is used on this machine.

use std::path::{Component, Path};

use super::{
    index::Stamp,
    listing::{Entry, Kind, Listing},
};
use crate::{
    base::{Result, error},
    ops::files::transfer::staging::path_of,
};

const RECORD_END: &[u8] = b"//\n";

/// Returns each complete record but the root's, and `None` for one that is malformed.
pub fn parse(output: &[u8]) -> impl Iterator<Item = Option<(&Path, Entry)>> {
    let mut start = 0;
    let mut records = memchr::memmem::find_iter(output, RECORD_END).map(move |end| {
        let record = &output[start..end];
        start = end + RECORD_END.len();
        record
    });
    let listed_at = records
        .next()
        .and_then(|time| parse_time(str::from_utf8(time).ok()?));
    let is_root = |record: &[u8]| {
        record
            .strip_suffix(b"|.")
            .is_some_and(|fields| !fields.contains(&b'|'))
    };
    records
        .filter(move |record| !is_root(record))
        .map(move |record| parse_record(record, listed_at.unwrap_or(0)))
}

pub fn is_complete(output: &[u8]) -> bool {
    output.ends_with(RECORD_END)
}

/// Parses the kind, the mode, the size, the inode, the change time, `|` and the path. From `find`
/// the kind is a letter and the mode is octal. From `stat` the kind is `-`, and a part of the mode,
/// which is in hex.
fn parse_record(record: &[u8], listed_at: i64) -> Option<(&Path, Entry)> {
    let (fields, name) = record.split_at(record.iter().position(|byte| *byte == b'|')?);
    let mut fields = str::from_utf8(fields).ok()?.splitn(5, ' ');
    let letter = fields.next()?;
    let mode = u32::from_str_radix(fields.next()?, if letter == "-" { 16 } else { 8 }).ok()?;
    let kind = match (letter, mode >> 12) {
        ("d", _) | ("-", 0o04) => Kind::Directory,
        ("f", _) | ("-", 0o10) => Kind::File,
        ("l", _) | ("-", 0o12) => Kind::Link,
        _ => Kind::Special,
    };
    let size = fields.next()?.parse().ok()?;
    let inode = fields.next()?.parse().ok();
    let changed_at = parse_time(fields.next()?);
    let stamp = || Stamp::new(inode?, changed_at?, listed_at);
    let entry = Entry {
        kind,
        size,
        mode: mode & 0o777,
        stamp: stamp(),
    };
    Some((path_of(name.strip_prefix(b"|./")?), entry))
}

/// Returns Unix nanoseconds. The text starts with the seconds, and has any fraction after its first dot.
fn parse_time(text: &str) -> Option<i64> {
    let seconds: i64 = text.split(['.', ' ']).next()?.parse().ok()?;
    let fraction = text
        .split_once('.')
        .and_then(|(_, fraction)| fraction.get(..9)?.parse().ok());
    seconds
        .checked_mul(1_000_000_000)?
        .checked_add(fraction.unwrap_or(0))
}

/// Collects entries, parents first, and fails if a name is unsafe to use on this machine. Each must
/// stay inside the root, and must not be below a link.
pub fn checked_listing(
    entries: impl Iterator<Item = (impl AsRef<Path>, Entry)>,
) -> Result<Listing> {
    let mut listing = Listing::new();
    for (name, entry) in entries {
        let name = name.as_ref();
        check_name(name)?;
        let is_not_directory = |parent| {
            listing
                .get(parent)
                .is_some_and(|entry| entry.kind != Kind::Directory)
        };
        if name.ancestors().skip(1).any(is_not_directory) {
            return Err(error::unsafe_entry(name.display()));
        }
        listing.insert(name.into(), entry);
    }
    Ok(listing)
}

/// Fails unless `name` is inside the root.
pub fn check_name(name: &Path) -> Result<()> {
    let is_plain = name
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    if is_plain && (1..=256).contains(&name.components().count()) {
        Ok(())
    } else {
        Err(error::unsafe_entry(name.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FROM_FIND: &str =
        "1800000000.5//\nd 755 9 1 1.5|.//\nf 4755 12 7 1700000000.1234567890|./a|.//\n";
    const FROM_STAT: &str = "1800000000.%N//\n- 89ed 12 7 1700000000 2023-11-14 22:13:20.123456789 +0000|./a|.//\n- a1ff 1";

    #[test]
    fn find_and_stat_describe_a_file_alike() {
        for output in [FROM_FIND, FROM_STAT] {
            let entries: Option<Vec<_>> = parse(output.as_bytes()).collect();
            let [(name, entry)] = &entries.unwrap()[..] else {
                panic!("{output}");
            };
            assert_eq!(
                (*name, entry.size, entry.mode),
                (Path::new("a|."), 12, 0o755)
            );
            assert!(entry.kind == Kind::File && entry.stamp.is_some());
        }
    }

    #[test]
    fn a_listing_survives_fuzzing() {
        crate::base::fuzz::run(&[FROM_FIND, FROM_STAT], |text| {
            let listing = checked_listing(parse(text.as_bytes()).flatten());
            for name in listing.unwrap_or_default().keys() {
                assert!(name.is_relative() && name.iter().all(|part| part != ".."));
            }
        });
    }
}
