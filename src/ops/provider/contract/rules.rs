//! The cases of `provider test` that check a provider's declared features, and that its secrets
//! stay out of descriptions and errors. The runner in the parent module calls each public function
//! as one case.

use super::bench::{Bench, Outcome, expect, expect_code};
use crate::{
    base::{Error, Result, error::Code, secret::random_hex, values::to_json},
    client::api::types,
    config::Kind,
    drivers,
    ops::provider,
    providers::{
        Feature,
        plugin::{manifest, settings::value_of},
    },
};

pub async fn declared_features_are_known(bench: &Bench<'_>) -> Outcome {
    let ctx = bench.ctx;
    let provider = bench.ctx.provider()?;
    let offered = match provider
        .plugin()
        .filter(|plugin| plugin.manifest.runtime.kind != manifest::Kind::Rest)
    {
        Some(plugin) => drivers::handshake(plugin, ctx.settings()?, ctx.out.clone()).await?,
        None => provider
            .features
            .iter()
            .map(|feature| feature.name().into())
            .collect(),
    };
    expect(
        "features",
        offered.iter().find(|name| Feature::named(name).is_none()),
        None,
    )?;
    let lifecycle = Feature::SandboxLifecycle;
    expect(
        lifecycle.name(),
        provider.has(lifecycle) && offered.iter().any(|name| name == lifecycle.name()),
        true,
    )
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

pub async fn undeclared_feature_fails_with_e8004(bench: &Bench<'_>) -> Outcome {
    let provider = bench.ctx.provider()?;
    for feature in Feature::ALL
        .into_iter()
        .filter(|feature| !provider.has(*feature))
    {
        expect_code(
            feature.name(),
            bench.ctx.require(feature),
            Code::Unsupported,
        )?;
    }
    // A provider behind abx's own gateway (its in-process API server) must refuse the request too,
    // because clients of `abx serve` skip the check above. A cloud service is not asked, because it
    // might create the sandbox.
    if bench.service.gateway().is_some() {
        let request: types::NewSandbox =
            serde_json::from_str(r#"{"templateID": "base", "volumeMounts": [{}]}"#)
                .map_err(crate::base::error::system_failure)?;
        expect_code(
            Feature::StorageMount.name(),
            bench
                .service
                .api
                .create_sandbox(&request)
                .await
                .map_err(Error::from),
            Code::Unsupported,
        )?;
    }
    Ok(())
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
