//! Two lines on stderr while bytes move: the totals, and the current path beneath.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::values::printable;

/// It clears itself when the last copy is dropped.
#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    pub(super) fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub(super) fn shown(title: String, color: bool) -> Self {
        let path = if color { "{wide_msg:.dim}" } else { "{wide_msg}" };
        let template = format!("{{prefix}}... {{elapsed}}  {{binary_bytes}}  {{binary_bytes_per_sec}}\n{path}");
        let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_prefix(printable(&title))
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(bar)
    }

    pub fn add(&self, bytes: usize) {
        self.0.inc(bytes as u64);
    }

    pub fn at(&self, path: &std::path::Path) {
        if !self.0.is_hidden() {
            self.0.set_message(printable(&path.to_string_lossy()));
        }
    }
}
