//! `/openapi.json`. The files beside this one say what each route does. Who may call it and how it may be refused come
//! from the table of routes, which the guard goes by too.

use std::sync::LazyLock;

use bytes::Bytes;
use serde_json::{Value, json};

use super::Call;
use crate::{
    http::{
        Access, ROUTES, When,
        reply::{self, Response},
    },
    model::Error,
};

pub async fn show(_: Call) -> Result<Response, Error> {
    static DOCUMENT: LazyLock<Bytes> = LazyLock::new(|| document().to_string().into());
    Ok(reply::with_body("application/json", DOCUMENT.clone()))
}

fn document() -> Value {
    let parse = |text| serde_json::from_str::<Value>(text).expect("a test reads these files");
    let mut document = parse(include_str!("openapi/document.json"));
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document["paths"] = parse(include_str!("openapi/paths.json"));
    document["components"]["schemas"] = parse(include_str!("openapi/schemas.json"));

    for route in ROUTES.iter().filter(|route| route.when == When::Always) {
        let operation = &mut document["paths"][route.path][route.method.as_str().to_lowercase()];
        operation["security"] = match route.access {
            Access::File | Access::Open => json!([]),
            Access::Room => json!([{}, { "key": [] }, { "keyInUrl": [] }, { "admin": [] }]),
            Access::Key => json!([{ "key": [] }, { "admin": [] }]),
            Access::Admin => json!([{ "admin": [] }]),
        };
        let of_callers: &[_] = if route.access == Access::File { &[] } else { &["401", "403", "429"] };
        for status in ["413", "421", "500"].iter().chain(of_callers) {
            operation["responses"][status] = json!({ "$ref": format!("#/components/responses/{status}") });
        }
    }
    document
}
