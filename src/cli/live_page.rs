//! The page of `monitor --html`, while the monitor runs.

use std::path::Path;

use super::console;
use crate::report::{self, output};
use crate::{Error, InterimReport, Model, Report};

pub struct LivePage<'a> {
    path: &'a Path,
    model: &'a Model,
    /// What the page shows, once it has been written.
    shown: Option<Report>,
    has_failed: bool,
}

impl<'a> LivePage<'a> {
    /// `None` for a pipe or a device, which gets only the final page.
    pub fn new(path: &'a Path, model: &'a Model) -> Option<Self> {
        output::is_replaceable(path).then_some(LivePage { path, model, shown: None, has_failed: false })
    }

    /// A failure is told once and does not end the watch, as the events would be lost.
    pub fn refresh(&mut self, interim: InterimReport) {
        match output::write_text(self.path, &report::live_html(&interim, Some(self.model))) {
            Ok(()) => self.shown = Some(interim.report),
            Err(error) if !std::mem::replace(&mut self.has_failed, true) => console::error(&error),
            Err(_) => {}
        }
    }

    /// The watch has ended with `error` and no report. The page must say so, and stop reloading.
    pub fn abandon(self, error: &Error) {
        let Some(mut report) = self.shown else { return };
        report.errors.push(error.message().to_owned());
        if let Err(error) = output::write_text(self.path, &report::html(&report, Some(self.model))) {
            console::error(&error);
        }
    }
}
