//! Keeps the start and the end of a byte stream of any length, in bounded memory. The MCP tools use
//! it to shorten a command's output or a file before a model sees it.

use std::collections::VecDeque;

use crate::base::messages;

pub struct Excerpt {
    /// Bytes to keep of each end.
    bytes_per_end: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The number of bytes added so far, including those that were dropped.
    pub length: usize,
}

impl Excerpt {
    pub fn new(each: usize) -> Self {
        Self {
            bytes_per_end: each,
            head: Vec::new(),
            tail: VecDeque::new(),
            length: 0,
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.bytes_per_end - self.head.len()));
        self.head.extend(head);
        self.tail
            .extend(&rest[rest.len().saturating_sub(self.bytes_per_end)..]);
        self.tail
            .drain(..self.tail.len().saturating_sub(self.bytes_per_end));
        self.length += bytes.len();
    }

    pub fn is_cut(&self) -> bool {
        self.length > 2 * self.bytes_per_end
    }

    /// Returns [`Self::into_bytes`] as text, with what is not UTF-8 replaced.
    pub fn into_text(self) -> String {
        String::from_utf8_lossy(&self.into_bytes()).into_owned()
    }

    /// Returns the kept bytes. If the middle was dropped, a marker in its place says how many bytes
    /// are missing, and both cuts fall between UTF-8 characters.
    pub fn into_bytes(self) -> Vec<u8> {
        let is_cut = self.is_cut();
        let Self {
            mut head,
            mut tail,
            length,
            ..
        } = self;
        if is_cut {
            let is_continuation = |byte: &u8| byte & 0xc0 == 0x80;
            if let Some(start) = head
                .iter()
                .rposition(|byte| !is_continuation(byte))
                .filter(|start| head.len() - start <= 4)
                && str::from_utf8(&head[start..]).is_err()
            {
                head.truncate(start);
            }
            tail.drain(
                ..tail
                    .iter()
                    .take(3)
                    .take_while(|byte| is_continuation(byte))
                    .count(),
            );
            let marker = format!(
                "\n[{}]\n",
                messages::bytes_left_out(length - head.len() - tail.len())
            );
            head.extend(marker.bytes());
        }
        head.extend(tail);
        head
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_are_kept_in_whole_characters() {
        for (text, kept) in [
            ("12345678", "12345678"),
            ("123456789", "1234\n[bytes left out: 1]\n6789"),
            ("你好你好", "你\n[bytes left out: 6]\n好"),
        ] {
            for size in 1..12 {
                let mut excerpt = Excerpt::new(4);
                text.as_bytes()
                    .chunks(size)
                    .for_each(|chunk| excerpt.add(chunk));
                assert_eq!(String::from_utf8(excerpt.into_bytes()).unwrap(), kept);
            }
        }
    }
}
