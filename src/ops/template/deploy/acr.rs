//! Works out where an image goes in Alibaba's Container Registry (ACR), and logs in there for
//! `deploy` and `push`. The login is either a stored password or a temporary one obtained with an
//! AccessKey, the credential that signs Alibaba Cloud API requests.

use super::{engine::Engine, image::check_path};
use crate::{
    base::{
        Error, Result, Secret,
        error::{self, Code},
        messages,
    },
    client::alibaba::{self, AccessKey, region_of},
    config::{Key, is_host},
    context::Context,
};

#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub password: Secret,
}

impl Login {
    /// Returns the login in `acr_username` and `acr_password` if it is meant for `host`, which must
    /// be an ACR host or the configured registry.
    pub fn stored_for(ctx: &Context, host: &str) -> Result<Option<Self>> {
        let settings = ctx.settings()?;
        if region_of(host).is_none() {
            if settings.text(Key::AcrRegistry)?.as_deref() != Some(host) {
                return Ok(None);
            }
            settings.check_destination(Key::AcrRegistry, Key::AcrPassword)?;
        }
        Ok(Self::stored(ctx)?.filter(|login| !login.is_access_key()))
    }

    /// Returns the login in `acr_username` and `acr_password`. Fails if only one of them is set.
    fn stored(ctx: &Context) -> Result<Option<Self>> {
        match (
            ctx.settings()?.text(Key::AcrUsername)?,
            ctx.settings()?.secret(Key::AcrPassword)?,
        ) {
            (Some(user), Some(password)) => Ok(Some(Self { user, password })),
            (None, None) => Ok(None),
            _ => Err(error::invalid_key_value(
                "--acr-username, --acr-password",
                messages::half_a_login(),
            )),
        }
    }

    /// Returns whether this login is really an AccessKey. An AccessKey only signs requests, and is
    /// never sent to a registry.
    fn is_access_key(&self) -> bool {
        self.user.starts_with("LTAI") || self.user.starts_with("STS.")
    }
}

/// Returns the AccessKey. One given as the registry login takes precedence over the AccessKey
/// settings.
pub fn access_key(ctx: &Context) -> Result<AccessKey> {
    let settings = ctx.settings()?;
    let given = Login::stored(ctx)?
        .filter(Login::is_access_key)
        .map(|login| (login.user, login.password));
    let pair = given.or(settings
        .text(Key::AccessKeyId)?
        .zip(settings.secret(Key::AccessKeySecret)?));
    let (id, secret) = pair.ok_or_else(error::no_access_key)?;
    Ok(AccessKey {
        id,
        secret,
        token: settings.secret(Key::SecurityToken)?,
    })
}

/// The registry and namespace to push to, with the credentials for them.
pub struct Registry {
    host: String,
    namespace: String,
    region: String,
    /// The id of an enterprise edition instance, or `None` for the personal edition.
    instance: Option<String>,
    credentials: Credentials,
}

enum Credentials {
    Password(Login),
    Key(AccessKey),
}

impl Registry {
    /// Reads and validates the registry's settings. It makes no request.
    pub fn of(ctx: &Context) -> Result<Self> {
        let settings = ctx.settings()?;
        let region = super::region(ctx)?;
        let instance = settings.text(Key::AcrInstanceId)?;
        let namespace = check_path(
            &settings
                .text(Key::AcrNamespace)?
                .ok_or_else(error::namespace_needed)?,
            "--acr-namespace",
        )?;
        let host = match settings.text(Key::AcrRegistry)? {
            Some(host) if is_host(&host) && !host.starts_with('-') => host,
            Some(other) => {
                return Err(error::invalid_key_value(
                    "--acr-registry",
                    messages::not_a_host(other),
                ));
            }
            None if instance.is_some() => return Err(error::registry_needed(region)),
            None => format!("registry.{region}.aliyuncs.com"),
        };
        let stored = Login::stored(ctx)?;
        if region_of(&host).is_none() {
            settings.check_destination(
                Key::AcrRegistry,
                if stored.is_some() {
                    Key::AcrPassword
                } else {
                    Key::AccessKeySecret
                },
            )?;
        }
        let credentials = match stored.filter(|login| !login.is_access_key()) {
            Some(login) => Credentials::Password(login),
            None => Credentials::Key(access_key(ctx)?),
        };
        Ok(Self {
            region: region_of(&host).map_or(region, Into::into),
            host,
            namespace,
            instance,
            credentials,
        })
    }

    pub fn warn_unless_in(&self, ctx: &Context, region: &str) {
        if self.region != region {
            ctx.out.warn(messages::other_region(&self.host, region));
        }
    }

    /// Returns the full name of an image in this registry's namespace.
    pub fn image(&self, repository: &str, tag: &str) -> String {
        format!("{}/{}/{repository}:{tag}", self.host, self.namespace)
    }

    /// Returns the API's name for the registry's edition: `acree` for enterprise, `acr` for
    /// personal.
    pub fn edition(&self) -> &'static str {
        if self.instance.is_some() {
            "acree"
        } else {
            "acr"
        }
    }

    /// Logs the container engine in and returns the login, which the service also needs to pull the
    /// image.
    pub async fn log_in(&self, ctx: &Context, engine: &Engine<'_>) -> Result<Login> {
        let login = match &self.credentials {
            Credentials::Password(login) => login.clone(),
            Credentials::Key(key) => {
                self.temporary_login(ctx, key)
                    .await
                    .map_err(|cause| match cause.code {
                        Code::ServiceFailed => error::login_failed(&self.host, cause.reason()),
                        _ => cause,
                    })?
            }
        };
        engine.log_in(&self.host, &login).await.map(|()| login)
    }

    /// Requests a short-lived registry login with an AccessKey.
    async fn temporary_login(&self, ctx: &Context, key: &AccessKey) -> Result<Login, Error> {
        let client = alibaba::registry(ctx.settings()?, ctx.out.clone(), &self.region, key)?;
        let (pair, reason) = match &self.instance {
            Some(instance) => {
                let reply = client.get_enterprise_login(instance).await?.into_inner();
                (
                    reply.temp_username.zip(reply.authorization_token),
                    reply.code,
                )
            }
            None => {
                let reply = client.get_personal_login().await?.into_inner();
                (
                    reply
                        .data
                        .map(|data| (data.temp_user_name, data.authorization_token)),
                    reply.message,
                )
            }
        };
        let refused =
            || error::login_failed(&self.host, reason.unwrap_or_else(messages::no_reason));
        pair.map(|(user, password)| Login { user, password })
            .ok_or_else(refused)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_of_acr_tells_its_region() {
        assert_eq!(
            region_of("registry.cn-beijing.aliyuncs.com"),
            Some("cn-beijing")
        );
        assert_eq!(
            region_of("crpi-1.us-west-1.personal.cr.aliyuncs.com"),
            Some("us-west-1")
        );
        assert_eq!(
            region_of("acme-registry.cn-shanghai.cr.aliyuncs.com"),
            Some("cn-shanghai")
        );
        for other in [
            "bucket.oss-cn-beijing.aliyuncs.com",
            "8000-sbx-1.cn-beijing.e2b.fc.aliyuncs.com",
            "registry.example",
        ] {
            assert_eq!(region_of(other), None, "{other}");
        }
    }
}
