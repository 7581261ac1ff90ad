//! What went unread or unchecked, in words.

use crate::base::{counted, grouped};
use crate::formats::trace::unread::Reading;

const MOST_NAMED_PARAMETERS: usize = 5;

/// `3 arguments (buzz.tries_left) and 2 times went unchecked, being left out`.
pub fn unchecked(reading: &Reading) -> Option<String> {
    let mut parts = Vec::new();
    let arguments = &reading.unchecked_arguments;
    if !arguments.is_empty() {
        let total = arguments.values().fold(0, |total: u64, &count| total.saturating_add(count));
        let names: Vec<&str> = arguments.keys().map(String::as_str).take(MOST_NAMED_PARAMETERS).collect();
        let ending = if arguments.len() > MOST_NAMED_PARAMETERS { ", ..." } else { "" };
        parts.push(format!("{} ({}{ending})", counted(total, "argument"), names.join(", ")));
    }
    if reading.unchecked_times > 0 {
        parts.push(counted(reading.unchecked_times, "time"));
    }
    (!parts.is_empty()).then(|| format!("{} went unchecked, being left out", parts.join(" and ")))
}

/// `2 lines skipped, 1 ignored`.
pub fn passed_over(reading: &Reading) -> Option<String> {
    match (reading.skipped_lines, reading.ignored_lines) {
        (0, 0) => None,
        (skipped, 0) => Some(format!("{} skipped", counted(skipped, "line"))),
        (0, ignored) => Some(format!("{} ignored", counted(ignored, "line"))),
        (skipped, ignored) => Some(format!("{} skipped, {} ignored", counted(skipped, "line"), grouped(ignored))),
    }
}
