//! Reads a query string into the struct that a handler names.
//!
//! Each field of such a struct is a filter or a target, unless it is marked `#[schemars(transform = not_a_filter)]`.
//! Every other `/v1` route refuses those, since ignoring one would answer with more than was asked for.
//!
//! warp's own `query` filter drops the reason for a refusal, and takes neither empty nor repeated parameters.

use std::{cell::LazyCell, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned},
};
use serde_json::{Map, Value, json};

use super::request::Request;
use crate::model::Error;

const NOT_A_FILTER: &str = "x-not-a-filter";

pub trait FromQuery: DeserializeOwned + JsonSchema {}

impl<T: DeserializeOwned + JsonSchema> FromQuery for T {}

#[derive(Deserialize, JsonSchema)]
pub struct NoQuery {}

/// A filter with two values is refused. Of any other parameter the first counts, and unknown ones are ignored.
pub fn parse<Q: FromQuery>(request: &Request, unsupported: &[String]) -> Result<Q, Error> {
    Q::deserialize(parameters::<Q>(request, unsupported)?).map_err(|error| {
        let text = error.to_string();
        serde_json::from_str(&text).unwrap_or_else(|_| Error::invalid(text))
    })
}

fn parameters<Q: FromQuery>(request: &Request, unsupported: &[String]) -> Result<Value, Error> {
    // Few requests need the schema.
    let filters = LazyCell::new(|| filter_names(Q::json_schema));
    let mut parameters = Map::new();
    for (name, value) in request.given_params() {
        if unsupported.iter().any(|unsupported| *unsupported == name) {
            let message = format!("This route cannot go by `{name}`. Leave it out; /openapi.json lists what it takes.");
            return Err(Error::invalid(message));
        }
        let first = parameters.entry(&*name).or_insert_with(|| Value::from(&*value));
        if *first != *value && filters.iter().any(|filter| *filter == name) {
            return Err(Error::invalid(format!("This route takes `{name}` only once.")));
        }
    }
    Ok(parameters.into())
}

/// For `deserialize_with`, on a field whose type explains what is wrong with a text.
pub fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = Error>>(text: D) -> Result<Option<T>, D::Error> {
    // serde's errors hold only text, so ours travels as JSON, to keep its code.
    String::deserialize(text)?.parse().map(Some).map_err(|error: Error| de::Error::custom(json!(error)))
}

/// Marks a parameter that shapes an answer, and that other routes may therefore ignore.
pub fn not_a_filter(schema: &mut Schema) {
    schema.insert(NOT_A_FILTER.into(), true.into());
}

pub struct Field {
    pub name: String,
    pub schema: Value,
    is_filter: bool,
}

pub fn fields(query_schema: Schema) -> impl Iterator<Item = Field> {
    let properties = query_schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    properties.into_iter().map(|(name, mut schema)| {
        let mark = schema.as_object_mut().and_then(|schema| schema.remove(NOT_A_FILTER));
        Field { name, schema, is_filter: mark.is_none() }
    })
}

pub fn filter_names(query_schema: fn(&mut SchemaGenerator) -> Schema) -> Vec<String> {
    let fields = fields(query_schema(&mut SchemaGenerator::default()));
    fields.filter(|field| field.is_filter).map(|field| field.name).collect()
}
