//! Implements `abx config init`, which asks for the settings that a new account needs and stores
//! the answers. ACR, in the names of some settings, is Alibaba's Container Registry.

use super::{check, display_value, override_notice};
use crate::{
    base::{Result, messages, results::Setup, values::printable},
    client::alibaba::is_enterprise_host,
    config::{Key, KeyInfo, Kind, Layer, Settings},
    context::Context,
    providers::{OFFERED_PROVIDERS, Provider},
    ui::prompt,
};

/// Runs the wizard. `build` and `llm` add the questions for building templates and for generating
/// them. With `yes` or without a terminal, it stores nothing and returns the equivalent commands.
pub async fn init(ctx: &Context, build: bool, llm: bool, yes: bool) -> Result<Setup> {
    let mut questions = vec![
        (Key::Provider, messages::wizard_provider()),
        (Key::SandboxApiKey, messages::wizard_api_key()),
        (Key::Region, messages::wizard_region()),
    ];
    if build {
        questions.extend([
            (Key::AcrNamespace, messages::wizard_namespace()),
            (Key::AccessKeyId, messages::wizard_key_id()),
            (Key::AccessKeySecret, messages::wizard_key_secret()),
            (Key::TeamId, messages::wizard_team()),
            (Key::AcrRegistry, messages::wizard_registry()),
            (Key::AcrUsername, messages::wizard_registry_user()),
            (Key::AcrPassword, messages::wizard_registry_password()),
        ]);
    }
    if llm {
        questions.push((Key::LlmApiKey, messages::wizard_llm_key()));
    }
    let mut setup = Setup {
        skipped_build: !build,
        skipped_llm: !llm,
        ..Setup::default()
    };
    if yes || !ctx.out.is_interactive() {
        setup.commands = questions
            .iter()
            .map(|(key, _)| equivalent_command(ctx, *key))
            .collect();
        return Ok(setup);
    }
    let answers = ask_all(ctx, questions).await?;
    // Nothing is stored until the last answer, so quitting halfway leaves the settings as they
    // were.
    for (info, answer) in answers {
        ctx.settings()?.store(info, Some(&answer))?;
        setup.saved.push(info.name.into());
        if let Some(notice) = override_notice(&Settings::load(Vec::new(), drop)?, info) {
            ctx.out.warn(notice);
        }
    }
    Ok(setup)
}

/// Returns the `abx config set` command for a key, with a placeholder if no value can be suggested.
fn equivalent_command(ctx: &Context, key: Key) -> String {
    let settings = ctx.settings().ok();
    let known = match key {
        Key::Provider => Some(settings.map_or(OFFERED_PROVIDERS[0].into(), suggested_provider)),
        Key::Region => settings.and_then(|settings| settings.text(key).ok()?),
        _ => None,
    };
    let name = key.info().name;
    let value = known.map(|value| crate::base::shell::quote(&printable(&value)).into_owned());
    format!(
        "abx config set {name} {}",
        value.unwrap_or_else(|| format!("YOUR_{}", name.to_uppercase()))
    )
}

/// Returns the current provider if the user chose it or has an API key for it, and otherwise the
/// first provider on offer.
fn suggested_provider(settings: &Settings) -> String {
    let has_key = settings
        .get(Key::SandboxApiKey)
        .is_ok_and(|key| key.is_some());
    // Ignore `./.env`. Otherwise pressing Enter would store a cloned project's choice as the
    // user's.
    match settings.without_project().get(Key::Provider) {
        Ok(Some(current)) if has_key || current.layer != Layer::Default => current.value,
        _ => OFFERED_PROVIDERS[0].into(),
    }
}

/// Asks the questions in order and returns the values to store. An answer may add or remove later
/// questions.
async fn ask_all(
    ctx: &Context,
    mut questions: Vec<(Key, String)>,
) -> Result<Vec<(&'static KeyInfo, String)>> {
    let settings = ctx.settings()?;
    ctx.out.print_to_stderr(&messages::wizard_intro());
    for (provider, number) in OFFERED_PROVIDERS
        .iter()
        .filter_map(|id| Provider::built_in(id))
        .zip(1..)
    {
        ctx.out.print_to_stderr(&format!(
            "  {number}) {:<17} {}",
            provider.id,
            provider.about.get()
        ));
    }
    let mut answers = Vec::new();
    let mut index = 0;
    while let Some((key, question)) = questions.get(index).cloned() {
        index += 1;
        let info = key.info();
        let stored = settings
            .read(info)
            .ok()
            .flatten()
            .map(|setting| setting.value);
        let suggested = if key == Key::Provider {
            Some(suggested_provider(settings))
        } else {
            stored.clone()
        };
        let hint = suggested
            .as_ref()
            .map(|value| format!(" [{}]", printable(&display_value(info, value))));
        let question =
            messages::wizard_step(index, questions.len(), question, hint.unwrap_or_default());
        let typed = ask_until_valid(ctx, info, &question).await?;
        let value = typed.clone().or(suggested);
        match key {
            Key::AcrRegistry if value.as_deref().is_some_and(is_enterprise_host) => {
                questions.splice(index..index, enterprise_questions());
            }
            // Skip the password, because one without a user name would make every `deploy` fail.
            Key::AcrUsername if value.is_none() => {
                questions.retain(|(key, _)| *key != Key::AcrPassword)
            }
            _ => {}
        }
        if typed.is_some() || value != stored {
            answers.extend(value.map(|value| (info, value)));
        }
    }
    Ok(answers)
}

/// Returns the extra questions for an enterprise registry, which the service reaches through the
/// registry's VPC (private network).
fn enterprise_questions() -> [(Key, String); 4] {
    [
        (Key::AcrInstanceId, messages::wizard_instance()),
        (Key::AcrVpcId, messages::wizard_vpc()),
        (Key::AcrVswitchIds, messages::wizard_vswitches()),
        (Key::AcrSecurityGroupId, messages::wizard_security_group()),
    ]
}

/// Repeats a question until the answer is valid, and returns `None` for an empty answer. A provider
/// may be chosen by its number in the list.
async fn ask_until_valid(ctx: &Context, info: &KeyInfo, question: &str) -> Result<Option<String>> {
    loop {
        let typed = prompt::ask(&ctx.out, question, info.kind == Kind::Secret).await?;
        let by_number = typed
            .parse::<usize>()
            .ok()
            .and_then(|number| OFFERED_PROVIDERS.get(number.checked_sub(1)?));
        let typed = by_number
            .filter(|_| info.key == Some(Key::Provider))
            .map_or(typed, |id| (*id).into());
        match Some(typed)
            .filter(|typed| !typed.is_empty())
            .map(|typed| check(ctx, info, &typed))
            .transpose()
        {
            Err(problem) => ctx.out.warn(problem),
            valid => return valid,
        }
    }
}
