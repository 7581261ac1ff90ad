//! Reading text files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::{Error, Result};
use super::limits;
use super::source::SourceFile;

/// UTF-8 from `bytes`, which a byte-order mark may declare to be UTF-16.
pub fn decoded<R: Read>(bytes: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn cannot(verb: &str, path: &Path, cause: io::Error) -> Error {
    Error::new(format!("cannot {verb} {}: {cause}", path.display()))
}

/// The extension in lower case, or an empty string.
pub fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref().extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn read(path: &Path) -> Result<Arc<SourceFile>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| decoded(file).take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| cannot("read", path, cause))?;
    let name = path.display().to_string();
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(Error::new(format!("{name} is larger than the limit of {} MiB", limits::FILE_BYTES >> 20)));
    }
    Ok(SourceFile::new(&name, as_text(&bytes, &name, 1)?))
}

/// `bytes` as text. They begin at `first_line` of the file `name`.
pub fn as_text<'a>(bytes: &'a [u8], name: &str, first_line: usize) -> Result<&'a str> {
    std::str::from_utf8(bytes).map_err(|cause| {
        let file = SourceFile::excerpt(name, &String::from_utf8_lossy(bytes), first_line);
        let offset = file.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(cause.valid_up_to());
        Error::at(&file.span(offset..offset + 3), "this is not UTF-8 text").help("save the file as UTF-8")
    })
}
