//! `/v1/authors`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    http::{
        answer::Json,
        call::{Call, uncancellable},
    },
    model::{AuthorId, Error},
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErasedAuthor {
    author_id: String,
    /// How many stored messages are now `erased`.
    erased: u64,
    /// How many rooms they are in.
    rooms: u64,
}

pub async fn erase(Call { services, path: author, .. }: Call<AuthorId>) -> Result<Json<ErasedAuthor>, Error> {
    let erase = async move {
        let _lock = services.lock_erasure().await;
        let erased = services.eraser.erase(author.as_str()).await?;
        // A viewer who comes after this answer must not find them in a window.
        services.hub.flush().await;
        Ok(ErasedAuthor { author_id: author.to_string(), erased: erased.messages, rooms: erased.rooms })
    };
    uncancellable(erase).await.map(Json)
}
