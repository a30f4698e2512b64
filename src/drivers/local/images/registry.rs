//! Pulls an image from any OCI registry, for import as a template. [`Pull::begin`] fetches the
//! manifest and the configuration, and each layer is downloaded only when the import asks for it.

use std::{
    fs::File,
    io::{Seek, Write},
    time::Duration,
};

use futures::TryStreamExt;
use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    manifest::OciDescriptor,
    secrets::RegistryAuth,
};

use super::ImageReader;
use crate::{
    base::{Error, Result, Secret, error, messages},
    config::{Key, Settings},
    ui::Progress,
};

pub struct Pull {
    client: Client,
    image: Reference,
    layers: Vec<OciDescriptor>,
    configuration: String,
    retries: u32,
}

impl Pull {
    /// Fetches the manifest and configuration of the image `name`. As in Docker, a registry on this
    /// machine may use plain HTTP, which is tried if HTTPS fails for a reason other than its
    /// certificate.
    pub async fn begin(
        settings: &Settings,
        name: &str,
        login: Option<(String, Secret)>,
        retries: u32,
    ) -> Result<Self> {
        crate::client::tls::install_default();
        let image: Reference = name
            .parse()
            .map_err(|cause| error::pull_failed(name, cause))?;
        let auth = login.map_or(RegistryAuth::Anonymous, |(user, password)| {
            RegistryAuth::Basic(user, password.expose_and_redact_later().into())
        });
        let timeout = Some(Duration::from_secs_f64(settings.parsed(Key::HttpTimeout)?));
        let attempt = async |protocol| {
            let config = ClientConfig {
                protocol,
                read_timeout: timeout,
                connect_timeout: timeout,
                ..ClientConfig::default()
            };
            let client = Client::try_from(config)?;
            let (manifest, _, configuration) =
                client.pull_manifest_and_config(&image, &auth).await?;
            Ok(Self {
                client,
                image: image.clone(),
                layers: manifest.layers,
                configuration,
                retries,
            })
        };
        let is_localhost = ["localhost", "127.0.0.1"]
            .contains(&image.registry().split(':').next().unwrap_or_default());
        let over_either_protocol = async || {
            let pulled = match attempt(ClientProtocol::Https).await {
                Err(OciDistributionError::RequestError(cause))
                    if is_localhost && !error::root_cause(&cause).contains("certificate") =>
                {
                    attempt(ClientProtocol::Http).await
                }
                outcome => outcome,
            };
            pulled.map_err(|cause| pull_error(&image, cause))
        };
        retrying(retries, over_either_protocol).await
    }

    /// Downloads the layer into `file`, replacing its contents, and returns the layer's length.
    async fn download(
        &self,
        layer: &OciDescriptor,
        mut file: &File,
        progress: &Progress,
    ) -> Result<u64> {
        file.set_len(0)
            .and_then(|()| file.rewind())
            .map_err(error::local_state_failed)?;
        // Ask for the layer by its digest alone, because the descriptor may name other hosts to
        // fetch it from.
        let blob = self
            .client
            .pull_blob_stream(&self.image, layer.digest.as_str())
            .await;
        let mut chunks = blob.map_err(|cause| pull_error(&self.image, cause))?;
        let mut length = 0;
        while let Some(chunk) = chunks
            .try_next()
            .await
            .map_err(|cause| error::pull_failed(&self.image, error::root_cause(&cause)))?
        {
            length += chunk.len() as u64;
            if length > layer.size.unsigned_abs() {
                return Err(error::image_unusable(messages::digest_differs()));
            }
            file.write_all(&chunk).map_err(error::local_state_failed)?;
            progress.add(chunk.len());
        }
        Ok(length)
    }
}

impl ImageReader for Pull {
    fn configuration(&self) -> &str {
        &self.configuration
    }

    async fn layer(
        &self,
        index: usize,
        mut file: File,
        progress: &Progress,
    ) -> Result<(File, u64)> {
        let layer = self
            .layers
            .get(index)
            .ok_or_else(|| error::image_unusable(messages::digest_differs()))?;
        let length = retrying(self.retries, async || {
            self.download(layer, &file, progress).await
        })
        .await?;
        file.rewind()
            .map(|()| (file, length))
            .map_err(error::local_state_failed)
    }
}

/// Runs `attempt`, and repeats it up to `retries` times after a failure of the network or the
/// registry. A refused login, a missing image and an untrusted certificate are not retried, since
/// they would fail again.
async fn retrying<T>(retries: u32, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    for failures in 0..retries {
        match attempt().await {
            Err(error)
                if error.code == error::Code::ImageTransferFailed
                    && !error.message.contains("certificate") =>
            {
                tokio::time::sleep(crate::client::backoff(failures)).await;
            }
            outcome => return outcome,
        }
    }
    attempt().await
}

/// Converts an error of the registry client into one for the user.
fn pull_error(image: &Reference, cause: OciDistributionError) -> Error {
    use OciDistributionError as Failure;
    let is_absent = |code: &OciErrorCode| {
        matches!(
            code,
            OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown | OciErrorCode::NotFound
        )
    };
    match &cause {
        Failure::AuthenticationFailure(_) | Failure::UnauthorizedError { .. } => {
            error::pull_denied(image)
        }
        Failure::RegistryError { envelope, .. }
            if envelope.errors.iter().any(|entry| is_absent(&entry.code)) =>
        {
            error::image_not_found(image, envelope)
        }
        Failure::ImageManifestNotFoundError(message) => error::image_not_found(image, message),
        _ => error::pull_failed(image, error::root_cause(&cause)),
    }
}
