//! Builds and splits the envelopes of a Connect stream, so that the proxy can change or cut a
//! stream between messages. An envelope is a flag byte, four bytes of length, and the payload.

use axum::body::Body;
use bytes::{BufMut, Bytes, BytesMut};
use futures::{Stream, TryStreamExt};

pub fn envelope(flag: u8, payload: &[u8]) -> Bytes {
    let mut frame = BytesMut::new();
    frame.put_u8(flag);
    frame.put_u32(payload.len() as u32);
    frame.put(payload);
    frame.freeze()
}

/// Returns each whole envelope of a body, as its flag and its payload.
pub fn split(body: Body) -> impl Stream<Item = Result<(u8, Bytes), axum::Error>> {
    futures::stream::try_unfold(
        (body.into_data_stream(), BytesMut::new()),
        async |(mut chunks, mut buffer)| {
            loop {
                let length = buffer
                    .get(1..5)
                    .map(|length| u32::from_be_bytes(length.try_into().unwrap()) as usize + 5);
                if let Some(length) = length.filter(|length| *length <= buffer.len()) {
                    let frame = buffer.split_to(length).freeze();
                    return Ok(Some(((frame[0], frame.slice(5..)), (chunks, buffer))));
                }
                let Some(chunk) = chunks.try_next().await? else {
                    return Ok(None);
                };
                buffer.put(chunk);
            }
        },
    )
}
