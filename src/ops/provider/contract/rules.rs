//! The cases of `provider test` that check a provider's declared features, and that its secrets
//! stay out of descriptions and errors. The runner in the parent module calls each public function
//! as one case.

use super::bench::{Bench, CaseError, Outcome, expect, expect_code};
use crate::{
    base::{Error, Result, error::Code, messages, secret::random_hex, values::to_json},
    client::api::types,
    config::Kind,
    drivers,
    ops::provider,
    providers::{
        Feature,
        plugin::{manifest, settings::value_of},
    },
};

/// The features that no other case uses, and that a request can try without changing anything.
const PROBED_FEATURES: [Feature; 3] = [
    Feature::SandboxSnapshot,
    Feature::SandboxObserve,
    Feature::TemplatesRead,
];

/// Makes a request that needs `feature`, which is one of [`PROBED_FEATURES`].
async fn probe(bench: &Bench<'_>, feature: Feature) -> Result<()> {
    let api = &bench.service.api;
    match feature {
        Feature::SandboxSnapshot => _ = api.list_snapshots(Some(1), None, None, None).await?,
        Feature::SandboxObserve => {
            let sandbox = bench.shared().await?;
            api.get_sandbox_metrics(&sandbox.id, None).await?;
        }
        _ => match api.list_templates(None).await.map_err(Error::from) {
            // E2B answers 400 when there are too many templates for one reply.
            Err(error) if !error.has_status(400) => return Err(error),
            _ => {}
        },
    }
    Ok(())
}

/// A plugin's process must offer only features that abx knows. Any other provider has no handshake,
/// so it must be seen to serve what it declares.
pub async fn declared_features_are_known(bench: &Bench<'_>) -> Outcome {
    let ctx = bench.ctx;
    let provider = ctx.provider()?;
    let lifecycle = Feature::SandboxLifecycle;
    expect(lifecycle.name(), provider.has(lifecycle), true)?;
    let with_process = provider
        .plugin()
        .filter(|plugin| plugin.manifest.runtime.kind != manifest::Kind::Rest);
    if let Some(plugin) = with_process {
        let offered = drivers::handshake(plugin, ctx.settings()?, ctx.out.clone()).await?;
        let unknown = offered.iter().find(|name| Feature::named(name).is_none());
        expect("features", unknown, None)?;
        let has_lifecycle = offered.iter().any(|name| name == lifecycle.name());
        return expect(lifecycle.name(), has_lifecycle, true);
    }
    for feature in PROBED_FEATURES {
        if provider.has(feature) {
            let failure = probe(bench, feature).await.err();
            expect(feature.name(), failure.as_ref().map(Error::summary), None)?;
        }
    }
    Ok(())
}

pub async fn describe_never_exposes_secret_defaults(bench: &Bench<'_>) -> Outcome {
    let ctx = bench.ctx;
    let provider = bench.ctx.provider()?;
    let info = provider::describe(ctx.settings()?, provider)?.provider;
    let exposed = info
        .config_fields
        .iter()
        .find(|field| field.secret && !field.default.is_null());
    expect("default", exposed.map(|field| &field.key), None)?;
    expect_no_secrets(
        bench,
        &to_json(&(&info, provider::rows(ctx, provider, &provider.keys())?))?.to_string(),
    )
}

/// A provider behind abx's own gateway (its in-process API server) must refuse what it does not
/// declare, because clients of `abx serve` do not check features first.
pub async fn undeclared_feature_fails_with_e8004(bench: &Bench<'_>) -> Outcome {
    let provider = bench.ctx.provider()?;
    // A remote service does not know abx's codes, and might create the sandbox below.
    if bench.service.gateway().is_none() {
        return Err(CaseError::Skipped(messages::refused_before_sending()));
    }
    for feature in PROBED_FEATURES {
        if !provider.has(feature) {
            expect_code(
                feature.name(),
                probe(bench, feature).await,
                Code::Unsupported,
            )?;
        }
    }
    if provider.has(Feature::StorageMount) {
        return Ok(());
    }
    let request: types::NewSandbox =
        serde_json::from_str(r#"{"templateID": "base", "volumeMounts": [{}]}"#)
            .map_err(crate::base::error::system_failure)?;
    let created = bench.service.api.create_sandbox(&request).await;
    expect_code(
        Feature::StorageMount.name(),
        created.map_err(Error::from),
        Code::Unsupported,
    )
}

pub async fn secret_options_are_redacted_from_errors(bench: &Bench<'_>) -> Outcome {
    let provider = bench.ctx.provider()?;
    let canary = random_hex::<8>()?;
    let secrets = provider
        .keys()
        .into_iter()
        .filter(|info| info.kind == Kind::Secret)
        .map(|info| info.name);
    for name in secrets.chain(["undeclared_token"]) {
        let refusal = bench
            .ctx
            .for_provider(provider.id, [(name.into(), canary.clone())].into())
            .settings()
            .map(drop);
        expect(
            &format!("--opt {name}"),
            error_text(&refusal).contains(&canary),
            false,
        )?;
        expect_code(
            &format!("--opt {name}"),
            refusal,
            Code::ProviderSettingInvalid,
        )?;
    }
    expect_no_secrets(
        bench,
        &error_text(
            &bench
                .service
                .api
                .get_sandbox("abx-contract-absent")
                .await
                .map_err(Error::from),
        ),
    )
}

fn error_text<T>(outcome: &Result<T>) -> String {
    outcome
        .as_ref()
        .err()
        .map(Error::summary)
        .unwrap_or_default()
}

/// Fails the case if `text` contains the value of a secret setting. Values under four bytes are
/// ignored, because they could match by chance.
fn expect_no_secrets(bench: &Bench<'_>, text: &str) -> Outcome {
    for info in bench
        .ctx
        .provider()?
        .keys()
        .into_iter()
        .filter(|info| info.kind == Kind::Secret)
    {
        let value = value_of(bench.ctx.settings()?, info)?.map(|setting| setting.value);
        expect(
            info.name,
            value.is_some_and(|value| value.len() >= 4 && text.contains(&value)),
            false,
        )?;
    }
    Ok(())
}
