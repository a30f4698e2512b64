//! Gives a local sandbox the certificate authorities that it must trust: those that the host trusts,
//! so that it works behind a company's intercepting proxy, and its own if it has secrets.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::SandboxNetwork;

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
/// Java reads no PEM file and none of the [`VARIABLES`].
const JAVA_STORE_PATH: &str = "/etc/abx-ca.jks";
const MAX_FILE_BYTES: u64 = 8 << 20;

/// Returns the host's files of authorities. Call it in the process that creates the sandbox, because
/// its environment names them and is not passed on.
pub fn host_files() -> Vec<PathBuf> {
    let existing = |path: PathBuf| path.canonicalize().ok().filter(|path| path.is_file());
    let named = VARIABLES.map(|name| env::var_os(name).and_then(|path| existing(path.into())));
    let system = SYSTEM_BUNDLES
        .into_iter()
        .filter(|_| named[0].is_none())
        .find_map(|path| existing(path.into()));
    let files: BTreeSet<_> = named.into_iter().chain([system]).flatten().collect();
    files.into_iter().collect()
}

/// Returns the certificates in `files`, in PEM.
pub fn read(files: &[PathBuf]) -> String {
    let small = files.iter().filter(|path| {
        path.metadata()
            .is_ok_and(|found| found.len() <= MAX_FILE_BYTES)
    });
    small
        .flat_map(fs::read)
        .map(|bytes| certificates_only(&String::from_utf8_lossy(&bytes)))
        .collect()
}

pub fn decode(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes())
        .flatten()
        .collect()
}

/// Returns the files and variables that make a sandbox trust the authorities in `host_files`, and its
/// own. Call it while the host's files are visible.
pub fn for_sandbox(
    host_files: &[PathBuf],
    own_authority: Option<String>,
    has_image: bool,
) -> SandboxNetwork {
    let pointing_at = |path: &Path| {
        VARIABLES
            .map(|name| (name.into(), path.display().to_string()))
            .into()
    };
    if let ([only], None, false) = (host_files, &own_authority, has_image)
        && SHARED_DIRECTORIES
            .iter()
            .any(|shared| only.starts_with(shared))
    {
        return SandboxNetwork {
            env: pointing_at(only),
            files: Vec::new(),
        };
    }
    let bundle = read(host_files) + own_authority.as_deref().unwrap_or_default();
    if bundle.is_empty() {
        return SandboxNetwork::default();
    }
    let mut network = SandboxNetwork {
        env: pointing_at(COPY_PATH.as_ref()),
        files: Vec::new(),
    };
    // Java prints a line about this variable at each start, so only a sandbox that needs it has it.
    if own_authority.is_some() {
        network.env.insert(
            "JAVA_TOOL_OPTIONS".into(),
            format!("-Djavax.net.ssl.trustStore={JAVA_STORE_PATH}"),
        );
        network
            .files
            .push((JAVA_STORE_PATH.into(), java_store(&decode(&bundle))));
    }
    network.files.push((COPY_PATH.into(), bundle.into()));
    network
}

/// Encodes trusted certificates as a JKS key store, with Java's customary password.
fn java_store(certificates: &[CertificateDer]) -> Vec<u8> {
    const MAGIC_AND_VERSION: [u8; 8] = [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2];
    const TRUSTED_CERTIFICATE: u32 = 2;
    const CREATION_TIME: u64 = 0;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store = Vec::from(MAGIC_AND_VERSION);
    store.extend((certificates.len() as u32).to_be_bytes());
    for (alias, certificate) in certificates.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&alias.to_string()));
        store.extend(CREATION_TIME.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((certificate.len() as u32).to_be_bytes());
        store.extend(certificate.iter());
    }
    // The format ends with a hash of the password in UTF-16, this fixed phrase, and the store.
    let password: Vec<_> = "changeit"
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    let hash = digest(
        &SHA1_FOR_LEGACY_USE_ONLY,
        &[&password[..], b"Mighty Aphrodite", &store].concat(),
    );
    store.extend(hash.as_ref());
    store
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
