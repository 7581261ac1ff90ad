//! Standard output and standard error: colour where it is wanted, and no panic on a closed pipe.

use std::io::{self, BufWriter, Write};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::grouped;
use crate::engines::search::Progress;

/// All bars, so that messages can go above them. Off a terminal it draws nothing.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes data to standard output. A reader that has seen enough is no error.
pub fn data(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    tolerate_closed_pipe(write(&mut out).and_then(|()| out.flush()))
}

pub fn json(value: &impl Serialize) -> Result<()> {
    data(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes text, which may be styled, to standard output.
pub fn say(text: &str) -> Result<()> {
    tolerate_closed_pipe(writeln!(anstream::stdout(), "{text}"))
}

fn tolerate_closed_pipe(written: io::Result<()>) -> Result<()> {
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::input(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes text, which may be styled, to standard error.
pub fn remark(text: &str) {
    // There is nowhere left to report that this failed.
    let _ = BARS.suspend(|| writeln!(anstream::stderr(), "{text}"));
}

/// Prints a command's result, as JSON or for people.
#[derive(Clone, Copy)]
pub struct Printer {
    pub is_json: bool,
    /// Standard output carries a file, so the result goes to standard error.
    pub is_displaced: bool,
}

impl Printer {
    pub fn print<T: Serialize>(self, result: impl FnOnce() -> T, summary: impl FnOnce() -> String) -> Result<()> {
        match (self.is_json, self.is_displaced) {
            (true, false) => json(&result())?,
            (true, true) => remark(&serde_json::to_string(&result()).expect("a result has only string keys")),
            (false, false) => say(&summary())?,
            (false, true) => remark(&summary()),
        }
        Ok(())
    }
}

pub fn error(error: &Error) {
    remark(&error.render(true));
}

pub fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("█▌░")
}

/// A bar for searches, which appears once one has run for a moment and goes when this is dropped.
pub struct SearchBar(ProgressBar);

impl SearchBar {
    pub fn new() -> Self {
        SearchBar(BARS.add(ProgressBar::no_length().with_style(bar_style("searching {elapsed:>3} {msg}"))))
    }

    pub fn reporter(&self) -> Arc<dyn Fn(Progress) + Send + Sync> {
        const DELAY: Duration = Duration::from_millis(250);
        let bar = self.0.clone();
        Arc::new(move |progress| {
            if bar.is_hidden() || bar.is_finished() || bar.elapsed() < DELAY {
                return;
            }
            if progress.items > 0 && bar.length().is_none() {
                bar.set_style(bar_style("searching {elapsed:>3} {bar:24.cyan} {human_pos}/{human_len} items, {msg}"));
                bar.set_length(progress.items as u64);
            }
            bar.set_position(progress.covered as u64);
            bar.set_message(format!("{} states", grouped(progress.states)));
        })
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

impl Drop for SearchBar {
    fn drop(&mut self) {
        self.clear();
    }
}
