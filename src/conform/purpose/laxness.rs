//! Finds an event that a written test case accepts, though the model forbids it.

use super::case::Label;
use super::written::{Branch, Trigger, WrittenState};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{Set, grouped, limits};
use crate::criteria::label::Pattern;
use crate::model::Model;
use crate::semantics::step::{Message, Values};

/// The outputs that the model allows, with `None` for silence.
pub type Allowed<'a> = Set<Option<&'a Message>>;

/// An event that takes `branch` of `state`, though it is not among the `allowed` ones.
pub fn forbidden_event(
    model: &Model,
    state: &WrittenState,
    branch: &Branch,
    allowed: &Allowed,
) -> Result<Option<Label>> {
    let pattern = match &branch.trigger {
        Trigger::Input(_) => return Ok(None),
        Trigger::Quiet => return Ok((!allowed.contains(&None)).then(|| Label::Quiet(Box::default()))),
        Trigger::Output(pattern) => pattern,
    };
    let representatives = |position| representative_values(model, state, pattern, position, allowed);
    let choices: Vec<Vec<i64>> = (0..pattern.arguments.len()).map(representatives).collect();
    let count = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);

    for number in 0..count.min(limits::PATTERN_VALUES) {
        let output = Message { action: pattern.action, arguments: combination(&choices, number) };
        let takes_it = state.branch_for(Some(&output)).is_some_and(|own| std::ptr::eq(own, branch));
        if takes_it && !allowed.contains(&Some(&output)) {
            return Ok(Some(Label::Output(output)));
        }
    }
    if count > limits::PATTERN_VALUES {
        let limit = grouped(limits::PATTERN_VALUES);
        let message = format!("this output leaves more than {limit} cases open, which is the limit");
        return Err(Error::at(&branch.span, message).with_kind(ErrorKind::Limit));
    }
    Ok(None)
}

/// The values to try for one argument. One that neither the model nor the test case mentions here is enough: with it an
/// output is forbidden, and it takes another branch only if every value does.
fn representative_values(
    model: &Model,
    state: &WrittenState,
    pattern: &Pattern,
    position: usize,
    allowed: &Allowed,
) -> Vec<i64> {
    if let Some(known) = pattern.arguments[position] {
        return vec![known];
    }
    let of_the_model = allowed.iter().flatten().filter(|output| output.action == pattern.action);
    let of_the_case = state.branches.iter().filter_map(|branch| match &branch.trigger {
        Trigger::Output(other) if other.action == pattern.action => other.arguments[position],
        _ => None,
    });
    let mentioned: Set<i64> = of_the_model.map(|output| output.arguments[position]).chain(of_the_case).collect();

    let ty = &model.cells()[model.program().actions[pattern.action].parameters[position]].ty;
    let values = || (0..ty.count()).map(|number| ty.nth(number));
    values().find(|value| !mentioned.contains(value)).map_or_else(|| values().collect(), |fresh| vec![fresh])
}

/// The one with this `number` among all ways to take a value from each of `choices`.
fn combination(choices: &[Vec<i64>], mut number: usize) -> Values {
    let mut values = Values::from_elem(0, choices.len());
    for (value, choice) in values.iter_mut().zip(choices).rev() {
        *value = choice[number % choice.len()];
        number /= choice.len();
    }
    values
}
