//! Implements `abx doctor`, which checks what could keep abx from working on this machine and
//! suggests fixes. It looks at the settings, the provider (the service or driver that runs
//! sandboxes), local isolation, plugins, the template project and the container engine.

use std::{collections::HashSet, path::Path};

use super::{provider, template::deploy::engine::Engine};
use crate::{
    base::{Result, messages, results::Finding},
    config::{KEYS, Key, Settings},
    context::Context,
    drivers,
    formats::template_manifest::Manifest,
    providers::{Backend, DriverId, plugin::store::Store},
};

const OK: &str = "ok";
/// The status of a problem that affects only some commands, or a provider that is not in use.
const WARN: &str = "warn";
const FAIL: &str = "fail";

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    /// Records a finding, with secrets redacted from its detail.
    fn add(&mut self, check: &str, status: &str, detail: String, fix: Option<String>) {
        let detail = crate::base::system_errors::translate(&crate::base::Secret::redact(&detail));
        self.0.push(Finding {
            check: check.into(),
            status: status.into(),
            detail,
            mend: fix,
        });
    }

    /// Records the outcome of a check and returns whether it passed. The suggestion of an error
    /// becomes the finding's fix.
    fn add_outcome(&mut self, check: &str, failure_status: &str, outcome: Result<String>) -> bool {
        let passed = outcome.is_ok();
        match outcome {
            Ok(detail) => self.add(check, OK, detail, None),
            Err(error) => self.add(
                check,
                failure_status,
                error.message.to_string(),
                Some(error.suggestion.to_string()),
            ),
        }
        passed
    }
}

/// Runs the checks and returns their findings. A failed check is a finding, not an error.
pub async fn examine(ctx: &Context) -> Result<Vec<Finding>> {
    let mut findings = Findings::default();
    match ctx.settings() {
        Ok(settings) => examine_settings(settings, &mut findings),
        Err(error) => _ = findings.add_outcome("settings", FAIL, Err(error)),
    }
    if let Ok(settings) = ctx.settings() {
        let _is_reachable = findings.add_outcome(
            "provider",
            FAIL,
            ctx.provider().map(|provider| provider.id.into()),
        ) && findings.add_outcome(
            "credentials",
            FAIL,
            ctx.service().map(|_| messages::settings_complete()),
        ) && findings.add_outcome("endpoint", FAIL, check_endpoint(ctx).await);

        let is_local = ctx
            .provider()
            .is_ok_and(|provider| matches!(provider.backend, Backend::Driver(DriverId::Local)));
        let uses_containers = ctx
            .provider()
            .is_ok_and(|provider| matches!(provider.backend, Backend::Driver(DriverId::Container)));
        if uses_containers {
            findings.add_outcome("docker", FAIL, drivers::describe_engine().await);
        }
        let protections = drivers::protections(settings).await;
        findings.add_outcome(
            "namespaces",
            if is_local { FAIL } else { WARN },
            protections
                .clone()
                .map(|protections| provider::isolation(&protections)),
        );
        if let Ok(protections) = protections {
            match protections.separate_users {
                true => findings.add("sudo", OK, messages::sudo_works(), None),
                false => findings.add(
                    "sudo",
                    WARN,
                    messages::sudo_is_pretended(),
                    Some(messages::get_id_range()),
                ),
            }
            match protections.overlays {
                true => findings.add("overlays", OK, messages::overlays_work(), None),
                false => {
                    let detail = messages::overlays_missing(settings.directory()?.display());
                    findings.add("overlays", WARN, detail, Some(messages::move_state()));
                }
            }
            let has_all_cgroups = [
                &protections.memory,
                &protections.processes,
                &protections.cpu,
            ]
            .iter()
            .all(|enforcer| *enforcer == "cgroup");
            findings.add(
                "cgroups",
                if has_all_cgroups { OK } else { WARN },
                provider::limits(&protections),
                (!has_all_cgroups).then(messages::delegate_cgroups),
            );
        }
        for id in Store::new(settings)
            .map(|store| store.ids())
            .unwrap_or_default()
        {
            let is_used = ctx.provider().is_ok_and(|provider| provider.id == id);
            match provider::checks(ctx, &id, false)
                .await
                .into_iter()
                .find(|check| check.status != OK)
            {
                Some(failed) => {
                    let detail = format!("{id}: {}", failed.detail);
                    findings.add(
                        "plugin",
                        if is_used { FAIL } else { WARN },
                        detail,
                        Some(messages::examine_plugin(&id)),
                    );
                }
                None => findings.add("plugin", OK, id, None),
            }
        }
        examine_project(settings, &mut findings);
    }
    findings.add_outcome(
        "engine",
        WARN,
        Engine::find(ctx).await.map(|engine| engine.program),
    );
    Ok(findings.0)
}

/// Adds a finding for each invalid value, and for each entry of the settings files that does not
/// have its intended effect.
fn examine_settings(settings: &Settings, findings: &mut Findings) {
    let count_before = findings.0.len();
    // Two keys may read the same environment variable, whose error should appear only once.
    let mut reported = HashSet::new();
    for error in KEYS.iter().filter_map(|key| settings.read(key).err()) {
        if reported.insert(error.message.clone()) {
            findings.add_outcome("settings", FAIL, Err(error));
        }
    }
    for oversight in settings.problems() {
        findings.add("settings", WARN, oversight.message.clone(), None);
    }
    if findings.0.len() == count_before {
        findings.add("settings", OK, messages::settings_readable(), None);
    }
}

/// Checks the manifest of the project that `deploy` would publish by default, if there is one.
fn examine_project(settings: &Settings, findings: &mut Findings) {
    let directory = settings
        .text(Key::TemplateDir)
        .ok()
        .flatten()
        .unwrap_or_else(|| ".".into());
    for warning in Manifest::unread_files(Path::new(&directory)) {
        findings.add("template", WARN, warning, None);
    }
    let Some(path) = Manifest::locate(Path::new(&directory)) else {
        return;
    };
    match Manifest::read(&path, path.display()) {
        Ok(manifest) if manifest.warnings.is_empty() => {
            findings.add("template", OK, path.display().to_string(), None)
        }
        Ok(manifest) => manifest
            .warnings
            .into_iter()
            .for_each(|warning| findings.add("template", WARN, warning, None)),
        Err(error) => _ = findings.add_outcome("template", WARN, Err(error)),
    }
}

/// Lists one sandbox, which costs nothing and shows that the service accepts the API key.
async fn check_endpoint(ctx: &Context) -> Result<String> {
    ctx.service()?
        .api
        .list_sandboxes(Some(1), None, None, None, None, None, None)
        .await?;
    Ok(messages::endpoint_answers())
}
