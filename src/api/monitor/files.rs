//! Takes whole files to a monitor: each as a trace of its own, or all of them joined into one.

use std::cmp::Reverse;
use std::io::{self, Read};
use std::path::Path;

use crate::api::coverage::Coverage;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::progress::Alert;
use crate::formats::trace::open::{self, open_trace};
use crate::formats::trace::reader::CHUNK_BYTES;

/// Takes all of the files at `paths` to `monitor`. With `join` they are one trace.
pub fn read(
    monitor: &mut Monitor,
    paths: &[impl AsRef<Path>],
    join: bool,
    mut on_alert: impl FnMut(Alert) -> Result<()>,
) -> Result<()> {
    let files_in_a_trace = if join { paths.len().max(1) } else { 1 };
    paths.chunks(files_in_a_trace).try_for_each(|parts| read_trace(monitor, parts, &mut on_alert))
}

/// The monitor knows the trace by the name of the first of its `parts`.
fn read_trace(
    monitor: &mut Monitor,
    parts: &[impl AsRef<Path>],
    on_alert: &mut impl FnMut(Alert) -> Result<()>,
) -> Result<()> {
    let mut first_name: Option<String> = None;
    for path in parts.iter().map(AsRef::as_ref) {
        let cannot_read = |cause| files::cannot("read", path, cause);
        let (mut bytes, name) = open_trace(path)?;
        if let Some(trace) = &first_name {
            let mut beginning = Vec::new();
            bytes.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut beginning).map_err(cannot_read)?;
            let (reader, dispatcher) = monitor.trace(trace);
            reader.continue_in(&name, &beginning, dispatcher)?;
            reader.push(&beginning, dispatcher)?;
        }
        let read = read_to_end(monitor, first_name.get_or_insert(name), path, &mut bytes, on_alert);
        // Damage to a gzip file garbles lines long before its checksum shows it, and it is the cause to name.
        if open::is_called_gzip(path) && read.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input) {
            io::copy(&mut bytes, &mut io::sink()).map_err(cannot_read)?;
        }
        read?;
    }
    let checked = first_name.map_or(Ok(Ok(())), |trace| monitor.end_trace(&trace))?;
    monitor.alerts().drain(..).try_for_each(on_alert)?;
    checked
}

fn read_to_end(
    monitor: &mut Monitor,
    trace: &str,
    path: &Path,
    bytes: &mut impl Read,
    on_alert: &mut impl FnMut(Alert) -> Result<()>,
) -> Result<()> {
    let mut chunk = vec![0; CHUNK_BYTES];
    while !monitor.tracker().interrupt.is_raised() {
        let length = bytes.read(&mut chunk).map_err(|cause| files::cannot("read", path, cause))?;
        monitor.push(trace, &chunk[..length])?;
        monitor.alerts().drain(..).try_for_each(&mut *on_alert)?;
        if length == 0 {
            return Ok(());
        }
    }
    let name = monitor.trace(trace).0.stream().name.clone();
    Err(Error::of_kind(ErrorKind::Interrupted, format!("interrupted while reading {name}")))
}

impl Coverage {
    /// A sentence for the report, if `paths` are joined and their names suggest another order.
    pub(crate) fn note_on_order(&self, paths: &[impl AsRef<Path>]) -> Option<String> {
        let names = Vec::from_iter(paths.iter().map(|path| path.as_ref().display().to_string()));
        let given = Vec::from_iter(names.iter().map(String::as_str));
        let by_age = oldest_first(&given).filter(|by_age| self.options.join && *by_age != given)?;
        Some(format!("the files were joined as given, but their names suggest the order {}", by_age.join(" ")))
    }
}

/// How rotation has marked a file. Older files sort first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Age<'n> {
    Dated(&'n str),
    Numbered(Reverse<u16>),
    Current,
}

/// `None` unless the `names` are those of one rotated log. `part.1` and `part.2` may as well count upwards, so they
/// are not.
fn oldest_first<'n>(names: &[&'n str]) -> Option<Vec<&'n str>> {
    let age = |name: &'n str| match open::split_rotated(name).1 {
        Some(mark) => mark.parse().map_or(Age::Dated(mark), |number| Age::Numbered(Reverse(number))),
        None => Age::Current,
    };
    let (base, _) = open::split_rotated(names.first()?);
    let is_rotated = files::extension(base) == "log" || names.iter().any(|name| age(name) == Age::Current);
    let mut sorted = names.to_vec();
    sorted.sort_by_key(|name| age(name));
    (is_rotated && names.iter().all(|name| open::split_rotated(name).0 == base)).then_some(sorted)
}

#[cfg(test)]
mod tests {
    use super::oldest_first;

    #[test]
    fn rotated_names_are_sorted_by_age_and_others_are_left_alone() {
        for (given, by_age) in [
            ("a.log a.log.1 a.log.10.gz a.log.2.gz", Some("a.log.10.gz a.log.2.gz a.log.1 a.log")),
            ("a.log.2.gz a.log.3.gz", Some("a.log.3.gz a.log.2.gz")),
            ("a.csv a.csv-20260101.gz a.csv-20260102", Some("a.csv-20260101.gz a.csv-20260102 a.csv")),
            ("a.log a.log.2026-01-01", Some("a.log.2026-01-01 a.log")),
            ("part.1 part.2", None),
            ("a.log b.log.1", None),
        ] {
            let sorted = oldest_first(&Vec::from_iter(given.split(' '))).map(|names| names.join(" "));
            assert_eq!(sorted.as_deref(), by_age);
        }
    }
}
