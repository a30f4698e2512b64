//! Implements `abx template delete`, `publish` and `unpublish`, which change templates that a
//! service already has. The user names one template or picks several from a menu. Shell completion
//! uses the same list as the menu.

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

type TemplateJson = Map<String, Value>;

// These messages reproduce the E2B CLI's stdout, so they are never translated.
const NONE_NAMED: &str = "No sandbox templates selected. Specify sandbox template with [template] argument or use interactive mode with  -s flag.";
const NONE_CHOSEN: &str = "No sandbox templates selected";
const CANCELED: &str = "Canceled";

/// Lists the service's templates, for the menu and for shell completion.
pub(crate) async fn choices(ctx: &Context) -> Result<Vec<TemplateJson>> {
    let project = ctx.settings()?.text(Key::ProjectId)?;
    Ok(ctx
        .service()?
        .api
        .list_templates(project.as_deref())
        .await?
        .into_inner())
}

/// The options that choose the templates to change.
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
    change_selected(
        ctx,
        &selection,
        |_| true,
        (messages::confirm_delete, messages::template_deleted),
        delete,
    )
    .await
}

/// Makes the selected templates public or private.
pub async fn set_access(
    ctx: &Context,
    selection: Selection,
    public: bool,
) -> Result<TemplateChange> {
    let question = if public {
        messages::confirm_publish
    } else {
        messages::confirm_unpublish
    };
    let access = types::TemplateAccess {
        public: Some(public),
    };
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
    let needs_change = |template: &TemplateJson| {
        template
            .get("public")
            .and_then(Value::as_bool)
            .unwrap_or(false)
            != public
    };
    change_selected(
        ctx,
        &selection,
        needs_change,
        (question, messages::template_changed),
        set,
    )
    .await
}

/// Builds a message from the labels of the chosen templates.
type MessageFn = fn(String) -> String;

/// Selects templates, asks for confirmation, and calls `apply` with the id of each. `apply` returns
/// the names that the template now has. When several are selected, one failure does not stop the
/// rest.
async fn change_selected(
    ctx: &Context,
    selection: &Selection,
    is_candidate: impl Fn(&TemplateJson) -> bool,
    (question, success_message): (MessageFn, MessageFn),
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
                    .filter(|template| is_candidate(template)),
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
            success_message(chosen.join(", "))
        },
        chosen,
        changed,
    ))
}

/// Shows a menu of templates and returns the id and label of each one that the user picks.
async fn pick(
    ctx: &Context,
    templates: impl Iterator<Item = &TemplateJson>,
) -> Result<Vec<(TemplateRef, String)>> {
    let entry = |template: &TemplateJson| {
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
