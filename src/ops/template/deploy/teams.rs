//! Chooses the team that will own a template on Alibaba Cloud, for `Management::connect`. An API
//! key sees the templates of one team only, and the management API does not say which, so abx never
//! guesses among several teams.

use crate::{
    base::{Error, Result, error, messages, values::printable},
    client::alibaba::{Client, types::Team},
    config::Key,
    context::Context,
    ui::prompt,
};

const MAX_PAGES: i64 = 100;

/// Returns the id of the configured team, or of the region's only team if it is writable. Otherwise
/// it asks the user, or fails if there is no terminal or no team.
pub async fn choose(ctx: &Context, client: &Client, region: &str) -> Result<String> {
    if let Some(team) = ctx.settings()?.text(Key::TeamId)? {
        return Ok(team);
    }
    let teams = list(client).await.map_err(|error| match error.status() {
        // The minimal access policy that Alibaba documents for templates does not allow ListTeams.
        Some(403) => error.noting(messages::team_id_needs_no_listing()),
        _ => error,
    })?;
    let ids: Vec<_> = teams
        .iter()
        .filter_map(|team| team.team_id.as_deref())
        .collect();
    match &teams[..] {
        [] => Err(error::no_team(region)),
        [team] if team.read_only != Some(true) => Ok(ids[0].into()),
        _ if !ctx.out.is_interactive() => Err(error::team_needed(
            region,
            teams.iter().map(describe).collect::<Vec<_>>().join(", "),
        )),
        _ => {
            teams
                .iter()
                .for_each(|team| ctx.out.print_to_stderr(&describe(team)));
            let ids: Vec<_> = ids.into_iter().map(printable).collect();
            let ids: Vec<_> = ids.iter().map(String::as_str).collect();
            let chosen = prompt::given_or_chosen(&ctx.out, None, "--team-id", &ids).await?;
            ctx.out.status(&messages::how_to_keep_team(&chosen));
            Ok(chosen)
        }
    }
}

/// Lists the teams that have an id and are not being deleted.
async fn list(client: &Client) -> Result<Vec<Team>, Error> {
    let mut teams = Vec::new();
    for number in 1..=MAX_PAGES {
        let page = client
            .list_teams((number > 1).then_some(number))
            .await?
            .into_inner();
        let entries = page.teams.unwrap_or_default();
        let is_last =
            entries.is_empty() || (teams.len() + entries.len()) as i64 >= page.total.unwrap_or(0);
        teams.extend(entries);
        if is_last {
            break;
        }
    }
    teams.retain(|team| {
        team.team_id.is_some()
            && !team
                .status
                .as_ref()
                .is_some_and(|state| state.starts_with("delet"))
    });
    Ok(teams)
}

/// Formats a team as its id, followed by its name and whether it is read-only.
fn describe(team: &Team) -> String {
    let read_only = (team.read_only == Some(true)).then(messages::team_read_only);
    let details: Vec<_> = [team.team_name.clone(), read_only]
        .into_iter()
        .flatten()
        .collect();
    let id = team.team_id.as_deref().unwrap_or_default();
    printable(&if details.is_empty() {
        id.into()
    } else {
        format!("{id} ({})", details.join(", "))
    })
}
