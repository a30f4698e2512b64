//! Writes the project directory for `mcp deploy`. The project runs abx's MCP server on Function
//! Compute, Alibaba Cloud's serverless platform, and the user deploys it with the Serverless Devs
//! tool. It holds `s.yaml`, a `.env` with the secrets, a README, a start script and the abx binary.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use minijinja::context;

use super::{Function, TOKEN_VARIABLE, binary, exported_token};
use crate::{
    base::{
        Result, Secret, error, local_error, messages, results::McpArtifact, secret::random_hex,
        shell,
    },
    config::{Key, is_host},
    context::Context,
    formats::{dotenv, text_file},
    ops::template::scaffold::render,
    os::private_files,
    providers::Backend,
};

const PROJECT_TEMPLATE: &str = include_str!("../../../spec/scaffolds/function/s.yaml.j2");
const BOOTSTRAP_TEMPLATE: &str = include_str!("../../../spec/scaffolds/function/bootstrap.j2");
const README_TEMPLATE: &str = include_str!("../../../spec/scaffolds/function/README.md.j2");
/// The prefix of each name in `.env`. Without it, a variable of the same name in the deploying
/// shell would override the value.
const ENV_PREFIX: &str = "FUNCTION_";
/// The ratio that sets the function's CPU share from its memory. Function Compute allows 1 to 4 GB
/// for each vCPU.
const MB_PER_VCPU: f64 = 1536.0;

pub fn write(ctx: &Context, function: &Function) -> Result<McpArtifact> {
    check(function)?;
    let variables = variables(ctx, function)?;
    let Program { binary, libraries } = read_program(ctx, function)?;
    let Function {
        name,
        memory,
        timeout,
        custom_domain: domain,
        ..
    } = function;
    let region = ctx.settings()?.text(Key::Region)?.unwrap_or_default();
    let url = format!(
        "{}/mcp",
        domain
            .as_ref()
            .map_or("<FC_HTTP_TRIGGER_URL>".into(), |domain| format!(
                "https://{domain}"
            ))
    );
    let values = context! {
        name => name.clone(), region => region.clone(), memory => *memory, timeout => *timeout, domain => domain.clone(), url => url.clone(),
        cpu => ((*memory as f64 / MB_PER_VCPU * 20.0).ceil() / 20.0).min(16.0),
        template => shell::quote(&function.template).into_owned(),
        affinity => !function.no_session_affinity,
        variables => variables.iter().map(|(name, _)| (*name).to_owned()).collect::<Vec<_>>(),
        prefix => ENV_PREFIX,
        loader => (!libraries.is_empty()).then_some(binary::BUNDLED_LOADER),
    };
    let line = |(name, value): &(&str, String)| {
        dotenv::edit("", &format!("{ENV_PREFIX}{name}"), Some(value)).unwrap_or_default()
    };
    let files = [
        (
            "s.yaml",
            0o644,
            render(PROJECT_TEMPLATE, &values)?.into_bytes(),
        ),
        (
            ".env",
            0o600,
            variables.iter().map(line).collect::<String>().into(),
        ),
        (".gitignore", 0o644, ".env\n.s/\n*.pem\n".into()),
        ("README.md", 0o644, render(README_TEMPLATE, &values)?.into()),
        (
            "code/bootstrap",
            0o755,
            render(BOOTSTRAP_TEMPLATE, &values)?.into(),
        ),
        ("code/abx", 0o755, binary),
    ];
    let libraries = libraries
        .into_iter()
        .map(|(name, content)| (format!("code/lib/{name}"), 0o755, content));
    let files: Vec<_> = files
        .into_iter()
        .map(|(name, mode, content)| (name.into(), mode, content))
        .chain(libraries)
        .collect();
    let directory = create_output_directory(function.output_dir.as_deref())?;
    for (name, mode, content) in &files {
        let path = directory.join(name);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&directory))?;
            private_files::with_mode(*mode)
                .create_new(true)
                .open(&path)?
                .write_all(content)?;
            // The function does not run as the files' owner, so make executables and their
            // directories accessible to everyone, whatever the umask.
            #[cfg(unix)]
            for path in path.ancestors().take(2).filter(|_| *mode == 0o755) {
                fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(*mode))?;
            }
            std::io::Result::Ok(())
        };
        write().map_err(local_error(&path))?;
    }
    Ok(McpArtifact {
        directory: directory.display().to_string(),
        files: files.into_iter().map(|(name, ..)| name).collect(),
        name: name.clone(),
        region,
        url,
    })
}

/// Checks the function's name, memory size and custom domain.
fn check(
    Function {
        name,
        memory,
        custom_domain,
        ..
    }: &Function,
) -> Result<()> {
    let is_name = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    match custom_domain {
        _ if !is_name => Err(error::invalid_key_value(
            "--name",
            messages::not_a_function_name(),
        )),
        _ if memory % 64 != 0 => Err(error::invalid_key_value(
            "--memory",
            messages::not_a_multiple(64),
        )),
        Some(domain) if !is_host(domain) || domain.contains(':') => Err(error::invalid_key_value(
            "--custom-domain",
            messages::not_a_host(domain),
        )),
        _ => Ok(()),
    }
}

/// Returns the function's environment variables: the bearer token, the provider and its settings.
fn variables(ctx: &Context, function: &Function) -> Result<Vec<(&'static str, String)>> {
    let token = match &function.auth_token_file {
        Some(path) => Some(Secret::new(text_file::read_named(path)?.trim())),
        None if function.generate_token => Some(Secret::new(random_hex::<32>()?)),
        None => exported_token(),
    };
    let token = token
        .filter(|token| !token.expose().is_empty())
        .ok_or_else(error::mcp_deploy_needs_token)?;
    if !token.expose().chars().all(|c| c.is_ascii_graphic()) {
        return Err(error::invalid_key_value(
            TOKEN_VARIABLE,
            messages::not_header_text(),
        ));
    }
    let settings = ctx.settings()?;
    let provider = ctx.provider()?;
    let mut variables = vec![
        (TOKEN_VARIABLE, token.expose().into()),
        ("ABX_PROVIDER", provider.id.into()),
    ];
    match provider.backend {
        Backend::Plugin(_) => return Err(error::feature_missing(provider.id, "mcp deploy")),
        Backend::Driver(_) => ctx.out.warn(messages::function_may_lack_namespaces()),
        Backend::Service { .. } => {
            match ctx.service() {
                Err(cause) if cause.code == error::Code::ApiKeyRejected => {
                    ctx.out.warn(messages::function_lacks_key())
                }
                // Any other error is fatal, such as a key that must not be sent to the endpoint
                // that `./.env` names.
                outcome => _ = outcome?,
            }
            for key in [
                Key::SandboxApiKey,
                Key::Region,
                Key::ApiUrl,
                Key::Domain,
                Key::SandboxUrl,
            ] {
                variables.extend(
                    key.info()
                        .variables
                        .last()
                        .copied()
                        .zip(settings.text(key)?),
                );
            }
        }
    }
    // Refuse values that would not survive `.env`: Serverless Devs expands `$name` even in single
    // quotes, and keeps a backslash before a quote.
    match variables
        .iter()
        .find(|(_, value)| value.contains(['$', '\'', '"', '\\', '`', '#']))
    {
        Some((name, _)) => Err(error::invalid_key_value(
            name,
            messages::not_kept_by_deployer(),
        )),
        None => Ok(variables),
    }
}

struct Program {
    binary: Vec<u8>,
    /// The name and contents of each library to bundle. Empty if the runtime's own libraries
    /// suffice.
    libraries: Vec<(String, Vec<u8>)>,
}

/// Reads the binary to deploy (`--binary`, or else the running one) and the libraries that it
/// needs.
fn read_program(ctx: &Context, function: &Function) -> Result<Program> {
    let path = function
        .binary
        .as_ref()
        .map_or_else(std::env::current_exe, |path| Ok(path.to_path_buf()))
        .map_err(error::system_failure)?;
    if !path.is_file() {
        return Err(error::local_path_missing(path.display()));
    }
    let binary = fs::read(&path).map_err(local_error(&path))?;
    let unfit = |problem| error::binary_unfit(path.display(), problem);
    let libraries = binary::libraries_to_bundle(&path, &binary).map_err(unfit)?;
    // The local provider starts a sandbox by running /proc/self/exe again. With bundled libraries,
    // that would be the loader instead of abx.
    if !libraries.is_empty() && matches!(ctx.provider()?.backend, Backend::Driver(_)) {
        return Err(unfit(messages::local_needs_static_binary()));
    }
    let read =
        |(name, path): (String, PathBuf)| Ok((name, fs::read(&path).map_err(local_error(&path))?));
    Ok(Program {
        binary,
        libraries: libraries.into_iter().map(read).collect::<Result<_>>()?,
    })
}

/// Creates the given directory, or else a temporary one, and returns its absolute path. Fails if
/// the directory already has entries.
fn create_output_directory(given: Option<&PathBuf>) -> Result<PathBuf> {
    let temporary = std::env::temp_dir().join(format!("abx-mcp-deploy-{}", random_hex::<6>()?));
    let path: &Path = given.unwrap_or(&temporary);
    if fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(error::output_directory_in_use(path.display()));
    }
    private_files::directory(path)
        .and_then(|()| std::path::absolute(path))
        .map_err(local_error(path))
}
