//! Tells which stage of a deployment has begun.

use crate::{base::messages, context::Context, ui::Progress};

pub struct Stages<'a> {
    ctx: &'a Context,
    number: usize,
    count: usize,
}

impl<'a> Stages<'a> {
    pub fn new(ctx: &'a Context, count: usize) -> Self {
        Self {
            ctx,
            number: 0,
            count,
        }
    }

    /// The line stays, and beneath it the progress shows until it is dropped.
    pub fn begin(&mut self, title: String) -> Progress {
        self.number += 1;
        self.ctx
            .out
            .status(&messages::stage(self.number, self.count, title));
        self.ctx.out.activity(String::new())
    }
}
