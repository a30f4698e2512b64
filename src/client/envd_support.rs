//! Decides which newer features of envd, the daemon inside a sandbox, the client may use. Each
//! `Sandbox` handle stores the result.
//!
//! An E2B-compatible service often reports a recent envd version but serves only what the official
//! SDKs send. So the version decides only what it decides in those SDKs. Anything more is used only
//! after abx's own gateway has said that the envd is ours.

/// How the end of a command's input reaches it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StdinSupport {
    /// envd is too old for the client to send input.
    None,
    /// envd takes input, but may lack `CloseStdin`, so the client marks the end within the data.
    NoClose,
    /// envd takes input, and `CloseStdin` ends it.
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EnvdSupport {
    /// The envd is abx's own. It takes protobuf and raw uploads, and always sends keepalives.
    pub is_ours: bool,
    pub stdin: StdinSupport,
    /// Whether envd's process ids may be real pids in the sandbox. Alibaba's are its own handles.
    pub may_have_system_pids: bool,
    /// An old envd has no default user, so each request must name one.
    pub needs_user: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Version(u32, u32, u32);

impl Version {
    /// The first version that has a default user.
    const DEFAULT_USER: Self = Self(0, 4, 0);
    /// The version that added `CloseStdin`. Alibaba reports exactly this version but lacks the
    /// call, so only later versions are assumed to have it.
    const CLOSE_STDIN: Self = Self(0, 5, 2);

    /// Parses a version. One that is missing or unreadable counts as [`Self::CLOSE_STDIN`], the
    /// most cautious choice that still works.
    fn parse(text: Option<&str>) -> Self {
        let mut numbers = text
            .unwrap_or_default()
            .trim_start_matches('v')
            .split(['.', '-', '+'])
            .map(str::parse);
        match (numbers.next(), numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor)), patch) => {
                Self(major, minor, patch.and_then(Result::ok).unwrap_or(0))
            }
            _ => Self::CLOSE_STDIN,
        }
    }
}

impl EnvdSupport {
    /// Derives the features from the `reported` version. `trusted` is the latest version whose
    /// calls the provider is known to serve, and caps the reported one unless the envd is ours.
    pub fn new(reported: Option<&str>, trusted: Option<&str>, is_ours: bool) -> Self {
        let mut version = Version::parse(reported);
        if trusted.is_some() && !is_ours {
            version = version.min(Version::parse(trusted));
        }
        let stdin = match version.cmp(&Version::CLOSE_STDIN) {
            std::cmp::Ordering::Less => StdinSupport::None,
            std::cmp::Ordering::Equal => StdinSupport::NoClose,
            std::cmp::Ordering::Greater => StdinSupport::Full,
        };
        Self {
            is_ours,
            stdin,
            may_have_system_pids: version > Version::CLOSE_STDIN,
            needs_user: version < Version::DEFAULT_USER,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reported_version_counts_only_up_to_the_trusted_one() {
        for (reported, trusted, is_ours, stdin, may_have_system_pids) in [
            (Some("0.6.2"), None, false, StdinSupport::Full, true),
            (
                Some("0.6.2"),
                Some("0.5.2"),
                false,
                StdinSupport::NoClose,
                false,
            ),
            (Some("0.6.4"), Some("0.5.2"), true, StdinSupport::Full, true),
            (
                Some("v0.5.1"),
                Some("0.5.2"),
                false,
                StdinSupport::None,
                false,
            ),
            (Some("unknown"), None, false, StdinSupport::NoClose, false),
            (None, None, false, StdinSupport::NoClose, false),
        ] {
            let expected = EnvdSupport {
                is_ours,
                stdin,
                may_have_system_pids,
                needs_user: false,
            };
            assert_eq!(
                EnvdSupport::new(reported, trusted, is_ours),
                expected,
                "{reported:?} {trusted:?}"
            );
        }
    }
}
