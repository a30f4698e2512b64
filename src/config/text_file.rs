//! Reads a small text file however an editor or a shell saved it.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
};

use crate::{error, is_absent, say};

const LIMIT: u64 = 1 << 20;

/// `None` where there is no such file. A directory counts as none: `.env` is a common name for a
/// Python environment.
pub fn read(path: &Path) -> Result<Option<String>, String> {
    read_leniently(path)?.map(whole).transpose()
}

/// A file that an option names. It must exist, and may be a pipe, as `<(command)` is.
pub fn read_named(path: &Path) -> crate::Result<String> {
    if !path.exists() {
        return Err(error::local_path_missing(path.display()));
    }
    contents(path).and_then(whole).map_err(|cause| error::local_file_failed(path.display(), cause))
}

fn whole(text: String) -> Result<String, String> {
    if text.contains(char::REPLACEMENT_CHARACTER) { Err(say::not_saved_as_text()) } else { Ok(text) }
}

/// The same, but bytes of another encoding, such as a comment in GBK, become U+FFFD.
pub fn read_leniently(path: &Path) -> Result<Option<String>, String> {
    match fs::metadata(path) {
        Err(error) if is_absent(&error) => return Ok(None),
        Err(error) => return Err(error.to_string()),
        Ok(metadata) if metadata.is_dir() => return Ok(None),
        // Opening a pipe or a device could block for ever.
        Ok(metadata) if !metadata.is_file() => return Err(say::not_a_file()),
        Ok(_) => {}
    }
    contents(path).map(Some)
}

fn contents(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LIMIT + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > LIMIT {
        return Err(say::larger_than("1 MiB"));
    }
    decode(&bytes).ok_or_else(say::not_saved_as_text)
}

pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks::<2>() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>().ok(),
        _ => None,
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => String::from_utf8_lossy(bytes).into(),
    };
    (!text.contains('\0')).then(|| text.trim_start_matches('\u{feff}').to_owned())
}
