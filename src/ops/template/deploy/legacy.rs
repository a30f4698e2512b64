//! Registers a pushed image for `deploy --legacy-api`. Instead of Alibaba's management API, it uses
//! E2B's build API, which Alibaba extends with request headers that describe the registry. `cloud`
//! calls it.

use http::{HeaderMap, HeaderName};

use super::{
    Runtime,
    acr::Login,
    image::ImageName,
    management::{DEFAULT_CPU, DEFAULT_MEMORY, copy_name},
};
use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        messages,
    },
    client::api::types,
    config::Key,
    context::Context,
    ops::template::hosted_build::failure_of,
};

/// Creates the template and starts its build from `image`. The headers include the registry's
/// password, so this refuses an endpoint that only `./.env` has chosen.
pub async fn start(
    ctx: &Context,
    name: &str,
    image: &ImageName,
    edition: &str,
    login: &Login,
    runtime: &Runtime,
) -> Result<types::Build> {
    let service = ctx.service()?;
    let settings = ctx.settings()?;
    let mut headers = HeaderMap::new();
    if let Some(host) = service.untrusted_host() {
        return Err(error::untrusted_endpoint(
            host,
            "ACR_PASSWORD",
            messages::place_environment(),
        ));
    }
    for (name, value) in [
        (
            "build-mode",
            Some(
                if runtime.envd_inject {
                    "builder"
                } else {
                    "direct"
                }
                .into(),
            ),
        ),
        (
            "dest-image-ref",
            copy_name(image, runtime)?.or(Some(image.to_string())),
        ),
        ("source-registry-type", Some(edition.into())),
        ("source-username", Some(login.user.clone())),
        (
            "source-password",
            Some(login.password.expose_and_redact_later().into()),
        ),
        (
            "source-acree-instance-id",
            settings.text(Key::AcrInstanceId)?,
        ),
        ("source-vpc-id", settings.text(Key::AcrVpcId)?),
        ("source-vswitch-ids", settings.text(Key::AcrVswitchIds)?),
        (
            "source-security-group-id",
            settings.text(Key::AcrSecurityGroupId)?,
        ),
    ] {
        let Some(value) = value else { continue };
        let header = HeaderName::try_from(format!("x-e2b-template-{name}"))
            .ok()
            .zip(value.try_into().ok());
        headers
            .extend([header
                .ok_or_else(|| error::invalid_key_value(name, messages::not_header_text()))?]);
    }
    let request = types::BuildRequest {
        name: Some(name.into()),
        cpu_count: Some(runtime.cpu.unwrap_or(DEFAULT_CPU).ceil() as i64),
        memory_mb: runtime.memory.or(Some(DEFAULT_MEMORY)),
        ..Default::default()
    };
    let start_cmd = runtime.start_cmd.clone();
    let ready_cmd = runtime.ready_cmd.clone();
    let recipe = types::Recipe {
        from_image: Some(image.to_string()),
        start_cmd,
        ready_cmd,
        ..Default::default()
    };
    let started = async {
        let build = service.api.request_build(&request).await?.into_inner();
        service
            .api_with(headers)
            .start_build(&build.template_id, &build.build_id, &recipe)
            .await?;
        Ok(build)
    };
    started.await.map_err(|error: Error| match error.status() {
        Some(409) => error::template_exists(name, error.reason()),
        Some(..500) if error.code == Code::ServiceFailed => {
            error::registration_failed(error.reason())
        }
        _ => error,
    })
}

/// Returns the state of the build in lower case, or an error if it has failed.
pub async fn state(ctx: &Context, build: &types::Build) -> Result<String> {
    let status = match ctx
        .service()?
        .api
        .get_build_status(&build.template_id, &build.build_id, None, None)
        .await
    {
        // Alibaba may send an empty reply while the build is running.
        Err(crate::client::api::Error::InvalidResponsePayload(..)) => return Ok("building".into()),
        reply => reply?.into_inner(),
    };
    failure_of(build, &status)
        .map_or_else(|| Ok(status.status.unwrap_or_default().to_lowercase()), Err)
}
