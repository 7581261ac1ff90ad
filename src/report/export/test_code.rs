//! Tests made of the test code in an UPPAAL model's labels.

use crate::base::error::{Error, Result};
use crate::formats::provenance::test_code::{Snippet, TestCode};
use crate::generate::test::Test;
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::Part;
use crate::semantics::stepper::Stepper;

/// Fails if the model has no test code, or some that does not fit it.
pub fn check(code: &TestCode) -> Result<()> {
    if let Some(problem) = &code.problem {
        return Err(problem.clone());
    }
    if code.on_edges.is_empty() && code.on_entry.is_empty() && code.on_exit.is_empty() {
        let error = Error::usage("the model has no test code");
        return Err(error.help("in UPPAAL, edges and locations have a Test Code tab"));
    }
    Ok(())
}

/// The file name of the test at `position`. The model gives the stem and the extension, but cannot name a folder.
pub fn file_name(code: &TestCode, position: usize) -> String {
    let stem = code.file_stem.as_deref().unwrap_or("testcase");
    let extension = code.file_extension.as_deref().unwrap_or(".code");
    let is_unsafe = |next: char| !next.is_alphanumeric() && !"._-".contains(next);
    format!("{stem}{position}{extension}").replace(is_unsafe, "_")
}

/// The test's code. Each step has its delay, the sources' exit code, the edges' code, and the targets' entry code.
pub fn render(semantics: &Semantics, code: &TestCode, test: &Test) -> Result<String> {
    let model = &semantics.model;
    let mut stepper = Stepper::new(semantics);
    // Each `$(...)` in a snippet gets its value in `state`, with the selected values of `part`.
    let mut filled = |snippet: Option<&Snippet>, state: &[u64], part: Option<&Part>| -> Result<String> {
        let piece = |(before, expression): &(String, Option<_>)| match expression {
            Some(expression) => Ok(format!("{before}{}", stepper.value(state, part, expression)?)),
            None => Ok(before.clone()),
        };
        snippet.into_iter().flatten().map(piece).collect()
    };

    let mut text = code.prefix.clone();
    let mut state = &semantics.initial_state();
    for location in semantics.locations(state) {
        text += &filled(code.on_entry.get(&location), state, None)?;
    }
    let mut now = Time::default();
    for step in &test.steps {
        let at = step.timing.at.unwrap_or(now);
        text += &delay(code, now, at);
        for part in &step.choice {
            text += &filled(code.on_exit.get(&model.edges[part.edge].source), state, None)?;
        }
        for part in &step.choice {
            text += &filled(code.on_edges.get(&part.edge), state, Some(part))?;
        }
        for part in &step.choice {
            text += &filled(code.on_entry.get(&model.edges[part.edge].target), &step.target, None)?;
        }
        state = &step.target;
        now = at;
    }
    Ok(text + &delay(code, now, test.until.unwrap_or(now)) + &code.postfix)
}

fn delay(code: &TestCode, now: Time, until: Time) -> String {
    let written = code.delay.as_ref().filter(|_| until > now);
    written.map_or(String::new(), |delay| delay.replace("$(D)", &Time(until.0 - now.0).to_string()))
}
