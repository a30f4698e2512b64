//! Gives a sandbox the certificate authorities that the host trusts. The proxy opens no TLS, so
//! behind a company's gateway it is the sandbox's programs that must know the company's authority.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use crate::base::values::Pairs;

/// The first takes the place of the system's bundle. The others are read by one program each.
const VARIABLES: [&str; 6] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
];
const SYSTEM: [&str; 3] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/cert.pem",
];
/// Template `base` sees these, and needs no copy.
const SHARED: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/ca-trust"];
const COPY: &str = "/etc/abx-ca.pem";
const LARGEST: u64 = 8 << 20;

pub enum Certificates {
    None,
    Shared(PathBuf),
    Copied(String),
}

impl Certificates {
    /// In the caller, whose environment names them.
    pub fn files() -> Vec<PathBuf> {
        let existing = |path: PathBuf| path.canonicalize().ok().filter(|path| path.is_file());
        let named = VARIABLES.map(|name| env::var_os(name).and_then(|path| existing(path.into())));
        let system = SYSTEM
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

    /// While the host's files are still in view.
    pub fn read(files: &[PathBuf], has_image: bool) -> Self {
        if let ([only], false) = (files, has_image)
            && SHARED.iter().any(|shared| only.starts_with(shared))
        {
            return Self::Shared(only.clone());
        }
        let small = files
            .iter()
            .filter(|path| path.metadata().is_ok_and(|found| found.len() <= LARGEST));
        let bundle: String = small
            .flat_map(fs::read)
            .map(|bytes| public_part(&String::from_utf8_lossy(&bytes)))
            .collect();
        if bundle.is_empty() {
            Self::None
        } else {
            Self::Copied(bundle)
        }
    }

    /// In the sandbox's root. Returns the variables that point programs at them.
    pub fn install(self) -> Pairs {
        let path = match self {
            Self::None => None,
            Self::Shared(path) => Some(path),
            Self::Copied(bundle) => {
                _ = fs::remove_file(COPY);
                fs::write(COPY, bundle)
                    .ok()
                    .map(|()| Path::new(COPY).into())
            }
        };
        path.iter()
            .flat_map(|path| VARIABLES.map(|name| (name.into(), path.display().to_string())))
            .collect()
    }
}

/// A PEM file may hold a private key too.
fn public_part(pem: &str) -> String {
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
