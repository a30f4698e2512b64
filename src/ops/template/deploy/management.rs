//! Registers an image as a template through Alibaba's management API, and reports the state of the
//! template's build. This API is separate from the E2B-compatible one, and its requests are signed
//! with an AccessKey (an Alibaba Cloud credential). `cloud` and `from_image` call this module.

use std::time::{Duration, Instant};

use super::{
    NOT_APPLICABLE, READY, Runtime,
    acr::{Login, access_key},
    image::ImageName,
    teams,
};
use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        messages,
        results::Registered,
        secret::random_hex,
    },
    client::{
        PAGE_SIZE,
        alibaba::{self, types},
    },
    config::Key,
    context::Context,
    providers::ManagementApi,
};

pub const DEFAULT_CPU: f64 = 2.0;
pub const DEFAULT_MEMORY: i64 = 2048;
/// The longest name that Alibaba's own tools give a template.
const MAX_NAME_LENGTH: usize = 36;
const MAX_PAGES: usize = 1000;
/// How long a replaced template may keep reporting the final status of its previous build.
const STALE_STATUS_WINDOW: Duration = Duration::from_secs(20);

/// Builds the body of a registration request, without the name and the team. `edition` is the
/// registry's type: `acr` for the personal edition or `acree` for the enterprise edition.
pub fn define(
    ctx: &Context,
    image: &ImageName,
    edition: Option<String>,
    login: Option<Login>,
    runtime: &Runtime,
) -> Result<types::Definition> {
    if runtime.generation != Some(2) && (runtime.start_cmd.is_some() || runtime.ready_cmd.is_some())
    {
        return Err(error::start_needs_generation_2());
    }
    let settings = ctx.settings()?;
    let acr_instance_id = settings.text(Key::AcrInstanceId)?;
    let registry_type = edition.or_else(|| acr_instance_id.as_ref().map(|_| "acree".into()));
    let v_switch_id = settings.text(Key::AcrVswitchIds)?;
    let security_group_id = settings.text(Key::AcrSecurityGroupId)?;
    let network_config = settings
        .text(Key::AcrVpcId)?
        .map(|id| types::NetworkConfig {
            vpc_id: Some(id),
            v_switch_id,
            security_group_id,
        });
    // An enterprise registry has a different host name inside a VPC (private network).
    let with_vpc_host = |name: String| match network_config.is_some() && acr_instance_id.is_some() {
        true => name.replacen("-registry.", "-registry-vpc.", 1),
        false => name,
    };
    let source = with_vpc_host(image.to_string());
    let copy = copy_name(image, runtime)?.map(with_vpc_host);
    let auth_config = login.map(|login| {
        login.password.expose_and_redact_later();
        types::AuthConfig {
            user_name: login.user,
            password: login.password,
        }
    });
    let registry_config =
        (auth_config.is_some() || network_config.is_some()).then_some(types::RegistryConfig {
            auth_config,
            network_config,
        });
    let build_config = copy.map(|image| types::BuildConfig {
        envd_inject: runtime.envd_inject.then_some(types::EnvdInject {
            enabled: Some(true),
        }),
        copy: Some(types::ImageCopy {
            enabled: Some(true),
            image: Some(image),
            registry_type: registry_type.clone(),
            acr_instance_id: acr_instance_id.clone(),
            registry_config: registry_config.clone(),
        }),
    });
    let sandbox_config = types::SandboxConfig {
        image: Some(source),
        generation: runtime.generation,
        start_command: runtime.start_cmd.clone(),
        ready_command: runtime.ready_cmd.clone(),
        steps: None,
        registry_type,
        acr_instance_id,
        registry_config,
    };
    let runtime_config = types::RuntimeConfig {
        cpu: runtime.cpu.or(Some(DEFAULT_CPU)),
        memory_size: runtime.memory.or(Some(DEFAULT_MEMORY)),
        disk_size: runtime.disk_size,
        internet_access: (runtime.internet_access || runtime.no_internet_access)
            .then_some(runtime.internet_access),
        sandbox_config: Some(sandbox_config),
    };
    Ok(types::Definition {
        name: None,
        team_id: None,
        runtime_config: Some(runtime_config),
        build_config,
    })
}

/// Returns the name under which the service should copy the image, or `None` if the options need no
/// copy.
pub fn copy_name(image: &ImageName, runtime: &Runtime) -> Result<Option<String>> {
    match &runtime.target_image {
        Some(target) if *target == image.to_string() => Err(error::invalid_key_value(
            "--target-image",
            messages::same_as_source(),
        )),
        Some(target) => Ok(Some(ImageName::parse(target)?.to_string())),
        None if runtime.envd_inject => Ok(Some(
            image.with_suffix(&format!("fcsandbox-{}", random_hex::<3>()?)),
        )),
        None => Ok(None),
    }
}

fn sandbox_config(definition: &mut types::Definition) -> Option<&mut types::SandboxConfig> {
    definition.runtime_config.as_mut()?.sandbox_config.as_mut()
}

/// Warns if a name is longer than Alibaba's tools allow. It is not an error, because the service's
/// documentation states no limit.
pub fn warn_of_long_name(ctx: &Context, name: &str) {
    if name.chars().count() > MAX_NAME_LENGTH {
        ctx.out
            .warn(messages::template_name_long(name, MAX_NAME_LENGTH));
    }
}

/// A client of the management API for one region and one team.
pub struct Management<'a> {
    ctx: &'a Context,
    api: ManagementApi,
    client: alibaba::Client,
    team: String,
}

/// A template that has been registered and may still be building.
pub struct Pending {
    pub id: String,
    /// For a replaced template, when its previous build finished and when abx replaced it.
    previous_build: Option<(Option<String>, Instant)>,
}

impl<'a> Management<'a> {
    /// Creates the client and chooses the team, which may involve a question at the terminal.
    pub async fn connect(ctx: &'a Context, api: ManagementApi) -> Result<Self> {
        let region = super::region(ctx)?;
        let client = alibaba::management(
            ctx.settings()?,
            ctx.out.clone(),
            api,
            &region,
            &access_key(ctx)?,
        )?;
        let team = teams::choose(ctx, &client, &region).await?;
        Ok(Self {
            ctx,
            api,
            client,
            team,
        })
    }

    /// Returns the generation of the template with this name. Returns `None` if there is no such
    /// template or the listing fails, as when the AccessKey may not list templates. The
    /// registration then reports any problem.
    pub async fn generation_of(&self, name: &str) -> Option<i64> {
        let runtime = self.find_by_name(name).await.ok()??.runtime_config?;
        runtime.get("sandboxConfig")?.get("generation")?.as_i64()
    }

    /// Registers a new template. Fails if the name is taken.
    pub async fn create(
        &self,
        name: &str,
        mut definition: types::Definition,
    ) -> Result<Registered> {
        if let Some(sandbox) = sandbox_config(&mut definition) {
            sandbox.steps = self.api.sends_empty_steps.then(Vec::new);
        }
        let definition = types::Definition {
            name: Some(name.into()),
            team_id: Some(self.team.clone()),
            ..definition
        };
        let reply = self
            .client
            .create_template(&definition)
            .await
            .map_err(|failure| match Error::from(failure) {
                error if error.has_status(409) => error::template_exists(name, error.reason()),
                error
                    if error.code == Code::ServiceFailed
                        && error.status().is_some_and(|status| status < 500) =>
                {
                    error::registration_failed(error.reason())
                }
                error => error,
            })?;
        let status_code = Some(reply.status().as_u16().into());
        let reply = reply.into_inner();
        let message = reply
            .message
            .filter(|message| !message.is_empty())
            .unwrap_or_else(|| NOT_APPLICABLE.into());
        let template_id = reply
            .template_id
            .filter(|id| !id.is_empty())
            .ok_or_else(|| error::registration_failed(&message))?;
        Ok(Registered {
            template_id,
            request_id: reply.request_id,
            status_code,
            message,
        })
    }

    /// Registers a template, or updates the existing one with the same name.
    pub async fn create_or_replace(
        &self,
        name: &str,
        mut definition: types::Definition,
    ) -> Result<Pending> {
        let conflict = match self.create(name, definition.clone()).await {
            Err(error) if error.code == Code::TemplateExists => error,
            outcome => {
                return outcome.map(|created| Pending {
                    id: created.template_id,
                    previous_build: None,
                });
            }
        };
        let Some(types::Template {
            template_id: Some(id),
            status,
            ..
        }) = self.find_by_name(name).await?
        else {
            return Err(conflict);
        };
        self.ctx.out.info(messages::replacing_template(name));
        // Leave out the generation, because an update cannot change it.
        if let Some(sandbox) = sandbox_config(&mut definition) {
            sandbox.generation = None;
        }
        let updated = self
            .client
            .update_template(&id, &self.team, &definition)
            .await;
        updated.map_err(|failure| error::template_exists(name, Error::from(failure).reason()))?;
        Ok(Pending {
            id,
            previous_build: Some((status.and_then(|status| status.finished_at), Instant::now())),
        })
    }

    /// Searches the team's templates, page by page, for the one with this name.
    async fn find_by_name(&self, name: &str) -> Result<Option<types::Template>> {
        let mut token = None;
        for _ in 0..MAX_PAGES {
            let page = self
                .client
                .list_templates(Some(PAGE_SIZE), token.as_deref(), &self.team)
                .await?
                .into_inner();
            let found = page
                .templates
                .into_iter()
                .flatten()
                .find(|template| template.name.as_deref() == Some(name));
            token = page.next_token.filter(|token| !token.is_empty());
            if found.is_some() || token.is_none() {
                return Ok(found);
            }
        }
        Err(error::malformed_reply(messages::pages_repeat()))
    }

    /// Returns a template's record and the HTTP status of the reply.
    pub async fn describe(&self, id: &str) -> Result<(types::Template, u16)> {
        let reply = self.client.get_template(id, &self.team).await?;
        let status = reply.status().as_u16();
        Ok((reply.into_inner(), status))
    }

    /// Returns the state of the build in lower case, or an error if it has failed. A status left
    /// over from a replaced template's previous build counts as pending for `STALE_STATUS_WINDOW`.
    pub async fn state(&self, pending: &Pending) -> Result<String> {
        let status = self
            .describe(&pending.id)
            .await?
            .0
            .status
            .unwrap_or_default();
        let state = status.state.unwrap_or_default().to_lowercase();
        let has_failed = ["error", "updatefailed"].contains(&state.as_str());
        if let Some((finished_at, replaced_at)) = &pending.previous_build
            && (has_failed || state == READY)
            && status.finished_at == *finished_at
        {
            if replaced_at.elapsed() < STALE_STATUS_WINDOW {
                return Ok("pending".into());
            }
            self.ctx.out.warn(messages::rebuild_unseen());
        }
        match status
            .reason
            .and_then(|reason| reason.message)
            .unwrap_or_else(messages::no_reason)
        {
            _ if !has_failed => Ok(state),
            reason if reason.contains(alibaba::NO_GENERATION_2) => {
                Err(error::generation_2_not_enabled(reason))
            }
            reason => Err(error::template_build_failed(&pending.id, reason)),
        }
    }
}
