//! Reads the small text files that people write, up to 1 MiB, for the parsers in `formats` and
//! their callers. [`Decoded::from_bytes`] is the one place where their bytes become text. It reads
//! UTF-8, or UTF-16 if a byte order mark says so, and never guesses an encoding.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
};

use crate::base::{error, is_absent, messages};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A file's text, in which U+FFFD stands for any bytes of another encoding. A parser that skips
/// comments can accept a comment in GBK, and ask [`Decoded::is_damaged`] about the parts it uses.
#[derive(Default)]
pub struct Decoded {
    pub text: String,
    pub had_errors: bool,
}

impl Decoded {
    /// Decodes a file's bytes. Text that contains a NUL is rejected, because UTF-16 without a byte
    /// order mark would otherwise pass as UTF-8.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err(messages::not_saved_as_text());
        }
        Ok(Self {
            text: text.into_owned(),
            had_errors,
        })
    }

    /// Whether this part of the text lost bytes in decoding.
    pub fn is_damaged(&self, part: &str) -> bool {
        is_damaged(part, self.had_errors)
    }

    /// Returns the text if every byte could be decoded. Otherwise the error names the first bad
    /// line.
    pub fn into_exact(self) -> Result<String, String> {
        match self.text.lines().position(|line| self.is_damaged(line)) {
            Some(index) => Err(messages::on_line(index + 1, messages::not_saved_as_text())),
            None => Ok(self.text),
        }
    }
}

/// Does the check of [`Decoded::is_damaged`] for a caller that has kept only the parsed file.
pub fn is_damaged(part: &str, file_had_errors: bool) -> bool {
    file_had_errors && part.contains(char::REPLACEMENT_CHARACTER)
}

/// Fails if the lines end with CR alone. Docker reads such a file as one line, so as a Dockerfile
/// it has no instructions, and as an ignore file it excludes nothing.
pub fn check_line_ends(bytes: &[u8]) -> Result<(), String> {
    let bytes = bytes.trim_ascii_end();
    if bytes.contains(&b'\r') && !bytes.contains(&b'\n') {
        Err(messages::cause_carriage_returns())
    } else {
        Ok(())
    }
}

/// Returns the whole text of a file, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>, String> {
    read_decoded(path)?.map(Decoded::into_exact).transpose()
}

/// Like [`read`], but bytes of another encoding are left for the caller to judge.
pub fn read_decoded(path: &Path) -> Result<Option<Decoded>, String> {
    read_bytes(path)?
        .as_deref()
        .map(Decoded::from_bytes)
        .transpose()
}

/// Returns the whole text of a file that the user named in an option.
pub fn read_named(path: &Path) -> crate::base::Result<String> {
    read_named_decoded(path)?
        .into_exact()
        .map_err(|cause| error::local_file_failed(path.display(), cause))
}

/// Reads and decodes a file that the user named in an option. The file must exist, and may be a
/// pipe such as the shell's `<(command)`.
pub fn read_named_decoded(path: &Path) -> crate::base::Result<Decoded> {
    if !path.exists() {
        return Err(error::local_path_missing(path.display()));
    }
    let decoded = read_limited(path).and_then(|bytes| Decoded::from_bytes(&bytes));
    decoded.map_err(|cause| error::local_file_failed(path.display(), cause))
}

/// Returns the bytes of a file, or `None` if there is no such file. A directory also gives `None`,
/// because `.env` is a common name for a Python virtual environment.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, String> {
    match fs::metadata(path) {
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(error.to_string()),
        Ok(metadata) if metadata.is_dir() => Ok(None),
        // Opening a pipe or a device could block for ever.
        Ok(metadata) if !metadata.is_file() => Err(messages::not_a_file()),
        Ok(_) => read_limited(path).map(Some),
    }
}

/// Whether the path is a link whose target is missing. The readers above take that for no file.
pub fn is_broken_link(path: &Path) -> bool {
    path.is_symlink() && !path.exists()
}

fn read_limited(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(messages::larger_than("1 MiB"));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::Decoded;

    fn exact(bytes: &[u8]) -> Result<String, String> {
        Decoded::from_bytes(bytes)?.into_exact()
    }

    #[test]
    fn a_byte_order_mark_chooses_the_encoding() {
        for bytes in [
            &b"a\xe4\xb8\xad"[..],
            b"\xef\xbb\xbfa\xe4\xb8\xad",
            b"\xff\xfea\0\x2d\x4e",
            b"\xfe\xff\0a\x4e\x2d",
        ] {
            assert_eq!(exact(bytes).as_deref(), Ok("a中"), "{bytes:?}");
        }
    }

    #[test]
    fn a_replacement_character_that_was_typed_is_text() {
        assert_eq!(exact("a\u{fffd}".as_bytes()).as_deref(), Ok("a\u{fffd}"));
    }

    #[test]
    fn other_encodings_are_refused() {
        for bytes in [
            &b"a\0b\0"[..],
            b"\0a\0b",
            b"\xff\xfe\0\0a\0\0\0",
            b"\xff\xfea\0b",
            b"caf\xe9",
        ] {
            assert!(
                exact(bytes).unwrap_err().contains("save it as UTF-8"),
                "{bytes:?}"
            );
        }
        assert!(
            exact(b"a\nb\n\xd6\xd0\n")
                .unwrap_err()
                .starts_with("line 3:")
        );
    }
}
