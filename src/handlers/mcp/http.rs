//! The Streamable HTTP transport of `mcp start --http`. The MCP library, `rmcp`, manages the
//! protocol's sessions. This module gives each session a [`Client`], which owns the sandboxes
//! created in it, limits the number of sessions, and has those sandboxes killed when the session
//! ends.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Redirect, Response},
    routing::{any, get},
};
use http::{HeaderValue, Method, StatusCode, header};
use rmcp::transport::streamable_http_server::{
    SessionManager, StreamableHttpServerConfig, StreamableHttpService,
    session::local::LocalSessionManager,
};
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::{
    Job, Listening, Server,
    guard::{Guard, MAX_MESSAGE_BYTES, is_loopback, plain, rpc},
};
use crate::{
    base::{Result, error, locked, messages},
    context::Context,
    gateway,
    ops::{
        listen,
        mcp::tools::{Client, Clients},
    },
};

const SESSION_HEADER: &str = "mcp-session-id";
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

struct HttpState {
    guard: Guard,
    service: StreamableHttpService<Server, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    clients: Arc<Clients>,
    /// The client of each open session and the permit that it holds, by session id.
    sessions: Mutex<HashMap<String, (Arc<Client>, OwnedSemaphorePermit)>>,
    /// One permit for each session that `--max-clients` allows.
    session_permits: Arc<Semaphore>,
    jobs: mpsc::UnboundedSender<Job>,
}

/// Fails if the token cannot be sent in a header, or if the server would listen beyond loopback
/// without a token.
pub fn check_exposure(listening: &Listening) -> Result<()> {
    match &listening.auth_token {
        Some(token) if !token.expose().chars().all(|c| c.is_ascii_graphic()) => Err(
            error::invalid_key_value("--auth-token", messages::not_header_text()),
        ),
        None if !is_loopback(&listening.host) => Err(error::mcp_token_needed()),
        _ => Ok(()),
    }
}

/// Binds the port. Returns the endpoint's URL and the future that serves it.
pub async fn listen(
    ctx: &Context,
    listening: Listening,
    clients: Arc<Clients>,
    jobs: mpsc::UnboundedSender<Job>,
) -> Result<(String, impl Future<Output = ()> + Send + use<>)> {
    check_exposure(&listening)?;
    if listening.auth_token.is_none() {
        ctx.out.warn(messages::mcp_has_no_token());
    }
    let (listener, url) = listen::listen(ctx, &listening.host, listening.port)
        .await
        .map_err(|error| error.with_exit(3))?;
    let mut manager = LocalSessionManager::default();
    // Send no SSE retry event. Its data is empty, which clients of older protocol versions reject
    // as invalid JSON.
    manager.session_config.sse_retry = None;
    manager.session_config.keep_alive =
        Some(Duration::from_secs(listening.idle_timeout.unsigned_abs()));
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    config.sse_retry = None;
    config.max_request_body_bytes = MAX_MESSAGE_BYTES;
    let manager = Arc::new(manager);
    let server = Server {
        jobs: jobs.clone(),
        client: clients.admit(false),
        sessions_only: listening.sessions_only,
    };
    let state = Arc::new(HttpState {
        guard: Guard::new(listening.auth_token, is_loopback(&listening.host)),
        service: StreamableHttpService::new(move || Ok(server.clone()), manager.clone(), config),
        manager,
        clients,
        sessions: Mutex::default(),
        session_permits: Arc::new(Semaphore::new(listening.max_clients as usize)),
        jobs,
    });
    let routes = Router::new()
        .route(
            "/health",
            get(Json(
                json!({"status": "ok", "protocol": rmcp::model::ProtocolVersion::LATEST}),
            )),
        )
        .route("/mcp", any(handle_request))
        .route("/mcp/", any(Redirect::temporary("/mcp")))
        .with_state(state.clone());
    Ok((format!("{url}/mcp"), async move {
        _ = tokio::join!(
            gateway::serve(listener, routes),
            state.reap_closed_sessions()
        )
    }))
}

/// Handles `/mcp`: POST delivers a message, and DELETE ends a session.
async fn handle_request(State(state): State<Arc<HttpState>>, request: Request) -> Response {
    if let Some(refusal) = state.guard.refusal(request.headers()) {
        return refusal;
    }
    let session = request
        .headers()
        .get(SESSION_HEADER)
        .map(|id| id.to_str().unwrap_or_default().to_owned());
    let client = session
        .as_ref()
        .and_then(|id| Some(locked(&state.sessions).get(id)?.0.clone()));
    match (request.method().clone(), session, client) {
        (Method::POST, Some(_), None) => {
            rpc(StatusCode::NOT_FOUND, -32600, messages::session_ended())
        }
        (Method::POST, _, client) => state.post(request, client).await,
        (Method::DELETE, None, _) => plain(StatusCode::BAD_REQUEST, messages::session_not_named()),
        (Method::DELETE, Some(_), None) => plain(StatusCode::NOT_FOUND, messages::session_ended()),
        (Method::DELETE, Some(id), Some(_)) => {
            let cleaned_up = state.end_session(&id);
            _ = state.manager.close_session(&id.into()).await;
            _ = cleaned_up.await;
            Json(json!({"status": "session_terminated"})).into_response()
        }
        _ => (
            [(header::ALLOW, "POST, DELETE")],
            plain(StatusCode::METHOD_NOT_ALLOWED, messages::post_or_delete()),
        )
            .into_response(),
    }
}

impl HttpState {
    /// Passes a message to rmcp. An `initialize` without a session needs a free permit, and the
    /// session that it opens gets a new client.
    async fn post(&self, request: Request, client: Option<Arc<Client>>) -> Response {
        #[derive(serde::Deserialize)]
        struct MethodOnly {
            method: String,
        }
        let (mut head, body) = request.into_parts();
        let Ok(Ok(body)) =
            tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_MESSAGE_BYTES)).await
        else {
            return rpc(
                StatusCode::PAYLOAD_TOO_LARGE,
                -32600,
                messages::body_refused(MAX_MESSAGE_BYTES >> 20, BODY_TIMEOUT.as_secs()),
            );
        };
        let is_new_session = client.is_none()
            && serde_json::from_slice(&body)
                .is_ok_and(|message: MethodOnly| message.method == "initialize");
        let Ok(permit) = is_new_session
            .then(|| self.session_permits.clone().try_acquire_owned())
            .transpose()
        else {
            return rpc(
                StatusCode::SERVICE_UNAVAILABLE,
                -32000,
                messages::too_many_clients(),
            );
        };
        if let Some(client) = client {
            head.extensions.insert(client);
        }
        // rmcp requires this `Accept` header. Set it here so that a plain curl request works too.
        head.headers.insert(
            header::ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        let response = self
            .service
            .handle(Request::from_parts(head, Body::from(body)))
            .await;
        if let Some((id, permit)) = response
            .headers()
            .get(SESSION_HEADER)
            .and_then(|id| id.to_str().ok())
            .zip(permit)
        {
            locked(&self.sessions).insert(id.into(), (self.clients.admit(true), permit));
        }
        response.map(Body::new)
    }

    /// Forgets a session and queues the removal of its sandboxes. The returned receiver wakes once
    /// they are gone.
    fn end_session(&self, id: &str) -> oneshot::Receiver<()> {
        let (done, cleaned_up) = oneshot::channel();
        if let Some((client, _)) = locked(&self.sessions).remove(id) {
            _ = self.jobs.send(Job::Leave(client, done));
        }
        cleaned_up
    }

    /// Polls for sessions that rmcp has closed as idle, and ends them here too. rmcp gives no
    /// notification when it closes one.
    async fn reap_closed_sessions(&self) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let ids: Vec<_> = locked(&self.sessions).keys().cloned().collect();
            for id in ids {
                if !self
                    .manager
                    .has_session(&id.as_str().into())
                    .await
                    .unwrap_or(true)
                {
                    drop(self.end_session(&id));
                }
            }
        }
    }
}
