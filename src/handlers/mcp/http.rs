//! Streamable HTTP. rmcp keeps the protocol's sessions; here each is tied to a client's sandboxes.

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
    guard::{Guard, LARGEST_MESSAGE, is_loopback, plain, rpc},
};
use crate::{
    base::{Result, error, locked, messages},
    context::Context,
    gateway,
    ops::{
        mcp::tools::{Client, Clients},
        serve,
    },
};

const SESSION_HEADER: &str = "mcp-session-id";
const BODY_PATIENCE: Duration = Duration::from_secs(60);

struct Site {
    guard: Guard,
    service: StreamableHttpService<Server, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    clients: Arc<Clients>,
    sessions: Mutex<HashMap<String, (Arc<Client>, OwnedSemaphorePermit)>>,
    seats: Arc<Semaphore>,
    jobs: mpsc::UnboundedSender<Job>,
}

pub fn check_exposure(listening: &Listening) -> Result<()> {
    match &listening.auth_token {
        Some(token) if !token.expose().chars().all(|c| c.is_ascii_graphic()) => Err(
            error::invalid_key_value("--auth-token", messages::not_header_text()),
        ),
        None if !is_loopback(&listening.host) => Err(error::mcp_token_needed()),
        _ => Ok(()),
    }
}

/// Returns the endpoint, once its port is bound, and what serves it.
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
    let (listener, url) = serve::listen(ctx, &listening.host, listening.port)
        .await
        .map_err(|error| error.with_exit(3))?;
    let mut manager = LocalSessionManager::default();
    // Clients of the older versions take the empty event that announces a retry for bad JSON.
    manager.session_config.sse_retry = None;
    manager.session_config.keep_alive =
        Some(Duration::from_secs(listening.idle_timeout.unsigned_abs()));
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    (config.sse_retry, config.max_request_body_bytes) = (None, LARGEST_MESSAGE);
    let (manager, server) = (
        Arc::new(manager),
        Server {
            jobs: jobs.clone(),
            client: clients.admit(false),
            sessions_only: listening.sessions_only,
        },
    );
    let site = Arc::new(Site {
        guard: Guard::new(listening.auth_token, is_loopback(&listening.host)),
        service: StreamableHttpService::new(move || Ok(server.clone()), manager.clone(), config),
        manager,
        clients,
        sessions: Mutex::default(),
        seats: Arc::new(Semaphore::new(listening.max_clients as usize)),
        jobs,
    });
    let routes = Router::new()
        .route(
            "/health",
            get(Json(
                json!({"status": "ok", "protocol": rmcp::model::ProtocolVersion::LATEST}),
            )),
        )
        .route("/mcp", any(answer))
        .route("/mcp/", any(Redirect::temporary("/mcp")))
        .with_state(site.clone());
    Ok((format!("{url}/mcp"), async move {
        _ = tokio::join!(gateway::serve(listener, routes), site.reap())
    }))
}

async fn answer(State(site): State<Arc<Site>>, request: Request) -> Response {
    if let Some(refusal) = site.guard.refusal(request.headers()) {
        return refusal;
    }
    let session = request
        .headers()
        .get(SESSION_HEADER)
        .map(|id| id.to_str().unwrap_or_default().to_owned());
    let client = session
        .as_ref()
        .and_then(|id| Some(locked(&site.sessions).get(id)?.0.clone()));
    match (request.method().clone(), session, client) {
        (Method::POST, Some(_), None) => {
            rpc(StatusCode::NOT_FOUND, -32600, messages::session_ended())
        }
        (Method::POST, _, client) => site.post(request, client).await,
        (Method::DELETE, None, _) => plain(StatusCode::BAD_REQUEST, messages::session_not_named()),
        (Method::DELETE, Some(_), None) => plain(StatusCode::NOT_FOUND, messages::session_ended()),
        (Method::DELETE, Some(id), Some(_)) => {
            let gone = site.end(&id);
            _ = site.manager.close_session(&id.into()).await;
            _ = gone.await;
            Json(json!({"status": "session_terminated"})).into_response()
        }
        _ => (
            [(header::ALLOW, "POST, DELETE")],
            plain(StatusCode::METHOD_NOT_ALLOWED, messages::post_or_delete()),
        )
            .into_response(),
    }
}

impl Site {
    async fn post(&self, request: Request, client: Option<Arc<Client>>) -> Response {
        #[derive(serde::Deserialize)]
        struct Glance {
            method: String,
        }
        let (mut head, body) = request.into_parts();
        let Ok(Ok(body)) =
            tokio::time::timeout(BODY_PATIENCE, axum::body::to_bytes(body, LARGEST_MESSAGE)).await
        else {
            return rpc(
                StatusCode::PAYLOAD_TOO_LARGE,
                -32600,
                messages::body_refused(LARGEST_MESSAGE >> 20, BODY_PATIENCE.as_secs()),
            );
        };
        let is_new = client.is_none()
            && serde_json::from_slice(&body)
                .is_ok_and(|glance: Glance| glance.method == "initialize");
        let Ok(seat) = is_new
            .then(|| self.seats.clone().try_acquire_owned())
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
        // rmcp insists on it, and someone trying things with curl does not send it.
        head.headers.insert(
            header::ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        let response = self
            .service
            .handle(Request::from_parts(head, Body::from(body)))
            .await;
        if let Some((id, seat)) = response
            .headers()
            .get(SESSION_HEADER)
            .and_then(|id| id.to_str().ok())
            .zip(seat)
        {
            locked(&self.sessions).insert(id.into(), (self.clients.admit(true), seat));
        }
        response.map(Body::new)
    }

    /// The receiver wakes once the session's sandboxes are gone.
    fn end(&self, id: &str) -> oneshot::Receiver<()> {
        let (done, gone) = oneshot::channel();
        if let Some((client, _)) = locked(&self.sessions).remove(id) {
            _ = self.jobs.send(Job::Leave(client, done));
        }
        gone
    }

    /// rmcp closes an idle session, and tells nobody.
    async fn reap(&self) {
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
                    drop(self.end(&id));
                }
            }
        }
    }
}
