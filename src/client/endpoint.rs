//! Works out a service's URLs and API key header from the settings, before a `Service` is built.
//!
//! It also decides whether the key may be sent there. Settings come in layers, and the project
//! layer, `./.env`, may belong to someone else's repository. A host that only that file names must
//! not receive a secret from another layer.

use http::{HeaderName, HeaderValue};
use reqwest::Url;

use crate::{
    base::{Result, Secret, error},
    config::{Key, Kind, Layer, Settings},
    providers::{
        Backend, Provider,
        plugin::{
            Plugin,
            manifest::Scheme,
            settings::{API_KEY, BASE_URL, DOMAIN},
        },
    },
};

const KEY_HEADER: &str = "x-api-key";
/// The URL of requests to the in-process gateway. Its host is never looked up.
pub const IN_PROCESS_URL: &str = "http://gateway.invalid";

#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The base URL of the platform API, which creates and lists sandboxes.
    pub api_url: String,
    /// The domain under which each sandbox port has a host, as `<port>-<id>.<domain>`.
    pub domain: String,
    /// One URL for the traffic of all sandboxes, used instead of hosts under `domain`.
    pub sandbox_url: Option<String>,
    /// The header that carries the key.
    pub key: Option<(HeaderName, HeaderValue)>,
    /// A host that only `./.env` names. No secret from another layer may go there.
    pub untrusted_host: Option<String>,
}

impl Endpoint {
    pub fn in_process() -> Self {
        Self {
            api_url: IN_PROCESS_URL.into(),
            domain: String::new(),
            sandbox_url: Some(IN_PROCESS_URL.into()),
            key: None,
            untrusted_host: None,
        }
    }

    /// Returns the endpoint of a built-in remote provider. Fails if there is no API key, or if
    /// `./.env` would redirect a key from another layer.
    pub fn of_service(settings: &Settings, default_domain: &str) -> Result<Self> {
        // Fail if `config.toml` is unreadable and may have named a destination. A typo in that file
        // must not send the work, or the key, to the default cloud.
        settings.unknown_destination.clone().map_or(Ok(()), Err)?;
        let key = settings
            .get(Key::SandboxApiKey)?
            .ok_or_else(error::no_api_key)?;
        let endpoint = Self::addresses(settings, default_domain)?;
        match endpoint.origin_chosen_only_by_project(settings) {
            Some(host) if key.layer != Layer::Project => {
                Err(error::untrusted_endpoint(host, key.name, key.place))
            }
            untrusted_host => Ok(Self {
                key: key_header(KEY_HEADER, "", &key.value),
                untrusted_host,
                ..endpoint
            }),
        }
    }

    /// Returns the endpoint of a plugin of kind `rest`. Each address comes from the user's setting,
    /// else from the manifest's `derive` template, else from the manifest's default.
    pub fn of_plugin(settings: &Settings, plugin: &'static Plugin) -> Result<Self> {
        let resolved = plugin.resolve(settings)?;
        let id = plugin.id();
        let empty_endpoint = Default::default();
        let declared = plugin.manifest.endpoint.as_ref().unwrap_or(&empty_endpoint);
        let value = |name: &str, kind: Kind, default: &Option<String>| {
            let fill = |text: String, key: &String| {
                text.replace(
                    &format!("{{{key}}}"),
                    &resolved.text(key).unwrap_or_default(),
                )
            };
            let derived = declared
                .derive
                .get(name)
                .map(|template| resolved.config.keys().fold(template.clone(), fill));
            let value = resolved
                .text(name)
                .or(derived.filter(|text| !text.contains('{')))
                .or(default.clone());
            let checked = value.map(|value| kind.check(&value)).transpose();
            checked.map_err(|problem| error::provider_setting_invalid(name, id, problem))
        };
        let api_url = value(BASE_URL, Kind::Url, &declared.base_url)?
            .ok_or_else(|| error::provider_setting_missing(id, BASE_URL))?;
        let domain = value(DOMAIN, Kind::Host, &declared.domain)?.unwrap_or_default();
        let key = resolved
            .text("api_key")
            .or(resolved.text(API_KEY))
            .ok_or_else(|| error::plugin_key_missing(id))?;
        let key = match declared.auth.scheme {
            Scheme::Bearer => key_header("authorization", "Bearer ", &key),
            Scheme::Header => key_header(
                declared.auth.header.as_deref().unwrap_or(KEY_HEADER),
                "",
                &key,
            ),
        };
        // Sandbox access tokens are sent to this URL, so `./.env` may not set it.
        let sandbox_url = settings
            .without_project()
            .text(Key::SandboxUrl)?
            .filter(|_| plugin.inherits().any(|name| name == DOMAIN));
        Ok(Self {
            api_url,
            domain,
            sandbox_url,
            key,
            untrusted_host: resolved.untrusted,
        })
    }

    /// Returns an endpoint that has the configured URLs, with no key and no check of trust.
    pub fn addresses(settings: &Settings, default_domain: &str) -> Result<Self> {
        let domain = match settings.text(Key::Domain)? {
            Some(domain) => domain,
            None => {
                default_domain.replace("{region}", &settings.text(Key::Region)?.unwrap_or_default())
            }
        };
        let api_url = settings
            .text(Key::ApiUrl)?
            .unwrap_or_else(|| format!("https://api.{domain}"));
        Ok(Self {
            api_url,
            domain,
            sandbox_url: settings.text(Key::SandboxUrl)?,
            key: None,
            untrusted_host: None,
        })
    }

    /// Returns the origin that receives the API key, and the one that receives sandbox access
    /// tokens.
    fn origins(&self) -> [String; 2] {
        let sandboxes = self
            .sandbox_url
            .clone()
            .unwrap_or_else(|| format!("https://{}", self.domain));
        [&self.api_url, &sandboxes]
            .map(|url| Url::parse(url).map_or(url.clone(), |url| origin(&url)))
    }

    /// Returns an origin that would not be used without `./.env`, unless it is a built-in
    /// provider's regional endpoint. Comparing with what the other layers would choose catches
    /// every way in which that file can redirect a request: the URLs, the domain and the provider.
    fn origin_chosen_only_by_project(&self, settings: &Settings) -> Option<String> {
        let without_project = settings.without_project();
        let expected = match Provider::select(&without_project).map(|provider| &provider.backend) {
            Ok(Backend::Service { domain }) => Self::addresses(&without_project, domain)
                .ok()
                .map(|endpoint| endpoint.origins()),
            _ => None,
        };
        let is_expected = |origin: &String| {
            expected
                .as_ref()
                .is_some_and(|origins| origins.contains(origin))
        };
        self.origins()
            .into_iter()
            .find(|origin| !is_expected(origin) && !is_regional(origin))
    }
}

/// Builds the header that carries the key, and registers the key for redaction. Returns `None` if
/// the name or the key is not valid in a header.
fn key_header(name: &str, scheme: &str, key: &str) -> Option<(HeaderName, HeaderValue)> {
    name.parse().ok().zip(
        Secret::new(format!(
            "{scheme}{}",
            Secret::new(key).expose_and_redact_later()
        ))
        .to_header(),
    )
}

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// Returns whether `origin` is a built-in provider's own endpoint in some region.
fn is_regional(origin: &str) -> bool {
    origin
        .strip_prefix("https://")
        .and_then(Provider::of_regional_host)
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_alibabas_own_regional_hosts_are_trusted() {
        assert!(is_regional(
            "https://api.ap-southeast-1.e2b.fc.aliyuncs.com"
        ));
        assert!(is_regional("https://cn-beijing.e2b.fc.aliyuncs.com"));
        assert!(is_regional("https://api.cn-hongkong.sandbox.aliyuncs.com"));
        assert!(is_regional("https://cn-hongkong.sandbox.aliyuncs.com"));
        for other in [
            "https://8000-sbx-1.cn-hongkong.sandbox.aliyuncs.com",
            "http://api.cn-beijing.e2b.fc.aliyuncs.com",
            "https://8000-sbx-1.cn-beijing.e2b.fc.aliyuncs.com",
            "https://api.cn-beijing.e2b.fc.aliyuncs.com.example",
            "https://api.cn-beijing.e2b.fc.aliyuncs.com:8443",
            "https://api.e2b.app",
        ] {
            assert!(!is_regional(other), "{other}");
        }
    }
}
