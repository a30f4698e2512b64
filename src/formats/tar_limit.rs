//! Limits the size of the headers in a tar archive, for code that unpacks downloads and images. The
//! `tar` crate reads a whole long name or extended header into memory, so a hostile archive could
//! otherwise exhaust it.

use std::{
    cell::Cell,
    io::{self, Read},
};

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// The number of bytes that may still be read before the next call of [`Self::allow`].
pub struct TarHeaderLimit(Cell<u64>);

/// A reader that fails once it has read more than its [`TarHeaderLimit`] allows.
pub struct LimitedReader<'a, R> {
    pub inner: R,
    remaining: &'a TarHeaderLimit,
}

impl TarHeaderLimit {
    pub fn new() -> Self {
        Self(Cell::new(MAX_HEADER_BYTES))
    }

    pub fn limit<R>(&self, inner: R) -> LimitedReader<'_, R> {
        LimitedReader {
            inner,
            remaining: self,
        }
    }

    /// Resets the limit to cover an entry of `size` bytes and the headers of the next one. Call it
    /// at each entry.
    pub fn allow(&self, size: u64) {
        self.0.set(size.saturating_add(MAX_HEADER_BYTES));
    }
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let left = self.remaining.0.get().checked_sub(length as u64);
        self.remaining
            .0
            .set(left.ok_or_else(|| io::Error::other(crate::base::messages::header_too_large()))?);
        Ok(length)
    }
}
