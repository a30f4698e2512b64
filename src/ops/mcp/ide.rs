//! Reads and edits the file in which an IDE or a coding agent lists its MCP servers, for
//! `mcp install` and `mcp status`. The file may have comments, so it is edited as a syntax tree,
//! which keeps them. All but Codex use JSON; `codex` edits that one's TOML.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};

use super::{SERVER_NAME, codex, policy::Policy};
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
    dialect: Dialect,
}

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    /// JSON with the servers under `mcpServers`.
    Common,
    /// The same, and each entry names its transport.
    ClaudeCode,
    /// JSON with the servers under `servers`, and each entry names its transport.
    VsCode,
    Codex,
}

/// What abx's entry is to hold.
pub struct Entry<'a> {
    pub program: &'a str,
    /// `None` if they stay as they are, with their layout and comments.
    pub args: Option<Vec<String>>,
    pub variables: &'a [(&'a str, String)],
}

impl Ide {
    pub fn named(target: &str) -> Result<Self> {
        let home = || {
            env::home_dir()
                .filter(|home| home.is_absolute())
                .ok_or_else(error::no_home)
        };
        // The agents let a variable name another directory for their settings.
        let directory =
            |variable, usual| match env::var_os(variable).filter(|path| !path.is_empty()) {
                Some(path) => std::path::absolute(path).map_err(error::system_failure),
                None => Ok(home()?.join(usual)),
            };
        let (path, dialect) = match target {
            "vscode" => (
                std::path::absolute(".vscode/mcp.json").map_err(error::system_failure)?,
                Dialect::VsCode,
            ),
            "cursor" => (home()?.join(".cursor/mcp.json"), Dialect::Common),
            "claude-code" => (
                directory("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
                Dialect::ClaudeCode,
            ),
            "codex" => (
                directory("CODEX_HOME", ".codex")?.join("config.toml"),
                Dialect::Codex,
            ),
            "gemini" => (
                directory("GEMINI_CLI_HOME", "")?.join(".gemini/settings.json"),
                Dialect::Common,
            ),
            "qwen" => (
                directory("QWEN_HOME", ".qwen")?.join("settings.json"),
                Dialect::Common,
            ),
            _ => (
                claude_directory(&home()?).join("claude_desktop_config.json"),
                Dialect::Common,
            ),
        };
        Ok(Self { path, dialect })
    }

    /// Returns the top-level key under which this IDE lists its servers.
    fn list_key(&self) -> &str {
        if self.dialect == Dialect::VsCode {
            "servers"
        } else {
            "mcpServers"
        }
    }

    pub fn has_server(&self) -> bool {
        self.read()
            .is_ok_and(|text| self.server_args(&text).is_some())
    }

    /// Returns the arguments in abx's entry, if `text` has one.
    fn server_args(&self, text: &str) -> Option<Vec<String>> {
        let body = text.trim_start_matches(BOM);
        if self.dialect == Dialect::Codex {
            return codex::server_args(body);
        }
        let root = CstRootNode::parse(body, &SYNTAX).ok()?;
        let entry = root
            .object_value()?
            .object_value(self.list_key())?
            .get(SERVER_NAME)?;
        let args = entry.to_serde_value().unwrap_or_default()["args"].clone();
        // A number among them, such as a port, is taken as its text.
        let word =
            |arg: &serde_json::Value| arg.as_str().map_or_else(|| arg.to_string(), Into::into);
        Some(args.as_array().into_iter().flatten().map(word).collect())
    }

    /// Adds or updates abx's entry. Options and variables that the user has added to it are kept.
    /// The file keeps its permissions and, where possible, its owner.
    pub fn add_server(
        &self,
        program: &str,
        policy: &Policy,
        variables: &[(&str, String)],
    ) -> Result<()> {
        let unusable = |cause: String| error::ide_file_unusable(self.path.display(), cause);
        let before = self.read().map_err(unusable)?;
        let earlier = self.server_args(&before).unwrap_or_default();
        let mut args = vec!["mcp".to_owned(), "start".to_owned()];
        if earlier.windows(2).any(|pair| pair == args) {
            args.clone_from(&earlier);
        }
        let entry = Entry {
            program,
            args: Some(policy.merged_into(args)?).filter(|args| *args != earlier),
            variables,
        };
        let body = before.trim_start_matches(BOM);
        let edited = match self.dialect {
            Dialect::Codex => codex::edited(body, &entry),
            _ => self.edited(body, &entry),
        };
        let after = before[..before.len() - body.len()].to_owned() + &edited.map_err(unusable)?;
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

    /// Returns the JSON in `body` with abx's entry added or updated.
    fn edited(&self, body: &str, wanted: &Entry<'_>) -> Result<String, String> {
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
        if entry.get("url").or(entry.get("httpUrl")).is_some() {
            return Err(messages::remote_entry());
        }
        if self.dialect != Dialect::Common {
            set(&entry, "type", "stdio".into());
        }
        set(&entry, "command", wanted.program.into());
        if let Some(args) = &wanted.args {
            set(&entry, "args", args.clone().into());
        }
        let environment = object(&entry, "env")?;
        for (name, value) in wanted.variables {
            set(&environment, name, value.as_str().into());
        }
        Ok(match body.trim() {
            "" => format!("{}\n", root.to_string().trim()),
            _ => root.to_string(),
        })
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
