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
const REPEATS: &str = "x-repeats";

pub trait FromQuery: DeserializeOwned + JsonSchema {}

impl<T: DeserializeOwned + JsonSchema> FromQuery for T {}

#[derive(Deserialize, JsonSchema)]
pub struct NoQuery {}

/// A filter with two values is refused, unless it is marked `repeats`. Of any other parameter the first counts, and
/// unknown ones are ignored.
pub fn parse<Q: FromQuery>(request: &Request, unsupported: &[String]) -> Result<Q, Error> {
    Q::deserialize(parameters::<Q>(request, unsupported)?).map_err(|error| {
        let text = error.to_string();
        serde_json::from_str(&text).unwrap_or_else(|_| Error::invalid(text))
    })
}

fn parameters<Q: FromQuery>(request: &Request, unsupported: &[String]) -> Result<Value, Error> {
    // Few requests need the schema.
    let known = LazyCell::new(|| fields(Q::json_schema(&mut SchemaGenerator::default())).collect::<Vec<_>>());
    let mut parameters = Map::new();
    for (name, value) in request.given_params() {
        if unsupported.iter().any(|unsupported| *unsupported == name) {
            let message = format!("This route cannot go by `{name}`. Leave it out; /openapi.json lists what it takes.");
            return Err(Error::invalid(message));
        }
        let first = parameters.entry(&*name).or_insert_with(|| Value::from(&*value));
        if *first == *value {
            continue;
        }
        match (known.iter().find(|field| field.name == name), first) {
            (_, Value::Array(values)) => values.push(value.into()),
            (Some(field), first) if field.repeats => *first = json!([first, value]),
            (Some(field), _) if field.is_filter => {
                return Err(Error::invalid(format!("This route takes `{name}` only once.")));
            }
            _ => {}
        }
    }
    Ok(parameters.into())
}

/// For `deserialize_with`, on a field whose type explains what is wrong with a text.
pub fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = Error>>(text: D) -> Result<Option<T>, D::Error> {
    String::deserialize(text)?.parse().map(Some).map_err(to_serde)
}

/// For `deserialize_with`, on a field that is marked `repeats`.
pub fn repeated<'de, D: Deserializer<'de>>(values: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(values)? {
        Value::String(only) => Ok(vec![only]),
        several => Vec::deserialize(several).map_err(de::Error::custom),
    }
}

/// Like `repeated`, and each value may be a list with commas. What is named twice counts once.
pub fn listed<'de, D: Deserializer<'de>, T: FromStr<Err = Error> + PartialEq>(lists: D) -> Result<Vec<T>, D::Error> {
    let mut items = Vec::new();
    for list in repeated(lists)? {
        // Commas alone are read as an item, and refused: to leave the filter out would give more than was asked for.
        let texts = list.trim_matches([',', ' ']).split(',').map(str::trim);
        for (_, text) in texts.enumerate().filter(|(place, text)| *place == 0 || !text.is_empty()) {
            let item = text.parse().map_err(to_serde)?;
            if !items.contains(&item) {
                items.push(item);
            }
        }
    }
    Ok(items)
}

/// serde's errors hold only text, so ours travels as JSON, to keep its code.
fn to_serde<E: de::Error>(error: Error) -> E {
    E::custom(json!(error))
}

/// Marks a parameter that may be given several times.
pub fn repeats(schema: &mut Schema) {
    schema.insert(REPEATS.into(), true.into());
}

/// Marks a parameter that shapes an answer, and that other routes may therefore ignore.
pub fn not_a_filter(schema: &mut Schema) {
    schema.insert(NOT_A_FILTER.into(), true.into());
}

pub struct Field {
    pub name: String,
    pub schema: Value,
    pub repeats: bool,
    is_filter: bool,
}

pub fn fields(query_schema: Schema) -> impl Iterator<Item = Field> {
    let properties = query_schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    properties.into_iter().map(|(name, mut schema)| {
        let mut take_mark = |mark| schema.as_object_mut().and_then(|schema| schema.remove(mark)).is_some();
        Field { name, repeats: take_mark(REPEATS), is_filter: !take_mark(NOT_A_FILTER), schema }
    })
}

pub fn filter_names(query_schema: fn(&mut SchemaGenerator) -> Schema) -> Vec<String> {
    let fields = fields(query_schema(&mut SchemaGenerator::default()));
    fields.filter(|field| field.is_filter).map(|field| field.name).collect()
}
