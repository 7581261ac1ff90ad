//! One way in to every reader, for `cargo fuzz` and for the tests that keep its findings.
//!
//! What a reader accepts goes on to a short job, since an odd file often does its harm only there.

#[cfg(test)]
mod damage;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::api::options::Options;
use crate::api::{merge, synthesize};
use crate::base::error::Result;
use crate::base::files;
use crate::base::source::SourceFile;
use crate::base::threads::with_deep_stack;
use crate::conform::drive::suite_file;
use crate::conform::monitor::Monitor;
use crate::formats::trace::check::rules::check_rules;
use crate::formats::trace::open;
use crate::formats::trace::settings::LogSettings;
use crate::formats::{self, ReadOptions};
use crate::generate::random::profile::Profile;
use crate::report::{self, DrawingFormat};
use crate::{Config, Coverage, ErrorKind, Model};

static DRINKS: LazyLock<Coverage> = LazyLock::new(|| shipped("drinks.toml", include_str!("../../efsm/drinks.toml")));
static LAMP: LazyLock<Coverage> = LazyLock::new(|| shipped("lamp.toml", include_str!("../../efsm/lamp.toml")));
static DOOR: LazyLock<Coverage> = LazyLock::new(|| shipped("door.json", include_str!("../../examples/door/door.json")));

static TEXT_LOG: LazyLock<LogSettings> = LazyLock::new(|| log_settings(include_str!("../../configs/text-log.toml")));
static NESTED_LOG: LazyLock<LogSettings> =
    LazyLock::new(|| log_settings(include_str!("../../configs/nested-json.toml")));

static RESOURCE: LazyLock<Coverage> =
    LazyLock::new(|| shipped("resource.toml", include_str!("../../efsm/resource.toml")));
static ACCESS_LOG: LazyLock<LogSettings> = LazyLock::new(|| log_settings(include_str!("../../configs/nginx.toml")));

fn log_settings(config: &str) -> LogSettings {
    Config::parse(SourceFile::new("config.toml", config)).expect("a shipped config is valid").log
}

fn shipped(name: &str, text: &str) -> Coverage {
    let model = Model::parse(name, text).expect("a shipped model is valid");
    model.coverage(&brief_options()).expect("a built-in criterion fits every model")
}

fn brief_options() -> Options {
    Options {
        threads: Some(1),
        time_limit: Some(Duration::from_millis(20)),
        memory_limit: Some(64 << 20),
        ..Options::default()
    }
}

/// Uses `bytes` as a file called `name`, which is that of a folder in `tests/samples`.
///
/// # Errors
/// If the file is refused.
///
/// # Panics
/// On whatever a user must never see: a panic below, or an internal error.
pub fn read(name: &str, bytes: &[u8]) -> Result<()> {
    let Err(error) = with_deep_stack(|| use_file(name, bytes)) else { return Ok(()) };
    let shown = error.to_string();
    assert!(error.kind() != ErrorKind::Internal, "{shown}");
    Err(error)
}

fn use_file(name: &str, bytes: &[u8]) -> Result<()> {
    let file = || files::as_text(bytes, name, 1).map(|text| SourceFile::new(name, text));
    let (kind, _extension) = name.split_once('.').expect("the name has an extension");
    match kind {
        "model" => use_model(&file()?),
        "observer" | "scenario" | "purpose" => use_observer(file()?),
        "log" => follow_log(&DRINKS, name, bytes, &LogSettings::default()),
        "text-log" => follow_log(&DRINKS, name, bytes, &TEXT_LOG),
        "nested-log" => follow_log(&DRINKS, name, bytes, &NESTED_LOG),
        "access-log" => follow_log(&RESOURCE, name, bytes, &ACCESS_LOG),
        "joined-log" => follow_joined_log(name, bytes),
        "packed-log" => follow_packed_log(name, bytes),
        "timed-log" => follow_log(&LAMP, name, bytes, &LogSettings::default()),
        "walk" => follow_log(&DOOR, name, bytes, &LogSettings::default()),
        "config" => check_rules(DRINKS.model(), &Config::parse(file()?)?.log),
        "profile" => Profile::read(DRINKS.model(), &file()?).map(drop),
        "case" => synthesize::audit(&Model(DRINKS.loaded.clone()), &brief_options(), &file()?).map(drop),
        "result" => use_result(&file()?),
        "typed" => animate(&file()?.text),
        _ => panic!("no reader takes {name}"),
    }
}

fn use_model(file: &Arc<SourceFile>) -> Result<()> {
    let model = Model(formats::read(file, &ReadOptions::default())?);
    report::draw(&model, DrawingFormat::Svg);
    // Most formats cannot be converted, which is no fault of the file.
    let _ = formats::as_toml(file, &ReadOptions::default());
    model.coverage(&brief_options())?.generate().map(drop)
}

fn use_observer(file: Arc<SourceFile>) -> Result<()> {
    Coverage::new(&DRINKS.loaded, &brief_options(), &[file])?.generate().map(drop)
}

fn follow_log(coverage: &Coverage, name: &str, bytes: &[u8], settings: &LogSettings) -> Result<()> {
    let start = [coverage.semantics().initial_state()];
    let mut monitor = Monitor::new(&coverage.problem, &start, settings, Default::default(), "")?;

    // A stream may be cut anywhere, even within a character.
    let (first_half, second_half) = bytes.split_at(bytes.len() / 2);
    monitor.push(name, first_half)?;
    monitor.push(name, second_half)?;
    monitor.end_trace(name)??;

    // This fails on any malformed line.
    suite_file::read(&coverage.loaded, bytes, name, settings).map(drop)
}

/// A form feed stands where one file ends and the next begins.
fn follow_joined_log(name: &str, bytes: &[u8]) -> Result<()> {
    let start = [DRINKS.semantics().initial_state()];
    let mut monitor = Monitor::new(&DRINKS.problem, &start, &TEXT_LOG, Default::default(), "")?;
    for part in bytes.split(|&byte| byte == b'\x0c') {
        let (reader, dispatcher) = monitor.trace(name);
        reader.continue_in(name, part, dispatcher)?;
        reader.push(part, dispatcher)?;
    }
    monitor.end_trace(name)?
}

fn follow_packed_log(name: &str, bytes: &[u8]) -> Result<()> {
    let mut text = Vec::new();
    let read = open::unpacked(name, bytes).and_then(|mut unpacked| unpacked.read_to_end(&mut text));
    read.map_err(|cause| files::cannot("read", name.as_ref(), cause))?;
    follow_log(&DRINKS, name, &text, &LogSettings::default())
}

fn use_result(file: &Arc<SourceFile>) -> Result<()> {
    let mut report = merge::parse(file)?;
    report.merge(report.clone())?;
    report::summary_with_stories(&report);
    report::html(&report, None);
    Ok(())
}

fn animate(typed: &str) -> Result<()> {
    let mut animation = Model(DRINKS.loaded.clone()).animate(&brief_options())?;
    for line in typed.lines() {
        if let Some(step) = animation.enabled(Some(line))?.pop() {
            animation.take(&step)?;
        }
        animation.state();
    }
    Ok(())
}
