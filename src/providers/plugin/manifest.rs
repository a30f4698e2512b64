//! Parses and validates a plugin's manifest, `abx-provider.toml`, whenever a plugin is installed or
//! loaded. The manifest declares the plugin's id, how it runs, its features and its settings.
//! Unknown keys are ignored, because later manifests have more.
//!
//! Doc comments on the types that derive `JsonSchema` become descriptions in the manifest's schema.

use std::{
    collections::BTreeMap,
    path::{Component, Path},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{settings, version::Version};
use crate::{
    base::{Result, VERSION, error, messages},
    config::Kind as SettingKind,
    formats::{syntax_error, text_file},
    providers::{Feature, Provider},
};

pub const FILE_NAME: &str = "abx-provider.toml";
const MAX_MANIFEST_SIZE: usize = 256 << 10;
const RESERVED_IDS: [&str; 7] = [
    "default",
    "all",
    "none",
    "builtin",
    "core",
    "transport",
    "providers",
];
const RESERVED_PREFIXES: [&str; 3] = ["abx-", "alicloud-", "shortcuts"];
const RESERVED_KEYS: [&str; 5] = [
    "provider",
    "http_timeout",
    "http2",
    "max_retries",
    "log_level",
];
const RESERVED_VARIABLE_PREFIXES: [&str; 3] = ["ABX_", "E2B_", "ALICLOUD_"];

/// The manifest of a provider plugin, `abx-provider.toml`.
#[derive(Deserialize, JsonSchema)]
pub struct Manifest {
    #[schemars(range(min = 1, max = 1))]
    manifest_version: u32,
    pub provider: Identity,
    #[serde(default)]
    compat: Compatibility,
    pub runtime: Runtime,
    pub features: Features,
    #[serde(default)]
    pub security: Security,
    #[serde(default)]
    pub core: Core,
    #[serde(default)]
    pub auth: Auth,
    #[serde(default)]
    pub config: Config,
    /// For kind `rest`, which needs it.
    pub endpoint: Option<Endpoint>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Identity {
    #[schemars(length(min = 2, max = 40), pattern("^[a-z][a-z0-9]*(-[a-z0-9]+)*$"))]
    pub id: String,
    /// Dotted integers, with an optional `v` and an optional suffix.
    pub version: String,
    pub name: Option<String>,
    pub name_zh: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Compatibility {
    /// `epp/1`, `e2b-rest/1` or `node/1`, to match the kind.
    protocol: Option<String>,
    /// `cli` is checked against the version of abx, as in `>=0.3, <1`.
    requires: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Exec,
    Rest,
    Node,
}

#[derive(Deserialize, JsonSchema)]
pub struct Runtime {
    pub kind: Kind,
    /// For kind `exec`. No shell reads it; a word that starts with `./` is a file of the plugin.
    #[serde(default)]
    pub command: Vec<String>,
    /// For kind `node`: a `.mjs` or `.js` file of the plugin.
    #[serde(default)]
    pub entry: String,
    /// 10000 by default.
    #[schemars(range(min = 100, max = 3_600_000))]
    pub startup_timeout_ms: Option<u32>,
    /// 60000 by default.
    #[schemars(range(min = 100, max = 3_600_000))]
    pub call_timeout_ms: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Features {
    #[schemars(extend("items" = {"enum": Feature::ALL.map(Feature::name)}))]
    pub supported: Vec<String>,
}

/// Shown when consent is asked for. Only `env_passthrough` is enforced.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Security {
    pub network: Vec<String>,
    /// Of `data_dir`, `cwd`, `home` and `any`.
    pub filesystem: Vec<String>,
    pub spawns_processes: bool,
    /// Variables that the process is given.
    pub env_passthrough: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Core {
    /// Of `sandbox_api_key`, `sandbox_base_url` and `sandbox_domain`.
    pub inherit: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Auth {
    /// Groups of keys, one of which must be wholly set.
    pub any_of: Vec<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    pub fields: BTreeMap<String, Field>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Field {
    #[serde(rename = "type")]
    pub kind: FieldType,
    /// For type `enum`.
    pub choices: Vec<String>,
    pub required: bool,
    pub secret: bool,
    /// If it is required and missing, that is an authentication error.
    pub credential: bool,
    pub default: Option<Value>,
    pub description: String,
    pub description_zh: String,
    /// Variables to read after `ABX_<ID>_<KEY>`.
    pub env: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FieldType {
    #[default]
    String,
    Int,
    Float,
    Bool,
    Enum,
    Path,
    Url,
    Csv,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Endpoint {
    pub base_url: Option<String>,
    pub domain: Option<String>,
    pub auth: EndpointAuth,
    /// Templates with `{field}` in them, for `sandbox_base_url` and `sandbox_domain`.
    pub derive: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EndpointAuth {
    pub scheme: Scheme,
    /// For scheme `header`; `X-API-Key` by default.
    pub header: Option<String>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    #[default]
    Bearer,
    Header,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["exec", "rest", "node"][self as usize]
    }

    fn protocol(self) -> &'static str {
        ["epp/1", "e2b-rest/1", "node/1"][self as usize]
    }
}

impl Manifest {
    pub fn read(root: &Path) -> Result<Self> {
        let text =
            text_file::read(&root.join(FILE_NAME)).map_err(error::plugin_manifest_invalid)?;
        Self::parse(&text.ok_or_else(|| error::plugin_manifest_missing(root.display()))?)
    }

    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_MANIFEST_SIZE {
            return Err(error::plugin_manifest_invalid(messages::larger_than(
                "256 KiB",
            )));
        }
        let manifest: Self = toml_edit::de::from_str(text).map_err(|cause| {
            error::plugin_manifest_invalid(syntax_error::explain_toml(
                text,
                cause.span(),
                cause.message(),
            ))
        })?;
        manifest
            .check()
            .map_err(|key| error::plugin_manifest_invalid(messages::breaks_rule(key)))?;
        match &manifest.compat.protocol {
            Some(other) if other != manifest.runtime.kind.protocol() => Err(
                error::plugin_incompatible(&manifest.provider.id, messages::other_protocol(other)),
            ),
            _ => Ok(manifest),
        }
    }

    /// Fails if the manifest requires a different version of abx.
    pub fn check_requirements(&self) -> Result<()> {
        match self.compat.requires.get("cli") {
            Some(wanted)
                if Version::parse(VERSION).and_then(|own| own.satisfies(wanted)) != Some(true) =>
            {
                Err(error::plugin_incompatible(
                    &self.provider.id,
                    messages::needs_version(wanted, VERSION),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Validates the manifest's values. The error names the first key that breaks its rule.
    fn check(&self) -> Result<(), String> {
        let require = |holds: bool, key: &str| if holds { Ok(()) } else { Err(key.to_owned()) };
        let require_each = |key: &str, values: &[String], holds: &dyn Fn(&str) -> bool| {
            values
                .iter()
                .try_for_each(|value| require(holds(value), &format!("{key} = {value:?}")))
        };
        let Self {
            provider,
            runtime,
            security,
            config,
            ..
        } = self;
        require(self.manifest_version == 1, "manifest_version")?;
        require(
            is_id(&provider.id) && !is_reserved(&provider.id),
            "provider.id",
        )?;
        require(
            Version::parse(&provider.version).is_some(),
            "provider.version",
        )?;
        require_each("features.supported", &self.features.supported, &|name| {
            Feature::named(name).is_some()
        })?;
        for (limit, key) in [
            (runtime.startup_timeout_ms, "startup"),
            (runtime.call_timeout_ms, "call"),
        ] {
            require(
                limit.is_none_or(|limit| (100..=3_600_000).contains(&limit)),
                &format!("runtime.{key}_timeout_ms"),
            )?;
        }
        match runtime.kind {
            Kind::Exec => {
                let program = runtime
                    .command
                    .first()
                    .map(|word| word.to_lowercase())
                    .unwrap_or_default();
                let is_batch = [".bat", ".cmd", ".ps1"]
                    .iter()
                    .any(|ending| program.ends_with(ending));
                let escapes_root = Path::new(&program).is_relative() && !stays_inside(&program);
                require(
                    !program.is_empty() && !is_batch && !escapes_root,
                    "runtime.command",
                )?;
                require_each("runtime.command", &runtime.command, &|word| {
                    !word.is_empty()
                        && !word.contains('\0')
                        && own_file(word).is_none_or(stays_inside)
                })?;
            }
            Kind::Node => {
                let is_script = [".mjs", ".js"]
                    .iter()
                    .any(|ending| runtime.entry.ends_with(ending));
                require(is_script && stays_inside(&runtime.entry), "runtime.entry")?;
            }
            Kind::Rest => {
                let Endpoint {
                    base_url,
                    domain,
                    auth,
                    ..
                } = self.endpoint.as_ref().ok_or("endpoint")?;
                require(
                    base_url
                        .iter()
                        .all(|url| SettingKind::Url.check(url).is_ok()),
                    "endpoint.base_url",
                )?;
                require(
                    domain
                        .iter()
                        .all(|host| SettingKind::Host.check(host).is_ok()),
                    "endpoint.domain",
                )?;
                require(
                    auth.header
                        .iter()
                        .all(|name| name.parse::<http::HeaderName>().is_ok()),
                    "endpoint.auth.header",
                )?;
            }
        }
        require_each("security.filesystem", &security.filesystem, &|place| {
            ["data_dir", "cwd", "home", "any"].contains(&place)
        })?;
        require_each(
            "security.env_passthrough",
            &security.env_passthrough,
            &is_foreign_variable,
        )?;
        require_each("core.inherit", &self.core.inherit, &settings::is_generic)?;
        require_each("auth.any_of", &self.auth.any_of.concat(), &|key| {
            config.fields.contains_key(key) || settings::is_generic(key)
        })?;
        for (key, field) in &config.fields {
            let place = format!("config.fields.{key}");
            let is_taken = RESERVED_KEYS.contains(&key.as_str())
                || key.starts_with("shortcuts")
                || settings::is_generic(key);
            // A plugin named `sandbox` would otherwise read ABX_SANDBOX_API_KEY as its own `api_key`.
            require(
                is_name(key, '_')
                    && !is_taken
                    && !settings::is_ours(&settings::variable(&provider.id, key)),
                &place,
            )?;
            require(
                field.kind != FieldType::Enum || !field.choices.is_empty(),
                &format!("{place}.choices"),
            )?;
            require(
                !field.secret || field.default.is_none(),
                &format!("{place}.default"),
            )?;
            require_each(&format!("{place}.env"), &field.env, &is_foreign_variable)?;
        }
        Ok(())
    }
}

/// Returns the path after `./` if this word of `runtime.command` names a file of the plugin.
pub fn own_file(word: &str) -> Option<&str> {
    word.strip_prefix("./").or_else(|| word.strip_prefix(".\\"))
}

/// Returns whether `text` has the form of a provider id, such as `my-cloud`.
pub fn is_id(text: &str) -> bool {
    (2..=40).contains(&text.len()) && is_name(text, '-') && !text.split('-').any(str::is_empty)
}

fn is_name(text: &str, separator: char) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == separator)
}

fn is_reserved(id: &str) -> bool {
    let has_prefix = RESERVED_PREFIXES
        .iter()
        .any(|prefix| id.starts_with(prefix));
    // A built-in id is exempt because installing it fails with an error code of its own.
    // `alicloud-container` is exempt because it is in the public catalogue.
    let is_exempt = Provider::built_in(id).is_some() || id == "alicloud-container";
    RESERVED_IDS.contains(&id) || (has_prefix && !is_exempt)
}

/// Returns whether `path` is relative and has no `..`, so that it cannot leave the plugin's
/// directory.
fn stays_inside(path: &str) -> bool {
    Path::new(&path.replace('\\', "/"))
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Returns whether `name` is a valid environment variable outside the prefixes that abx reserves.
fn is_foreign_variable(name: &str) -> bool {
    !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED_VARIABLE_PREFIXES
            .iter()
            .any(|prefix| name.to_uppercase().starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = "manifest_version = 1\nlater = 1\n[provider]\nid = 'demo'\nversion = '1.0'\n\
                         [features]\nsupported = ['pty']\n[runtime]\nkind = 'exec'\ncommand = ['sh', './run']\n";

    #[test]
    fn each_rule_names_its_key() {
        assert!(Manifest::parse(VALID).is_ok());
        let changed = |from, to| VALID.replace(from, to);
        let added = |text| format!("{VALID}{text}");
        for (text, named) in [
            (changed("version = 1", "version = 2"), "manifest_version"),
            (changed("demo", "../up"), "provider.id"),
            (changed("demo", "abx-own"), "provider.id"),
            (changed("'1.0'", "'latest'"), "provider.version"),
            (changed("'1.0'", "1"), "line 5"),
            (changed("pty", "teleport"), "teleport"),
            (changed("./run", "./../run"), "runtime.command"),
            (changed("'sh'", "'../sh'"), "runtime.command"),
            (changed("'sh'", "'run.BAT'"), "runtime.command"),
            (changed("exec", "node"), "runtime.entry"),
            (changed("exec", "rest"), "endpoint"),
            (added("call_timeout_ms = 5"), "call_timeout_ms"),
            (added("[compat]\nprotocol = 'epp/2'"), "epp/2"),
            (
                added("[security]\nenv_passthrough = ['e2b_api_key']"),
                "env_passthrough",
            ),
            (added("[core]\ninherit = ['llm_api_key']"), "core.inherit"),
            (added("[auth]\nany_of = [['absent']]"), "auth.any_of"),
            (
                added("[config.fields.token]\nsecret = true\ndefault = 'x'"),
                "token.default",
            ),
            (added("[config.fields.mode]\ntype = 'enum'"), "mode.choices"),
            (
                added("[config.fields.key]\nenv = ['ABX_LLM_API_KEY']"),
                "key.env",
            ),
            (
                added("[config.fields.api_key]").replace("demo", "sandbox"),
                "fields.api_key",
            ),
        ] {
            let message = Manifest::parse(&text)
                .err()
                .map(|error| error.message)
                .unwrap_or_default();
            assert!(message.contains(named), "{named}: {message}");
        }
    }

    #[test]
    fn a_plugins_manifest_survives_fuzzing() {
        crate::base::fuzz::run(
            &[include_str!("../../../examples/plugin/abx-provider.toml")],
            |text| {
                _ = Manifest::parse(text).map(|manifest| manifest.check_requirements());
            },
        );
    }
}
