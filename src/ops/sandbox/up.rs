//! Implements `abx up`, which reuses the sandbox that has a given name, or creates it.
//!
//! No service can create a name atomically, so two `up` commands at once may both create a sandbox.
//! One of them then withdraws (removes) its own. A third `up` may have printed that sandbox's id
//! meanwhile, so those two agree through one path in the sandbox: the command that wants to reuse
//! it makes a directory there, and the one that wants to withdraw it writes a file. Only the first
//! of the two can succeed.

use std::time::{Duration, Instant};

use super::{
    copies,
    lifecycle::{self, Lifecycle},
    machine::{self, Machine},
    names::{at_most_one, find_by_name, id_of, looks_like_an_id},
    network::Egress,
    variables::Variables,
    volumes::{self, VolumeOption},
};
use crate::{
    base::{
        Result,
        error::{self, Code},
        messages,
        results::NamedSandbox,
        values::{Pairs, SandboxRef, TemplateRef},
    },
    client::{
        NAME_KEY, Sandbox,
        api::types::{self, ListedSandbox},
    },
    context::Context,
    providers::Feature,
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long the creator of the oldest sandbox waits for the others to withdraw theirs.
const WITHDRAWAL_TIMEOUT: Duration = Duration::from_secs(2);
/// How often `up` starts again because the sandbox that it had chosen has gone.
const MAX_ATTEMPTS: u32 = 3;

/// The options of `abx up` that no other command has.
pub struct UpOptions {
    pub template: Option<TemplateRef>,
    /// The sandbox of `--from`.
    pub source: Option<SandboxRef>,
    pub keep: bool,
    pub timeout: i64,
    pub metadata: Pairs,
}

/// The sandbox that the user asked for, after the arguments have been checked.
struct SandboxSpec {
    name: SandboxRef,
    options: UpOptions,
    machine: Option<types::Machine>,
    volumes: Vec<VolumeOption>,
    env: Pairs,
    egress: Egress,
}

/// Returns the sandbox that has this name, after creating it if there is none.
pub async fn up(
    ctx: &Context,
    name: &str,
    options: UpOptions,
    machine: Machine,
    variables: Variables,
    egress: Egress,
) -> Result<NamedSandbox> {
    let is_name = name.len() <= 63
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !looks_like_an_id(name);
    let name = name.parse::<SandboxRef>().ok().filter(|_| is_name);
    let name =
        name.ok_or_else(|| error::invalid_key_value("NAME", messages::not_a_sandbox_name()))?;
    let env = egress.withhold_secrets(ctx, variables.read(ctx)?)?;
    egress.rules()?;
    if options.keep {
        ctx.require(Feature::SandboxPause)?;
    }
    let spec = SandboxSpec {
        name,
        options,
        machine: machine.request(ctx)?,
        volumes: volumes::parse(ctx, &machine.volume)?,
        env,
        egress,
    };
    let result = |id: &str, created| NamedSandbox {
        sandbox_id: id.into(),
        name: spec.name.to_string(),
        created,
    };

    // These sandboxes have ended or been withdrawn, though the service may still list them.
    let mut gone = Vec::new();
    for _ in 0..MAX_ATTEMPTS {
        while let Some(existing) = find_existing(ctx, &spec.name, &gone).await? {
            if reuse(ctx, &spec, &existing).await? {
                return Ok(result(&existing.sandbox_id, false));
            }
            gone.push(existing.sandbox_id);
        }
        let created = create(ctx, &spec).await?;
        machine.warn_of_weak_limits(ctx, &created).await;
        let id = &created.sandbox_id;
        let is_kept = resolve_race(ctx, &spec.name, &created, &gone).await;
        if is_kept.map_err(|error| error.noting(messages::sandboxes_exist(id)))? {
            return Ok(result(id, true));
        }
        gone.push(created.sandbox_id);
    }
    Err(error::sandbox_not_found(&spec.name))
}

/// Lists the sandboxes of this name, the oldest first, except those whose ids are in `gone`.
async fn list(ctx: &Context, name: &str, gone: &[String]) -> Result<Vec<ListedSandbox>> {
    let mut found = find_by_name(ctx, name).await?;
    found.retain(|sandbox| !gone.contains(&sandbox.sandbox_id));
    Ok(found)
}

/// Returns the sandbox that has this name, if any. If several have it, this gives their creators
/// time to agree on one, and then fails if there are still several.
async fn find_existing(
    ctx: &Context,
    name: &str,
    gone: &[String],
) -> Result<Option<ListedSandbox>> {
    let began = Instant::now();
    loop {
        let found = list(ctx, name, gone).await?;
        if found.len() <= 1 || began.elapsed() > WITHDRAWAL_TIMEOUT * 3 {
            return Ok(at_most_one(name, &found)?.cloned());
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Renews and claims the sandbox. Returns false if it has ended, or its creator is withdrawing it.
async fn reuse(ctx: &Context, spec: &SandboxSpec, existing: &ListedSandbox) -> Result<bool> {
    let metadata = existing.metadata.clone().unwrap_or_default();
    match spec.egress.matches(ctx, &id_of(existing)?).await {
        Err(error) if error.code == Code::SandboxNotFound => return Ok(false),
        Ok(false) => return Err(error::name_has_other_rules(&spec.name)),
        outcome => _ = outcome?,
    }
    let sandbox = match lifecycle::connect_for(ctx, &id_of(existing)?, spec.options.timeout).await {
        Err(error) if error.code == Code::SandboxNotFound => return Ok(false),
        connected => connected?,
    };
    check_options(ctx, spec, &sandbox.id).await?;
    if !claim(ctx, &sandbox).await {
        return Ok(false);
    }
    spec.egress.renew_secrets(ctx, &sandbox.id).await?;
    let has_template = |name: &str| {
        [&existing.template_id, &existing.alias]
            .iter()
            .any(|own| own.as_deref() == Some(name))
    };
    let other_template = spec
        .options
        .template
        .as_ref()
        .is_some_and(|template| !has_template(template));
    let other_metadata = spec
        .options
        .metadata
        .iter()
        .any(|(key, value)| metadata.get(key) != Some(value));
    if other_template || other_metadata || spec.options.source.is_some() || !spec.env.is_empty() {
        ctx.out.warn(messages::up_options_unused(&spec.name));
    }
    Ok(true)
}

/// Fails if `--keep`, a mount, a volume or a limit was asked for, and the sandbox that exists lacks it.
async fn check_options(ctx: &Context, spec: &SandboxSpec, id: &SandboxRef) -> Result<()> {
    if !spec.options.keep && spec.machine.is_none() && spec.volumes.is_empty() {
        return Ok(());
    }
    let detail = lifecycle::describe(ctx, id).await?;
    if spec.options.keep && on_timeout(&detail) == Some("kill") {
        return Err(error::name_has_other_options(&spec.name, "--keep"));
    }
    let mounted = detail.volume_mounts.unwrap_or_default();
    if !spec.volumes.iter().all(|volume| volume.is_among(&mounted)) {
        return Err(error::name_has_other_options(&spec.name, "--volume"));
    }
    match &spec.machine {
        Some(given) if !machine::is_satisfied(given, detail.abx_machine) => {
            Err(error::name_has_other_options(
                &spec.name,
                "--mount, --memory, --cpus, --disk, --nested",
            ))
        }
        _ => Ok(()),
    }
}

fn on_timeout(detail: &types::SandboxDetail) -> Option<&str> {
    detail.lifecycle.as_ref()?.on_timeout.as_deref()
}

/// Creates the sandbox, from a template or as a copy of another.
async fn create(ctx: &Context, spec: &SandboxSpec) -> Result<types::Sandbox> {
    let options = &spec.options;
    let lifecycle = Lifecycle {
        timeout: Some(options.timeout),
        on_timeout: options.keep.then(|| "pause".into()),
        auto_resume: false,
    };
    let created = match &options.source {
        Some(source) => {
            let create_copy = async |snapshot: &str, model: &types::SandboxDetail| {
                submit(
                    ctx,
                    spec,
                    copies::request_like(model, snapshot, &lifecycle, &spec.env)?,
                )
                .await
            };
            copies::with_snapshot_of(ctx, source, create_copy).await?
        }
        None => {
            let template = options.template.as_deref().unwrap_or("base");
            submit(
                ctx,
                spec,
                lifecycle::request(template, &lifecycle, &spec.env)?,
            )
            .await?
        }
    };
    // A service that cannot pause may still accept the request, and delete the files at the deadline.
    if options.keep
        && let Ok(detail) = ctx.service()?.api.get_sandbox(&created.sandbox_id).await
        && on_timeout(&detail) == Some("kill")
    {
        lifecycle::remove(ctx, &created.sandbox_id).await?;
        return Err(error::keep_not_confirmed(ctx.provider()?.id));
    }
    lifecycle::wait_before_printing(ctx, [&created]).await?;
    Ok(created)
}

/// Adds the name, the metadata, the machine, the volumes and the network rules to a request, and sends it.
async fn submit(
    ctx: &Context,
    spec: &SandboxSpec,
    mut request: types::NewSandbox,
) -> Result<types::Sandbox> {
    let metadata = request.metadata.get_or_insert_default();
    metadata.extend(spec.options.metadata.clone());
    metadata.insert(NAME_KEY.into(), spec.name.to_string());
    request.abx_machine = machine::merged(spec.machine.clone(), request.abx_machine);
    volumes::add_to_request(ctx, &spec.volumes, &mut request).await?;
    spec.egress.create(ctx, request).await
}

/// Waits until a sandbox that has replaced another is the only one of its name in the list.
pub(super) async fn wait_until_listed(
    ctx: &Context,
    name: &str,
    created: &types::Sandbox,
) -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < ctx.service()?.transport().timeout() {
        if matches!(&find_by_name(ctx, name).await?[..], [only] if only.sandbox_id == created.sandbox_id)
        {
            return Ok(());
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    ctx.out
        .warn(messages::name_not_listed(&created.sandbox_id, name));
    Ok(())
}

/// Waits until the new sandbox is listed, so that the next command finds it by name. Returns false
/// if it was withdrawn in favour of another of that name.
///
/// The younger sandbox gives way at once. The oldest gives way too after a while, since the
/// creator of a younger one may have finished before the oldest was listed.
async fn resolve_race(
    ctx: &Context,
    name: &str,
    created: &types::Sandbox,
    gone: &[String],
) -> Result<bool> {
    let service = ctx.service()?;
    let id = &created.sandbox_id;
    let began = Instant::now();
    let mut contested_since = None;
    loop {
        let found = list(ctx, name, gone).await?;
        match found.iter().position(|sandbox| sandbox.sandbox_id == *id) {
            Some(0) if found.len() == 1 => return Ok(true),
            Some(0)
                if contested_since.get_or_insert_with(Instant::now).elapsed()
                    < WITHDRAWAL_TIMEOUT => {}
            Some(_) => {
                return Ok(!withdraw(ctx, &service.sandbox(created)?.already_started()).await?);
            }
            None if began.elapsed() > service.transport().timeout() => {
                lifecycle::describe(ctx, &id.parse().map_err(error::malformed_reply)?).await?;
                ctx.out.warn(messages::name_not_listed(id, name));
                return Ok(true);
            }
            None => {}
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Returns the path at which [`claim`] and [`withdraw`] compete. It includes the sandbox's id,
/// because a fork or a snapshot copies the files.
fn claim_path(sandbox: &Sandbox) -> String {
    format!("/tmp/.abx-up-{}", sandbox.id)
}

/// Marks the sandbox as in use, so that its creator will not withdraw it. Returns false if the
/// creator has already done so.
async fn claim(ctx: &Context, sandbox: &Sandbox) -> bool {
    let path = claim_path(sandbox);
    if matches!(sandbox.make_dir(&path).await, Ok(true)) {
        return true;
    }
    let has_gone = async || {
        lifecycle::describe(ctx, &sandbox.id)
            .await
            .is_err_and(|error| error.code == Code::SandboxNotFound)
    };
    match sandbox.stat(&path).await {
        Ok(Some(entry)) if !entry.is_dir() => {}
        Ok(_) => return true,
        // The provider may have no file calls.
        Err(_) => return !has_gone().await,
    }
    // If the sandbox stays, its creator was killed while withdrawing it, and it can be used after all.
    let began = Instant::now();
    while began.elapsed() < WITHDRAWAL_TIMEOUT * 3 {
        if has_gone().await {
            return false;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    true
}

/// Removes a sandbox that this command has created. Returns false if another `up` has claimed it,
/// or may have.
async fn withdraw(ctx: &Context, sandbox: &Sandbox) -> Result<bool> {
    let path = claim_path(sandbox);
    let is_marked = sandbox.write_bytes(&path, Vec::new()).await.is_ok();
    // Without file calls, no other command can have claimed it either.
    if !is_marked && ctx.provider()?.has(Feature::FilesRw) {
        match sandbox.stat(&path).await {
            Ok(Some(entry)) if entry.is_dir() => return Ok(false),
            Ok(_) => {}
            Err(cause) => {
                ctx.out.warn(messages::removal_failed(&sandbox.id, cause));
                return Ok(false);
            }
        }
    }
    lifecycle::remove(ctx, &sandbox.id).await.map(|()| true)
}
