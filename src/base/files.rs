//! Reading text files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use regex::bytes::Regex;

use super::error::{Error, ErrorKind, Result};
use super::limits;
use super::source::SourceFile;

/// UTF-8 from `bytes`, which a byte-order mark may declare to be UTF-16.
pub fn decoded<R: Read>(bytes: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// The error for a file that could not be read or written: `cannot read a.toml: …`.
pub fn cannot(verb: &str, path: &Path, cause: io::Error) -> Error {
    Error::of_kind(ErrorKind::Io, format!("cannot {verb} {}: {cause}", path.display()))
}

/// The extension in lower case, or an empty string.
pub fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref().extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Reads a whole text file. It is UTF-8 unless a byte-order mark, or a declaration in XML or DOT, says otherwise.
pub fn read(path: &Path) -> Result<Arc<SourceFile>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| cannot("read", path, cause))?;
    let name = path.display().to_string();
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(Error::input(format!("{name} is larger than the limit of {} MiB", limits::FILE_BYTES >> 20)));
    }
    let declared = || declared_encoding(&bytes).or_else(|| graph_charset(path, &bytes));
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or_else(|| (declared().unwrap_or(UTF_8), 0));
    if encoding == UTF_8 {
        return Ok(SourceFile::new(&name, as_text(&bytes[mark..], &name, 1)?));
    }
    Ok(SourceFile::new(&name, &encoding.decode_without_bom_handling(&bytes[mark..]).0))
}

/// The encoding of an XML file with no byte-order mark, as its first line tells it.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)^<\?xml\s[^>]*\bencoding\s*=\s*["']([\w.:-]+)["']"#).expect("the pattern is valid")
    });
    match bytes {
        [b'<', 0, b'?', 0, ..] => Some(UTF_16LE),
        [0, b'<', 0, b'?', ..] => Some(UTF_16BE),
        // A declaration that can be read byte by byte is not in UTF-16, whatever it says.
        _ => Encoding::for_label_no_replacement(&DECLARATION.captures(bytes)?[1]).map(Encoding::output_encoding),
    }
}

/// The `charset` of a DOT graph. Editors keep that line when they save a file as UTF-8, so valid UTF-8 wins.
fn graph_charset(path: &Path, bytes: &[u8]) -> Option<&'static Encoding> {
    static CHARSET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)\bcharset"?\s*=\s*"?([\w-]+)"#).expect("the pattern is valid"));
    if !matches!(extension(path).as_str(), "dot" | "gv") || std::str::from_utf8(bytes).is_ok() {
        return None;
    }
    let label = CHARSET.captures(bytes)?[1].to_ascii_lowercase();
    // Graphviz has two spellings that the web's list of labels lacks.
    let label: &[u8] = match &label[..] {
        b"latin-1" => b"latin1",
        b"big-5" => b"big5",
        other => other,
    };
    Encoding::for_label_no_replacement(label).map(Encoding::output_encoding)
}

/// Checks that `bytes` are UTF-8. For the error, they begin at `first_line` of the file `name`.
pub fn as_text<'a>(bytes: &'a [u8], name: &str, first_line: usize) -> Result<&'a str> {
    std::str::from_utf8(bytes).map_err(|cause| {
        let file = SourceFile::excerpt(name, &String::from_utf8_lossy(bytes), first_line);
        let offset = file.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(cause.valid_up_to());
        Error::at(&file.span(offset..offset + 3), "this is not UTF-8 text").help("save the file as UTF-8")
    })
}
