//! `/v1/backup`.

use std::io::Cursor;

use http::header;
use tokio_util::{either::Either, io::ReaderStream};

use crate::{
    http::{answer::media_answer, call::Call, download},
    model::Error,
    store::{Backup, FILE_NAME, StoreError},
};

media_answer!(StoreFile: "application/octet-stream");

/// The copy is made first, so that a slow download pins nothing in the store.
pub async fn download(Call { services, .. }: Call) -> Result<StoreFile, Error> {
    let folders = vec![services.folder.clone(), std::env::temp_dir()];
    // Twice the floor, which is where the first rooms would pause.
    let (len, copy) = match services.store.back_up(folders, services.min_free_space.saturating_mul(2)).await? {
        Backup::File(file) => {
            (file.metadata().map_err(StoreError::from)?.len(), Either::Left(tokio::fs::File::from_std(file)))
        }
        Backup::Memory(bytes) => (bytes.len() as u64, Either::Right(Cursor::new(bytes))),
    };
    tracing::info!(size = %bytesize::ByteSize(len), "made a backup");
    let chunks = ReaderStream::with_capacity(copy, 256 << 10);
    let mut response = download::response(FILE_NAME, "application/octet-stream", chunks);
    response.headers_mut().insert(header::CONTENT_LENGTH, len.into());
    Ok(StoreFile(response))
}
