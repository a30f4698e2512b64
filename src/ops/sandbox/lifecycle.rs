//! Creates, opens, renews, lists, forks and removes sandboxes through the provider's API. Nearly
//! every operation on a sandbox starts here.
//!
//! A sandbox has a deadline, at which the service kills or pauses it. To renew a sandbox is to move
//! that deadline later, which the API's `connect` call does.

use std::{convert::Infallible, time::Duration};

use futures::{FutureExt, StreamExt};

use super::code;
use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        messages,
        results::{CreatedSandbox, Fork, SandboxState},
        values::{CommaList, MetadataFilter, Pairs, SandboxRef, TemplateRef},
    },
    client::{self, LIFETIME, Sandbox, api::types},
    context::Context,
    ui::signals::Signals,
};

const RENEWAL_INTERVAL: Duration = Duration::from_secs(20);

/// The options that say how many seconds a new sandbox lives, and what happens at its deadline.
#[derive(Default)]
pub struct Lifecycle {
    pub timeout: Option<i64>,
    pub on_timeout: Option<String>,
    pub auto_resume: bool,
}

pub(crate) async fn create(
    ctx: &Context,
    template: &str,
    lifecycle: &Lifecycle,
    env: &Pairs,
) -> Result<types::Sandbox> {
    submit(ctx, &request(template, lifecycle, env)?).await
}

/// Builds the request that creates a sandbox. The caller may add to it before [`submit`].
pub(crate) fn request(
    template: &str,
    lifecycle: &Lifecycle,
    env: &Pairs,
) -> Result<types::NewSandbox> {
    let auto_pause = lifecycle
        .on_timeout
        .as_ref()
        .map(|action| action == "pause");
    if lifecycle.auto_resume && auto_pause != Some(true) {
        return Err(error::autoresume_needs_pause());
    }
    Ok(types::NewSandbox {
        template_id: template.into(),
        timeout: Some(lifecycle.timeout.unwrap_or(LIFETIME)),
        secure: Some(true),
        allow_internet_access: Some(true),
        auto_pause,
        auto_resume: lifecycle
            .auto_resume
            .then_some(types::AutoResume { enabled: true }),
        env_vars: (!env.is_empty()).then(|| env.clone()),
        metadata: None,
        network: None,
        volume_mounts: None,
        abx_machine: None,
        auto_pause_memory: None,
        paused_retention_seconds: None,
        cpu_count: None,
        memory_mb: None,
        iam: None,
        mcp: None,
    })
}

/// Sends a request to create a sandbox. A 404 means that the template does not exist. If it is the
/// code interpreter's, abx first installs it where it can.
pub(crate) async fn submit(ctx: &Context, request: &types::NewSandbox) -> Result<types::Sandbox> {
    let api = &ctx.service()?.api;
    let mut reply = api.create_sandbox(request).await.map_err(Error::from);
    if reply.as_ref().is_err_and(|error| error.has_status(404))
        && code::template::is_installable(ctx, &request.template_id)
    {
        Box::pin(code::template::install_if_missing(ctx)).await?;
        reply = api.create_sandbox(request).await.map_err(Error::from);
    }
    let reply = reply.map_err(|failure| match failure {
        // abx's own drivers know more, such as that the template has no finished build.
        error if error.is_relayed && error.code == Code::TemplateNotFound => error,
        error if error.has_status(404) => error::template_not_found(&request.template_id),
        error if error.code == Code::ServiceFailed && error.status().is_some() => Error {
            code: Code::CreateFailed,
            ..error
        },
        error => error,
    })?;
    Ok(reply.into_inner())
}

/// The user, working directory and variables that a shell or a command starts with.
#[derive(Default)]
pub struct Session {
    pub user: Option<String>,
    pub cwd: Option<String>,
    pub env: Pairs,
}

/// Creates a sandbox without opening a shell in it, and returns its id once it answers.
pub async fn create_detached(
    ctx: &Context,
    template: &TemplateRef,
    named_template: Option<TemplateRef>,
    lifecycle: Lifecycle,
    session: Session,
) -> Result<CreatedSandbox> {
    if session.user.is_some() || session.cwd.is_some() {
        ctx.out.warn(messages::session_options_unused());
    }
    let template = named_template.as_ref().unwrap_or(template);
    let created = create(ctx, template, &lifecycle, &session.env).await?;
    wait_before_printing(ctx, [&created]).await?;
    Ok(CreatedSandbox {
        sandbox_id: created
            .sandbox_id
            .parse::<SandboxRef>()
            .map_err(error::malformed_reply)?
            .to_string(),
        template_id: created.template_id.unwrap_or_else(|| template.to_string()),
        envd_version: created.envd_version.unwrap_or_default(),
    })
}

/// Waits until new sandboxes answer, so that the next command of a script can use their ids. The
/// sandboxes exist whatever happens here, so a failure is only a warning, and the error after a
/// signal lists their ids.
pub(crate) async fn wait_before_printing<'a>(
    ctx: &Context,
    created: impl IntoIterator<Item = &'a types::Sandbox>,
) -> Result<()> {
    let service = ctx.service()?;
    let sandboxes: Vec<_> = created
        .into_iter()
        .filter_map(|access| service.sandbox(access).ok())
        .collect();
    let wait = futures::stream::iter(&sandboxes).for_each_concurrent(16, async |sandbox| {
        if let Err(cause) = sandbox.wait_until_started().await {
            ctx.out.warn(cause);
        }
    });
    let ids: Vec<_> = sandboxes.iter().map(|sandbox| &*sandbox.id).collect();
    Signals::listen()?
        .race(wait.map(Ok))
        .await
        .map_err(|error| error.noting(messages::sandboxes_exist(ids.join(" "))))
}

/// Opens a sandbox and renews it for the default lifetime. It resumes a sandbox that is paused.
pub(crate) async fn connect(ctx: &Context, id: &SandboxRef) -> Result<Sandbox> {
    connect_for(ctx, id, LIFETIME).await
}

/// Does the same as [`connect`], but renews the sandbox for `seconds`.
pub(crate) async fn connect_for(ctx: &Context, id: &SandboxRef, seconds: i64) -> Result<Sandbox> {
    let service = ctx.service()?;
    let reply = service
        .api
        .connect_sandbox(
            id,
            &types::Lifetime {
                timeout: Some(seconds),
            },
        )
        .await;
    let reply = reply.map_err(|failure| about_sandbox(failure, id))?;
    let was_woken = reply.status() == http::StatusCode::CREATED;
    let sandbox = service.sandbox(&reply)?;
    Ok(if was_woken {
        sandbox
    } else {
        sandbox.already_started()
    })
}

/// Opens a running sandbox without moving its deadline. A paused sandbox is an error, unless it has
/// auto-resume set, in which case this calls [`connect`].
pub(crate) async fn open_without_renewing(ctx: &Context, id: &SandboxRef) -> Result<Sandbox> {
    let detail = describe(ctx, id).await?;
    if detail.state == Some(SandboxState::Paused) {
        let wakes = detail
            .lifecycle
            .is_some_and(|lifecycle| lifecycle.auto_resume == Some(true));
        return if wakes {
            connect(ctx, id).await
        } else {
            Err(error::sandbox_paused(id))
        };
    }
    let types::SandboxDetail {
        sandbox_id,
        template_id,
        alias,
        client_id,
        envd_version,
        envd_access_token,
        domain,
        abx_envd,
        ..
    } = detail;
    let traffic_access_token = None;
    let access = types::Sandbox {
        sandbox_id,
        template_id,
        alias,
        client_id,
        envd_version,
        envd_access_token,
        traffic_access_token,
        domain,
        abx_envd,
    };
    Ok(ctx.service()?.sandbox(&access)?.already_started())
}

/// Kills a sandbox that abx itself created. It is not an error if the sandbox has already ended.
pub(crate) async fn remove(ctx: &Context, id: &str) -> Result<()> {
    match ctx
        .service()?
        .api
        .kill_sandbox(id)
        .await
        .map_err(Error::from)
    {
        Err(error) if !error.has_status(404) => Err(error),
        _ => Ok(()),
    }
}

pub(crate) async fn describe(ctx: &Context, id: &SandboxRef) -> Result<types::SandboxDetail> {
    Ok(ctx
        .service()?
        .api
        .get_sandbox(id)
        .await
        .map_err(|failure| about_sandbox(failure, id))?
        .into_inner())
}

/// Keeps the sandbox alive for as long as `work` takes.
pub(crate) async fn while_alive<T>(
    ctx: &Context,
    id: &SandboxRef,
    work: impl Future<Output = T>,
) -> T {
    // [`open_without_renewing`] leaves the deadline as it was, and it may be near, so renew early.
    // The delay of a second saves the request when the work is brief.
    let early_renewal = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        _ = renew(ctx, id, LIFETIME).await;
    };
    tokio::select! {
        outcome = work => outcome,
        (never, ()) = futures::future::join(keep_alive(ctx, id, LIFETIME), early_renewal) => match never {},
    }
}

/// Keeps renewing the sandbox, and returns an error once it no longer exists.
pub(crate) async fn keep_alive_until_gone(ctx: &Context, id: &SandboxRef) -> Error {
    loop {
        let renewed = tokio::time::timeout(RENEWAL_INTERVAL, renew(ctx, id, LIFETIME)).await;
        if renewed.is_ok_and(|renewed| renewed.is_err_and(|error| error.has_status(404))) {
            return error::sandbox_not_found(id);
        }
        tokio::time::sleep(RENEWAL_INTERVAL).await;
    }
}

/// Converts an API failure to an error, in which a 404 means that the sandbox `id` was not found.
pub(crate) fn about_sandbox(failure: impl Into<Error>, id: &SandboxRef) -> Error {
    failure
        .into()
        .on_status(404, || error::sandbox_not_found(id))
}

/// Renews the sandbox for `seconds` at regular intervals, for as long as the future is polled.
pub(crate) async fn keep_alive(ctx: &Context, id: &SandboxRef, seconds: i64) -> Infallible {
    let interval = RENEWAL_INTERVAL.min(Duration::from_secs(seconds.unsigned_abs()) / 3);
    renew_every(ctx, id, interval, async || renew(ctx, id, seconds).await).await
}

/// Renews the sandbox with `connect`, which never shortens its life. It checks the state first,
/// because `connect` would resume a sandbox that someone has paused.
async fn renew(ctx: &Context, id: &SandboxRef, seconds: i64) -> Result<()> {
    let api = &ctx.service()?.api;
    if api.get_sandbox(id).await?.state != Some(SandboxState::Paused) {
        api.connect_sandbox(
            id,
            &types::Lifetime {
                timeout: Some(seconds),
            },
        )
        .await?;
    }
    Ok(())
}

/// Calls `renew` after each `interval`, forever. A failed renewal is retried at the next interval,
/// and only the first of consecutive failures gives a warning.
pub(crate) async fn renew_every(
    ctx: &Context,
    id: &SandboxRef,
    interval: Duration,
    renew: impl AsyncFn() -> Result<()>,
) -> Infallible {
    let mut failing = false;
    loop {
        tokio::time::sleep(interval).await;
        // One renewal that hangs must not use up the time of the next.
        let outcome = tokio::time::timeout(interval, renew()).await;
        let outcome = outcome.unwrap_or_else(|_| Err(error::stream_silent(interval.as_secs())));
        if let (Err(cause), false) = (&outcome, failing) {
            ctx.out.warn(messages::renewal_failed(id, cause));
        }
        failing = outcome.is_err();
    }
}

/// Returns the ids of the sandboxes that `kill --all` acts on.
pub async fn matching(
    ctx: &Context,
    state: &CommaList,
    metadata: Option<MetadataFilter>,
) -> Result<Vec<String>> {
    let listed = listed(ctx, &state.to_string(), metadata.as_ref()).await?;
    let id = |sandbox: &types::ListedSandbox| {
        sandbox
            .sandbox_id
            .parse::<SandboxRef>()
            .map(|id| id.to_string())
    };
    listed
        .iter()
        .map(id)
        .collect::<Result<_, _>>()
        .map_err(error::malformed_reply)
}

/// Lists the sandboxes that are in one of the comma-separated `states` and match `metadata`. The
/// filters are applied again here, so that a server which ignores them cannot widen the set.
pub(crate) async fn listed(
    ctx: &Context,
    states: &str,
    metadata: Option<&MetadataFilter>,
) -> Result<Vec<types::ListedSandbox>> {
    let api = &ctx.service()?.api;
    let filter = metadata.map(ToString::to_string);
    let page = async |_, token: Option<String>| {
        Ok(api
            .list_sandboxes(
                None,
                filter.as_deref(),
                token.as_deref(),
                None,
                None,
                Some(states),
                None,
            )
            .await?)
    };
    let (mut listed, _) = client::pages(0, page).await?;
    listed.retain(|sandbox| {
        states.split(',').any(|state| {
            state
                == sandbox
                    .state
                    .as_ref()
                    .unwrap_or(&SandboxState::Running)
                    .as_str()
        }) && metadata.is_none_or(|filter| filter.matches(sandbox.metadata.as_ref()))
    });
    Ok(listed)
}

/// Makes `count` copies of a sandbox, and returns an id or an error for each. A failed copy makes
/// the command fail, but the other copies are still returned.
pub async fn fork(
    ctx: &Context,
    sandbox: &SandboxRef,
    count: i64,
    timeout: i64,
) -> Result<Vec<Fork>> {
    let request = types::ForkRequest {
        count: Some(count),
        timeout: Some(timeout),
    };
    let mut entries = ctx
        .service()?
        .api
        .fork_sandbox(sandbox, &request)
        .await?
        .into_inner();
    wait_before_printing(
        ctx,
        entries.iter().filter_map(|entry| entry.sandbox.as_ref()),
    )
    .await?;
    // A copy that the reply leaves out has failed too.
    entries.resize(
        entries.len().max(count as usize),
        types::ForkResult::default(),
    );
    let fork = |(index, entry): (usize, types::ForkResult)| match entry.sandbox {
        Some(copy) => Fork {
            sandbox_id: Some(copy.sandbox_id),
            error: None,
        },
        None => {
            let reason = entry
                .error
                .and_then(|error| error.message)
                .unwrap_or_else(messages::no_reason);
            let failure = error::fork_failed(index + 1, sandbox, reason);
            ctx.out.fail_part(&failure);
            Fork {
                sandbox_id: None,
                error: Some(failure.message),
            }
        }
    };
    Ok(entries.into_iter().enumerate().map(fork).collect())
}
