//! Implements `abx serve`, which exposes the current provider on a TCP port through the gateway, an
//! HTTP server that speaks E2B's API.

mod certificates;
mod domain;
mod installer;

use axum::middleware;
use tokio::sync::mpsc;

use self::{certificates::Tls, domain::Domain};
use super::{
    Feed,
    listen::{bind, listen, routes},
};
use crate::{
    base::{
        Result, Secret, error, messages, results::Served, values::LocalPath, variable::Variable,
    },
    context::Context,
    gateway,
    ui::signals::Signals,
};

/// The options that make `serve` speak TLS.
pub struct TlsOptions {
    pub domain: Option<String>,
    pub tls_cert: Option<LocalPath>,
    pub tls_key: Option<LocalPath>,
}

/// Serves the gateway until a signal arrives. It first sends the URL to `feed`, along with the API
/// key unless that came from the environment.
pub async fn serve(
    ctx: &Context,
    feed: &mut dyn Feed<Served>,
    host: &str,
    port: i64,
    api_key: Option<Secret>,
    options: TlsOptions,
) -> Result<()> {
    let domain = options.domain.as_deref().map(Domain::parse).transpose()?;
    if domain.is_none() && options.tls_cert.is_some() {
        return Err(error::invalid_key_value(
            "--tls-cert",
            messages::certificate_needs_domain(),
        ));
    }
    let (install, install_requests) = mpsc::unbounded_channel();
    let installs = middleware::from_fn_with_state(install, installer::install_missing_template);
    let routes = routes(ctx.service()?).layer(installs);
    // Read the key from the environment only. The author of a cloned project would know a key in
    // its `./.env`.
    let key_from_env = Variable::ServeApiKey
        .value()
        .filter(|key| !key.trim().is_empty());
    let (key, may_print) = match (api_key, key_from_env) {
        (Some(key), _) => (key, true),
        (None, Some(key)) => (Secret::new(key.trim()), false),
        // Every release of E2B's clients accepts a key of this form.
        (None, None) => (Secret::random("e2b_")?, true),
    };

    let api_key = may_print.then(|| key.expose().to_owned());
    let routes = gateway::guarded(routes, key);
    let mut signals = Signals::listen()?;
    let mut announce = |served: Served| {
        let status = messages::serving(ctx.provider()?.id, &served.url);
        feed.push(served).map(|()| ctx.out.status(&status))
    };

    let server = async {
        let Some(domain) = domain else {
            let (listener, url) = listen(ctx, host, port).await?;
            announce(Served {
                url,
                api_key,
                ..Served::default()
            })?;
            match gateway::serve(listener, routes).await {}
        };
        let tls = match options.tls_cert.as_ref().zip(options.tls_key.as_ref()) {
            Some((certificate, key)) => Tls::from_files(&domain, certificate, key)?,
            None => Tls::from_own_authority(&domain, ctx.settings()?.directory()?)?,
        };
        let (listener, address) = bind(host, port).await?;
        domain.warn_unless_it_resolves(&ctx.out, address.ip()).await;
        let domain = domain.for_clients(address.port());
        announce(Served {
            url: format!("https://api.{domain}"),
            api_key,
            domain: Some(domain.clone()),
            authority: tls.authority,
            ca_bundle: tls.bundle,
        })?;
        let routes = gateway::under_domain(routes, domain);
        match gateway::serve_tls(listener, routes, tls.acceptor).await {}
    };
    tokio::select! {
        failed = server => failed,
        () = installer::install_when_asked(ctx, install_requests) => Ok(()),
        _ = signals.next() => Ok(()),
    }
}
