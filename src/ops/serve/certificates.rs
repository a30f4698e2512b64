//! The TLS certificate of `abx serve --domain`: a team's own, or one from an authority that abx
//! keeps for that domain.
//!
//! The authority has a name constraint, so a client that trusts it accepts no other domain from
//! whoever has its key. That key is the only lasting state. The certificates are made from it again
//! at each start, and a copy of an earlier authority certificate stays valid.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{Datelike, TimeDelta, Utc};
use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    NameConstraints,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, ServerName, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_rustls::TlsAcceptor;

use super::domain::Domain;
use crate::{
    base::{Result, error, messages},
    formats::text_file,
    os::private_files,
};

const KEY_FILE: &str = "authority.key";
const AUTHORITY_FILE: &str = "authority.pem";
const BUNDLE_FILE: &str = "bundle.pem";
const AUTHORITY_DAYS: i64 = 3650;
/// Apple's systems refuse a server's certificate that lasts more than 825 days.
const SERVER_DAYS: i64 = 800;

pub struct Tls {
    pub acceptor: TlsAcceptor,
    /// The path of the certificate of abx's own authority, if that is used.
    pub authority: Option<String>,
    /// The path of a file with that authority and all that this machine trusts. `SSL_CERT_FILE`
    /// replaces a program's authorities, so with ours alone it could reach no other site.
    pub bundle: Option<String>,
}

impl Tls {
    /// Reads a chain and its key, both in PEM. Fails unless they fit each other and the domain.
    pub fn from_files(domain: &Domain, certificate: &Path, key: &Path) -> Result<Self> {
        let unusable = |path: &Path, problem: String| {
            error::certificate_unusable(path.display(), problem, &domain.name)
        };
        let chain = text_file::read_named(certificate)?;
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain.as_bytes()).collect();
        let chain = chain.unwrap_or_default();
        let leaf = chain
            .first()
            .and_then(|leaf| ParsedCertificate::try_from(leaf).ok());
        let leaf = leaf.ok_or_else(|| unusable(certificate, messages::no_pem_certificate()))?;
        for host in domain.sample_hosts() {
            let is_covered = ServerName::try_from(&*host)
                .is_ok_and(|name| rustls::client::verify_server_name(&leaf, &name).is_ok());
            if !is_covered {
                return Err(unusable(
                    certificate,
                    messages::certificate_lacks_host(host),
                ));
            }
        }
        // The parser's own error may quote a line of the key.
        let parsed_key = PrivateKeyDer::from_pem_slice(text_file::read_named(key)?.as_bytes())
            .map_err(|_| unusable(key, messages::no_pem_key()))?;
        let acceptor = acceptor(chain, parsed_key).map_err(|cause| match cause {
            rustls::Error::InconsistentKeys(_) => {
                unusable(key, messages::key_of_another_certificate())
            }
            other => unusable(key, other.to_string()),
        })?;
        Ok(Self {
            acceptor,
            authority: None,
            bundle: None,
        })
    }

    /// Issues a certificate from the domain's authority under `state`, which is made on first use.
    pub fn from_own_authority(domain: &Domain, state: &Path) -> Result<Self> {
        let directory = std::path::absolute(state.join("serve").join(&domain.name));
        let directory = directory.map_err(error::system_failure)?;
        let failed = |cause| error::authority_unusable(directory.display(), cause);
        let _lock = private_files::lock(&directory).map_err(failed)?;
        let key = stored_key(directory.join(KEY_FILE)).map_err(failed)?;
        let parameters = authority_parameters(&domain.name);
        let authority = parameters
            .self_signed(&key)
            .map_err(error::system_failure)?;
        let store = |name, text: String| {
            let path = directory.join(name);
            private_files::replace(&path, &text).map_err(failed)?;
            Result::<_>::Ok(Some(path.display().to_string()))
        };
        Ok(Self {
            authority: store(AUTHORITY_FILE, authority.pem())?,
            bundle: store(BUNDLE_FILE, bundle(authority.der(), &domain.name))?,
            acceptor: issue(&domain.name, &Issuer::new(parameters, key))?,
        })
    }
}

/// Reads the authority's key, or makes one if there is none. A damaged one is never replaced,
/// because clients may trust it.
fn stored_key(path: PathBuf) -> io::Result<KeyPair> {
    match fs::read_to_string(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            let key = KeyPair::generate().map_err(io::Error::other)?;
            private_files::replace(&path, &key.serialize_pem()).map(|()| key)
        }
        text => KeyPair::from_pem(&text?).map_err(|_| io::Error::other(messages::no_pem_key())),
    }
}

fn authority_name(domain: &str) -> String {
    format!("abx serve authority ({domain})")
}

fn authority_parameters(domain: &str) -> CertificateParams {
    let mut parameters = parameters(authority_name(domain), AUTHORITY_DAYS);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    parameters.name_constraints = Some(NameConstraints {
        permitted_subtrees: vec![GeneralSubtree::DnsName(domain.into())],
        // A constraint on names says nothing about addresses, so all of those are excluded.
        excluded_subtrees: vec![
            GeneralSubtree::IpAddress(CidrSubnet::from_v4_prefix([0; 4], 0)),
            GeneralSubtree::IpAddress(CidrSubnet::from_v6_prefix([0; 16], 0)),
        ],
    });
    parameters
}

/// Returns an acceptor with a new certificate for every host under `domain`. Its key is never stored.
fn issue(domain: &str, authority: &Issuer<'_, KeyPair>) -> Result<TlsAcceptor> {
    let key = KeyPair::generate().map_err(error::system_failure)?;
    let hosts = format!("*.{domain}")
        .try_into()
        .map_err(error::system_failure)?;
    let mut parameters = parameters("abx serve".into(), SERVER_DAYS);
    parameters.subject_alt_names = vec![rcgen::SanType::DnsName(hosts)];
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python 3.13 and later refuse a certificate without this extension.
    parameters.use_authority_key_identifier_extension = true;
    let certificate = parameters
        .signed_by(&key, authority)
        .map_err(error::system_failure)?;
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    acceptor(vec![certificate.into()], key.into()).map_err(error::system_failure)
}

/// The certificate is valid from yesterday, for a client whose clock is behind.
fn parameters(common_name: String, days: i64) -> CertificateParams {
    let in_days = |days| {
        let date = Utc::now() + TimeDelta::days(days);
        rcgen::date_time_ymd(date.year(), date.month() as u8, date.day() as u8)
    };
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name = DistinguishedName::new();
    parameters
        .distinguished_name
        .push(DnType::CommonName, common_name);
    parameters.not_before = in_days(-1);
    parameters.not_after = in_days(days);
    parameters
}

/// Returns `authority` and the authorities that this machine trusts, in PEM.
fn bundle(authority: &CertificateDer, domain: &str) -> String {
    // A shell that has run the printed `export` gives us the last bundle as the machine's.
    let name = authority_name(domain);
    let is_earlier_copy = |der: &[u8]| der.windows(name.len()).any(|part| part == name.as_bytes());
    let trusted = rustls_native_certs::load_native_certs().certs;
    let others: BTreeSet<&[u8]> = trusted.iter().map(|der| &**der).collect();
    let others = others.into_iter().filter(|der| !is_earlier_copy(der));
    others.chain([&**authority]).map(to_pem).collect()
}

fn to_pem(certificate: &[u8]) -> String {
    // 48 bytes make one line of 64 characters.
    let line = |bytes| BASE64_STANDARD.encode(bytes) + "\n";
    let lines: String = certificate.chunks(48).map(line).collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}

fn acceptor(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<TlsAcceptor, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config).into())
}
