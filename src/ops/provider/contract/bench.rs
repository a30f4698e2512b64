//! What the cases share: the sandboxes, and ways to say what was expected.

use std::{cell::RefCell, fmt::Debug};

use tokio::sync::OnceCell;

use crate::{
    base::{
        Error, Result,
        error::Code,
        messages,
        values::{Pairs, SandboxRef},
    },
    client::{Sandbox, Service, api},
    context::Context,
    ops::sandbox::lifecycle::{self, Lifecycle},
};

pub enum Stop {
    Failed(String),
    Skipped(String),
}

pub type Outcome<T = ()> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error.summary())
    }
}

impl From<api::Error<()>> for Stop {
    fn from(error: api::Error<()>) -> Self {
        Error::from(error).into()
    }
}

pub struct Bench<'a> {
    pub ctx: &'a Context,
    pub service: &'a Service,
    shared: OnceCell<Result<Sandbox>>,
    created: RefCell<Vec<SandboxRef>>,
}

impl<'a> Bench<'a> {
    pub fn new(ctx: &'a Context) -> Result<Self> {
        Ok(Self {
            ctx,
            service: ctx.service()?,
            shared: OnceCell::new(),
            created: RefCell::default(),
        })
    }

    pub async fn fresh(&self) -> Result<Sandbox> {
        let sandbox = self.service.sandbox(
            &lifecycle::create(self.ctx, "base", &Lifecycle::default(), &Pairs::new()).await?,
        )?;
        self.created.borrow_mut().push(sandbox.id.clone());
        Ok(sandbox)
    }

    /// For the cases that leave a sandbox fit for the next.
    pub async fn shared(&self) -> Result<Sandbox> {
        self.shared.get_or_init(|| self.fresh()).await.clone()
    }

    pub async fn clear(&self) {
        for id in self.created.take() {
            if let Err(cause) = crate::ops::sandbox::lifecycle::remove(self.ctx, &id).await {
                self.ctx.out.warn(messages::removal_failed(id, cause));
            }
        }
    }
}

pub fn expect<A: PartialEq<B> + Debug, B: Debug>(what: &str, found: A, wanted: B) -> Outcome {
    let short = |value: &dyn Debug| format!("{value:?}").chars().take(120).collect::<String>();
    if found == wanted {
        Ok(())
    } else {
        Err(Stop::Failed(messages::case_differs(
            what,
            short(&found),
            short(&wanted),
        )))
    }
}

pub fn expect_code<T>(what: &str, outcome: Result<T>, wanted: Code) -> Outcome {
    expect(what, outcome.err().map(|error| error.code), Some(wanted))
}
