//! `/v1/sign-in-codes` and `/v1/sign-in`, which `chatspool dashboard` and the page that it links to call in turn.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    access::Class,
    http::{
        answer::{Created, Json},
        call::Call,
    },
    model::{Error, ErrorCode},
};

#[derive(Serialize, JsonSchema)]
pub struct SignInCode {
    code: String,
}

pub async fn create_code(Call { services, .. }: Call) -> Result<Created<SignInCode>, Error> {
    let code = services.limits.keys.create_sign_in_code().await?;
    Ok(Created(SignInCode { code }))
}

#[derive(Serialize, JsonSchema)]
pub struct SignedIn {
    token: String,
}

/// The code comes in a header: in the URL it would be logged, and a body would let anyone keep a request open.
pub async fn redeem_code(call: Call) -> Result<Json<SignedIn>, Error> {
    let code = call.request.bearer().unwrap_or_default();
    let Some(token) = call.services.limits.keys.redeem_sign_in_code(code).await? else {
        call.spend(Class::Auth).await?;
        let message =
            "That sign-in link has been used, or is over five minutes old. `chatspool dashboard` prints a new one.";
        return Err(Error::new(ErrorCode::Unauthorized, message));
    };
    tracing::info!("a sign-in link was used");
    Ok(Json(SignedIn { token }))
}
