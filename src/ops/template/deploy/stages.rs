//! Prints a numbered heading as each stage of a deployment begins, so that the user can see how far
//! it has come.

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

    /// Prints the next stage's heading and returns a progress indicator. The heading stays on
    /// screen, and the indicator shows below it until it is dropped.
    pub fn begin(&mut self, title: String) -> Progress {
        self.number += 1;
        self.ctx
            .out
            .status(&messages::stage(self.number, self.count, title));
        self.ctx.out.activity(String::new())
    }
}
