//! The fixture and assertions that the cases of `provider test` share. The fixture, [`Bench`],
//! creates sandboxes and remembers them, so that the runner can remove them at the end.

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

/// Why a case did not pass.
pub enum CaseError {
    Failed(String),
    Skipped(String),
}

pub type Outcome<T = ()> = Result<T, CaseError>;

impl From<Error> for CaseError {
    fn from(error: Error) -> Self {
        Self::Failed(error.summary())
    }
}

impl From<api::Error<()>> for CaseError {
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

    /// Creates a sandbox for one case alone.
    pub async fn fresh(&self) -> Result<Sandbox> {
        let sandbox = self.service.sandbox(
            &lifecycle::create(self.ctx, "base", &Lifecycle::default(), &Pairs::new()).await?,
        )?;
        self.created.borrow_mut().push(sandbox.id.clone());
        Ok(sandbox)
    }

    /// Returns the shared sandbox, creating it on first use. A case that uses it must leave it
    /// usable for the next.
    pub async fn shared(&self) -> Result<Sandbox> {
        self.shared.get_or_init(|| self.fresh()).await.clone()
    }

    /// Removes every sandbox that the cases created.
    pub async fn clear(&self) {
        for id in self.created.take() {
            if let Err(cause) = crate::ops::sandbox::lifecycle::remove(self.ctx, &id).await {
                self.ctx.out.warn(messages::removal_failed(id, cause));
            }
        }
    }
}

/// Fails the case unless `found` equals `wanted`. `what` names the value in the report.
pub fn expect<A: PartialEq<B> + Debug, B: Debug>(what: &str, found: A, wanted: B) -> Outcome {
    let abbreviate = |value: &dyn Debug| format!("{value:?}").chars().take(120).collect::<String>();
    if found == wanted {
        Ok(())
    } else {
        Err(CaseError::Failed(messages::case_differs(
            what,
            abbreviate(&found),
            abbreviate(&wanted),
        )))
    }
}

/// Fails the case unless `outcome` is an error with the code `wanted`.
pub fn expect_code<T>(what: &str, outcome: Result<T>, wanted: Code) -> Outcome {
    expect(what, outcome.err().map(|error| error.code), Some(wanted))
}
