//! The `/files` routes of envd (E2B's in-sandbox daemon), as the guest serves them in a local
//! sandbox. They download, upload and concatenate the contents of files over plain HTTP. Operations
//! on names and directories are in `filesystem`.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_compression::{
    Level,
    tokio::bufread::{GzipDecoder, GzipEncoder},
};
use axum::{
    Json,
    body::Body,
    extract::{Query, Request, State},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use connectrpc::ConnectError;
use futures::{Stream, StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use http_body_util::BodyDataStream;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::io::{ReaderStream, StreamReader};
use tower::ServiceExt;
use tower_http::services::ServeFile;

use super::{
    Guest,
    entries::METADATA_LIMIT,
    upload::{self, Upload},
    users::User,
};
use crate::{
    base::values::Pairs,
    gateway::{refusal, signature::FileQuery},
};

const CHUNK_SIZE: usize = 256 << 10;

/// The status and the message of a failed request.
pub struct HttpError(StatusCode, String);

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        refusal(self.0, &self.1)
    }
}

impl From<ConnectError> for HttpError {
    fn from(error: ConnectError) -> Self {
        Self(error.code.http_status(), error.message.unwrap_or_default())
    }
}

fn bad_request(problem: impl ToString) -> HttpError {
    HttpError(StatusCode::BAD_REQUEST, problem.to_string())
}

/// Returns a function that turns an I/O error on `path` into the matching HTTP error.
fn io_error_at(path: &Path) -> impl Fn(io::Error) -> HttpError {
    move |cause| {
        let status = match cause.kind() {
            io::ErrorKind::NotFound => StatusCode::NOT_FOUND,
            io::ErrorKind::IsADirectory
            | io::ErrorKind::NotADirectory
            | io::ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                StatusCode::INSUFFICIENT_STORAGE
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        HttpError(status, format!("{}: {cause}", path.display()))
    }
}

fn query(request: &Request) -> Result<FileQuery, HttpError> {
    Query::try_from_uri(request.uri())
        .map(|query| query.0)
        .map_err(bad_request)
}

fn header_text(headers: &HeaderMap, name: header::HeaderName) -> String {
    headers
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_owned()
}

/// Handles `GET /files`: sends one regular file, gzipped if the client prefers that. The reply to a
/// range request or a conditional request is never compressed.
pub async fn download(
    State(guest): State<Arc<Guest>>,
    request: Request,
) -> Result<Response, HttpError> {
    let query = query(&request)?;
    let path = guest
        .user(query.username.as_deref())?
        .resolve(query.path.as_deref().unwrap_or_default())?;
    let metadata = fs::metadata(&path).map_err(io_error_at(&path))?;
    if !metadata.is_file() {
        return Err(bad_request(format!(
            "{} is not a regular file",
            path.display()
        )));
    }
    let headers = request.headers();
    let is_partial = [
        header::RANGE,
        header::IF_RANGE,
        header::IF_MODIFIED_SINCE,
        header::IF_NONE_MATCH,
    ]
    .iter()
    .any(|name| headers.contains_key(name));
    let compress = prefers_gzip(&header_text(headers, header::ACCEPT_ENCODING), !is_partial)
        .ok_or_else(|| HttpError(StatusCode::NOT_ACCEPTABLE, "no acceptable encoding".into()))?;
    // Files under /proc report a length of 0 although they have contents.
    let has_length = metadata.len() > 0 || !is_in_proc(&path);
    let mut response = if compress || metadata.len() == 0 {
        let file = tokio::fs::File::open(&path)
            .await
            .map_err(io_error_at(&path))?;
        let length = file.metadata().await.map_err(io_error_at(&path))?.len();
        let chunks = ReaderStream::with_capacity(file, CHUNK_SIZE);
        let chunks = if has_length {
            with_exact_length(length, chunks).boxed()
        } else {
            chunks.boxed()
        };
        let body = if compress {
            let encoder = GzipEncoder::with_quality(StreamReader::new(chunks), Level::Fastest);
            Body::from_stream(ReaderStream::with_capacity(encoder, CHUNK_SIZE))
        } else {
            Body::from_stream(chunks)
        };
        let encoding = compress.then_some([(header::CONTENT_ENCODING, "gzip")]);
        (
            encoding,
            [(header::CONTENT_TYPE, "application/octet-stream")],
            body,
        )
            .into_response()
    } else {
        let Ok(served) = ServeFile::new(&path)
            .with_buf_chunk_size(CHUNK_SIZE)
            .oneshot(request)
            .await;
        match header_text(served.headers(), header::CONTENT_LENGTH).parse() {
            Ok(length) => served.map(|body| {
                Body::from_stream(with_exact_length(length, BodyDataStream::new(body)))
            }),
            Err(_) => served.map(Body::new),
        }
    };
    let name = percent_encode(
        path.file_name().unwrap_or_default().as_encoded_bytes(),
        const { &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_') },
    )
    .to_string();
    let disposition = if name.contains('%') {
        format!("inline; filename*=utf-8''{name}")
    } else {
        format!("inline; filename={name}")
    };
    response.headers_mut().extend(
        HeaderValue::try_from(disposition)
            .ok()
            .map(|value| (header::CONTENT_DISPOSITION, value)),
    );
    Ok(response)
}

fn is_in_proc(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|system| system.f_type == rustix::fs::PROC_SUPER_MAGIC)
}

/// Holds a download to the length that the file had when it was opened. A file that grows is cut
/// off there, because its download might otherwise never end. A file that shrinks aborts the reply,
/// so that the client does not mistake a part for the whole file.
fn with_exact_length(
    length: u64,
    chunks: impl Stream<Item = io::Result<Bytes>> + Unpin,
) -> impl Stream<Item = io::Result<Bytes>> {
    futures::stream::try_unfold((length, chunks), async |(remaining, mut chunks)| {
        if remaining == 0 {
            return Ok(None);
        }
        let mut chunk = chunks
            .try_next()
            .await?
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        chunk.truncate(remaining.try_into().unwrap_or(usize::MAX));
        let remaining = remaining - chunk.len() as u64;
        Ok(Some((chunk, (remaining, chunks))))
    })
}

/// Returns whether to gzip the reply, given the `Accept-Encoding` header. Returns `None` if the
/// client accepts neither gzip nor uncompressed bytes.
fn prefers_gzip(accepted: &str, may_compress: bool) -> Option<bool> {
    let quality = |wanted: &str| {
        accepted.split(',').find_map(|item| {
            let (name, weight) = item.split_once(';').unwrap_or((item, "q=1"));
            name.trim().eq_ignore_ascii_case(wanted).then(|| {
                weight
                    .trim()
                    .trim_start_matches("q=")
                    .parse()
                    .unwrap_or(1.0)
            })
        })
    };
    let gzip = quality("gzip").filter(|_| may_compress).unwrap_or(0.0);
    let identity = quality("identity")
        .or_else(|| quality("*"))
        .unwrap_or(f32::MIN_POSITIVE);
    (gzip > 0.0 || identity > 0.0).then_some(gzip > identity)
}

/// Handles `POST /files`: stores the uploaded files and describes each of them.
pub async fn upload(
    State(guest): State<Arc<Guest>>,
    request: Request,
) -> Result<Json<Vec<Value>>, HttpError> {
    let query = query(&request);
    let (head, body) = request.into_parts();
    let mut body = body.into_data_stream().map_err(io::Error::other).fuse();
    let stored = async { receive(&guest, query?, &head.headers, &mut body).await }.await;
    // Read the rest of the body. If we replied before the request had ended, the client would see a
    // broken pipe instead of the reply.
    while let Some(Ok(_)) = body.next().await {}
    stored.map(Json)
}

/// Stores the files in an upload's body, which is either one raw file or a multipart form.
async fn receive(
    guest: &Arc<Guest>,
    query: FileQuery,
    headers: &HeaderMap,
    body: impl Stream<Item = io::Result<Bytes>> + Send,
) -> Result<Vec<Value>, HttpError> {
    let user = guest.user(query.username.as_deref())?;
    let content_type = header_text(headers, header::CONTENT_TYPE);
    let metadata = metadata_from_headers(headers)?;
    let body = match header_text(headers, header::CONTENT_ENCODING)
        .to_lowercase()
        .as_str()
    {
        "" | "identity" => body.boxed(),
        "gzip" => {
            let mut decoder = GzipDecoder::new(StreamReader::new(body));
            decoder.multiple_members(true);
            ReaderStream::with_capacity(decoder, CHUNK_SIZE).boxed()
        }
        other => {
            return Err(bad_request(format!(
                "unsupported Content-Encoding: {other}"
            )));
        }
    };
    let query_path = query.path.filter(|path| !path.is_empty());
    if content_type.starts_with("application/octet-stream") {
        let path = user.resolve(
            &query_path.ok_or_else(|| bad_request("a raw upload needs the path parameter"))?,
        )?;
        return Ok(vec![store(guest, &user, &path, &metadata, body).await?]);
    }
    let mut parts = multer::Multipart::new(
        body,
        multer::parse_boundary(&content_type).map_err(bad_request)?,
    );
    let mut stored = Vec::new();
    let mut seen = std::collections::HashSet::new();
    while let Some(part) = parts.next_field().await.map_err(bad_request)? {
        if part.name() == Some("file") {
            let path = user.resolve(
                query_path
                    .as_deref()
                    .or(part.file_name())
                    .unwrap_or_default(),
            )?;
            if !seen.insert(path.clone()) {
                return Err(bad_request(format!(
                    "{} is in the request twice",
                    path.display()
                )));
            }
            stored.push(
                store(
                    guest,
                    &user,
                    &path,
                    &metadata,
                    part.map_err(io::Error::other).boxed(),
                )
                .await?,
            );
        }
    }
    Ok(stored)
}

/// Collects the file metadata from the `X-Metadata-*` headers.
fn metadata_from_headers(headers: &HeaderMap) -> Result<Pairs, HttpError> {
    let pair = |(name, value): (&header::HeaderName, &HeaderValue)| {
        Some((
            name.as_str().strip_prefix("x-metadata-")?.to_owned(),
            String::from_utf8_lossy(value.as_bytes()).into_owned(),
        ))
    };
    let metadata: Pairs = headers.iter().filter_map(pair).collect();
    let size: usize = metadata
        .iter()
        .map(|(key, value)| key.len() + value.len())
        .sum();
    if size > METADATA_LIMIT {
        Err(bad_request(format!(
            "the metadata is larger than {METADATA_LIMIT} bytes"
        )))
    } else {
        Ok(metadata)
    }
}

/// Writes one file, and returns its entry for the reply.
async fn store(
    guest: &Arc<Guest>,
    user: &User,
    path: &Path,
    metadata: &Pairs,
    mut contents: impl Stream<Item = io::Result<Bytes>> + Unpin,
) -> Result<Value, HttpError> {
    let mut upload = Upload::begin(guest, user, path)
        .await
        .map_err(io_error_at(path))?;
    while let Some(chunk) = contents.try_next().await.map_err(bad_request)? {
        upload.write(&chunk).map_err(io_error_at(path))?;
    }
    upload
        .finish(metadata.clone())
        .await
        .map_err(io_error_at(path))?;
    let mut entry = entry_json(path);
    if !metadata.is_empty() {
        entry["metadata"] = json!(metadata);
    }
    Ok(entry)
}

fn entry_json(path: &Path) -> Value {
    json!({"name": path.file_name().unwrap_or_default().to_string_lossy(), "path": path.to_string_lossy(), "type": "file"})
}

#[derive(Deserialize)]
struct ComposeRequest {
    source_paths: Vec<String>,
    destination: String,
    username: Option<String>,
}

/// Handles `POST /files/compose`: concatenates the source files into the destination, and then
/// deletes them.
pub async fn compose(
    State(guest): State<Arc<Guest>>,
    body: Bytes,
) -> Result<Json<Value>, HttpError> {
    let request: ComposeRequest = serde_json::from_slice(&body).map_err(bad_request)?;
    let user = guest.user(request.username.as_deref())?;
    let sources = request
        .source_paths
        .iter()
        .map(|path| user.resolve(path))
        .collect::<Result<Vec<PathBuf>, _>>()?;
    let destination = user.resolve(&request.destination)?;
    if sources.is_empty() || request.destination.is_empty() || sources.contains(&destination) {
        return Err(bad_request(
            "give at least one source, and a destination that is none of them",
        ));
    }
    for source in &sources {
        if !fs::metadata(source).map_err(io_error_at(source))?.is_file() {
            return Err(bad_request(format!(
                "{} is not a regular file",
                source.display()
            )));
        }
    }
    let change = guest.begin_change().await;
    let join = move || {
        let _change = change;
        let temporary = destination.with_file_name(format!(".compose-{:016x}", fastrand::u64(..)));
        let joined = upload::open(&user, &temporary)
            .and_then(|mut file| {
                sources
                    .iter()
                    .try_for_each(|source| io::copy(&mut File::open(source)?, &mut file).map(drop))
            })
            .and_then(|()| fs::rename(&temporary, &destination));
        joined
            .inspect_err(|_| _ = fs::remove_file(&temporary))
            .map_err(io_error_at(&destination))?;
        // Through a symlinked directory, a source may be the destination under another name.
        // Compare inodes so that we do not delete the result.
        let result = fs::symlink_metadata(&destination).map_err(io_error_at(&destination))?;
        let is_result =
            |found: fs::Metadata| (found.dev(), found.ino()) == (result.dev(), result.ino());
        for source in sources
            .iter()
            .filter(|source| !fs::symlink_metadata(source).is_ok_and(is_result))
        {
            _ = fs::remove_file(source);
        }
        Ok(Json(entry_json(&destination)))
    };
    tokio::task::spawn_blocking(join)
        .await
        .map_err(|cause| HttpError(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))?
}
