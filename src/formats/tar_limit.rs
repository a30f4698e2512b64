//! Bounds the headers of a tar archive. The tar crate reads a long name or an extended header into
//! memory whole.

use std::{
    cell::Cell,
    io::{self, Read},
};

const LARGEST_HEADERS: u64 = 1 << 20;

pub struct TarHeaderLimit(Cell<u64>);

/// Fails once more has been read than the entries so far account for.
pub struct LimitedReader<'a, R> {
    pub inner: R,
    ration: &'a TarHeaderLimit,
}

impl TarHeaderLimit {
    pub fn new() -> Self {
        Self(Cell::new(LARGEST_HEADERS))
    }

    pub fn limit<R>(&self, inner: R) -> LimitedReader<'_, R> {
        LimitedReader {
            inner,
            ration: self,
        }
    }

    /// Call it at each entry, with its size.
    pub fn allow(&self, size: u64) {
        self.0.set(size.saturating_add(LARGEST_HEADERS));
    }
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let left = self.ration.0.get().checked_sub(length as u64);
        self.ration
            .0
            .set(left.ok_or_else(|| io::Error::other(crate::base::messages::header_too_large()))?);
        Ok(length)
    }
}
