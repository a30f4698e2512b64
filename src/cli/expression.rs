//! Evaluates the minijinja expressions by which a spec picks a result's fields out of a reply
//! (`take` and `from`). The spec compiler has checked their syntax, names and filters.

use std::sync::LazyLock;

use minijinja::{Environment, value::Serde};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::{Result, error, messages};

include!(concat!(env!("OUT_DIR"), "/filters.rs"));

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = environment();
    // A reply may leave out a whole object, and then each of its fields is absent too.
    environment.set_undefined_behavior(minijinja::UndefinedBehavior::Chainable);
    environment
});

/// A minijinja environment with the filters of `cli::filters`.
pub fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    add_filters(&mut environment);
    environment
}

/// Evaluates `expression` over the fields of `source`, which as a whole is called `reply`. An
/// absent value becomes the empty one of its type.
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
    // serde's own text would quote the value, which may be a secret.
    serde_json::from_value(value)
        .map_err(|_| error::malformed_reply(messages::field_has_wrong_type(expression)))
}
