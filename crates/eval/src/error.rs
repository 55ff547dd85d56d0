//! Why an evaluation, or one of its cases, could not start.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    hint: Option<String>,
}

impl Error {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), hint: None }
    }

    pub(crate) fn with_hint(self, hint: &str) -> Self {
        Self { hint: Some(hint.to_owned()), ..self }
    }

    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// The message and the hint on one line.
    pub(crate) fn format_with_hint(&self) -> String {
        self.hint().map_or_else(|| self.to_string(), |hint| format!("{self}; {hint}"))
    }
}

impl From<firstpass_change::Error> for Error {
    fn from(error: firstpass_change::Error) -> Self {
        Self { hint: error.hint().map(Into::into), ..Self::new(&error) }
    }
}

impl From<firstpass_review::Error> for Error {
    fn from(error: firstpass_review::Error) -> Self {
        Self { hint: error.hint().map(Into::into), ..Self::new(&error) }
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::new(format!("cannot read {}: {cause}", path.display())))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(format!("{} is over the limit of 256 MiB", path.display())));
    }
    Ok(firstpass_change::decode_text(&bytes))
}
