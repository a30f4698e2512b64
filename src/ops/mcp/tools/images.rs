//! The images that a tool returns beside its result. The MCP server sends them as image content,
//! which a model can look at, and not as base64 in the result's text.

use std::sync::Mutex;

use crate::base::{locked, messages};

const MAX_IMAGES: usize = 8;
pub const MAX_BYTES: usize = 4 << 20;

pub struct Image {
    pub mime_type: &'static str,
    pub bytes: Vec<u8>,
}

/// The images of one call.
#[derive(Default)]
pub struct Images(Mutex<Vec<Image>>);

impl Images {
    /// Adds an image. Returns false if the bytes are none, or the call has no room for more.
    pub fn attach(&self, bytes: Vec<u8>) -> bool {
        let mut images = locked(&self.0);
        let length: usize = images.iter().map(|image| image.bytes.len()).sum();
        let has_room = images.len() < MAX_IMAGES && length + bytes.len() <= MAX_BYTES;
        let mime_type = mime_type(&bytes).filter(|_| has_room);
        images.extend(mime_type.map(|mime_type| Image { mime_type, bytes }));
        mime_type.is_some()
    }

    pub fn take(&self) -> Vec<Image> {
        std::mem::take(&mut locked(&self.0))
    }
}

pub fn left_out_notice(count: usize) -> Option<String> {
    (count > 0).then(|| messages::images_left_out(count, MAX_IMAGES, MAX_BYTES >> 20))
}

/// Recognizes, by their first bytes, the formats that models take.
pub fn mime_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => Some("image/webp"),
        _ => None,
    }
}
