//! The certificate authority of one sandbox. Only that sandbox trusts it, and only its egress process
//! uses the key, to stand in for the hosts whose requests get a secret.

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, Error, ExtendedKeyUsagePurpose,
    IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};

use crate::base::Secret;

pub struct Authority(Issuer<'static, KeyPair>);

/// Returns a new private key, in PEM.
pub fn new_key() -> Result<Secret, Error> {
    Ok(Secret::new(KeyPair::generate()?.serialize_pem()))
}

/// Returns the certificate that the sandbox must trust, in PEM.
pub fn certificate(key: &Secret) -> Result<String, Error> {
    Ok(parameters()
        .self_signed(&KeyPair::from_pem(key.expose())?)?
        .pem())
}

fn parameters() -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name = common_name("abx sandbox authority");
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    parameters
}

fn common_name(text: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, text);
    name
}

impl Authority {
    pub fn new(key: &Secret) -> Result<Self, Error> {
        Ok(Self(Issuer::new(
            parameters(),
            KeyPair::from_pem(key.expose())?,
        )))
    }

    /// Returns a server's certificate for `host`, and its key. Each has a key of its own, because
    /// the serial number is derived from the key and browsers refuse a repeated one.
    pub fn issue(
        &self,
        host: &str,
    ) -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>), Error> {
        let key = KeyPair::generate()?;
        let mut parameters = CertificateParams::new([host.to_owned()])?;
        parameters.distinguished_name = common_name("abx egress");
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 and later refuse a certificate without this extension.
        parameters.use_authority_key_identifier_extension = true;
        let certificate = parameters.signed_by(&key, &self.0)?;
        Ok((
            certificate.into(),
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        ))
    }
}
