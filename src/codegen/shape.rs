//! The one description of data that API schemas, result types and arguments share, so that a
//! binding or a template can be checked against any of them.

use std::fmt;

use heck::ToSnakeCase;
use indexmap::IndexMap;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

#[derive(Clone, PartialEq)]
pub enum Shape {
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
    Map(Box<Shape>),
    Record(Record),
    /// An enum of the spec's `types`, by name.
    Enum(String),
}

#[derive(Clone, PartialEq)]
pub struct Record {
    pub name: String,
    pub from_api: bool,
    pub fields: IndexMap<String, Shape>,
    /// For a result type: the API's name for each field that has another.
    pub sources: IndexMap<String, String>,
}

impl Shape {
    pub fn optional(self) -> Self {
        Self::Optional(Box::new(self))
    }

    pub fn list(self) -> Self {
        Self::List(Box::new(self))
    }

    /// One entry of a map, as a template sees it.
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

    /// The shape once an absent value is ruled out.
    pub fn present(&self) -> &Self {
        match self {
            Self::Optional(inner) => inner,
            other => other,
        }
    }

    pub fn holds_secret(&self) -> bool {
        match self {
            Self::Secret => true,
            Self::Optional(inner) | Self::List(inner) | Self::Map(inner) => inner.holds_secret(),
            Self::Record(record) => record.fields.values().any(Self::holds_secret),
            _ => false,
        }
    }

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

/// As the spec writes it.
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

/// A field's name in Rust, spelt as progenitor spells it.
pub fn field_ident(name: &str) -> Ident {
    let snake = name.to_snake_case();
    syn::parse_str(&snake).unwrap_or_else(|_| format_ident!("{snake}_"))
}

/// `Some(value)` or `None`, as source text.
pub fn maybe(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}
