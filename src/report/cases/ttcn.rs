//! A branching test case as a TTCN-3 module: a record for each action, one port, a timer that observes silence and, with
//! clocks, one that measures the time.

use std::collections::BTreeSet;
use std::time::Duration;

use minijinja::{Value, context};

use crate::api::synthesize::TestCase;
use crate::base::OrderedMap;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::case::{self, Argument, CaseState, Event, Label, Standing, Template};
use crate::conform::purpose::formula::Formula;
use crate::model::Model;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{ActionId, Direction};
use crate::model::lang::types::{Origin, Type};
use crate::report::{in_ascii, template_environment};
use crate::semantics::clocks::time::Time;

pub fn render(TestCase { graph: case, model, time_unit, tolerance }: &TestCase, quiet_after: Duration) -> String {
    let actions = || model.program().actions.iter_enumerated();
    let records = |direction| -> Vec<String> {
        actions().filter(|(_, action)| action.direction == direction).map(|(id, _)| record_name(model, id)).collect()
    };
    let arguments = case.transitions().flat_map(|(_, label, _)| label.arguments());
    let variables =
        arguments.filter_map(|own| if let Argument::Bound(variable) = own { Some(*variable) } else { None });
    let last_time = case.transitions().map(|(_, label, _)| label.window.end().time).max().filter(|_| model.is_timed());
    let values = context! {
        module => format!("obscov_{}", in_ascii(&case.name)),
        quiet_after => format!("{:.3}", quiet_after.as_secs_f64().max(0.001)),
        timed => model.is_timed(),
        time_unit => float(time_unit.as_secs_f64()),
        tolerance => units(*tolerance),
        last_time => units(last_time.unwrap_or_default()),
        variables => BTreeSet::from_iter(variables).iter().map(ToString::to_string).collect::<Vec<_>>(),
        records => actions().map(|(id, _)| record(model, id)).collect::<Vec<_>>(),
        inputs => records(Direction::Input),
        outputs => records(Direction::Output),
        states => case.states.iter().map(|own| state(model, case, own)).collect::<Value>(),
    };
    template_environment().render_str(include_str!("case.ttcn"), values).expect("the shipped templates are valid")
}

fn state(model: &Model, case: &case::TestCase, state: &CaseState) -> Value {
    let (mut sends, mut silences) = (Vec::new(), Vec::new());
    let mut receives: OrderedMap<&Template, Vec<Value>> = OrderedMap::default();
    for (label, to) in &state.transitions {
        let branch = branch(label, *to, &case.states[*to]);
        match &label.event {
            Event::Input(input) => sends.push(context! { message => template(model, input), ..branch }),
            Event::Output(output) => receives.entry(output).or_default().push(branch),
            Event::Quiet(_) => silences.push(branch),
        }
    }
    let receives = Vec::from_iter(receives.into_iter().map(|(output, branches)| {
        let bound = fields(model, output.action).zip(&output.arguments).filter_map(|((field, _), own)| match own {
            Argument::Bound(variable) => Some(context! { variable => variable.to_string(), field }),
            _ => None,
        });
        let (bound, record) = (Vec::from_iter(bound), record_name(model, output.action));
        context! { message => template(model, output), record, bound, branches }
    }));

    let is_provisional = matches!(state.standing, Standing::Provisional(_));
    let verdict = state.standing.verdict().map(|verdict| match (verdict, is_provisional) {
        (Verdict::Pass, false) => "pass",
        (Verdict::Pass, true) => "pass, \"provisional\"",
        (Verdict::WeakPass, false) => "pass, \"weak: only some explanations reach the purpose\"",
        (Verdict::WeakPass, true) => "pass, \"provisional and weak\"",
        (Verdict::Inconclusive, _) => "inconc",
        (Verdict::Fail, _) => "fail",
    });
    // With clocks, a state that has an input and no timeout listens only until that input is due.
    let waits = !silences.is_empty() || (!receives.is_empty() && !model.is_timed());
    let listens = waits || state.transitions.iter().any(|(label, _)| label.time() > Time::default());
    context! { verdict, choices => sends.len() + usize::from(waits), sends, waits, listens, receives, silences }
}

fn branch(label: &Label, to: usize, target: &CaseState) -> Value {
    let (start, end) = (label.window.start(), label.window.end());
    let [after, before] = [start, end].map(|end| if end.is_open { "<" } else { "<=" });
    context! {
        to,
        fails => target.standing == Standing::Final(Verdict::Fail),
        condition => label.condition.as_ref().map(condition),
        is_at_once => start.time == Time::default(),
        start => units(start.time),
        end => units(end.time),
        is_inside => format!("{} {after} heardAt and heardAt {before} {}", units(start.time), units(end.time)),
        keeps => label.keeps_timer.to_string(),
    }
}

fn units(time: Time) -> String {
    float(time.units())
}

fn float(number: f64) -> String {
    if number.fract() == 0.0 { format!("{number:.1}") } else { number.to_string() }
}

/// `formula` as a boolean.
fn condition(formula: &Formula) -> String {
    match formula {
        Formula::Not(operand) => format!("not ({})", condition(operand)),
        Formula::And(operands) => format!("({} and {})", condition(&operands[0]), condition(&operands[1])),
        Formula::Or(operands) => format!("({} or {})", condition(&operands[0]), condition(&operands[1])),
        Formula::Binary(operator, operands) if operator.is_comparison() => {
            format!("{} {} {}", integer(&operands[0]), operator.symbol(), integer(&operands[1]))
        }
        _ => format!("{} != 0", integer(formula)),
    }
}

/// `formula` as an integer.
fn integer(formula: &Formula) -> String {
    match formula {
        Formula::Number(number) if *number < 0 => format!("({number})"),
        Formula::Number(_) | Formula::Variable(_) => formula.to_string(),
        Formula::Choice(parts) => {
            format!("pick({}, {}, {})", condition(&parts[0]), integer(&parts[1]), integer(&parts[2]))
        }
        Formula::Binary(operator, operands) if !operator.is_comparison() => {
            let [left, right] = [0, 1].map(|position| integer(&operands[position]));
            let bitwise = |word| format!("signed(bits({left}) {word} bits({right}))");
            match operator {
                Binary::Divide => format!("quotient({left}, {right})"),
                Binary::Remainder => format!("remainder({left}, {right})"),
                Binary::ShiftLeft => format!("({left} * power({right}))"),
                Binary::ShiftRight => format!("shifted({left}, power({right}))"),
                Binary::BitAnd => bitwise("and4b"),
                Binary::BitOr => bitwise("or4b"),
                Binary::BitXor => bitwise("xor4b"),
                _ => format!("({left} {} {right})", operator.symbol()),
            }
        }
        _ => format!("pick({}, 1, 0)", condition(formula)),
    }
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

fn template(model: &Model, message: &Template) -> String {
    let assignments =
        fields(model, message.action).zip(&message.arguments).map(|((name, ty), argument)| match argument {
            Argument::Value(value) => format!("{name} := {}", literal(ty, *value)),
            Argument::Any | Argument::Bound(_) => format!("{name} := ?"),
            Argument::Computed(formula) => format!("{name} := {}", integer(formula)),
        });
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
