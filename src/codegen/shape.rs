//! Defines `Shape`, the spec compiler's representation of a data type. API schemas, result types
//! and arguments are all converted to it, so that a binding or a template can be checked against
//! any of them.

use std::fmt;

use heck::ToSnakeCase;
use indexmap::IndexMap;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

#[derive(Clone, PartialEq)]
pub enum Shape {
    /// No value, like Rust's `()`.
    Nothing,
    String,
    Secret,
    Integer,
    Number,
    Boolean,
    Time,
    /// Any JSON value.
    Json,
    /// Any JSON object.
    Object,
    Optional(Box<Shape>),
    List(Box<Shape>),
    /// A map from strings to values of this shape.
    Map(Box<Shape>),
    Record(Record),
    /// An enum of the spec's `types`, by name.
    Enum(String),
}

/// A struct with named fields.
#[derive(Clone, PartialEq)]
pub struct Record {
    pub name: String,
    /// Whether an API defines the struct. Otherwise the spec's `types` do.
    pub from_api: bool,
    pub fields: IndexMap<String, Shape>,
    /// Maps each field of a result type that has a `from` to that field name or expression.
    pub sources: IndexMap<String, String>,
}

impl Shape {
    pub fn optional(self) -> Self {
        Self::Optional(Box::new(self))
    }

    pub fn list(self) -> Self {
        Self::List(Box::new(self))
    }

    /// Returns the shape of one map entry as a template sees it: a record of `key` and `value`.
    pub fn entry(value: &Self) -> Self {
        let fields = [
            ("key".into(), Self::String),
            ("value".into(), value.clone()),
        ]
        .into();
        Self::Record(Record {
            name: "Entry".into(),
            from_api: false,
            fields,
            sources: IndexMap::new(),
        })
    }

    /// Returns the shape inside an `Optional`, or else the shape itself.
    pub fn without_optional(&self) -> &Self {
        match self {
            Self::Optional(inner) => inner,
            other => other,
        }
    }

    pub fn contains_secret(&self) -> bool {
        match self {
            Self::Secret => true,
            Self::Optional(inner) | Self::List(inner) | Self::Map(inner) => inner.contains_secret(),
            Self::Record(record) => record.fields.values().any(Self::contains_secret),
            _ => false,
        }
    }

    /// Generates the Rust type for this shape.
    pub fn rust(&self) -> TokenStream {
        let wrap = |outer: TokenStream, inner: &Self| {
            let inner = inner.rust();
            quote!(#outer #inner>)
        };
        match self {
            Self::Nothing => quote!(()),
            Self::String => quote!(String),
            Self::Secret => quote!(crate::base::Secret),
            Self::Integer => quote!(i64),
            Self::Number => quote!(f64),
            Self::Boolean => quote!(bool),
            Self::Time => quote!(crate::base::Timestamp),
            Self::Json => quote!(serde_json::Value),
            Self::Object => quote!(serde_json::Map<String, serde_json::Value>),
            Self::Optional(inner) => wrap(quote!(Option<), inner),
            Self::List(inner) => wrap(quote!(Vec<), inner),
            Self::Map(inner) => wrap(quote!(std::collections::BTreeMap < String,), inner),
            Self::Enum(name) => {
                let name = format_ident!("{name}");
                quote!(crate::base::results::#name)
            }
            Self::Record(record) => {
                let name = format_ident!("{}", record.name);
                if record.from_api {
                    quote!(crate::client::api::types::#name)
                } else {
                    quote!(crate::base::results::#name)
                }
            }
        }
    }
}

/// Formats a shape as the spec writes it, such as `list<string>`.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("nothing"),
            Self::String => f.write_str("string"),
            Self::Secret => f.write_str("secret"),
            Self::Integer => f.write_str("integer"),
            Self::Number => f.write_str("number"),
            Self::Boolean => f.write_str("boolean"),
            Self::Time => f.write_str("time"),
            Self::Json => f.write_str("json"),
            Self::Object => f.write_str("object"),
            Self::Optional(inner) => write!(f, "{inner}?"),
            Self::List(inner) => write!(f, "list<{inner}>"),
            Self::Map(inner) => write!(f, "map<{inner}>"),
            Self::Record(record) => f.write_str(&record.name),
            Self::Enum(name) => f.write_str(name),
        }
    }
}

/// Returns a field's name in Rust: snake case, with `_` after a keyword. This must match
/// progenitor, which generates the API's structs.
pub fn field_ident(name: &str) -> Ident {
    let snake = name.to_snake_case();
    syn::parse_str(&snake).unwrap_or_else(|_| format_ident!("{snake}_"))
}

/// Generates `Some(value)` or `None`. `quote!` alone would write the bare value or nothing.
pub fn option_tokens(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}
