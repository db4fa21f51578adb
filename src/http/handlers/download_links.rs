//! `/v1/download-links`. A browser streams a file to disk only from a plain link, which can carry no header.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    http::{
        answer::{Created, Json},
        call::Call,
        download,
        query::NoQuery,
        request::url_with,
    },
    model::Error,
};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DownloadLink {
    /// Of an export or of the backup, relative, with its parameters.
    #[schemars(extend("examples" = ["/v1/backup"]))]
    url: String,
}

/// Whether the caller may have the file is decided when it is fetched.
pub async fn create(
    Call { services, caller, body: Json(asked), .. }: Call<(), NoQuery, Json<DownloadLink>>,
) -> Result<Created<DownloadLink>, Error> {
    let (path, query) = asked.url.split_once('?').unwrap_or((&asked.url, ""));
    if !download::is_path(path) {
        return Err(Error::invalid("`url` takes /v1/backup, or /v1/rooms/{videoId}/export and its parameters."));
    }
    let with_code = |code: &str| url_with(path, query, download::CODE, code);
    let code = services.limits.create_download_code(&caller, &with_code("")).await?;
    Ok(Created(DownloadLink { url: with_code(&code) }))
}
