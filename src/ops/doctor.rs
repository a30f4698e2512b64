//! `doctor`: what stands in the way of abx on this machine, and how to mend it.

use std::{collections::HashSet, path::Path};

use super::{provider, template::deploy::engine::Engine};
use crate::{
    base::{Result, messages, results::Finding},
    config::{KEYS, Key, Settings},
    context::Context,
    drivers,
    formats::template_manifest::Manifest,
    providers::{Backend, plugin::store::Store},
};

const OK: &str = "ok";
/// It stands in the way of some commands, or of another provider than the one in use.
const WARN: &str = "warn";
const FAIL: &str = "fail";

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, check: &str, status: &str, detail: String, mend: Option<String>) {
        let detail = crate::base::Secret::redact(&detail).to_string();
        self.0.push(Finding {
            check: check.into(),
            status: status.into(),
            detail,
            mend,
        });
    }

    /// Returns whether it passed.
    fn judge(&mut self, check: &str, if_not: &str, outcome: Result<String>) -> bool {
        let passed = outcome.is_ok();
        match outcome {
            Ok(detail) => self.add(check, OK, detail, None),
            Err(error) => self.add(
                check,
                if_not,
                error.message.to_string(),
                Some(error.suggestion.to_string()),
            ),
        }
        passed
    }
}

pub async fn examine(ctx: &Context) -> Result<Vec<Finding>> {
    let mut findings = Findings::default();
    match ctx.settings() {
        Ok(settings) => examine_settings(settings, &mut findings),
        Err(error) => _ = findings.judge("settings", FAIL, Err(error)),
    }
    if let Ok(settings) = ctx.settings() {
        let _reached = findings.judge(
            "provider",
            FAIL,
            ctx.provider().map(|provider| provider.id.into()),
        ) && findings.judge(
            "credentials",
            FAIL,
            ctx.service().map(|_| messages::settings_complete()),
        ) && findings.judge("endpoint", FAIL, answers(ctx).await);

        let is_local = ctx
            .provider()
            .is_ok_and(|provider| matches!(provider.backend, Backend::Driver(_)));
        let found = drivers::protections(settings).await;
        findings.judge(
            "namespaces",
            if is_local { FAIL } else { WARN },
            found.clone().map(|found| provider::isolation(&found)),
        );
        if let Ok(found) = found {
            let is_whole = [&found.memory, &found.processes, &found.cpu]
                .iter()
                .all(|by| *by == "cgroup");
            findings.add(
                "cgroups",
                if is_whole { OK } else { WARN },
                provider::limits(&found),
                (!is_whole).then(messages::delegate_cgroups),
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
    findings.judge(
        "engine",
        WARN,
        Engine::find(ctx).await.map(|engine| engine.program),
    );
    Ok(findings.0)
}

/// Adds a finding for each invalid value and for each oversight in the files.
fn examine_settings(settings: &Settings, findings: &mut Findings) {
    let before = findings.0.len();
    // Two keys may share a variable.
    let mut reported = HashSet::new();
    for error in KEYS.iter().filter_map(|key| settings.read(key).err()) {
        if reported.insert(error.message.clone()) {
            findings.judge("settings", FAIL, Err(error));
        }
    }
    for oversight in settings.oversights() {
        findings.add("settings", WARN, oversight.message.clone(), None);
    }
    if findings.0.len() == before {
        findings.add("settings", OK, messages::settings_readable(), None);
    }
}

/// Checks the manifest of the project that a bare `deploy` would publish, if there is one.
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
        Err(error) => _ = findings.judge("template", WARN, Err(error)),
    }
}

/// A listing shows that the key is accepted, and costs nothing.
async fn answers(ctx: &Context) -> Result<String> {
    ctx.service()?
        .api
        .list_sandboxes(Some(1), None, None, None, None, None, None)
        .await?;
    Ok(messages::endpoint_answers())
}
