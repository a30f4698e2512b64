//! The value of `serve --domain`: it checks the name, and whether this machine can resolve the hosts
//! under it. abx changes no resolver, so it can only say what to set up.

use std::{net::IpAddr, time::Duration};

use crate::{
    base::{Result, error, messages},
    config::is_host,
    ui::Out,
};

const HTTPS_PORT: u16 = 443;
/// A host has 253 characters at most, and a sandbox's own label takes up to 64 of them.
const MAX_LENGTH: usize = 189;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Domain {
    pub name: String,
    /// The port that clients use, if it is not the one that the server listens on.
    port: Option<u16>,
}

impl Domain {
    /// Parses `NAME[:PORT]`. The name needs two labels, because TLS clients refuse a certificate
    /// for `*.localhost` and the like.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, port) = match text.split_once(':') {
            Some((name, port)) => (name, port.parse().ok()),
            None => (text, None),
        };
        let last_label = name.rsplit_once('.').map(|(_, label)| label);
        let is_name = last_label.is_some_and(|label| label.starts_with(char::is_alphabetic));
        if !is_host(text) || !is_name || name.len() > MAX_LENGTH || port == Some(0) {
            return Err(error::invalid_key_value(
                "--domain",
                messages::not_a_serving_domain(),
            ));
        }
        Ok(Self {
            name: name.to_ascii_lowercase(),
            port,
        })
    }

    /// Returns the API's host, and one of the same form as a sandbox's.
    pub fn sample_hosts(&self) -> [String; 2] {
        ["api", "8000-sandbox"].map(|label| format!("{label}.{}", self.name))
    }

    /// Returns the value for `E2B_DOMAIN`.
    pub fn for_clients(&self, listening_port: u16) -> String {
        match self.port.unwrap_or(listening_port) {
            HTTPS_PORT => self.name.clone(),
            port => format!("{}:{port}", self.name),
        }
    }

    /// `address` is where the names should lead for a client on this machine.
    pub async fn warn_unless_it_resolves(&self, out: &Out, address: IpAddr) {
        for host in self.sample_hosts() {
            let lookup = tokio::net::lookup_host((&*host, HTTPS_PORT));
            if !matches!(
                tokio::time::timeout(LOOKUP_TIMEOUT, lookup).await,
                Ok(Ok(_))
            ) {
                return out.warn(messages::domain_does_not_resolve(
                    &host, &self.name, address,
                ));
            }
        }
    }
}
