//! Parses and validates the names of container images for the rest of `deploy`. A validated name,
//! or part of one, cannot be mistaken for an option when it is passed to Docker or Podman.

use std::fmt;

use oci_client::Reference;

use crate::base::{Result, error, messages};

pub const DEFAULT_TAG: &str = "latest";

/// A valid image reference. It is displayed as it was written, without defaults filled in.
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

    /// Returns the last component of the repository's path.
    pub fn last_part(&self) -> &str {
        self.reference
            .repository()
            .rsplit('/')
            .next()
            .unwrap_or_default()
    }

    /// Returns the tag only if the name spells one out, so never an implied `latest`.
    pub fn tag(&self) -> Option<&str> {
        self.without_digest()
            .rsplit_once(':')
            .map(|(_, tag)| tag)
            .filter(|tag| !tag.contains('/'))
    }

    /// Returns a name in the same repository with `-suffix` appended to the tag, or with `suffix`
    /// as the tag if there was none.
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

/// Returns the registry of an image, without checking the name. The check compiles a regular
/// expression, which takes longer than a whole build from the cache.
pub fn registry_of(image: &str) -> &str {
    match image.split_once('/') {
        Some(("index.docker.io", _)) => "docker.io",
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => host,
        _ => "docker.io",
    }
}

/// Validates a namespace or a repository name. The error names `option` as the way to set it.
pub fn check_path(value: &str, option: &str) -> Result<String> {
    let is_valid = value.parse::<Reference>().is_ok() && !value.contains([':', '@']);
    if is_valid {
        Ok(value.into())
    } else {
        Err(error::invalid_image_part(value, option))
    }
}

pub fn check_tag(tag: &str) -> Result<String> {
    let is_valid = format!("image:{tag}")
        .parse::<Reference>()
        .is_ok_and(|parsed| parsed.tag() == Some(tag));
    if is_valid && !tag.contains('@') {
        Ok(tag.into())
    } else {
        Err(error::invalid_image_part(tag, "--tag"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A difference would send a registry's password to another one.
    #[test]
    fn the_registry_is_the_one_that_a_pull_goes_to() {
        for name in [
            "a",
            "a:1",
            "a.b",
            "a/b",
            "a/b.c/d",
            "a.b/c",
            "a:5000/b",
            "localhost/a",
            "localhost:1",
            "index.docker.io/a",
        ] {
            assert_eq!(
                registry_of(name),
                ImageName::parse(name).unwrap().registry()
            );
        }
    }
}
