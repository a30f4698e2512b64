//! `config init`: asks for the settings that a new account needs.

use super::config::{check, override_notice, shown};
use crate::{
    Result,
    cli::{Context, prompt},
    config::{Key, KeyInfo, Kind, Settings},
    results::Setup,
    say,
};

pub async fn init(ctx: &Context, build: bool, llm: bool, yes: bool) -> Result<Setup> {
    let sections = [
        (true, Key::SandboxApiKey, say::wizard_api_key()),
        (true, Key::Region, say::wizard_region()),
        (build, Key::AcrNamespace, say::wizard_namespace()),
        (build, Key::AccessKeyId, say::wizard_key_id()),
        (build, Key::AccessKeySecret, say::wizard_key_secret()),
        (llm, Key::LlmApiKey, say::wizard_llm_key()),
    ];
    let steps: Vec<_> =
        sections.into_iter().filter(|step| step.0).map(|(_, key, question)| (key.info(), question)).collect();
    let mut setup = Setup { skipped_build: !build, skipped_llm: !llm, ..Setup::default() };
    if yes || !ctx.out.is_interactive() {
        let region = ctx.settings().and_then(|settings| settings.text(Key::Region)).ok().flatten();
        let sample = |info: &KeyInfo| match &region {
            Some(region) if info.key == Some(Key::Region) => region.clone(),
            _ => format!("YOUR_{}", info.name.to_uppercase()),
        };
        setup.commands =
            steps.iter().map(|(info, _)| format!("abx config set {} {}", info.name, sample(info))).collect();
        return Ok(setup);
    }
    ctx.out.note(&say::wizard_intro());
    let (settings, mut answers) = (ctx.settings()?, Vec::new());
    for (index, (info, question)) in steps.iter().enumerate() {
        let current =
            settings.read(info).ok().flatten().map(|setting| crate::values::printable(&shown(info, &setting.value)));
        let question = say::wizard_step(
            index + 1,
            steps.len(),
            question,
            current.map(|value| format!(" [{value}]")).unwrap_or_default(),
        );
        answers.extend(ask_until_valid(ctx, info, &question).await?.map(|answer| (info, answer)));
    }
    // Only now, so that leaving halfway changes nothing.
    for (info, answer) in answers {
        settings.store(info, Some(&answer))?;
        setup.saved.push(info.name.into());
        if let Some(notice) = override_notice(&Settings::load(Vec::new(), drop)?, info) {
            ctx.out.warn(notice);
        }
    }
    Ok(setup)
}

async fn ask_until_valid(ctx: &Context, info: &KeyInfo, question: &str) -> Result<Option<String>> {
    loop {
        let typed = prompt::ask(&ctx.out, question, info.kind == Kind::Secret).await?;
        match Some(typed).filter(|typed| !typed.is_empty()).map(|typed| check(ctx, info, &typed)).transpose() {
            Err(problem) => ctx.out.warn(problem),
            valid => return valid,
        }
    }
}
