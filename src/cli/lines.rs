//! Splits an answer into lines as it arrives.

/// No stored message comes near this.
const LONGEST_LINE: usize = 16 << 20;

#[derive(Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    /// The lines that this chunk completes.
    pub fn complete(&mut self, chunk: &[u8]) -> anyhow::Result<String> {
        anyhow::ensure!(self.0.len() <= LONGEST_LINE, "the server sent a line of more than 16 MiB");
        let Some(end) = memchr::memrchr(b'\n', chunk) else {
            self.0.extend_from_slice(chunk);
            return Ok(String::new());
        };
        let mut whole = std::mem::replace(&mut self.0, chunk[end + 1..].to_vec());
        whole.extend_from_slice(&chunk[..=end]);
        Ok(String::from_utf8_lossy(&whole).into_owned())
    }
}
