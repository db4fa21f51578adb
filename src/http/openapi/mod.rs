//! Makes `/openapi.json` from the table of routes and the types of their handlers. `document.json` holds the rest:
//! the title, the kinds of token and the headers.

mod errors;
mod schemas;

use schemars::Schema;
use serde_json::{Value, json};

use super::{
    endpoint::{Generators, Signature},
    extract::PathDocs,
    guard::Access,
    query::{self, Field},
    route::Route,
};

pub fn document(routes: &[Route]) -> Value {
    let mut document: Value = serde_json::from_str(include_str!("document.json")).expect("a test reads this file");
    let mut generators = schemas::generators();
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    for route in routes {
        document["paths"][route.path][route.method.as_str().to_lowercase()] = operation(route, &mut generators);
    }
    document["components"]["responses"] = errors::responses(&mut generators.answers);
    document["components"]["schemas"] = schemas::definitions(generators);
    document
}

fn operation(route: &Route, generators: &mut Generators) -> Value {
    let Signature { path, body, status, content } = (route.endpoint.signature)(generators);
    let query = (route.endpoint.query_schema)(&mut generators.requests);
    let mut operation = json!({
        "operationId": route.docs.id,
        "tags": [route.docs.tag],
        "summary": route.docs.summary,
        "security": security(route.policy.access),
        "parameters": parameters(route, path, query),
    });
    if let Some(body) = body {
        operation["requestBody"] = body;
    }

    let responses = &mut operation["responses"];
    responses[status.as_str()]["description"] = route.docs.success.into();
    if let Some(content) = content {
        responses[status.as_str()]["content"] = content;
    }
    let of_callers: &[u16] = if route.policy.access == Access::File { &[] } else { &[401, 403, 429] };
    let of_parameters: &[u16] = if route.is_api() { &[400] } else { &[] };
    for status in [&[413, 421, 500], of_callers, of_parameters, route.docs.other_statuses].concat() {
        responses[status.to_string()] = json!({ "$ref": format!("#/components/responses/{status}") });
    }
    operation
}

fn security(access: Access) -> Value {
    match access {
        Access::File | Access::Open => json!([]),
        Access::Room => json!([{}, { "key": [] }, { "keyInUrl": [] }, { "admin": [] }]),
        Access::SignInCode => json!([{ "signInCode": [] }]),
        Access::Key => json!([{ "key": [] }, { "admin": [] }]),
        Access::Admin => json!([{ "admin": [] }]),
    }
}

fn parameters(route: &Route, path: Option<PathDocs>, query: Schema) -> Vec<Value> {
    let name = route.segments().find_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = path.map(|PathDocs { description, example }| {
        let schema = json!({ "type": "string", "minLength": 1 });
        json!({ "name": name, "in": "path", "required": true, "description": description, "example": example, "schema": schema })
    });
    let in_header = route.is_stream().then(|| {
        let description = "The same as `after`, and it wins.";
        json!({ "name": "Last-Event-ID", "in": "header", "description": description, "schema": { "type": "string" } })
    });
    in_path.into_iter().chain(query::fields(query).map(query_parameter)).chain(in_header).collect()
}

fn query_parameter(Field { name, mut schema, repeats, .. }: Field) -> Value {
    schemas::remove_null(&mut schema);
    let mut parameter = json!({ "name": name, "in": "query" });
    for key in ["description", "example"] {
        if let Some(value) = schema.as_object_mut().and_then(|schema| schema.remove(key)) {
            parameter[key] = value;
        }
    }
    if schema["type"] == "array" {
        // A list that does not repeat has commas.
        parameter["explode"] = repeats.into();
    }
    parameter["schema"] = schema;
    parameter
}
