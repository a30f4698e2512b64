//! Compiles the result types that command files declare under `types:` into the structs and enums
//! of `base::results`. It also generates the code with which `calls` converts a typed API reply
//! into such a result.

use heck::ToUpperCamelCase;
use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{
    shape::{Record, Shape, field_ident},
    spec::{CommandFile, Type},
    spec_error::{Result, SpecError, Within, ensure, find},
};

/// The types that the spec may use without declaring them.
const BUILT_IN: [Shape; 7] = [
    Shape::String,
    Shape::Integer,
    Shape::Number,
    Shape::Boolean,
    Shape::Time,
    Shape::Json,
    Shape::Object,
];

#[derive(Default)]
pub struct Types {
    shapes: IndexMap<String, Shape>,
    /// The generated definition of each declared struct and enum.
    structs: Vec<TokenStream>,
}

impl Types {
    pub fn collect(files: &[CommandFile]) -> Result<Self> {
        let mut types = Self {
            shapes: BUILT_IN.map(|shape| (shape.to_string(), shape)).into(),
            structs: Vec::new(),
        };
        let mut unresolved: Vec<_> = files
            .iter()
            .flat_map(|file| file.types.iter().map(move |t| (file, t)))
            .collect();
        // A type may use one from any file, so retry those that fail. If a pass resolves none of
        // them, its first error is real.
        while !unresolved.is_empty() {
            let before = unresolved.len();
            let mut first_error = None;
            unresolved.retain(|(file, (name, declared))| {
                let added = types
                    .add(name, declared)
                    .within(format!("type `{name}`"))
                    .within(&file.name);
                added
                    .map_err(|error| _ = first_error.get_or_insert(error))
                    .is_err()
            });
            if let Some(error) = first_error.filter(|_| unresolved.len() == before) {
                return Err(error);
            }
        }
        Ok(types)
    }

    /// Checks and adds one declared type. Fails, with nothing added, if it uses a type that has not
    /// been added yet.
    fn add(&mut self, name: &str, declared: &Type) -> Result<()> {
        ensure(
            !self.shapes.contains_key(name),
            "the name is taken",
            "rename one of the two types",
        )?;
        ensure(
            syn::parse_str::<syn::Ident>(name).is_ok(),
            "the name is no identifier",
            "write it in CamelCase",
        )?;
        ensure(
            declared.fields.is_empty() != declared.values.is_empty(),
            "it needs one form",
            "give `fields` or `enum`",
        )?;
        if !declared.values.is_empty() {
            self.structs.push(enumeration(name, declared)?);
            self.shapes.insert(name.into(), Shape::Enum(name.into()));
            return Ok(());
        }
        let mut record = Record {
            name: name.into(),
            from_api: false,
            fields: IndexMap::new(),
            sources: IndexMap::new(),
        };
        let mut members = Vec::new();
        for (key, field) in &declared.fields {
            let shape = self.parse(&field.shape).within(format!("field `{key}`"))?;
            let ident = field_ident(key);
            let rust = shape.rust();
            let about = field.about.iter();
            let serde = match shape {
                _ if field.flatten => quote!(flatten),
                Shape::Optional(_) => {
                    quote!(rename = #key, default, skip_serializing_if = "Option::is_none")
                }
                _ => quote!(rename = #key),
            };
            members.push(quote!(#(#[doc = #about])* #[serde(#serde)] pub #ident: #rust));
            record.fields.insert(key.clone(), shape);
            record
                .sources
                .extend(field.from.clone().map(|source| (key.clone(), source)));
        }
        let ident = format_ident!("{name}");
        let about = &declared.about;
        self.structs.push(quote! {
            #[doc = #about]
            #[derive(Clone, Debug, Default, serde::Serialize, schemars::JsonSchema)]
            pub struct #ident { #(#members,)* }
        });
        self.shapes.insert(name.into(), Shape::Record(record));
        Ok(())
    }

    /// Parses a type as the spec writes it: `Name`, `list<T>`, `map<T>` or `T?`.
    pub fn parse(&self, text: &str) -> Result<Shape> {
        let inside = |opening| text.strip_prefix(opening)?.strip_suffix('>');
        if let Some(inner) = text.strip_suffix('?') {
            Ok(self.parse(inner)?.optional())
        } else if let Some(inner) = inside("list<") {
            Ok(self.parse(inner)?.list())
        } else if let Some(inner) = inside("map<") {
            Ok(Shape::Map(Box::new(self.parse(inner)?)))
        } else {
            find("type", text, &self.shapes).cloned()
        }
    }

    pub fn structs(&self) -> TokenStream {
        self.structs.iter().cloned().collect()
    }
}

/// Generates a Rust enum that is serialized and displayed as the declared values. An `open` enum
/// keeps unknown values in `Other`.
fn enumeration(name: &str, declared: &Type) -> Result<TokenStream> {
    let Type {
        about,
        values,
        open,
        ..
    } = declared;
    let variant = |value: &String| super::sentences::ident(&value.to_upper_camel_case());
    let variants = values.iter().map(variant).collect::<Result<Vec<_>>>()?;
    let ident = format_ident!("{name}");
    let first = &variants[0];
    let other_variant = open.then(|| {
        quote!(
            #[serde(untagged)]
            Other(String),
        )
    });
    let other_text = open.then(|| quote!(Self::Other(text) => text,));
    let default = if *open {
        quote!(Self::Other(String::new()))
    } else {
        quote!(Self::#first)
    };
    let from_text = open.then(|| quote! {
        impl From<&str> for #ident {
            fn from(text: &str) -> Self { match text { #(#values => Self::#variants,)* _ => Self::Other(text.into()) } }
        }
    });
    let copy = (!open).then(|| quote!(Copy,));
    // An open enum's schema must admit every string, so its values are only examples there.
    let keyword = if *open { "examples" } else { "enum" };
    Ok(quote! {
        #[doc = #about]
        #[derive(Clone, #copy Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum #ident { #(#[serde(rename = #values)] #variants,)* #other_variant }
        impl #ident {
            pub fn as_str(&self) -> &str {
                match self { #(Self::#variants => #values,)* #other_text }
            }
        }
        #from_text
        #[allow(clippy::derivable_impls)]
        impl Default for #ident {
            fn default() -> Self { #default }
        }
        impl std::fmt::Display for #ident {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { f.write_str(self.as_str()) }
        }
        impl schemars::JsonSchema for #ident {
            fn schema_name() -> std::borrow::Cow<'static, str> { #name.into() }
            fn inline_schema() -> bool { true }
            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "description": #about, #keyword: [#(#values),*]})
            }
        }
    })
}

/// Generates an expression that converts `value` from the shape `from` to the shape `to`. If the
/// reply omits a value that is not optional in the result, the result gets the type's default.
pub fn convert(value: TokenStream, from: &Shape, to: &Shape) -> Result<TokenStream> {
    let inner = |from, to| convert(quote!(value), from, to);
    Ok(match (from, to) {
        _ if from == to => value,
        (_, Shape::Nothing) => quote!(drop(#value)),
        (Shape::Optional(from), Shape::Optional(to)) => {
            let inner = inner(from, to)?;
            quote!(#value.map(|value| #inner))
        }
        (Shape::Optional(from), to) => {
            let inner = inner(from, to)?;
            quote!(#value.map(|value| #inner).unwrap_or_default())
        }
        (from, Shape::Optional(to)) => {
            let inner = convert(value, from, to)?;
            quote!(Some(#inner))
        }
        (Shape::List(from), Shape::List(to)) => {
            let inner = inner(from, to)?;
            quote!(#value.into_iter().map(|value| #inner).collect::<Vec<_>>())
        }
        (Shape::Record(source), Shape::Record(target)) => {
            let mut members = Vec::new();
            for (name, shape) in &target.fields {
                let origin = target.sources.get(name).unwrap_or(name);
                let (origin, mask) = match origin.strip_suffix(" | masked") {
                    Some(origin) => (origin, quote!(.map(crate::base::values::masked))),
                    None => (origin.as_str(), quote!()),
                };
                let ident = field_ident(name);
                let origin_ident = field_ident(origin);
                let filled = find(&format!("field of {}", source.name), origin, &source.fields)
                    .and_then(|found| {
                        convert(quote!(source.#origin_ident.clone() #mask), found, shape)
                    })
                    .within(format!("result field `{}.{name}`", target.name))?;
                members.push(quote!(#ident: #filled));
            }
            let rust = to.rust();
            quote!({ let source = #value; #rust { #(#members,)* } })
        }
        _ => {
            return Err(SpecError::new(
                format!("{from} is given where {to} is wanted"),
                "make the two types agree",
            ));
        }
    })
}
