//! Finds the stale tests of a suite, and says how to repair them.

use std::path::Path;

use super::coverage::Coverage;
use super::reliability::WalkSeries;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{OrderedSet, counted, files};
use crate::conform::drive::suite_file::{self, Script};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::Outcome;
use crate::conform::monitor::progress::Alert;
use crate::formats::trace::reader::{CHUNK_BYTES, open_trace};
use crate::formats::trace::settings::LogSettings;
use crate::semantics::clocks::time::Time;

/// The tests of the suite at `path`, each marked if it is stale.
pub(super) fn read_scripts(coverage: &Coverage, path: &Path) -> Result<Vec<Script>> {
    let ((mut reader, name), mut bytes) = (open_trace(path)?, Vec::new());
    reader.read_to_end(&mut bytes).map_err(|cause| files::cannot("read", path, cause))?;
    let settings = &coverage.options.log;
    let mut scripts = suite_file::read(&coverage.loaded, &bytes[..], &name, settings)?;

    let mut monitor = monitor_for_suites(coverage, settings, Time::default())?;
    monitor.leave_out_faults();
    follow(&mut monitor, &name, &bytes)?;
    for (script, outcome) in scripts.iter_mut().zip(monitor.into_outcomes()) {
        script.stale = outcome.story.filter(|story| story.stale);
    }
    Ok(scripts)
}

/// A suite must replay from the initial state, wherever logs may begin.
pub(super) fn monitor_for_suites<'a>(
    coverage: &'a Coverage,
    settings: &'a LogSettings,
    tolerance: Time,
) -> Result<Monitor<'a>> {
    let start = [coverage.semantics().initial_state()];
    let mut monitor = Monitor::new(&coverage.problem, &start, settings, tolerance, "the suite")?;
    if coverage.options.details {
        monitor.keep_journals();
    }
    Ok(monitor)
}

/// Takes the whole suite `name` to `monitor`. Any malformed line is an error, but it may hold no test.
pub(super) fn follow(monitor: &mut Monitor, name: &str, bytes: &[u8]) -> Result<()> {
    for chunk in bytes.chunks(CHUNK_BYTES) {
        monitor.push(name, chunk)?;
        if monitor.tracker().interrupt.is_raised() {
            return Err(Error::of_kind(ErrorKind::Interrupted, format!("interrupted while reading {name}")));
        }
    }
    _ = monitor.end_trace(name)?;
    monitor
        .alerts()
        .drain(..)
        .try_for_each(|alert| if let Alert::Malformed(error) = alert { Err(error) } else { Ok(()) })
}

/// For each file that has stale tests, a sentence with the command that mends them.
pub(super) fn notes(model_file: &str, outcomes: &[Outcome]) -> Vec<String> {
    let stale = || outcomes.iter().filter_map(|test| Some((test, test.story.as_ref().filter(|story| story.stale)?)));
    let files: OrderedSet<&String> = stale().map(|(_, story)| &story.file).collect();
    let note = |file: &String| {
        let own = Vec::from_iter(stale().filter(|(_, story)| story.file == *file).map(|(test, _)| test));
        let cure = if own.iter().any(|test| WalkSeries::of_test(&test.name).is_some()) {
            "random walks cannot be updated, so draw them again with `obscov generate --random`".to_owned()
        } else {
            let (model, file) = (quoted(model_file), quoted(file));
            format!("run `obscov generate {model} --update {file}`, with the options that made it")
        };
        format!("{file} has {}: {cure}", counted(own.len(), "stale test"))
    };
    files.into_iter().map(note).collect()
}

fn quoted(path: &str) -> String {
    shlex::try_quote(path).map_or_else(|_| path.to_owned(), String::from)
}
