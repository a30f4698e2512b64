//! Evaluates the minijinja expressions (`take` and `from` in the spec) that pick a result's fields
//! out of an API reply. Generated commands call it. The spec compiler has already checked the
//! expressions' syntax, names and filters.

use std::sync::LazyLock;

use minijinja::{Environment, value::Serde};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::{Result, error, messages};

include!(concat!(env!("OUT_DIR"), "/filters.rs"));

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = environment();
    // A reply may omit a whole object. Make its fields undefined too, rather than an error.
    environment.set_undefined_behavior(minijinja::UndefinedBehavior::Chainable);
    environment
});

/// Returns a minijinja environment with the filters of `cli::filters`.
pub fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    add_filters(&mut environment);
    environment
}

/// Evaluates `expression` with the fields of `source` as variables, and `source` itself as `reply`.
/// A missing or null value becomes `T::default()`.
pub fn evaluate<T: DeserializeOwned + Default>(expression: &str, source: &Value) -> Result<T> {
    let value = match source.get(expression) {
        _ if expression == "reply" => source.clone(),
        Some(field) => field.clone(),
        None => {
            let whole = minijinja::Value::from(Serde(source));
            let fields = if source.is_object() {
                whole.clone()
            } else {
                minijinja::context! {}
            };
            let names = minijinja::context! { reply => whole, ..fields };
            let value = ENVIRONMENT
                .compile_expression(expression)
                .and_then(|compiled| compiled.eval(names));
            serde_json::to_value(value.map_err(error::malformed_reply)?)
                .map_err(error::malformed_reply)?
        }
    };
    if value.is_null() {
        return Ok(T::default());
    }
    // Discard serde's message, because it would quote the value, which may be a secret.
    serde_json::from_value(value)
        .map_err(|_| error::malformed_reply(messages::field_has_wrong_type(expression)))
}
