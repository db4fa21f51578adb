//! Holds JSON to the schemas of an OpenAPI document, more strictly than a validator would: a field that no schema
//! describes is a mismatch too. Formats and bounds are left to schemathesis.

use serde_json::Value;

pub struct Document(pub Value);

impl Document {
    pub fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        match node["$ref"].as_str() {
            Some(target) => self.0.pointer(&target[1..]).unwrap_or_else(|| panic!("nothing is at {target}")),
            None => node,
        }
    }

    #[track_caller]
    pub fn assert_fits(&self, schema: &Value, value: &Value) {
        self.check(schema, value).unwrap_or_else(|why| panic!("{why}, in {value}"));
    }

    fn check(&self, schema: &Value, value: &Value) -> Result<(), String> {
        let schema = self.resolve(schema);
        if let Some(choices) = schema["anyOf"].as_array() {
            return choices.iter().map(|choice| self.check(choice, value)).reduce(Result::or).unwrap();
        }
        let parts: Vec<_> = listed(&schema["allOf"]).map(|part| self.resolve(part)).chain([schema]).collect();
        for part in &parts {
            let is_of = |kind: &Value| kind == kind_of(value) || (kind == "number" && value.is_number());
            if !part["type"].is_null() && !listed(&part["type"]).chain([&part["type"]]).any(is_of) {
                return Err(format!("{value} is not of type {}", part["type"]));
            }
            if part["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
                return Err(format!("{value} is none of {}", part["enum"]));
            }
            if let Some(name) = listed(&part["required"]).find(|name| value.get(name.as_str().unwrap()).is_none()) {
                return Err(format!("{name} is missing"));
            }
        }
        // One that names no type takes anything.
        if parts.iter().all(|part| part["type"].is_null()) {
            return Ok(());
        }
        listed(value).try_for_each(|item| self.check(&schema["items"], item))?;
        for (name, field) in value.as_object().into_iter().flatten() {
            let described =
                parts.iter().filter_map(|part| part["properties"].get(name).or(part.get("additionalProperties")));
            let mut described = described.peekable();
            described.peek().ok_or(format!("{name:?} is not described"))?;
            described.try_for_each(|schema| self.check(schema, field))?;
        }
        Ok(())
    }
}

pub fn listed(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
