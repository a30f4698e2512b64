//! Implements `--volume NAME:PATH` for the commands that create a sandbox.

use crate::{
    base::{Error, Result, error, messages, values::VolumeRef},
    client::api::types,
    context::Context,
    providers::Feature,
};

/// The home directory in E2B's templates. Only our own drivers understand `~/` in a mount's path.
const CLOUD_HOME: &str = "/home/user";

/// One `--volume`, checked.
#[derive(Clone)]
pub(crate) struct VolumeOption {
    name: VolumeRef,
    path: String,
}

impl VolumeOption {
    pub fn is_among(&self, mounts: &[types::VolumeMount]) -> bool {
        mounts.iter().any(|mount| {
            mount.name.as_deref() == Some(&self.name) && mount.path.as_ref() == Some(&self.path)
        })
    }
}

/// Reads the values of `--volume`. It fails on a provider without volumes, and sends no request.
pub(crate) fn parse(ctx: &Context, words: &[String]) -> Result<Vec<VolumeOption>> {
    let invalid = |problem| error::invalid_key_value("--volume", problem);
    let mut volumes: Vec<VolumeOption> = Vec::new();
    for word in words {
        let mut volume = parse_one(word).map_err(invalid)?;
        let provider = ctx.provider()?;
        if !provider.has(Feature::StorageMount) {
            return Err(error::feature_missing(provider.id, "--volume"));
        }
        if volume.path.starts_with('~') && ctx.service()?.gateway().is_none() {
            volume.path = volume.path.replacen('~', CLOUD_HOME, 1);
        }
        if volumes.iter().any(|earlier| earlier.path == volume.path) {
            return Err(invalid(messages::mount_target_repeated(&volume.path)));
        }
        volumes.push(volume);
    }
    Ok(volumes)
}

fn parse_one(word: &str) -> Result<VolumeOption, String> {
    let (name, path) = word.split_once(':').unwrap_or_default();
    let mut parts = path.split('/');
    let start = parts.next().unwrap_or_default();
    let parts: Vec<_> = parts.filter(|part| !matches!(*part, "" | ".")).collect();
    // A colon in the path is most likely `:ro`, which volumes do not have.
    let is_valid = matches!(start, "" | "~") && !path.contains(':') && !parts.contains(&"..");
    if !is_valid || parts.is_empty() || name.contains(['/', '.']) {
        return Err(messages::not_a_volume_option());
    }
    Ok(VolumeOption {
        name: name.parse()?,
        path: format!("{start}/{}", parts.join("/")),
    })
}

/// Creates the volumes that do not exist yet, and adds all of them to a request. Each replaces a
/// volume that the request has at the same path.
pub(crate) async fn add_to_request(
    ctx: &Context,
    volumes: &[VolumeOption],
    request: &mut types::NewSandbox,
) -> Result<()> {
    for volume in volumes {
        create_if_missing(ctx, &volume.name).await?;
        let mounts = request.volume_mounts.get_or_insert_default();
        mounts.retain(|mount| mount.path.as_ref() != Some(&volume.path));
        mounts.push(types::VolumeMount {
            name: Some(volume.name.to_string()),
            path: Some(volume.path.clone()),
        });
    }
    Ok(())
}

async fn create_if_missing(ctx: &Context, name: &VolumeRef) -> Result<()> {
    let api = &ctx.service()?.api;
    let exists = async || -> Result<bool> {
        let listed = api.list_volumes().await;
        let listed = listed
            .map_err(|failure| Error::from(failure).on_status(404, error::volumes_not_served))?;
        Ok(listed.iter().any(|volume| volume.name == **name))
    };
    if exists().await? {
        return Ok(());
    }
    let request = types::NewVolume {
        name: name.to_string(),
    };
    match api.create_volume(&request).await.map_err(Error::from) {
        Ok(_) => ctx.out.status(&messages::volume_created(name)),
        // Another command has just created it.
        Err(_) if exists().await? => {}
        Err(failure) => return Err(failure),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volume_needs_a_name_and_an_absolute_path() {
        for (word, path) in [
            ("a:/b", "/b"),
            ("a:~/.cache/", "~/.cache"),
            ("a://b/./c", "/b/c"),
        ] {
            assert_eq!(parse_one(word).map(|volume| volume.path), Ok(path.into()));
        }
        for word in [
            "a", "a:", "a:/", "a:~", "a:b", ":/b", "./a:/b", "a:/b:ro", "a:/b/..", "a b:/c",
        ] {
            assert!(parse_one(word).is_err(), "{word}");
        }
    }
}
