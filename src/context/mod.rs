//! What every command, operation and handler is handed. Each part is made on first use, so a
//! command pays only for what it needs.

mod connect;

use std::sync::{Arc, OnceLock};

use crate::{
    base::{Result, error, messages, values::Pairs},
    client::Service,
    config::{Key, Kind, Settings},
    providers::{Feature, Provider, plugin::settings::InstalledPlugins},
    ui::Out,
};

pub struct Context {
    pub out: Arc<Out>,
    options: Vec<(Key, String)>,
    /// What `--opt` gave.
    provider_options: Pairs,
    settings: OnceLock<Result<Settings>>,
    provider: OnceLock<Result<&'static Provider>>,
    service: OnceLock<Result<Service>>,
}

impl Context {
    pub(crate) fn new(out: Arc<Out>, options: Vec<(Key, String)>, provider_options: Pairs) -> Self {
        Self {
            out,
            options,
            provider_options,
            settings: OnceLock::new(),
            provider: OnceLock::new(),
            service: OnceLock::new(),
        }
    }

    /// As if `--provider` had named this one, and `--opt` had given these too.
    pub(crate) fn for_provider(&self, id: &str, more: Pairs) -> Self {
        let options = [(Key::Provider, id.into())]
            .into_iter()
            .chain(self.options.clone())
            .collect();
        Self::new(
            self.out.clone(),
            options,
            self.provider_options
                .clone()
                .into_iter()
                .chain(more)
                .collect(),
        )
    }

    /// Gives another abx the settings that options have given this one. Secrets stay out of its argv.
    pub(crate) fn pass_options(&self, command: &mut std::process::Command) {
        command.envs(
            self.options
                .iter()
                .map(|(key, value)| (key.info().variables[0], value)),
        );
        command.args(
            self.provider_options
                .iter()
                .map(|(name, value)| format!("--opt={name}={value}")),
        );
    }

    pub fn settings(&self) -> Result<&Settings> {
        let load = || {
            let mut settings =
                Settings::load_with_plugins(self.options.clone(), &InstalledPlugins, |warning| {
                    self.out.warn(warning)
                })?;
            for (name, value) in &self.provider_options {
                let provider = self
                    .provider
                    .get_or_init(|| Provider::select(&settings))
                    .clone()?;
                let info = provider.key(name)?;
                let checked = if info.kind == Kind::Secret {
                    Err(messages::secret_in_argv())
                } else {
                    info.kind.check(value.trim())
                };
                let value = checked.map_err(|problem| {
                    error::provider_setting_invalid(name, messages::place_option(), problem)
                })?;
                settings.add_option(info, value);
            }
            Ok(settings)
        };
        self.settings
            .get_or_init(load)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(crate) fn provider(&self) -> Result<&'static Provider> {
        let settings = self.settings()?;
        self.provider
            .get_or_init(|| Provider::select(settings))
            .clone()
    }

    pub(crate) fn service(&self) -> Result<&Service> {
        let make = || connect::connect(self.settings()?, self.provider()?, self.out.clone());
        self.service
            .get_or_init(make)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(crate) fn require(&self, feature: Feature) -> Result<()> {
        match self.provider()? {
            provider if provider.has(feature) => Ok(()),
            provider => Err(error::feature_missing(provider.id, feature.name())),
        }
    }

    /// The provider to print beside a sandbox's id. Where no plugin is in play, ids stay bare.
    pub(crate) fn qualifier(&self) -> Option<&'static str> {
        let provider = self.provider.get()?.as_ref().ok()?;
        let default = Provider::chosen_id(&self.settings().ok()?.without_options()).ok()?;
        (provider.plugin().is_some() || Provider::built_in(&default).is_none())
            .then_some(provider.id)
    }
}
