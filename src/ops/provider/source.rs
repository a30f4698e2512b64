//! Parses and checks the source of a plugin, as given to `provider install`. A source is a local
//! directory, a git URL, or the GitHub shorthand `owner/name[//subdir][@ref]`.

use std::path::Path;

use reqwest::Url;

use super::Installation;
use crate::{
    base::{Result, error, messages},
    formats::github,
    os::paths::RealPath,
    providers::plugin::receipt::{Git, Source},
};

const INSECURE_SCHEMES: [&str; 3] = ["http", "git", "file"];

/// Parses the source. A path that exists takes precedence over a URL or the shorthand.
pub fn parse(request: &Installation) -> Result<Source> {
    let text = request.source.trim();
    let path = crate::base::values::LocalPath::typed(text).0;
    if path.exists() {
        return local_source(&path, request);
    }
    if request.link || text.is_empty() || text.starts_with(['.', '/', '~']) {
        return Err(error::plugin_install_failed(messages::no_such_directory(
            without_credentials(text),
        )));
    }
    let (url, subdir, reference) = match text.contains(':') {
        true => (text.trim_start_matches("git+").into(), None, None),
        false => parse_github_shorthand(text)
            .ok_or_else(|| error::plugin_install_failed(messages::no_such_directory(text)))?,
    };
    let merge_option =
        |inline: Option<&str>, option: &Option<String>, name| match (inline, option.as_deref()) {
            (Some(inline), Some(other)) if inline != other => {
                Err(error::plugin_install_failed(messages::given_twice(name)))
            }
            (inline, other) => Ok(inline.or(other).map(str::to_owned)),
        };
    let subdir = merge_option(subdir, &request.subdir, "--subdir")?
        .unwrap_or_default()
        .trim_matches('/')
        .into();
    let reference =
        merge_option(reference, &request.reference, "--ref")?.unwrap_or_else(|| "HEAD".into());
    Ok(Source::Git(Git {
        url,
        subdir,
        reference,
        commit: String::new(),
    }))
}

fn local_source(path: &Path, request: &Installation) -> Result<Source> {
    if request.reference.is_some() {
        return Err(error::plugin_install_failed(messages::ref_needs_git()));
    }
    let path = path.join(request.subdir.as_deref().unwrap_or("."));
    let found = path
        .real_path()
        .ok()
        .filter(|path| path.is_dir() && path.to_str().is_some());
    let path = found
        .ok_or_else(|| error::plugin_install_failed(messages::no_such_directory(path.display())))?;
    Ok(if request.link {
        Source::Link { path }
    } else {
        Source::Local { path }
    })
}

/// Returns the URL, subdirectory and git reference of `owner/name[//subdir][@ref]`.
fn parse_github_shorthand(text: &str) -> Option<(String, Option<&str>, Option<&str>)> {
    let (rest, reference) = text
        .split_once('@')
        .map_or((text, None), |(rest, reference)| (rest, Some(reference)));
    let (repository, subdir) = rest
        .split_once("//")
        .map_or((rest, None), |(repository, subdir)| {
            (repository, Some(subdir))
        });
    let name = github::parse_name(repository)?;
    Some((format!("https://github.com/{name}.git"), subdir, reference))
}

/// Returns the only protocol that git may use for this URL. Refuses unknown schemes, URLs that may
/// hold credentials and, unless `may_be_insecure`, the [`INSECURE_SCHEMES`].
pub fn protocol(url: &str, may_be_insecure: bool) -> Result<String> {
    let refused = |problem| Err(error::plugin_source_refused(problem));
    if !url.contains("://") {
        let is_word = |word: &str| {
            word.starts_with(char::is_alphanumeric)
                && word
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        let parts = url
            .split_once(':')
            .and_then(|(place, path)| Some((place.split_once('@')?, path)));
        let is_scp = parts.is_some_and(|((user, host), path)| {
            is_word(user) && is_word(host) && !path.starts_with([':', '-'])
        });
        return if is_scp {
            Ok("ssh".into())
        } else {
            refused(messages::not_a_git_url())
        };
    }
    let Ok(parsed) = Url::parse(url) else {
        return refused(messages::not_a_git_url());
    };
    match parsed.scheme() {
        scheme
            if parsed.password().is_some()
                || parsed.query().is_some()
                || (scheme != "ssh" && !parsed.username().is_empty()) =>
        {
            refused(messages::credentials_in_url())
        }
        scheme if INSECURE_SCHEMES.contains(&scheme) && !may_be_insecure => {
            Err(error::plugin_transport_insecure(scheme))
        }
        scheme if INSECURE_SCHEMES.contains(&scheme) || ["https", "ssh"].contains(&scheme) => {
            Ok(scheme.into())
        }
        _ => refused(messages::not_a_git_url()),
    }
}

/// Returns the text after the last `@`, so that an error message cannot show a URL's password.
fn without_credentials(text: &str) -> &str {
    text.rsplit('@').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_transports_are_let_through() {
        for (url, allowed) in [
            ("https://git.test/a.git", Some("https")),
            ("ssh://git@git.test/a.git", Some("ssh")),
            ("git@git.test:a/b.git", Some("ssh")),
            ("http://git.test/a.git", None),
            ("https://token@git.test/a.git", None),
            ("ssh://git:word@git.test/a.git", None),
            ("ftp://git.test/a.git", None),
            ("ext::sh -c true", None),
            ("ext::a://b", None),
            ("-oProxyCommand=x@git.test:a", None),
        ] {
            assert_eq!(protocol(url, false).ok().as_deref(), allowed, "{url}");
        }
    }

    #[test]
    fn a_source_survives_fuzzing() {
        crate::base::fuzz::run(
            &[
                "owner/repo//sub@v1",
                "https://u:p@a.test/r.git",
                "git@a.test:r",
            ],
            |text| {
                _ = (
                    super::parse_github_shorthand(text),
                    super::protocol(text, true),
                    super::without_credentials(text),
                );
            },
        );
    }
}
