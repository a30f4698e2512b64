//! Implements `abx secret set` and `abx secret delete`. A value comes from a variable, a prompt or
//! stdin, and never from the command line, where other users of the machine could see it.

use std::io::{self, IsTerminal, Read};

use crate::{
    base::{
        Error, Result, Secret, error,
        header_rules::{self, MAX_VALUE_BYTES},
        messages,
        results::StoredSecret,
    },
    client::{self, api::types},
    context::Context,
    ui::prompt,
};

/// Stores a secret, or gives an existing one a new value.
pub async fn set(ctx: &Context, name: &str, from_env: Option<String>) -> Result<StoredSecret> {
    let name = header_rules::secret_name(name)
        .map_err(|problem| error::invalid_key_value("NAME", problem))?;
    let service = ctx.service()?;
    // A project's `./.env` must not choose where the user's keys go.
    if let Some(host) = service.untrusted_host() {
        return Err(error::untrusted_endpoint(
            host,
            &name,
            messages::place_environment(),
        ));
    }
    require_support(ctx).await?;
    let value = read_value(ctx, &name, from_env).await?;
    let request = types::NewSecret {
        name: name.clone(),
        value: value.clone(),
        metadata: None,
        randomized_placeholder: None,
    };
    let stored = match service
        .api
        .create_secret(&request)
        .await
        .map_err(Error::from)
    {
        Err(error) if error.has_status(409) => {
            service
                .api
                .update_secret(
                    &name,
                    &types::SecretUpdate {
                        value,
                        metadata: None,
                    },
                )
                .await?
        }
        outcome => outcome?,
    };
    let stored = stored.into_inner();
    Ok(StoredSecret {
        name: stored.name,
        secret_id: stored.secret_id,
        current_version: stored.current_version,
        updated_at: stored.updated_at,
    })
}

pub async fn delete(ctx: &Context, name: &str) -> Result<()> {
    if !header_rules::is_secret_name_or_id(name) {
        return Err(error::invalid_key_value(
            "NAME",
            messages::not_a_secret_name(),
        ));
    }
    require_support(ctx).await?;
    let which = header_rules::secret_name(name).unwrap_or_else(|_| name.into());
    let deleted = ctx.service()?.api.delete_secret(&which).await.map(drop);
    deleted.map_err(|failure| Error::from(failure).on_status(404, || error::secret_not_found(name)))
}

/// Fails unless the service has secrets. Call it before sending a value, so that none goes to a
/// service that would only discard or log it.
pub(crate) async fn require_support(ctx: &Context) -> Result<()> {
    let listed = ctx
        .service()?
        .api
        .list_secrets(Some(1), None)
        .await
        .map(drop);
    listed.map_err(|failure| Error::from(failure).on_status(404, error::secrets_not_served))
}

pub(crate) async fn list(ctx: &Context) -> Result<Vec<types::StoredSecret>> {
    let api = &ctx.service()?.api;
    let page = async |size, token: Option<String>| {
        Ok(api.list_secrets(Some(size), token.as_deref()).await?)
    };
    Ok(client::pages(0, page).await?.0)
}

async fn read_value(ctx: &Context, name: &str, from_env: Option<String>) -> Result<Secret> {
    let bad_value = |problem| error::invalid_key_value(name, problem);
    let text = match from_env {
        Some(variable) => std::env::var(variable).unwrap_or_default(),
        None if ctx.out.is_interactive() => {
            prompt::ask(&ctx.out, &messages::secret_prompt(name), true).await?
        }
        None if io::stdin().is_terminal() => String::new(),
        None => {
            // Read a little more than fits, so that a value that is too long is refused and not cut.
            let limited = io::stdin().take(2 * MAX_VALUE_BYTES as u64);
            let text = io::read_to_string(limited)
                .ok()
                .filter(|text| text.len() < 2 * MAX_VALUE_BYTES);
            text.ok_or_else(|| bad_value(messages::not_a_header_value(MAX_VALUE_BYTES)))?
        }
    };
    let value = Secret::new(text.trim());
    if value.expose().is_empty() {
        return Err(error::secret_value_missing());
    }
    header_rules::check_value(value.expose_and_redact_later()).map_err(bad_value)?;
    Ok(value)
}
