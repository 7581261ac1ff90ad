//! The command that replays a failed test, ready to paste into a POSIX shell.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{Arg, Args, Command};

use super::options::Invocation;
use crate::{LoadOptions, Report};

/// Besides those that say how to read the model, these options bear on how one test goes.
const OPTIONS_OF_A_TEST: [&str; 5] = ["time_unit", "tolerance", "virtual_clock", "quiet_after", "hang_after"];
/// Linux takes no longer argument.
const MAX_ARGUMENT_BYTES: usize = 128 * 1024 - 1;

/// Gives each failed test of `report` its command. That writes no file, so it replaces no result of this run.
pub fn add_commands(report: &mut Report, invocation: &Invocation, model: &Path, adapter: &[OsString]) {
    let loading = LoadOptions::augment_args(Command::new("loading"));
    let matters = |option: &Arg| {
        OPTIONS_OF_A_TEST.contains(&option.get_id().as_str())
            || loading.get_arguments().any(|own| own.get_id() == option.get_id())
    };
    let program = invocation.program.clone();
    let before = line([program, "run".into(), model.into()].iter().chain(&invocation.repeated(matters)));
    let after = line(adapter);
    for test in report.tests.iter_mut().flatten() {
        let events = test.replay.as_ref().filter(|events| events.len() <= MAX_ARGUMENT_BYTES);
        test.command = events.map(|events| format!("{before} --replay {} -- {after}", quoted(events.as_ref())));
    }
}

fn line<'w>(words: impl IntoIterator<Item = &'w OsString>) -> String {
    words.into_iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
}

/// `word` for a shell. A control character or a byte that is no text would not survive a terminal or a report, so `printf`
/// makes it. A line end is the exception: the shell would drop it from what `printf` gives.
fn quoted(word: &OsStr) -> String {
    let made = |bytes: &[u8]| match bytes {
        [] => String::new(),
        _ => format!("\"$(printf '{}')\"", String::from_iter(bytes.iter().map(|byte| format!("\\{byte:03o}")))),
    };
    let plain = |text: &str| shlex::try_quote(text).map(String::from).unwrap_or_default();
    let is_unprintable = |next: char| next.is_control() && next != '\n';

    let mut text = String::new();
    for chunk in word.as_encoded_bytes().utf8_chunks() {
        for part in chunk.valid().split_inclusive(is_unprintable) {
            let (start, end) = part.split_at(part.trim_end_matches(is_unprintable).len());
            text += &if start.is_empty() { made(end.as_bytes()) } else { plain(start) + &made(end.as_bytes()) };
        }
        text += &made(chunk.invalid());
    }
    if text.is_empty() { plain("") } else { text }
}
