//! Keys and tokens, kept out of `Debug` output, and out of any message that quotes a server.

use std::{fmt, sync::Mutex};

use http::HeaderValue;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::{Result, error};

/// Secrets that were sent somewhere, and so might be echoed back.
static SENT: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// It has no `Display`, so it cannot slip into a message. It does serialise, for the wire.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn random(prefix: &str) -> Result<Self> {
        Ok(Self(format!("{prefix}{}", random_hex::<20>()?)))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Compares in constant time.
    pub fn matches(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }

    /// The secret as a header value; from now on [`Secret::redact`] removes it from text.
    pub fn to_header(&self) -> Option<HeaderValue> {
        let mut header = HeaderValue::from_str(&self.0).ok()?;
        header.set_sensitive(true);
        self.expose_and_redact_later();
        Some(header)
    }

    /// The secret, for another program or a request's body; it too is redacted from now on.
    pub fn expose_and_redact_later(&self) -> &str {
        let mut sent = crate::base::locked(&SENT);
        // A shorter one would blank out ordinary words.
        if self.0.len() >= 4 && !sent.contains(&self.0) {
            sent.push(self.0.clone());
        }
        &self.0
    }

    #[deprecated = "use `expose_and_redact_later`"]
    pub fn release(&self) -> &str {
        self.expose_and_redact_later()
    }

    pub fn redact(text: &str) -> String {
        let sent = crate::base::locked(&SENT);
        sent.iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// Hex digits for `BYTES` bytes from the system's generator.
pub fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(error::system_failure)?;
    Ok(crate::base::digest::hex(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sent_secret_is_removed_from_text() {
        let header = Secret::new("sent-secret").to_header().unwrap();
        assert_eq!(format!("{header:?}"), "Sensitive");
        assert_eq!(Secret::redact("bad key sent-secret!"), "bad key ***!");
    }
}
