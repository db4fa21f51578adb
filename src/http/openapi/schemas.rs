//! The named schemas, in the forms that code generators take best.

use schemars::{
    Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

use crate::http::endpoint::Generators;

pub fn generators() -> Generators {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    Generators {
        requests: settings.clone().for_deserialize().into_generator(),
        answers: settings.for_serialize().into_generator(),
    }
}

pub fn definitions(Generators { mut requests, mut answers }: Generators) -> Value {
    let mut of_answers = answers.take_definitions(false);
    for schema in of_answers.values_mut().filter_map(|schema| <&mut Schema>::try_from(schema).ok()) {
        RecursiveTransform(absent_is_not_null).transform(schema);
    }
    let mut definitions = requests.take_definitions(false);
    definitions.extend(of_answers);
    for schema in definitions.values_mut().filter_map(|schema| <&mut Schema>::try_from(schema).ok()) {
        RecursiveTransform(as_plain_enum).transform(schema);
    }
    definitions.into()
}

/// A field that an answer may leave out is left out in place of being null.
fn absent_is_not_null(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, property) in properties.filter(|(name, _)| !required.contains(&json!(name))) {
        remove_null(property);
    }
}

/// Turns the schema of an `Option<T>` into that of `T`.
pub fn remove_null(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    if let Some([kind, null]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice)
        && null == "null"
    {
        schema.insert("type".into(), kind.clone());
    }
    if let Some([Value::Object(inner), null]) = schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && null["type"] == "null"
    {
        for (key, value) in inner.clone() {
            schema.entry(key).or_insert(value);
        }
        schema.remove("anyOf");
    }
}

/// schemars makes a `oneOf` of an enum whose variants have comments.
fn as_plain_enum(schema: &mut Schema) {
    let Some(variants) = schema.get("oneOf").and_then(Value::as_array) else { return };
    let names_of =
        |variant: &Value| variant.get("const").map(|name| vec![name.clone()]).or(variant["enum"].as_array().cloned());
    if let Some(names) = variants.iter().map(names_of).collect::<Option<Vec<_>>>() {
        schema.remove("oneOf");
        schema.insert("type".into(), "string".into());
        schema.insert("enum".into(), names.concat().into());
    }
}
