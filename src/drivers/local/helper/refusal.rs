//! Explains why the system has refused a step of making a sandbox, and how to allow it.

use std::{fs, path::Path};

use crate::base::{Error, error, shell::quote};

/// Each row has a sysctl, the value that forbids namespaces, and the value to suggest.
const SETTINGS: [(&str, &str, &str); 8] = [
    ("user.max_user_namespaces", "0", "15000"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_mnt_namespaces", "0", "15000"),
    ("user.max_pid_namespaces", "0", "15000"),
    ("user.max_net_namespaces", "0", "15000"),
    ("user.max_ipc_namespaces", "0", "15000"),
    ("user.max_uts_namespaces", "0", "15000"),
    ("user.max_cgroup_namespaces", "0", "15000"),
];

/// Returns the error for a refusal. `helper_label` is the AppArmor label that the helper had in its
/// user namespace, or `None` if it could not enter one.
pub fn explain(cause: String, helper_label: Option<&str>) -> Error {
    let value_of = |setting: &str| {
        let path = Path::new("/proc/sys").join(setting.replace('.', "/"));
        fs::read_to_string(path)
            .unwrap_or_default()
            .trim()
            .to_owned()
    };
    let mut settings = SETTINGS.into_iter();
    if let Some((setting, value, wanted)) =
        settings.find(|(name, value, _)| value_of(name) == *value)
    {
        return error::namespaces_forbidden(cause, setting, value, wanted);
    }
    let is_restricting = value_of("kernel.apparmor_restrict_unprivileged_userns") == "1";
    match std::env::current_exe() {
        Ok(program) if is_restricting && is_apparmor(&cause, helper_label, &label_of("self")) => {
            error::apparmor_forbids(cause, install_command(&program))
        }
        _ => error::namespaces_blocked(cause),
    }
}

/// Returns the AppArmor label of a process, or an empty string.
pub fn label_of(process: impl std::fmt::Display) -> String {
    fs::read_to_string(format!("/proc/{process}/attr/apparmor/current")).unwrap_or_default()
}

/// Returns whether Ubuntu's restriction has caused a refusal. It lets a program without a profile
/// make a user namespace, and then confines it as `unprivileged_userns`. Where that profile is
/// missing, it refuses with `EACCES`; a container's seccomp filter gives `EPERM`.
fn is_apparmor(cause: &str, helper_label: Option<&str>, own_label: &str) -> bool {
    match helper_label {
        Some(label) => label.contains("unprivileged_userns"),
        None => own_label.trim() == "unconfined" && cause.contains("(os error 13)"),
    }
}

/// Returns a command that installs a profile which lets this one program use user namespaces.
fn install_command(program: &Path) -> String {
    let mut pattern = String::new();
    for character in program.to_string_lossy().chars() {
        pattern.extend(r#"\"*?[]{}^@"#.contains(character).then_some('\\'));
        pattern.push(character);
    }
    let profile =
        format!("abi <abi/4.0>, profile abx \"{pattern}\" flags=(unconfined) {{ userns, }}");
    let file = "/etc/apparmor.d/abx";
    format!(
        "printf '%s\\n' {} | sudo tee {file} && sudo apparmor_parser -r {file}",
        quote(&profile)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn apparmor_is_blamed_only_for_its_own_refusals() {
        let denied = "user namespace: Permission denied (os error 13)";
        let filtered = "user namespace: Operation not permitted (os error 1)";
        for (cause, helper_label, own_label, is_blamed) in [
            (
                filtered,
                Some("unprivileged_userns (enforce)\n"),
                "unconfined\n",
                true,
            ),
            (denied, None, "unconfined\n", true),
            (filtered, None, "unconfined\n", false),
            (denied, None, "docker-default (enforce)\n", false),
            (
                denied,
                Some("abx (unconfined)\n"),
                "abx (unconfined)\n",
                false,
            ),
        ] {
            assert_eq!(
                is_apparmor(cause, helper_label, own_label),
                is_blamed,
                "{cause} {helper_label:?}"
            );
        }
    }

    #[test]
    fn the_profile_names_exactly_one_program() {
        let command = install_command(Path::new("/opt/my *tools/abx"));
        assert!(
            command.contains(r#"profile abx "/opt/my \*tools/abx" flags=(unconfined) { userns, }"#),
            "{command}"
        );
    }
}
