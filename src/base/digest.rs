//! Computes SHA-256 digests, for checksums and cache keys. They are returned in lower-case hex,
//! which is how every format that abx uses writes them.

use std::io::{self, Read, Write};

use aws_lc_rs::digest::{Context, SHA256};

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&SHA256, bytes))
}

/// Computes the SHA-256 of everything that is written to it.
pub struct Hasher(Context);

impl Hasher {
    pub fn new() -> Self {
        Self(Context::new(&SHA256))
    }

    pub fn finish(self) -> String {
        hex::encode(self.0.finish())
    }
}

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A reader that also feeds everything it reads to a [`Hasher`].
pub struct Hashing<R>(pub R, pub Hasher);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.write(&buffer[..length])
    }
}
