//! Gives a local sandbox the certificate authorities that the host trusts. The egress proxy does
//! not decrypt TLS, so behind a company's intercepting proxy the sandbox's own programs must trust
//! the company's authority.
//!
//! The driver finds the files, and the guest (pid 1 of the sandbox) reads them before it changes
//! its root and installs them afterwards.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use crate::base::values::Pairs;

/// The environment variables that name a file of authorities. The first replaces the system's
/// bundle, and the others are read by one program each.
const VARIABLES: [&str; 6] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
];
/// Where distributions keep the system's bundle. The first that exists is used.
const SYSTEM_BUNDLES: [&str; 3] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/cert.pem",
];
/// Host directories that a sandbox without an image already sees, so a file in them needs no copy.
const SHARED_DIRECTORIES: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/ca-trust"];
const COPY_PATH: &str = "/etc/abx-ca.pem";
const MAX_FILE_BYTES: u64 = 8 << 20;

/// How a sandbox gets the host's authorities.
pub enum Certificates {
    None,
    /// The sandbox sees the host's file at this path.
    Shared(PathBuf),
    /// This PEM text is written to [`COPY_PATH`] in the sandbox.
    Copied(String),
}

impl Certificates {
    /// Returns the host's files of authorities. Call it in the process that creates the sandbox,
    /// because its environment names them and is not passed on.
    pub fn files() -> Vec<PathBuf> {
        let existing = |path: PathBuf| path.canonicalize().ok().filter(|path| path.is_file());
        let named = VARIABLES.map(|name| env::var_os(name).and_then(|path| existing(path.into())));
        let system = SYSTEM_BUNDLES
            .into_iter()
            .filter(|_| named[0].is_none())
            .find_map(|path| existing(path.into()));
        named
            .into_iter()
            .chain([system])
            .flatten()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Reads the certificates in `files`, unless the sandbox can use the host's file as it is. Call
    /// it before `pivot_root`, while the host's files are still visible.
    pub fn read(files: &[PathBuf], has_image: bool) -> Self {
        if let ([only], false) = (files, has_image)
            && SHARED_DIRECTORIES
                .iter()
                .any(|shared| only.starts_with(shared))
        {
            return Self::Shared(only.clone());
        }
        let small = files.iter().filter(|path| {
            path.metadata()
                .is_ok_and(|found| found.len() <= MAX_FILE_BYTES)
        });
        let bundle: String = small
            .flat_map(fs::read)
            .map(|bytes| certificates_only(&String::from_utf8_lossy(&bytes)))
            .collect();
        if bundle.is_empty() {
            Self::None
        } else {
            Self::Copied(bundle)
        }
    }

    /// Writes the copy, if one is needed, and returns the variables that point programs at the
    /// certificates. Call it inside the sandbox's root.
    pub fn install(self) -> Pairs {
        let path = match self {
            Self::None => None,
            Self::Shared(path) => Some(path),
            Self::Copied(bundle) => {
                _ = fs::remove_file(COPY_PATH);
                fs::write(COPY_PATH, bundle)
                    .ok()
                    .map(|()| Path::new(COPY_PATH).into())
            }
        };
        path.iter()
            .flat_map(|path| VARIABLES.map(|name| (name.into(), path.display().to_string())))
            .collect()
    }
}

/// Returns only the certificate blocks of `pem`, because a PEM file may hold a private key too.
fn certificates_only(pem: &str) -> String {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let bodies = pem
        .split(BEGIN)
        .skip(1)
        .filter_map(|rest| Some(rest.split_once(END)?.0));
    bodies
        .filter(|body| !body.contains('-'))
        .map(|body| format!("{BEGIN}{body}{END}\n"))
        .collect()
}
