//! Implements `--mount`, `--memory`, `--cpus`, `--disk` and `--nested` for the commands that create
//! a sandbox. E2B's API has no place for them, so they travel in the extension `abxMachine`, which
//! only a driver in this process takes. `--volume` is given beside them, and `volumes` implements it.

use std::path::{Component, Path};

use super::{lifecycle, volumes};
use crate::{
    base::{Result, error, messages},
    client::api::types,
    context::Context,
    formats::slash_path,
    os::paths::RealPath,
    providers::Feature,
};

/// The values of those options, as the user typed them.
#[derive(Clone, Default)]
pub struct Machine {
    /// Each is `HOST:PATH[:ro|:rw]`.
    pub mount: Vec<String>,
    /// Each is `NAME:PATH`.
    pub volume: Vec<String>,
    pub memory: Option<String>,
    pub cpus: Option<f64>,
    pub disk: Option<String>,
    pub nested: bool,
}

impl Machine {
    /// Returns the part of a request that asks for these options, or `None` if none was given. It
    /// fails on a provider that cannot honour them.
    pub(crate) fn request(&self, ctx: &Context) -> Result<Option<types::Machine>> {
        // Callers check the options with this before slow work, so check `--volume` here too.
        volumes::parse(ctx, &self.volume)?;
        let size = |option, text: &Option<String>| {
            let megabytes = text.as_deref().map(parse_megabytes).transpose();
            megabytes.map_err(|problem| error::invalid_key_value(option, problem))
        };
        let mounts = self.mount.iter().map(|word| parse_mount(word));
        let mounts = mounts.collect::<Result<Vec<_>>>()?;
        for (index, mount) in mounts.iter().enumerate() {
            if mounts[..index]
                .iter()
                .any(|earlier| earlier.target == mount.target)
            {
                return Err(error::invalid_key_value(
                    "--mount",
                    messages::mount_target_repeated(&mount.target),
                ));
            }
        }
        let machine = types::Machine {
            mounts: (!mounts.is_empty()).then_some(mounts),
            memory_mb: size("--memory", &self.memory)?,
            cpus: self.cpus,
            disk_mb: size("--disk", &self.disk)?,
            nested: self.nested.then_some(true),
            ..Default::default()
        };
        let given = [
            ("--mount", machine.mounts.is_some()),
            ("--memory", machine.memory_mb.is_some()),
            ("--cpus", machine.cpus.is_some()),
            ("--disk", machine.disk_mb.is_some()),
            ("--nested", self.nested),
        ];
        let given: Vec<_> = given.iter().filter(|(_, is_given)| *is_given).collect();
        if given.is_empty() {
            return Ok(None);
        }
        let provider = ctx.provider()?;
        // A service would accept the request and ignore the extension, whatever it has declared.
        let lacks_all =
            !provider.has(Feature::SandboxMachine) || ctx.service()?.gateway().is_none();
        for (option, _) in given {
            if lacks_all || provider.lacks_machine_options.contains(option) {
                return Err(error::feature_missing(provider.id, option));
            }
        }
        Ok(Some(machine))
    }

    /// Warns of each limit that the new sandbox has only in a weaker form.
    pub(crate) async fn warn_of_weak_limits(&self, ctx: &Context, created: &types::Sandbox) {
        if self.memory.is_none() && self.cpus.is_none() {
            return;
        }
        let Ok(id) = created.sandbox_id.parse() else {
            return;
        };
        let detail = lifecycle::describe(ctx, &id).await;
        let in_force = detail
            .ok()
            .and_then(|detail| detail.abx_machine)
            .unwrap_or_default();
        if self.memory.is_some() && in_force.memory_cgroup == Some(false) {
            ctx.out.warn(messages::memory_for_each_process());
        }
        if let (Some(cpus), Some(false)) = (self.cpus, in_force.cpu_cgroup) {
            ctx.out.warn(messages::cpus_by_affinity(cpus.ceil()));
        }
    }
}

/// Returns `inherited` with each option that `given` has in its place, and with the mounts of both.
pub(crate) fn merged(
    given: Option<types::Machine>,
    inherited: Option<types::Machine>,
) -> Option<types::Machine> {
    let (Some(given), Some(inherited)) = (given.clone(), inherited.clone()) else {
        return given.or(inherited);
    };
    let mut mounts = inherited.mounts.unwrap_or_default();
    for mount in given.mounts.into_iter().flatten() {
        mounts.retain(|other| other.target != mount.target);
        mounts.push(mount);
    }
    Some(types::Machine {
        mounts: Some(mounts),
        memory_mb: given.memory_mb.or(inherited.memory_mb),
        cpus: given.cpus.or(inherited.cpus),
        disk_mb: given.disk_mb.or(inherited.disk_mb),
        nested: given.nested.or(inherited.nested),
        ..inherited
    })
}

/// Returns whether a sandbox already has all that `given` asks for.
pub(crate) fn is_satisfied(given: &types::Machine, in_force: Option<types::Machine>) -> bool {
    let normal = |machine: Option<types::Machine>| {
        let mut machine = machine.unwrap_or_default();
        machine
            .mounts
            .iter_mut()
            .for_each(|mounts| mounts.sort_by(|a, b| a.target.cmp(&b.target)));
        serde_json::json!(machine)
    };
    normal(merged(Some(given.clone()), in_force.clone())) == normal(in_force)
}

/// Reads a size such as `512M` or `1.5GiB`. The units are powers of 1024, as Docker's are.
fn parse_megabytes(text: &str) -> Result<i64, String> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match &text[number.len()..] {
        "m" | "mb" | "mi" | "mib" => 1.0,
        "g" | "gb" | "gi" | "gib" => 1024.0,
        "t" | "tb" | "ti" | "tib" => 1024.0 * 1024.0,
        _ => return Err(messages::size_needs_unit()),
    };
    match number.trim().parse::<f64>() {
        Ok(number) if number > 0.0 => Ok((number * unit).ceil() as i64),
        _ => Err(messages::size_needs_unit()),
    }
}

/// Reads `HOST:PATH[:ro|:rw]`. It is split from the right, so the host's path may have colons.
fn parse_mount(word: &str) -> Result<types::HostMount> {
    let writable = word.ends_with(":rw");
    let paths = word
        .strip_suffix(":rw")
        .or(word.strip_suffix(":ro"))
        .unwrap_or(word);
    let is_plain = |path: &str| {
        Path::new(path)
            .components()
            .all(|part| part != Component::ParentDir)
    };
    let (source, target) = paths
        .rsplit_once(':')
        .filter(|(source, target)| {
            let is_absolute =
                target.starts_with('/') || target.trim_end_matches('/').starts_with("~/");
            !source.is_empty() && is_absolute && is_plain(target)
        })
        .ok_or_else(|| error::invalid_key_value("--mount", messages::not_a_mount()))?;
    let source = Path::new(source)
        .real_path()
        .map_err(|cause| error::mount_failed(source, cause))?;
    let root = if target.starts_with('/') { "/" } else { "" };
    Ok(types::HostMount {
        source: source.display().to_string(),
        target: format!("{root}{}", slash_path::clean(target)),
        writable: Some(writable),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_a_unit() {
        for (text, megabytes) in [
            ("512M", 512),
            ("1.5GiB", 1536),
            (" 2 g", 2048),
            ("1t", 1 << 20),
        ] {
            assert_eq!(parse_megabytes(text), Ok(megabytes), "{text}");
        }
        for text in ["512", "", "G", "-1G", "0M", "nanM", "infG", "1K", "1,5G"] {
            assert!(parse_megabytes(text).is_err(), "{text}");
        }
    }
}
