//! The templates that a service has: choosing some, and deleting or sharing them.

use serde_json::{Map, Value};

use crate::{
    base::{
        Error, Result, error, messages,
        results::{ChangedTemplate, Success, TemplateChange},
        values::{TemplateRef, printable},
    },
    client::api::types,
    config::Key,
    context::Context,
    ui::prompt,
};

type Described = Map<String, Value>;

// The E2B CLI's own stdout, which is never translated.
const NONE_NAMED: &str = "No sandbox templates selected. Specify sandbox template with [template] argument or use interactive mode with  -s flag.";
const NONE_CHOSEN: &str = "No sandbox templates selected";
const CANCELED: &str = "Canceled";

/// The templates to choose from, in a menu or by completion.
pub(crate) async fn choices(ctx: &Context) -> Result<Vec<Described>> {
    let project = ctx.settings()?.text(Key::ProjectId)?;
    Ok(ctx
        .service()?
        .api
        .list_templates(project.as_deref())
        .await?
        .into_inner())
}

pub struct Selection {
    pub template: Option<TemplateRef>,
    pub select: bool,
    pub yes: bool,
}

pub async fn delete(ctx: &Context, selection: Selection) -> Result<TemplateChange> {
    let delete = async |id: &str| {
        Ok(ctx
            .service()?
            .api
            .delete_template(id)
            .await
            .map(|_| Vec::new())?)
    };
    change(
        ctx,
        &selection,
        |_| true,
        (messages::confirm_delete, messages::template_deleted),
        delete,
    )
    .await
}

pub async fn set_access(
    ctx: &Context,
    selection: Selection,
    public: bool,
) -> Result<TemplateChange> {
    let (question, access) = (
        if public {
            messages::confirm_publish
        } else {
            messages::confirm_unpublish
        },
        types::TemplateAccess {
            public: Some(public),
        },
    );
    let set = async |id: &str| {
        Ok(ctx
            .service()?
            .api
            .set_template_access(id, &access)
            .await?
            .into_inner()
            .names
            .unwrap_or_default())
    };
    let is_otherwise = |template: &Described| {
        template
            .get("public")
            .and_then(Value::as_bool)
            .unwrap_or(false)
            != public
    };
    change(
        ctx,
        &selection,
        is_otherwise,
        (question, messages::template_changed),
        set,
    )
    .await
}

type Sentence = fn(String) -> String;

/// `apply` returns the names that the template now has.
async fn change(
    ctx: &Context,
    selection: &Selection,
    may_be_chosen: impl Fn(&Described) -> bool,
    (question, done): (Sentence, Sentence),
    apply: impl AsyncFn(&str) -> Result<Vec<String>>,
) -> Result<TemplateChange> {
    let report = |message: String, chosen, changed| TemplateChange {
        summary: Success {
            status: "success".into(),
            message,
        },
        chosen,
        changed,
    };
    let picked = match &selection.template {
        Some(id) => vec![(id.clone(), id.to_string())],
        None if selection.select => {
            pick(
                ctx,
                choices(ctx)
                    .await?
                    .iter()
                    .filter(|template| may_be_chosen(template)),
            )
            .await?
        }
        None if ctx.out.is_json() => return Err(error::nobody_to_ask("<TEMPLATE>")),
        None => return Ok(report(NONE_NAMED.into(), Vec::new(), Vec::new())),
    };
    let chosen: Vec<_> = picked.iter().map(|(_, label)| label.clone()).collect();
    if chosen.is_empty() {
        return Ok(report(NONE_CHOSEN.into(), chosen, Vec::new()));
    }
    if !selection.yes && !prompt::agrees(&ctx.out, &printable(&question(chosen.join(", ")))).await?
    {
        return if ctx.out.is_json() {
            Err(error::aborted())
        } else {
            Ok(report(CANCELED.into(), chosen, Vec::new()))
        };
    }
    let mut changed = Vec::new();
    for (id, label) in picked {
        match apply(&id)
            .await
            .map_err(|error: Error| error.on_status(404, || error::template_not_found(&id)))
        {
            Ok(names) => changed.push(ChangedTemplate { label, names }),
            Err(error) if chosen.len() == 1 => return Err(error),
            Err(error) => ctx.out.fail_part(&error),
        }
    }
    Ok(report(
        if changed.is_empty() {
            String::new()
        } else {
            done(chosen.join(", "))
        },
        chosen,
        changed,
    ))
}

/// Each with its id and its label.
async fn pick(
    ctx: &Context,
    templates: impl Iterator<Item = &Described>,
) -> Result<Vec<(TemplateRef, String)>> {
    let entry = |template: &Described| {
        let id: TemplateRef = template.get("templateID")?.as_str()?.parse().ok()?;
        let mut aliases: Vec<_> = template
            .get("aliases")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        aliases.sort_unstable();
        let label = format!("{id} {}", aliases.join(", ")).trim().to_owned();
        Some((id, label))
    };
    let entries: Vec<_> = templates.filter_map(entry).collect();
    let labels: Vec<_> = entries.iter().map(|(_, label)| label.as_str()).collect();
    let indexes = prompt::choose_several(&ctx.out, "<TEMPLATE>", &labels).await?;
    Ok(indexes
        .into_iter()
        .map(|index| entries[index].clone())
        .collect())
}
