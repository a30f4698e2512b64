//! The progress display on stderr during long work. Its first line has the title and totals, and
//! its second says what is happening now. Commands get one from `Out::progress` or `Out::activity`.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::base::values::printable;

/// A handle to the display, which is cleared when the last clone is dropped.
#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub(crate) fn shown(title: String, color: bool, counts_bytes: bool) -> Self {
        let detail = if color {
            "{wide_msg:.dim}"
        } else {
            "{wide_msg}"
        };
        let bytes = if counts_bytes {
            "  {binary_bytes}  {binary_bytes_per_sec}"
        } else {
            ""
        };
        let lead = if title.is_empty() { "" } else { "{prefix}... " };
        let template = format!("{lead}{{elapsed}}{bytes}\n{detail}");
        let style = ProgressStyle::with_template(&template)
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_prefix(printable(&title))
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(bar)
    }

    /// Adds to the count of bytes transferred.
    pub fn add(&self, bytes: usize) {
        self.0.inc(bytes as u64);
    }

    /// Shows `path` on the second line.
    pub fn at(&self, path: &std::path::Path) {
        self.say(&path.to_string_lossy());
    }

    /// Shows `line` on the second line, with secrets redacted and control characters escaped.
    pub fn say(&self, line: &str) {
        if !self.0.is_hidden() {
            self.0
                .set_message(printable(&crate::base::Secret::redact(line)));
        }
    }
}
