//! Defines [`Secret`], the type of every API key and token. It keeps them out of `Debug` output,
//! and lets errors and logs redact any that a server or another program echoes back.

use std::{fmt, sync::Mutex};

use http::HeaderValue;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::{Result, error};

/// Secrets that were sent somewhere, and so might be echoed back.
static SENT: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A key or a token. It has no `Display`, so it cannot be formatted into a message by accident. It
/// does serialise as its plain value, so that it can be sent.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// Returns a new secret: `prefix` followed by 40 random hex digits.
    pub fn random(prefix: &str) -> Result<Self> {
        Ok(Self(format!("{prefix}{}", random_hex::<20>()?)))
    }

    /// Returns the plain value, without registering it for [`Secret::redact`].
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Whether `offered` equals the secret. The comparison takes constant time.
    pub fn matches(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }

    /// Returns the secret as a sensitive header value, or `None` if a header cannot hold it. From
    /// then on, [`Secret::redact`] removes it from text.
    pub fn to_header(&self) -> Option<HeaderValue> {
        let mut header = HeaderValue::from_str(&self.0).ok()?;
        header.set_sensitive(true);
        self.expose_and_redact_later();
        Some(header)
    }

    /// Returns the plain value, for another program or a request's body. From then on,
    /// [`Secret::redact`] removes it from text.
    pub fn expose_and_redact_later(&self) -> &str {
        let mut sent = crate::base::locked(&SENT);
        // Redacting a shorter secret would blank out parts of ordinary words.
        if self.0.len() >= 4 && !sent.contains(&self.0) {
            sent.push(self.0.clone());
        }
        &self.0
    }

    #[deprecated = "use `expose_and_redact_later`"]
    pub fn release(&self) -> &str {
        self.expose_and_redact_later()
    }

    /// Returns `text` with `***` in place of every secret that has been sent somewhere.
    pub fn redact(text: &str) -> String {
        let mut sent = crate::base::locked(&SENT);
        // The longest goes first, or a secret that contains another would be left partly visible.
        sent.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        sent.iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// Returns `BYTES` bytes from the system's random number generator, in hex.
pub fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(error::system_failure)?;
    Ok(hex::encode(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sent_secret_is_removed_from_text() {
        let header = Secret::new("sent-secret").to_header().unwrap();
        assert_eq!(format!("{header:?}"), "Sensitive");
        assert_eq!(Secret::redact("bad key sent-secret!"), "bad key ***!");
        Secret::new("sent-secret-and-more").expose_and_redact_later();
        assert_eq!(
            Secret::redact("bad key sent-secret-and-more!"),
            "bad key ***!"
        );
    }
}
