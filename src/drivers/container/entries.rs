//! Parses the descriptions of files that `scripts/files.sh` prints into envd's `EntryInfo`. They come
//! from the sandbox, so a record that does not parse is left out.

use std::collections::BTreeMap;

use buffa_types::google::protobuf::Timestamp;

use crate::client::envd::filesystem::{EntryInfo, FileType};

const TYPE_BITS: u32 = 0o170_000;
const DIRECTORY: u32 = 0o040_000;
const REGULAR_FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

/// Returns the entries, sorted by path. For a link, the type and the mode are those of its target.
pub fn parse(output: &[u8]) -> Vec<EntryInfo> {
    let text = String::from_utf8_lossy(output);
    let records = |kind| {
        let all = text.split("//\n");
        all.filter_map(move |record| record.strip_prefix(kind))
    };
    let mut entries: BTreeMap<_, _> = records("entry|")
        .filter_map(parse_entry)
        .map(|entry| (entry.path.clone(), entry))
        .collect();
    for link in records("link|") {
        if let Some((mode, paths)) = link.split_once('|')
            && let Some((path, target)) = paths.split_once("//")
            && let Some(entry) = entries.get_mut(path)
        {
            set_mode(entry, u32::from_str_radix(mode, 16).unwrap_or(0));
            entry.symlink_target = Some(if target.is_empty() { path } else { target }.into());
        }
    }
    entries.into_values().collect()
}

fn parse_entry(record: &str) -> Option<EntryInfo> {
    let fields: Vec<_> = record.splitn(6, '|').collect();
    let [mode, size, time, owner, group, path] = fields[..] else {
        return None;
    };
    let mode = u32::from_str_radix(mode, 16).ok()?;
    // BusyBox may leave the time zone out, and the script has set it to UTC.
    let (time, _) = chrono::NaiveDateTime::parse_and_remainder(time, "%F %T%.f").ok()?;
    let modified_time = Timestamp {
        seconds: time.and_utc().timestamp(),
        nanos: time.and_utc().timestamp_subsec_nanos() as i32,
        ..Default::default()
    };
    let name = path.rsplit('/').next().filter(|name| !name.is_empty());
    let mut entry = EntryInfo {
        name: name.unwrap_or(path).into(),
        path: path.into(),
        size: size.parse().ok()?,
        permissions: permissions(mode),
        owner: owner.into(),
        group: group.into(),
        modified_time: modified_time.into(),
        is_symlink: mode & TYPE_BITS == LINK,
        ..Default::default()
    };
    set_mode(&mut entry, mode);
    Some(entry)
}

fn set_mode(entry: &mut EntryInfo, mode: u32) {
    entry.mode = mode & 0o777;
    entry.r#type = match mode & TYPE_BITS {
        DIRECTORY => FileType::FILE_TYPE_DIRECTORY,
        REGULAR_FILE => FileType::FILE_TYPE_FILE,
        _ => FileType::FILE_TYPE_UNSPECIFIED,
    }
    .into();
}

/// Formats the type and the mode as envd does, for example `drwxr-xr-x`.
fn permissions(mode: u32) -> String {
    let kind = match mode & TYPE_BITS {
        DIRECTORY => 'd',
        LINK => 'L',
        _ => '-',
    };
    let bits = "rwxrwxrwx".chars().enumerate();
    let bits = bits.map(|(index, bit)| {
        if mode & (0o400 >> index) == 0 {
            '-'
        } else {
            bit
        }
    });
    std::iter::once(kind).chain(bits).collect()
}
