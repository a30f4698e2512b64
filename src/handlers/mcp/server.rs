//! The request handler that `rmcp`, the MCP library, calls for both transports of `mcp start`. It
//! lists the tools, and sends each tool call as a [`Job`] to the main loop in the parent module.

use std::{borrow::Cow, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::{Job, tools::TOOLS};
use crate::{
    base::{VERSION, messages},
    ops::mcp::{
        SERVER_NAME,
        tools::{Caller, Client},
    },
};

#[derive(Clone)]
pub struct Server {
    pub jobs: mpsc::UnboundedSender<Job>,
    /// The client for requests that have no HTTP session: all of those on stdio, and sessionless
    /// ones over HTTP.
    pub client: Arc<Client>,
    pub sessions_only: bool,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        capabilities
            .tools
            .iter_mut()
            .for_each(|tools| tools.list_changed = Some(false));
        let mut instructions = messages::mcp_instructions();
        if self.client.clients.policy.options.repo.is_some() {
            instructions = format!("{instructions} {}", messages::mcp_workspace_instructions());
        }
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(SERVER_NAME, VERSION))
            .with_instructions(instructions)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::KNOWN_VERSIONS
            .iter()
            .filter(|version| !self.sessions_only || version.has_initialize())
            .cloned()
            .collect()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = TOOLS
            .iter()
            .map(|tool| serde_json::from_value(tool.describe()))
            .collect::<Result<_, _>>();
        tools
            .map(ListToolsResult::with_all_items)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    /// Runs a tool. Its failure is returned as a tool result rather than a protocol error, because
    /// a model is shown results and can then correct its call.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let session_client = context
            .extensions
            .get::<http::request::Parts>()
            .and_then(|parts| parts.extensions.get::<Arc<Client>>());
        let caller = Caller {
            client: session_client.unwrap_or(&self.client).clone(),
            cancel: context.ct,
            images: Arc::default(),
        };
        let images = caller.images.clone();
        let (reply, outcome) = oneshot::channel();
        _ = self.jobs.send(Job::Call {
            caller,
            name: request.name.into(),
            arguments: request.arguments.unwrap_or_default(),
            reply,
        });
        let mut result = match outcome
            .await
            .map_err(|_| ErrorData::internal_error(messages::session_ended(), None))?
        {
            Ok(value)
                if value["error"].is_string()
                    || value["exit_code"].as_i64().is_some_and(|code| code != 0) =>
            {
                CallToolResult::structured_error(value)
            }
            Ok(value) => CallToolResult::structured(value),
            Err(error) => {
                let failure = error.to_failure();
                let text = json!({"error": format!("[{}] {}", failure.code, failure.message), "suggestion": failure.suggestion});
                CallToolResult::error(vec![ContentBlock::text(text.to_string())])
            }
        };
        for image in images.take() {
            let encoded = BASE64_STANDARD.encode(image.bytes);
            result
                .content
                .push(ContentBlock::image(encoded, image.mime_type));
        }
        Ok(result.into())
    }
}
