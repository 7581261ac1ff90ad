//! Counts of what went unread or unchecked in traces.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The parts of traces that gave no evidence.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Lines that could not be read.
    pub malformed_lines: usize,
    /// Lines that hold no event, such as text that the pattern does not match.
    pub skipped_lines: u64,
    /// Lines whose actions `[log] ignore` names.
    pub ignored_lines: u64,
    /// For each parameter, as `action.parameter`, how many events gave it no argument.
    pub unchecked_arguments: BTreeMap<String, u64>,
    /// In a model with clocks, how many events had no time.
    pub unchecked_times: u64,
}

impl Reading {
    pub(crate) fn add(&mut self, other: Reading) {
        self.malformed_lines = self.malformed_lines.saturating_add(other.malformed_lines);
        self.skipped_lines = self.skipped_lines.saturating_add(other.skipped_lines);
        self.ignored_lines = self.ignored_lines.saturating_add(other.ignored_lines);
        self.unchecked_times = self.unchecked_times.saturating_add(other.unchecked_times);
        for (parameter, count) in other.unchecked_arguments {
            let total = self.unchecked_arguments.entry(parameter).or_default();
            *total = total.saturating_add(count);
        }
    }
}
