//! Generates the Rust expressions that pass values to an API operation or a hand-written function.
//! The other generators of the spec compiler use it through `Scope`.
//!
//! A binding is one entry of a call's `with:`, such as `timeout: $timeout`. `$name` refers to an
//! argument of the command. `Scope` records which arguments are referred to, so that an unused one
//! fails the build.

use std::{cell::RefCell, collections::BTreeSet};

use indexmap::IndexMap;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use serde_yaml::Value;

use super::{
    Known,
    functions::Slot,
    shape::{Shape, field_ident},
    spec::Bindings,
    spec_error::{Result, SpecError, Within, find},
};

/// Returns the name of the generated Rust variable that holds `$name`.
pub fn local(name: &str) -> Ident {
    format_ident!("arg_{}", field_ident(name))
}

/// The names that a binding or a template may refer to.
#[derive(Clone)]
pub struct Scope<'a> {
    pub known: &'a Known,
    /// The command's arguments and any variables added by `with`, each with its type.
    pub variables: IndexMap<String, Shape>,
    /// The variables referred to so far. Clones of a scope share this set.
    pub used: &'a RefCell<BTreeSet<String>>,
}

impl Scope<'_> {
    /// Returns a copy of this scope with one more variable.
    pub fn with(&self, name: &str, shape: Shape) -> Self {
        let mut extended = self.clone();
        extended.variables.insert(name.into(), shape);
        extended
    }

    /// Returns a variable's Rust name and shape, and marks it as used. The `$` is optional.
    pub fn variable(&self, name: &str) -> Result<(Ident, &Shape)> {
        let name = name.trim_start_matches('$');
        let shape = find("argument", name, &self.variables)?;
        self.used.borrow_mut().insert(name.into());
        Ok((local(name), shape))
    }

    /// Generates an owned value of exactly the shape `wanted`. `value` is a `$argument`, a
    /// `{setting: KEY}`, a literal, a mapping of a record's fields, or a list of `$argument`s to
    /// merge into one object.
    pub fn value(&self, value: &Value, wanted: &Shape) -> Result<TokenStream> {
        if let Some(name) = variable_name(value) {
            let (local, shape) = self.variable(name)?;
            return owned(quote!(#local), shape, wanted).within(format!("`${name}`"));
        }
        if let Some(key) = value.get("setting").and_then(Value::as_str) {
            if !self.known.keys.iter().any(|known| known == key) {
                return Err(SpecError::unknown("setting", key, &self.known.keys));
            }
            let key = super::settings::key(key);
            return owned(
                quote!(ctx.settings()?.text(#key)?),
                &Shape::String.optional(),
                wanted,
            );
        }
        Ok(match (value, wanted) {
            (Value::Sequence(parts), Shape::Object) => {
                let local = |part| {
                    self.variable(variable_name(part).unwrap_or_default())
                        .map(|(local, _)| local)
                };
                let locals = parts.iter().map(local).collect::<Result<Vec<_>>>()?;
                quote!(crate::base::values::merge_objects([#(crate::base::values::to_json(&#locals)?),*])?)
            }
            (_, Shape::Optional(inner)) => {
                let inner = self.value(value, inner)?;
                quote!(Some(#inner))
            }
            (Value::Bool(boolean), Shape::Boolean) => quote!(#boolean),
            (Value::String(text), Shape::String) => quote!(String::from(#text)),
            (Value::Number(number), Shape::Integer) if number.is_i64() => literal(value)?,
            (Value::Mapping(_), Shape::Record(record)) => {
                let members = self.members(
                    "field",
                    &serde_yaml::from_value(value.clone())?,
                    &record.fields,
                )?;
                let rust = wanted.rust();
                let idents = record.fields.keys().map(|name| field_ident(name));
                quote!(#rust { #(#idents: #members,)* })
            }
            _ => {
                return Err(SpecError::new(
                    format!("the value is no {wanted}"),
                    "give a `$argument` or a literal of that type",
                ));
            }
        })
    }

    /// Generates one expression for each entry of `wanted`, in its order. An optional entry with no
    /// binding becomes `None`. `what` is the word for an entry in error messages.
    pub fn members(
        &self,
        what: &str,
        bindings: &Bindings,
        wanted: &IndexMap<String, Shape>,
    ) -> Result<Vec<TokenStream>> {
        for name in bindings.keys() {
            find(what, name, wanted)?;
        }
        let member = |(name, shape): (&String, &Shape)| match (bindings.get(name), shape) {
            (Some(value), _) => self.value(value, shape).within(format!("{what} `{name}`")),
            (None, Shape::Optional(_)) => {
                let rust = shape.rust();
                Ok(quote!(<#rust>::None))
            }
            (None, _) => Err(SpecError::new(
                format!("{what} `{name}` has no value"),
                "bind it under `with`",
            )),
        };
        wanted.iter().map(member).collect()
    }

    /// Generates a call of the platform API's client. The call evaluates to a `Result` of the
    /// `ResponseValue` of progenitor, the crate that generates that client.
    pub fn api_call(&self, id: &str, bindings: &Bindings) -> Result<TokenStream> {
        let inputs = &self.known.api.operations[id].inputs;
        let passed = self
            .members("parameter", bindings, inputs)?
            .into_iter()
            .zip(inputs.values());
        // progenitor's methods take numbers and booleans by value, and everything else by
        // reference.
        let passed = passed.map(|(value, shape)| match (shape, shape.without_optional()) {
            (_, Shape::Integer | Shape::Number | Shape::Boolean) => value,
            (Shape::Optional(_), Shape::String) => quote!(#value.as_deref()),
            (Shape::Optional(_), _) => quote!(#value.as_ref()),
            _ => quote!(&#value),
        });
        let method = field_ident(id);
        Ok(quote!(ctx.service()?.api.#method(#(#passed),*).await.map_err(crate::base::Error::from)))
    }

    /// Generates a call of an operation or handler. Each parameter takes the argument of the same
    /// name unless `with` binds it. So does each field of a parameter that is an input struct.
    pub fn function_call(&self, name: &str, bindings: &Bindings) -> Result<TokenStream> {
        let functions = &self.known.functions;
        let function = &functions.functions[name];
        let mut passed = Vec::new();
        let mut bindable = Vec::new();
        for parameter in &function.parameters {
            let value = match (
                parameter.name.as_str(),
                functions.input(name, &parameter.type_name),
            ) {
                // The surrounding generated code defines these three variables.
                ("ctx", _) => quote!(ctx),
                ("caller", _) => quote!(caller),
                ("feed", _) => quote!(&mut feed),
                (_, Some(input)) => {
                    let mut fields = Vec::new();
                    for field in &input.fields {
                        let ident = format_ident!("{}", field.name);
                        let value = self.slot(field, bindings, input.has_default)?;
                        fields.extend(value.map(|value| quote!(#ident: #value)));
                    }
                    bindable.extend(&input.fields);
                    let path = &input.path;
                    let borrow = parameter.by_reference.then(|| quote!(&));
                    let rest = input.has_default.then(|| quote!(..Default::default()));
                    quote!(#borrow #path { #(#fields,)* #rest })
                }
                (_, None) => {
                    bindable.push(parameter);
                    self.slot(parameter, bindings, parameter.type_name == "Option")?
                        .unwrap_or_else(|| quote!(None))
                }
            };
            passed.push(value);
        }
        if let Some(unknown) = bindings
            .keys()
            .find(|key| bindable.iter().all(|slot| slot.name != **key))
        {
            return Err(SpecError::unknown(
                "parameter",
                unknown,
                bindable.iter().map(|slot| &slot.name),
            ));
        }
        let path = &function.path;
        let await_suffix = function.is_async.then(|| quote!(.await));
        Ok(quote!(#path(#(#passed),*) #await_suffix))
    }

    /// Generates the value of one parameter or field. Returns `None` if it has no value and
    /// `may_stay_unbound` allows that.
    fn slot(
        &self,
        slot: &Slot,
        bindings: &Bindings,
        may_stay_unbound: bool,
    ) -> Result<Option<TokenStream>> {
        let same_name_argument = self
            .variables
            .contains_key(&slot.name)
            .then(|| Value::from(format!("${}", slot.name)));
        let value = match bindings.get(&slot.name).or(same_name_argument.as_ref()) {
            None | Some(Value::Null) if may_stay_unbound => return Ok(None),
            None => {
                let hint = "add an argument of that name, or bind it under `with`";
                return Err(SpecError::new(
                    format!("parameter `{}` has no value", slot.name),
                    hint,
                ));
            }
            Some(value) => match variable_name(value) {
                Some(name) => self.variable(name).map(|(local, _)| quote!(#local))?,
                None => literal(value)?,
            },
        };
        Ok(Some(if slot.by_reference {
            quote!(&#value)
        } else {
            quote!(#value.to_owned().into())
        }))
    }
}

/// Returns `name` if the value is the string `$name`.
fn variable_name(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix('$')
}

fn literal(value: &Value) -> Result<TokenStream> {
    let tokens = (value.as_bool().map(|boolean| quote!(#boolean)))
        .or_else(|| value.as_i64().map(|number| quote!((#number))))
        .or_else(|| value.as_str().map(|text| quote!(#text)));
    tokens.ok_or_else(|| {
        SpecError::new(
            "the value cannot be passed",
            "give a `$argument`, a string, a whole number or a boolean",
        )
    })
}

/// Generates a copy of a variable as plain data of the shape `wanted`. Validated types, such as a
/// sandbox reference, become strings.
pub fn owned(variable: TokenStream, shape: &Shape, wanted: &Shape) -> Result<TokenStream> {
    let each = |from, to| owned(quote!(value), from, to);
    Ok(match (shape, wanted) {
        (Shape::String, Shape::String) => quote!(#variable.to_string()),
        (Shape::Optional(from), Shape::Optional(to)) => {
            let each = each(from, to)?;
            quote!(#variable.as_ref().map(|value| #each))
        }
        (Shape::Optional(_), _) => {
            return Err(SpecError::new(
                "it may be absent, but a value is needed",
                "give the argument a `default`, or make it required",
            ));
        }
        (_, Shape::Optional(to)) => {
            let inner = owned(variable, shape, to)?;
            quote!(Some(#inner))
        }
        (Shape::List(from), Shape::List(to)) => {
            let each = each(from, to)?;
            quote!(#variable.iter().map(|value| #each).collect::<Vec<_>>())
        }
        _ if shape == wanted => quote!(#variable.clone()),
        _ => {
            return Err(SpecError::new(
                format!("{shape} is given where {wanted} is wanted"),
                "change the argument's `type`",
            ));
        }
    })
}
