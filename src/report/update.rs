//! What `generate --update` has done, for people.

use crate::api::update::{StaleTest, UpdateSummary};
use crate::base::{counted, grouped};

/// `3 kept, 1 repaired, 0 dropped, 2 added`.
pub fn counts(update: &UpdateSummary) -> String {
    let UpdateSummary { kept, repaired, dropped, added, .. } = update;
    let counts =
        [(kept.len(), "kept"), (repaired.len(), "repaired"), (dropped.len(), "dropped"), (added.len(), "added")];
    counts.map(|(count, fate)| format!("{} {fate}", grouped(count))).join(", ")
}

/// Why a test was stale, and what it has lost.
pub fn cause(test: &StaleTest) -> String {
    let loss = match test.lost_inputs {
        0 => String::new(),
        count => format!("; lost {}", counted(count, "input")),
    };
    format!("line {}: {}{loss}", test.line, test.reason)
}
