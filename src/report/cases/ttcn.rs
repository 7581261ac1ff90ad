//! A branching test case as a TTCN-3 module: a record for each action, one port, and a timer that observes silence.

use std::time::Duration;

use minijinja::{Value, context};

use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::case::{CaseState, Label, TestCase};
use crate::model::Model;
use crate::model::lang::program::{ActionId, Direction};
use crate::model::lang::types::{Origin, Type};
use crate::report::{in_ascii, template_environment};
use crate::semantics::step::Message;

pub fn render(model: &Model, case: &TestCase, quiet_after: Duration) -> String {
    let actions = || model.program().actions.iter_enumerated();
    let records = |direction| -> Vec<String> {
        actions().filter(|(_, action)| action.direction == direction).map(|(id, _)| record_name(model, id)).collect()
    };
    let values = context! {
        module => format!("obscov_{}", in_ascii(&case.name)),
        quiet_after => format!("{:.3}", quiet_after.as_secs_f64().max(0.001)),
        records => actions().map(|(id, _)| record(model, id)).collect::<Vec<_>>(),
        inputs => records(Direction::Input),
        outputs => records(Direction::Output),
        states => case.states.iter().map(|own| state(model, own)).collect::<Value>(),
    };
    template_environment().render_str(include_str!("case.ttcn"), values).expect("the shipped templates are valid")
}

fn state(model: &Model, state: &CaseState) -> Value {
    let (mut sends, mut receives, mut after_silence) = (Vec::new(), Vec::new(), None);
    for (label, to) in &state.transitions {
        match label {
            Label::Input(input) => sends.push(context! { message => template(model, input), to }),
            Label::Output(output) => receives.push(context! { message => template(model, output), to }),
            Label::Quiet(_) => after_silence = Some(to),
        }
    }
    let verdict = state.verdict.map(|verdict| match verdict {
        Verdict::Pass => "pass",
        Verdict::WeakPass => "pass, \"weak: only some explanations reach the purpose\"",
        Verdict::Inconclusive => "inconc",
        Verdict::Fail => "fail",
    });
    let waits = !receives.is_empty() || after_silence.is_some();
    context! { verdict, choices => sends.len() + usize::from(waits), sends, waits, receives, after_silence }
}

/// An identifier for `name`. The prefix avoids keywords, and the number keeps names apart that had to be changed.
fn identifier(prefix: &str, number: usize, name: &str) -> String {
    let plain = in_ascii(name);
    if plain == name { format!("{prefix}_{plain}") } else { format!("{prefix}{number}_{plain}") }
}

fn record_name(model: &Model, id: ActionId) -> String {
    let action = &model.program().actions[id];
    identifier(if action.direction == Direction::Input { "in" } else { "out" }, id.index(), &action.name)
}

fn fields(model: &Model, action: ActionId) -> impl Iterator<Item = (String, &Type)> {
    let parameters = model.program().actions[action].parameters.iter().map(|&cell| &model.cells()[cell]);
    parameters.enumerate().map(|(position, parameter)| (identifier("p", position, &parameter.name), &parameter.ty))
}

fn record(model: &Model, action: ActionId) -> String {
    let fields = fields(model, action).map(|(name, ty)| format!("{} {name}", type_name(ty)));
    format!("{} {}", record_name(model, action), braced(fields))
}

fn template(model: &Model, message: &Message) -> String {
    let fields = fields(model, message.action).zip(&message.arguments);
    let assignments = fields.map(|((name, ty), &value)| format!("{name} := {}", literal(ty, value)));
    format!("{}:{}", record_name(model, message.action), braced(assignments))
}

fn braced(parts: impl Iterator<Item = String>) -> String {
    let list = parts.collect::<Vec<_>>().join(", ");
    if list.is_empty() { "{}".to_owned() } else { format!("{{ {list} }}") }
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Bool => "boolean".to_owned(),
        Type::Enum(list) if list.origin != Origin::Numbers => "universal charstring".to_owned(),
        Type::Set(member) => format!("set of {}", type_name(member)),
        _ => "integer".to_owned(),
    }
}

fn literal(ty: &Type, value: i64) -> String {
    match ty {
        Type::Bool => (value != 0).to_string(),
        Type::Enum(list) if list.origin != Origin::Numbers => string(&ty.format(value)),
        Type::Set(member) => braced(member.members(value).map(|value| literal(member, value))),
        _ => ty.format(value),
    }
}

/// Compilers differ on backslashes and quotes in strings, so those are written by their numbers, as is all but ASCII.
fn string(text: &str) -> String {
    let mut written = String::from('"');
    for character in text.chars() {
        if matches!(character, ' '..='~') && !matches!(character, '"' | '\\') {
            written.push(character);
        } else {
            let [group, plane, row, cell] = u32::from(character).to_be_bytes();
            written += &format!("\" & char({group}, {plane}, {row}, {cell}) & \"");
        }
    }
    written + "\""
}
