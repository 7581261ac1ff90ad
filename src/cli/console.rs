//! Standard output and standard error: colour where it is wanted, and no panic on a closed pipe.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::report::{StyledText, grouped, output};
use crate::{Error, Progress, Result};

/// All bars, so that messages can go above them. Off a terminal it draws nothing.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes data to standard output. A reader that stops early is no error.
pub fn data(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    output::write("-".as_ref(), write)
}

pub fn json(value: &impl Serialize) -> Result<()> {
    data(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes a line, which may be styled, to standard output.
pub fn say(text: impl Display) -> Result<()> {
    data(|_| writeln!(anstream::stdout(), "{text:#}"))
}

/// Writes a line, which may be styled, to standard error.
pub fn remark(text: impl Display) {
    // There is nowhere left to report that this failed.
    let _ = BARS.suspend(|| writeln!(anstream::stderr(), "{text:#}"));
}

/// Prints a command's result, as JSON or for people.
#[derive(Clone, Copy, clap::Args)]
pub struct Printer {
    /// Print the result as JSON in place of the summary
    #[arg(long)]
    pub json: bool,
    /// Standard output carries a file, so the result goes to standard error.
    #[arg(skip)]
    pub is_displaced: bool,
}

impl Printer {
    pub fn print(self, result: &impl Serialize, summary: impl FnOnce() -> StyledText) -> Result<()> {
        match (self.json, self.is_displaced) {
            (true, false) => json(result)?,
            (true, true) => remark(serde_json::to_string(result).expect("a result has only string keys")),
            (false, false) => say(summary())?,
            (false, true) => remark(summary()),
        }
        Ok(())
    }
}

pub fn error(error: &Error) {
    remark(error.render(true));
}

pub fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("█▌░")
}

/// A bar for searches, which appears once one has run for a moment and goes when this is dropped.
#[derive(Clone)]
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
