//! The names of container images. Once checked, no part can pass for an option of the engine.

use std::fmt;

use oci_client::Reference;

use crate::base::{Result, error, messages};

pub const DEFAULT_TAG: &str = "latest";

pub struct ImageName {
    text: String,
    reference: Reference,
}

impl ImageName {
    pub fn parse(text: &str) -> Result<Self> {
        let reference = text
            .parse()
            .map_err(|_| error::invalid_key_value("<IMAGE>", messages::not_an_image(text)))?;
        Ok(Self {
            text: text.into(),
            reference,
        })
    }

    pub fn registry(&self) -> &str {
        self.reference.registry()
    }

    pub fn last_part(&self) -> &str {
        self.reference
            .repository()
            .rsplit('/')
            .next()
            .unwrap_or_default()
    }

    /// Only one that is written out.
    pub fn tag(&self) -> Option<&str> {
        self.without_digest()
            .rsplit_once(':')
            .map(|(_, tag)| tag)
            .filter(|tag| !tag.contains('/'))
    }

    /// Another tag in the same repository.
    pub fn with_suffix(&self, suffix: &str) -> String {
        format!(
            "{}{}{suffix}",
            self.without_digest(),
            if self.tag().is_some() { '-' } else { ':' }
        )
    }

    fn without_digest(&self) -> &str {
        self.text.split('@').next().unwrap_or_default()
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A namespace or a repository; `option` is what sets it.
pub fn check_path(value: &str, option: &str) -> Result<String> {
    let is_sound = value.parse::<Reference>().is_ok() && !value.contains([':', '@']);
    if is_sound {
        Ok(value.into())
    } else {
        Err(error::invalid_image_part(value, option))
    }
}

pub fn check_tag(tag: &str) -> Result<String> {
    let is_sound = format!("image:{tag}")
        .parse::<Reference>()
        .is_ok_and(|parsed| parsed.tag() == Some(tag));
    if is_sound && !tag.contains('@') {
        Ok(tag.into())
    } else {
        Err(error::invalid_image_part(tag, "--tag"))
    }
}
