//! `/v1/backup`.

use std::io::Seek;

use http::header;
use tokio_util::io::ReaderStream;

use crate::{
    http::{answer::media_answer, call::Call, download},
    model::Error,
    store::{FILE_NAME, StoreError},
};

media_answer!(StoreFile: "application/octet-stream");

/// The copy is made beside the store first, so that a slow download pins nothing in it. The file has no name, and
/// is gone however the request ends.
pub async fn download(Call { services, .. }: Call) -> Result<StoreFile, Error> {
    let copy = async {
        let mut file = tempfile::tempfile_in(&services.folder)?;
        // Twice the floor, which is where the first rooms would pause.
        services.store.back_up(file.try_clone()?, services.min_free_space.saturating_mul(2)).await?;
        file.rewind()?;
        Ok::<_, StoreError>((file.metadata()?.len(), file))
    };
    let (len, file) = copy.await?;
    tracing::info!(size = %bytesize::ByteSize(len), "made a backup");
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 256 << 10);
    let mut response = download::response(FILE_NAME, "application/octet-stream", chunks);
    response.headers_mut().insert(header::CONTENT_LENGTH, len.into());
    Ok(StoreFile(response))
}
