//! Opens a trace: unpacks it if it is compressed, and tells its format from its name.

use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use flate2::read::MultiGzDecoder;
use regex::Regex;

use super::settings::LogFormat;
use crate::base::error::Result;
use crate::base::files;

/// What reports call standard input.
pub const STANDARD_INPUT: &str = "stdin";

/// The first bytes of a compressed file.
type Signature = [u8; 3];
const GZIP: Signature = *b"\x1f\x8b\x08";
/// These are refused, because a text log's pattern would pass over their bytes as lines that hold no event.
const OTHER_PACKERS: [(Signature, &str); 5] = [
    (*b"BZh", "bzip2"),
    (*b"\xfd7z", "xz"),
    (*b"\x28\xb5\x2f", "zstd"),
    (*b"\x04\x22\x4d", "lz4"),
    (*b"PK\x03", "zip"),
];

/// The bytes of a trace as UTF-8, and its name. `-` is standard input.
pub fn open_trace(path: &Path) -> Result<(Box<dyn Read + Send>, String)> {
    let refuse = |cause| files::cannot("read", path, cause);
    if path == Path::new("-") {
        return Ok((unpacked(STANDARD_INPUT, io::stdin()).map_err(refuse)?, STANDARD_INPUT.to_owned()));
    }
    let (file, name) = (std::fs::File::open(path).map_err(refuse)?, path.display().to_string());
    Ok((unpacked(&name, file).map_err(refuse)?, name))
}

/// UTF-8 from the `bytes` of the trace `name`. Whatever is wrong with its compression is `InvalidData`.
pub fn unpacked<'r>(name: &str, mut bytes: impl Read + Send + 'r) -> io::Result<Box<dyn Read + Send + 'r>> {
    let mut beginning = Vec::new();
    bytes.by_ref().take(GZIP.len() as u64).read_to_end(&mut beginning)?;
    if let Some((_, packer)) = OTHER_PACKERS.iter().find(|(signature, _)| beginning == signature) {
        return Err(invalid(format!("it is packed with {packer}, and only gzip is read; unpack it first")));
    }
    let is_gzip = beginning == GZIP || (is_called_gzip(name) && GZIP.starts_with(&beginning));
    let whole = io::Cursor::new(beginning).chain(bytes);
    if is_gzip {
        Ok(Box::new(files::decoded(Gzip(MultiGzDecoder::new(whole)))))
    } else if is_called_gzip(name) {
        Err(invalid("its name ends in .gz, but it is no gzip file"))
    } else {
        Ok(Box::new(files::decoded(whole)))
    }
}

pub fn is_called_gzip(path: impl AsRef<Path>) -> bool {
    files::extension(path) == "gz"
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// A decoder whose errors say what has happened to the file.
struct Gzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => invalid("the gzip file is truncated"),
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                invalid(format!("the gzip file is damaged: {cause}"))
            }
            _ => cause,
        })
    }
}

/// The name of a log, without what rotation and compression have added to it, and the number or date that rotation
/// has added: `a.csv` and `2`, for `a.csv.2.gz`.
pub fn split_rotated(name: &str) -> (&str, Option<&str>) {
    static ROTATED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^(?<base>.*?)(?:[-._](?<mark>[0-9][-._0-9]*))?(?:\.[gG][zZ])?$").expect("the pattern is valid")
    });
    let parts = ROTATED.captures(name).expect("the pattern matches any text");
    let part = |group| parts.name(group).map(|part| part.as_str());
    (part("base").unwrap_or(name), part("mark"))
}

pub fn format_by_name(name: &str) -> Option<LogFormat> {
    match files::extension(split_rotated(name).0).as_str() {
        "csv" | "tsv" => Some(LogFormat::Csv),
        "jsonl" | "ndjson" => Some(LogFormat::Jsonl),
        _ => None,
    }
}
