//! Reads and edits the JSON file in which an IDE (Cursor, VS Code or Claude Desktop) lists its MCP
//! servers, for `mcp install` and `mcp status`. The file may have comments, so it is edited as a
//! syntax tree, which keeps them.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};

use super::SERVER_NAME;
use crate::{
    base::{Result, error, messages},
    formats::{
        syntax_error::{self, Format},
        text_file::Decoded,
    },
    os::private_files,
};

const MAX_FILE_BYTES: u64 = 8 << 20;
const BOM: &str = "\u{feff}";
/// The extensions to JSON that VS Code accepts, and no others.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Ide {
    pub path: PathBuf,
    is_vscode: bool,
}

impl Ide {
    pub fn named(target: &str) -> Result<Self> {
        let home = || {
            env::home_dir()
                .filter(|home| home.is_absolute())
                .ok_or_else(error::no_home)
        };
        let path = match target {
            "vscode" => std::path::absolute(".vscode/mcp.json").map_err(error::system_failure)?,
            "cursor" => home()?.join(".cursor/mcp.json"),
            _ => claude_directory(&home()?).join("claude_desktop_config.json"),
        };
        Ok(Self {
            path,
            is_vscode: target == "vscode",
        })
    }

    /// Returns the top-level key under which this IDE lists its servers.
    fn list_key(&self) -> &str {
        if self.is_vscode {
            "servers"
        } else {
            "mcpServers"
        }
    }

    pub fn has_server(&self) -> bool {
        let root = self
            .read()
            .ok()
            .and_then(|text| CstRootNode::parse(text.trim_start_matches(BOM), &SYNTAX).ok());
        root.is_some_and(|root| {
            root.object_value()
                .and_then(|top| top.object_value(self.list_key())?.get(SERVER_NAME))
                .is_some()
        })
    }

    /// Adds or updates abx's entry. The file keeps its permissions and, where possible, its owner.
    pub fn add_server(&self, program: &str, variables: &[(&str, String)]) -> Result<()> {
        let unusable = |cause: String| error::ide_file_unusable(self.path.display(), cause);
        let before = self.read().map_err(unusable)?;
        let after = self.edited(&before, program, variables).map_err(unusable)?;
        let write = || {
            let old = fs::metadata(&self.path).ok();
            fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
            private_files::replace(&self.path, &after)?;
            #[cfg(unix)]
            if let Some(old) = &old {
                use std::os::unix::fs::{MetadataExt, chown};
                _ = chown(&self.path, Some(old.uid()), Some(old.gid()));
            }
            old.map_or(Ok(()), |old| {
                fs::set_permissions(&self.path, old.permissions())
            })
        };
        if after == before {
            Ok(())
        } else {
            write().map_err(|cause| unusable(cause.to_string()))
        }
    }

    /// Returns `text` with abx's entry added or updated. Options and variables that the user has
    /// added to the entry are kept.
    fn edited(
        &self,
        text: &str,
        program: &str,
        variables: &[(&str, String)],
    ) -> Result<String, String> {
        let body = text.trim_start_matches(BOM);
        let root = CstRootNode::parse(body, &SYNTAX).map_err(|cause| {
            syntax_error::explain(
                Format::Json,
                body,
                cause.line_display(),
                &cause.kind().to_string(),
            )
        })?;
        let object = |parent: &CstObject, name: &str| {
            let count = parent
                .properties()
                .iter()
                .filter(|property| {
                    property
                        .name()
                        .and_then(|key| key.decoded_value().ok())
                        .as_deref()
                        == Some(name)
                })
                .count();
            parent
                .object_value_or_create(name)
                .filter(|_| count <= 1)
                .ok_or_else(|| messages::not_one_object(name))
        };
        let set = |parent: &CstObject, name: &str, value: CstInputValue| match parent.get(name) {
            Some(property) => property.set_value(value),
            None => _ = parent.append(name, value),
        };
        let top = root
            .object_value_or_create()
            .ok_or_else(messages::not_in_braces)?;
        let entry = object(&object(&top, self.list_key())?, SERVER_NAME)?;
        if entry.get("url").is_some() {
            return Err(messages::remote_entry());
        }
        if self.is_vscode {
            set(&entry, "type", "stdio".into());
        }
        set(&entry, "command", program.into());
        let args = entry
            .get("args")
            .and_then(|args| args.to_serde_value())
            .unwrap_or_default();
        if !args.as_array().is_some_and(|words| {
            words
                .windows(2)
                .any(|pair| pair[0] == "mcp" && pair[1] == "start")
        }) {
            set(&entry, "args", vec!["mcp", "start"].into());
        }
        let environment = object(&entry, "env")?;
        variables
            .iter()
            .for_each(|(name, value)| set(&environment, name, value.as_str().into()));
        let final_newline = if body.trim().is_empty() { "\n" } else { "" };
        Ok(format!(
            "{}{}{final_newline}",
            &text[..text.len() - body.len()],
            if final_newline.is_empty() {
                root.to_string()
            } else {
                root.to_string().trim().into()
            }
        ))
    }

    /// Returns the file's text, which is empty if there is no file. A UTF-8 byte order mark stays
    /// at the start of the text, so that it is written back.
    fn read(&self) -> Result<String, String> {
        let bytes = match fs::metadata(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(String::new()),
            Ok(found) if !found.is_file() => return Err(messages::not_a_file()),
            Ok(found) if found.len() > MAX_FILE_BYTES => {
                return Err(messages::larger_than("8 MiB"));
            }
            _ => fs::read(&self.path).map_err(|cause| cause.to_string())?,
        };
        let mark = if bytes.starts_with(BOM.as_bytes()) {
            BOM
        } else {
            ""
        };
        Ok(format!(
            "{mark}{}",
            Decoded::from_bytes(&bytes)?.into_exact()?
        ))
    }
}

/// Returns Claude Desktop's configuration directory on this operating system.
fn claude_directory(home: &Path) -> PathBuf {
    let folder = |name, usual| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .unwrap_or_else(|| home.join(usual))
    };
    match env::consts::OS {
        "macos" => home.join("Library/Application Support/Claude"),
        "windows" => {
            // The MSIX (packaged) build of Claude has its own roaming folder, so prefer that one.
            let mut packages =
                fs::read_dir(folder("LOCALAPPDATA", "AppData/Local").join("Packages"))
                    .into_iter()
                    .flatten()
                    .flatten();
            let claude_package = packages
                .find(|package| package.file_name().to_string_lossy().starts_with("Claude_"));
            claude_package
                .map_or_else(
                    || folder("APPDATA", "AppData/Roaming"),
                    |package| package.path().join("LocalCache/Roaming"),
                )
                .join("Claude")
        }
        _ => folder("XDG_CONFIG_HOME", ".config").join("Claude"),
    }
}
