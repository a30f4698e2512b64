//! A proxy on loopback between a client and `abx serve`. It records requests, injects faults,
//! and as an HTTPS proxy can make the server behave like Alibaba Cloud.

mod alibaba;
mod alibaba_envd;
mod builds;
mod fault;
mod frames;
mod management;
mod seen;

use std::{
    net::SocketAddr,
    sync::{Arc, LazyLock, Mutex, atomic::AtomicBool},
};

use axum::body::Body;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::TlsAcceptor;

pub use self::{
    fault::{Effect, Fault},
    management::Management,
    seen::Seen,
};
use crate::Result;

/// The profile's domain. It is under `.test`, so a request that bypassed the proxy would reach no
/// real host.
pub const DOMAIN: &str = "cn-hangzhou.alibaba.test";
/// Under a domain with this label, the profile imitates Agent Sandbox, Alibaba's newer service.
const SUCCESSOR_LABEL: &str = ".sandbox.";
pub const SUCCESSOR_DOMAIN: &str = "cn-hangzhou.sandbox.alibaba.test";
/// One of the service's real domains, for the scenarios in which abx must recognise it.
const REAL_SUCCESSOR_DOMAIN: &str = "cn-shanghai.sandbox.aliyuncs.com";
const DOMAINS: [&str; 3] = [DOMAIN, SUCCESSOR_DOMAIN, REAL_SUCCESSOR_DOMAIN];

type Request = http::Request<Bytes>;
type Response = http::Response<Body>;

pub struct Proxy {
    pub address: SocketAddr,
    state: Arc<State>,
    accepting: tokio::task::JoinHandle<()>,
}

struct State {
    upstream: SocketAddr,
    alibaba: Option<alibaba::Profile>,
    management: Management,
    faults: Mutex<Vec<Fault>>,
    seen: Mutex<Vec<Seen>>,
}

impl Proxy {
    /// Starts a proxy to `upstream`. With `alibaba` it imitates Alibaba Cloud, and the value says
    /// whether the account may pause sandboxes and take snapshots.
    pub fn start(
        runtime: &tokio::runtime::Runtime,
        upstream: SocketAddr,
        alibaba: Option<bool>,
        management: Management,
    ) -> Result<Self> {
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let alibaba = alibaba.map(alibaba::Profile::new);
        let address = listener.local_addr()?;
        let state = Arc::new(State {
            upstream,
            alibaba,
            management,
            faults: Mutex::default(),
            seen: Mutex::default(),
        });
        let shared = state.clone();
        let accepting = runtime.spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                _ = connection.set_nodelay(true);
                serve(shared.clone(), connection);
            }
        });
        Ok(Self {
            address,
            state,
            accepting,
        })
    }

    /// Begins a step: sets its faults, starts the record afresh, and lets a lagging list catch up.
    pub fn inject(&self, faults: Vec<Fault>) {
        self.state
            .alibaba
            .iter()
            .for_each(alibaba::Profile::catch_up);
        *self.state.faults.lock().unwrap() = faults;
        self.state.seen.lock().unwrap().clear();
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state.seen.lock().unwrap().clone()
    }

    /// Returns the pattern of a fault that no request met. Its step would prove nothing, and so
    /// fails.
    pub fn unused_fault(&self) -> Option<String> {
        self.state
            .faults
            .lock()
            .unwrap()
            .iter()
            .find_map(Fault::unused)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

fn serve(state: Arc<State>, connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
    let carried_unary = Arc::new(AtomicBool::new(false));
    let service = service_fn(move |request| handle(state.clone(), carried_unary.clone(), request));
    tokio::spawn(async move {
        auto::Builder::new(TokioExecutor::new())
            .serve_connection_with_upgrades(TokioIo::new(connection), service)
            .await
    });
}

async fn handle(
    state: Arc<State>,
    carried_unary: Arc<AtomicBool>,
    request: http::Request<Incoming>,
) -> Result<Response> {
    if request.method() == http::Method::CONNECT {
        tokio::spawn(async move {
            let tunnel = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
            TLS.1
                .accept(tunnel)
                .await
                .map(|connection| serve(state, connection))
                .ok()
        });
        return Ok(Response::default());
    }
    let (head, body) = request.into_parts();
    let request = Request::from_parts(head, body.collect().await?.to_bytes());
    let seen = Seen::of(&request);
    let fault = state
        .faults
        .lock()
        .unwrap()
        .iter_mut()
        .find_map(|fault| fault.select(&seen));
    state.seen.lock().unwrap().push(seen);
    let served = async {
        if let Some(answer) = state
            .management
            .answer(&request)
            .or_else(|| builds::answer(&request))
        {
            return answer;
        }
        match &state.alibaba {
            Some(profile) => {
                profile
                    .answer(state.upstream, &carried_unary, request)
                    .await
            }
            None => forward(state.upstream, request).await,
        }
    };
    match fault {
        Some(fault) => fault.apply(served).await,
        None => served.await,
    }
}

async fn forward(upstream: SocketAddr, request: Request) -> Result<Response> {
    let connection = TcpStream::connect(upstream).await?;
    connection.set_nodelay(true)?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(connection)).await?;
    tokio::spawn(connection);
    let (mut head, body) = request.into_parts();
    (head.uri, head.version) = (
        head.uri
            .path_and_query()
            .map_or("/", |path| path.as_str())
            .parse()?,
        http::Version::HTTP_11,
    );
    head.headers.insert("host", "localhost".parse()?);
    strip_framing(&mut head.headers);
    Ok(sender
        .send_request(http::Request::from_parts(head, Body::from(body)))
        .await?
        .map(Body::new))
}

fn strip_framing(headers: &mut http::HeaderMap) {
    for name in ["content-length", "transfer-encoding"] {
        headers.remove(name);
    }
}

fn reply(status: u16, body: &serde_json::Value) -> Result<Response> {
    Ok(http::Response::builder()
        .status(status)
        .header("content-type", "application/json")
        .body(body.to_string().into())?)
}

/// Changes a JSON body; any other passes as it is.
async fn edit_json(
    response: Response,
    edit: impl FnOnce(&mut serde_json::Value),
) -> Result<Response> {
    let (mut head, body) = response.into_parts();
    let bytes = body.collect().await?.to_bytes();
    strip_framing(&mut head.headers);
    let edited = serde_json::from_slice(&bytes).map(|mut value| {
        edit(&mut value);
        Bytes::from(value.to_string())
    });
    Ok(Response::from_parts(head, edited.unwrap_or(bytes).into()))
}

/// Returns the certificate of the tests' own certificate authority, as PEM.
pub fn authority() -> &'static str {
    &TLS.0
}

static TLS: LazyLock<(String, TlsAcceptor)> =
    LazyLock::new(|| tls().expect("a certificate can be made"));

fn tls() -> Result<(String, TlsAcceptor)> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "abx test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    // GitHub is only ever answered by canned replies.
    let names = ["*.github.com", "raw.githubusercontent.com"].map(String::from);
    let services = DOMAINS.map(|domain| format!("*.{domain}"));
    let regions = ["cn-hangzhou", "cn-shanghai"].map(|region| format!("*.{region}.aliyuncs.com"));
    let certificate = CertificateParams::new([&names[..], &services, &regions].concat())?
        .signed_by(&key, &authority)?;
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(key.serialize_der());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?;
    let mut config = config
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key.into())?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok((authority.pem(), Arc::new(config).into()))
}
