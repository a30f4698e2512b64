//! The MCP tools with which an agent edits a file, and looks at all that it has changed in its
//! workspace. Applying those changes is left to a person.

use super::{Caller, excerpt::Excerpt};
use crate::{
    base::{
        Result, error, messages,
        results::{ToolDiff, ToolEdited},
        values::{RemotePath, SandboxRef},
    },
    client::{Sandbox, about_path},
    context::Context,
    ops::workspace::diff::{self, Patch},
};

const MAX_EDITED_BYTES: usize = 16 << 20;
const PATCH_BYTES_PER_END: usize = 32 << 10;
const MAX_LISTED_FILES: usize = 1000;

pub async fn edit_file(
    ctx: &Context,
    caller: &Caller,
    path: &RemotePath,
    old_text: &str,
    new_text: &str,
    replace_all: bool,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolEdited> {
    if old_text.is_empty() {
        return Err(error::tool_argument_invalid(
            "old_text",
            messages::not_empty(),
        ));
    }
    let edit = async |sandbox: &Sandbox| {
        let path = &caller.client.path_in(&sandbox.id, path);
        let too_large = || error::file_too_large_for_tool(path, MAX_EDITED_BYTES >> 20);
        // Models send several edits of one file at once, and each must see those before it.
        let _only_editor = caller.client.editing.lock().await;
        let bytes = sandbox
            .read_bytes(path, MAX_EDITED_BYTES)
            .await
            .map_err(about_path(path))?;
        if bytes.len() > MAX_EDITED_BYTES {
            return Err(too_large());
        }
        let text = String::from_utf8(bytes).map_err(|_| error::file_is_binary(path))?;
        let count = text.matches(old_text).count();
        if count == 0 {
            return Err(error::edit_text_missing(path));
        }
        // Unlike the count, this also finds places that overlap.
        if !replace_all && text.find(old_text) != text.rfind(old_text) {
            return Err(error::edit_text_repeated(path));
        }
        if count.saturating_mul(new_text.len()) > MAX_EDITED_BYTES {
            return Err(too_large());
        }
        let edited = text.replace(old_text, new_text);
        sandbox
            .write_bytes(path, edited.into())
            .await
            .map_err(about_path(path))?;
        Ok(count as i64)
    };
    let (replacements, notice) = caller
        .with_sandbox_uncancelled(ctx, sandbox_id, edit)
        .await?;
    Ok(ToolEdited {
        replacements,
        notice,
    })
}

pub async fn show_diff(
    ctx: &Context,
    caller: &Caller,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolDiff> {
    let compare = async |sandbox: &Sandbox| diff::preview(ctx, &sandbox.id, Patch::ToRead).await;
    let (diff, notice) = caller.with_sandbox(ctx, sandbox_id, compare).await?;
    let mut patch = Excerpt::new(PATCH_BYTES_PER_END);
    patch.add(&diff.patch);
    let is_cut = patch.is_cut() || diff.files.len() > MAX_LISTED_FILES;
    let files = diff.files.into_iter().take(MAX_LISTED_FILES);
    Ok(ToolDiff {
        files: files.map(|file| file.path).collect(),
        patch: patch.into_text(),
        truncated: is_cut.then_some(true),
        notice,
    })
}
