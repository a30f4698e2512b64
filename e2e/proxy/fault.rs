//! The faults that a step can have the proxy inject: error statuses, resets, stalls, cut streams
//! and canned replies. A [`Fault`] picks requests by a pattern, and its [`Effect`] says what
//! happens to them.

use std::{collections::BTreeMap, time::Duration};

use axum::body::Body;
use futures::{StreamExt, TryStreamExt};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Response, Seen, edit_json, frames, reply, strip_framing};
use crate::{
    Result,
    expect::{Variables, expand},
};

/// How long a stall lasts, which is longer than any step may take.
const STALL_DURATION: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Status(u16),
    Reset,
    Stall,
    /// Passes the request on after this many milliseconds.
    Delay(u64),
    /// A body that is a string is sent as it is.
    Reply {
        status: u16,
        #[serde(default)]
        body: Value,
        #[serde(default)]
        headers: BTreeMap<String, String>,
    },
    /// Answers with this file, and with an ETag.
    File(String),
    /// Sets these keys in the JSON reply, or in each of its entries.
    Patch(serde_json::Map<String, Value>),
    /// Breaks a stream off after this many envelopes, or lets it fall silent.
    CutAfter(usize),
    SilenceAfter(usize),
    /// The same for a plain body, by bytes.
    CutAfterBytes(usize),
    SilenceAfterBytes(usize),
    /// Sends a plain body in pieces of 1 KiB, this many milliseconds apart.
    Trickle(u64),
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// A pattern for the request, as the log shows it.
    request: String,
    #[serde(rename = "do", with = "serde_yaml::with::singleton_map")]
    effect: Effect,
    /// The server carries the request out before the fault strikes.
    #[serde(default)]
    served: bool,
    /// How many matching requests pass first, and how many are then struck; 0 is all.
    #[serde(default)]
    skip: usize,
    #[serde(default)]
    times: usize,
    #[serde(skip)]
    matched: usize,
}

impl Fault {
    pub fn at(skip: usize, effect: Effect, served: bool) -> Self {
        Self {
            request: String::new(),
            effect,
            served,
            skip,
            times: 1,
            matched: 0,
        }
    }

    pub fn expanded(&self, variables: &Variables) -> Self {
        let effect = match &self.effect {
            Effect::File(path) => Effect::File(expand(path, variables)),
            Effect::Reply {
                status,
                body,
                headers,
            } => {
                let expanded = serde_json::from_str(&expand(&body.to_string(), variables));
                Effect::Reply {
                    status: *status,
                    body: expanded.unwrap_or(body.clone()),
                    headers: headers.clone(),
                }
            }
            other => other.clone(),
        };
        Self {
            request: expand(&self.request, variables),
            effect,
            ..self.clone()
        }
    }

    /// Counts `request` if it matches, and returns the fault if it applies to this one.
    pub(super) fn select(&mut self, request: &Seen) -> Option<Self> {
        Regex::new(&self.request).ok()?.find(&request.to_string())?;
        self.matched += 1;
        (self.matched > self.skip && (self.times == 0 || self.matched <= self.skip + self.times))
            .then(|| self.clone())
    }

    /// Returns the pattern if the fault has not been applied to any request.
    pub(super) fn unused(&self) -> Option<String> {
        (self.matched <= self.skip).then(|| self.request.clone())
    }

    pub(super) async fn apply(
        self,
        served: impl Future<Output = Result<Response>>,
    ) -> Result<Response> {
        // The pause lets the kept part reach the client before the cut. It is inside the stream, so
        // that it begins only once that part has been sent.
        let is_cut = matches!(self.effect, Effect::CutAfter(_) | Effect::CutAfterBytes(_));
        let ending = futures::stream::once(async move {
            tokio::time::sleep(if is_cut {
                Duration::from_millis(300)
            } else {
                STALL_DURATION
            })
            .await;
            Err(axum::Error::new("cut"))
        });
        match self.effect {
            Effect::Patch(keys) => {
                let patch = |entry: &mut Value| {
                    keys.iter()
                        .for_each(|(key, value)| entry[key] = value.clone())
                };
                edit_json(served.await?, |value| match value {
                    Value::Array(entries) => entries.iter_mut().for_each(patch),
                    entry => patch(entry),
                })
                .await
            }
            Effect::CutAfter(count) | Effect::SilenceAfter(count) => {
                Ok(served.await?.map(|body| {
                    let kept = frames::split(body)
                        .take(count)
                        .map_ok(|(flag, payload)| frames::envelope(flag, &payload));
                    Body::from_stream(kept.chain(ending))
                }))
            }
            Effect::CutAfterBytes(count) | Effect::SilenceAfterBytes(count) => {
                let (head, body) = served.await?.into_parts();
                let kept = axum::body::to_bytes(body, usize::MAX).await?.slice(..count);
                Ok(Response::from_parts(
                    head,
                    Body::from_stream(futures::stream::iter([Ok(kept)]).chain(ending)),
                ))
            }
            Effect::Delay(pause) => {
                tokio::time::sleep(Duration::from_millis(pause)).await;
                served.await
            }
            Effect::Trickle(pause) => {
                let (head, body) = served.await?.into_parts();
                let pieces: Vec<_> = axum::body::to_bytes(body, usize::MAX)
                    .await?
                    .chunks(1024)
                    .map(<[u8]>::to_vec)
                    .collect();
                let slowly = futures::stream::iter(pieces).then(move |piece| async move {
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                    Ok::<_, axum::Error>(piece)
                });
                Ok(Response::from_parts(head, Body::from_stream(slowly)))
            }
            effect => {
                if self.served {
                    served.await?;
                }
                canned_response(effect).await
            }
        }
    }
}

async fn canned_response(effect: Effect) -> Result<Response> {
    match effect {
        Effect::Status(status) => {
            let mut response = reply(status, &json!({"code": status, "message": "injected"}))?;
            response.headers_mut().insert("retry-after", 0.into());
            Ok(response)
        }
        Effect::Reply {
            status,
            body,
            headers,
        } => {
            let mut response = reply(status, &body)?;
            if let Value::String(_) | Value::Null = body {
                *response.body_mut() = body.as_str().unwrap_or_default().to_owned().into();
            }
            strip_framing(response.headers_mut());
            for (name, value) in headers {
                response
                    .headers_mut()
                    .insert(http::HeaderName::try_from(name)?, value.parse()?);
            }
            Ok(response)
        }
        Effect::File(path) => Ok(http::Response::builder()
            .header("etag", "v1")
            .body(std::fs::read(path)?.into())?),
        Effect::Stall => {
            tokio::time::sleep(STALL_DURATION).await;
            Err("stalled".into())
        }
        _ => Err("reset".into()),
    }
}
