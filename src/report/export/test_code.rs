//! Tests made of the test code in an UPPAAL model's labels.

use crate::base::error::{Error, Result};
use crate::campaign::generate::Test;
use crate::model::annotations::Snippet;
use crate::model::{LocationId, Model};
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::Part;
use crate::semantics::stepper::Stepper;

/// Fails if the model has no test code, or some that does not fit it.
pub fn check(model: &Model) -> Result<()> {
    let code = &model.annotations.test_code;
    code.problem.clone().map_or(Ok(()), Err)?;
    if code.on_edges.is_empty() && code.on_entry.is_empty() && code.on_exit.is_empty() {
        return Err(
            Error::new("the model has no test code").help("in UPPAAL, edges and locations have a Test Code tab")
        );
    }
    Ok(())
}

/// The name of the file of the test with this position. The model chooses its ends, but never its folder.
pub fn file_name(model: &Model, position: usize) -> String {
    let code = &model.annotations.test_code;
    let (stem, extension) =
        (code.file_stem.as_deref().unwrap_or("testcase"), code.file_extension.as_deref().unwrap_or(".code"));
    format!("{stem}{position}{extension}").replace(|next: char| !next.is_alphanumeric() && !"._-".contains(next), "_")
}

/// For each step: the delay, the code for leaving, that of the edges, and that for entering.
pub fn render(semantics: &Semantics, test: &Test) -> Result<String> {
    let (model, mut stepper) = (&*semantics.model, Stepper::new(semantics));
    let code = &model.annotations.test_code;
    let mut text = code.prefix.clone();
    let mut add = |text: &mut String, snippet: Option<&Snippet>, state: &[u64], part: Option<&Part>| {
        for (before, value) in snippet.into_iter().flatten() {
            text.push_str(before);
            text.extend(
                value
                    .as_ref()
                    .map(|value| stepper.value(state, part, value))
                    .transpose()?
                    .map(|value| value.to_string()),
            );
        }
        Ok::<(), Error>(())
    };
    let (mut state, mut now) = (&semantics.initial_state(), Time::default());
    semantics
        .locations(state)
        .try_for_each(|location: LocationId| add(&mut text, code.on_entry.get(&location), state, None))?;
    for step in &test.steps {
        let at = step.timing.at.unwrap_or(now);
        text.extend(
            code.delay
                .as_ref()
                .filter(|_| at > now)
                .map(|delay| delay.replace("$(D)", &Time(at.0 - now.0).to_string())),
        );
        let edges = || step.choice.iter().map(|part| (part, &model.edges[part.edge]));
        edges().try_for_each(|(_, edge)| add(&mut text, code.on_exit.get(&edge.source), state, None))?;
        edges().try_for_each(|(part, _)| add(&mut text, code.on_edges.get(&part.edge), state, Some(part)))?;
        edges().try_for_each(|(_, edge)| add(&mut text, code.on_entry.get(&edge.target), &step.target, None))?;
        (state, now) = (&step.target, at);
    }
    Ok(text + &code.postfix)
}
