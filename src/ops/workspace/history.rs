//! Chooses what a sandbox learns of a repository beside its files: which commits, which refs and
//! which settings. Settings are chosen by name, so a hook, a helper or a token is never among them.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
};

use super::{git, repository::Repository};
use crate::base::Result;

/// How many of the newest commits are sent.
pub const DEPTH: usize = 1000;

#[derive(Default)]
pub struct History {
    pub head: Option<String>,
    /// The full name of the current branch, unless HEAD is detached.
    pub branch: Option<String>,
    /// The full name and the object id of each ref to create.
    pub refs: Vec<(String, String)>,
    /// The commits that are sent without their parents.
    pub shallow: BTreeSet<String>,
    /// Whether the repository has older commits than those that are sent.
    pub is_cut: bool,
    /// Whether it is a partial clone, which may lack the files of all commits but the current one.
    pub is_partial: bool,
    pub settings: Vec<(String, String)>,
}

impl History {
    pub async fn read(repository: &Repository) -> Result<Self> {
        let git = &repository.git;
        let format = "--format=%(refname) %(objectname) %(*objectname) %(upstream) %(symref)";
        let list_refs = [
            "for-each-ref",
            format,
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ];
        let (head, branch, refs, settings) = tokio::try_join!(
            git.ask(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]),
            git.ask(&["symbolic-ref", "--quiet", "HEAD"]),
            git.text(&list_refs),
            git.run(&["config", "--list", "-z"]),
        )?;
        let settings: Vec<_> = git::fields(&settings)
            .filter_map(|entry| str::from_utf8(entry).ok()?.split_once('\n'))
            .collect();
        let mut history = Self {
            is_partial: settings
                .iter()
                .any(|(key, _)| *key == "extensions.partialclone" || key.ends_with(".promisor")),
            settings: harmless_settings(&settings, branch.as_deref()),
            head,
            branch,
            ..Self::default()
        };
        let Some(head) = history.head.clone() else {
            return Ok(history);
        };
        let refs: Vec<[&str; 5]> = refs
            .lines()
            .filter_map(|line| line.split(' ').collect::<Vec<_>>().try_into().ok())
            .collect();
        let find = |wanted: &str| refs.iter().find(|[name, ..]| *name == wanted);
        // `git status` compares the branch with its upstream, which may be ahead of it.
        let upstream = history
            .branch
            .as_deref()
            .and_then(find)
            .and_then(|[_, _, _, upstream, _]| find(upstream))
            .map(|[_, id, ..]| *id);
        let commits = history.choose_commits(repository, &head, upstream).await?;
        history.refs = refs
            .iter()
            .filter(|[_, id, tagged, _, symref]| {
                symref.is_empty() && (commits.contains(*id) || commits.contains(*tagged))
            })
            .map(|[name, id, ..]| ((*name).into(), (*id).into()))
            .collect();
        Ok(history)
    }

    /// Returns the commits to send, and notes at which of them the history ends.
    async fn choose_commits(
        &mut self,
        repository: &Repository,
        head: &str,
        upstream: Option<&str>,
    ) -> Result<HashSet<String>> {
        let mut commits = HashSet::from([head.to_owned()]);
        if self.is_partial {
            self.shallow.insert(head.into());
            return Ok(commits);
        }
        let count = format!("--max-count={DEPTH}");
        let mut listings = String::new();
        for tip in [head].into_iter().chain(upstream) {
            let list = ["rev-list", "--parents", &count, tip, "--"];
            listings += &repository.git.text(&list).await?;
            listings.push('\n');
        }
        let lines = listings.lines().map(|line| line.split(' '));
        commits.extend(lines.clone().flat_map(|ids| ids.take(1)).map(String::from));
        let parents = lines.flat_map(|ids| ids.skip(1));
        self.shallow = parents
            .filter(|parent| !commits.contains(*parent))
            .map(String::from)
            .collect();
        self.is_cut = !self.shallow.is_empty();
        commits.extend(self.shallow.clone());
        let own = fs::read_to_string(repository.common_dir.join("shallow")).unwrap_or_default();
        let own = own.lines().filter(|id| commits.contains(*id));
        self.shallow.extend(own.map(String::from));
        Ok(commits)
    }

    /// Returns the ids from which every object of the history can be reached.
    pub fn tips(&self) -> impl Iterator<Item = &String> {
        self.head.iter().chain(self.refs.iter().map(|(_, id)| id))
    }
}

/// Returns the author, the remotes without their credentials, and the branch's upstream.
fn harmless_settings(all: &[(&str, &str)], branch: Option<&str>) -> Vec<(String, String)> {
    let branch = branch.and_then(|name| name.strip_prefix("refs/heads/"));
    let is_remote = |name: &str| {
        name == "."
            || all
                .iter()
                .any(|(key, _)| *key == format!("remote.{name}.url"))
    };
    let harmless = |&(key, value): &(&str, &str)| {
        let (section, rest) = key.split_once('.')?;
        let (subsection, name) = rest.rsplit_once('.').unwrap_or(("", rest));
        let value = match (section, name) {
            ("user", "name" | "email") => value.into(),
            // A remote's name may itself be a URL.
            ("remote", _) if subsection.contains([':', '@']) => return None,
            ("remote", "url") => without_credentials(value)?,
            ("remote", "fetch") => value.into(),
            ("branch", "merge") if Some(subsection) == branch => value.into(),
            ("branch", "remote") if Some(subsection) == branch && is_remote(value) => {
                without_credentials(value)?
            }
            _ => return None,
        };
        Some((key.to_owned(), value))
    };
    all.iter().filter_map(harmless).collect()
}

/// Removes the user, the password and the query from a remote's URL. SSH keeps its user, which is
/// no secret. Returns `None` for the address of a remote helper, which may be a command.
fn without_credentials(url: &str) -> Option<String> {
    if url.contains("::") && !url.contains('[') {
        return None;
    }
    let Some((scheme, rest)) = url.split_once("://") else {
        let has_password = url
            .rsplit_once('@')
            .is_some_and(|(user, _)| user.contains(':'));
        return (!has_password).then(|| url.into());
    };
    let (user, address) = rest.rsplit_once('@').unwrap_or(("", rest));
    let address = address.split(['?', '#']).next().unwrap_or_default();
    Some(match user.split(':').next() {
        Some(user) if scheme == "ssh" && !user.is_empty() => format!("ssh://{user}@{address}"),
        _ => format!("{scheme}://{address}"),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_remote_loses_its_credentials() {
        for (url, sent) in [
            ("https://me:pw@a.test/r.git", Some("https://a.test/r.git")),
            ("https://token@a.test/r", Some("https://a.test/r")),
            ("https://me:p/w@x@a.test/r", Some("https://a.test/r")),
            ("https://a.test/r?token=1", Some("https://a.test/r")),
            ("ssh://git:pw@a.test/r", Some("ssh://git@a.test/r")),
            ("ssh://git@[::1]/r", Some("ssh://git@[::1]/r")),
            ("git@a.test:r.git", Some("git@a.test:r.git")),
            ("../other", Some("../other")),
            ("me:pw@a.test:r.git", None),
            ("ext::fetch --token 1", None),
        ] {
            assert_eq!(super::without_credentials(url).as_deref(), sent, "{url}");
        }
    }
}
