//! Writes a machine in obscov's own format, laid out as a person would write it.

use super::machine::{Machine, Variable};
use crate::base::{OrderedMap, Set, printable};
use crate::lang::ast::{Expr, ExprKind, Name, Stmt};
use crate::lang::operators::{Binary, Unary};
use crate::lang::program::Direction;
use crate::lang::types::Type;
use crate::model::builder::{EdgeSyntax, Template};

pub fn to_toml(machine: &Machine) -> String {
    let template = &machine.template;
    let initial = quoted(&template.locations[template.initial].name.text);
    let mut sections = vec![format!("# {}\n\ninitial = {initial}\n", printable(&machine.name))];

    let mut types = OrderedMap::default();
    for variable in &machine.variables {
        if let Type::Enum(enumeration) = &variable.ty {
            types.entry(enumeration.name.as_str()).or_insert_with(|| list(enumeration.names()));
        }
    }
    sections.push(table("[types]", types));
    let variables = machine.variables.iter().map(|variable| (variable.name.text.as_str(), declaration(variable)));
    sections.push(table("[variables]", variables));
    for (heading, wanted) in [("[inputs]", Direction::Input), ("[outputs]", Direction::Output)] {
        let actions = machine.actions.keys().filter(|(direction, _)| *direction == wanted);
        sections.push(table(heading, actions.map(|(_, name)| (name.as_str(), "{}".to_owned()))));
    }

    // The format has no way to name a location that no edge touches.
    let touched: Set<usize> = template.edges.iter().flat_map(|edge| [edge.source, edge.target]).collect();
    for (position, (name, location)) in template.locations.iter().enumerate() {
        if touched.contains(&position) || position == template.initial {
            sections.push(table(&format!("[location.{}]", key(name)), tags(&location.tags)));
        }
    }
    sections.extend(template.edges.iter().map(|edge| edge_table(template, edge)));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

/// Nothing, if there are no entries.
fn table<'a>(heading: &str, entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let lines: String = entries.into_iter().map(|(name, value)| format!("{} = {value}\n", key(name))).collect();
    if lines.is_empty() { lines } else { format!("{heading}\n{lines}") }
}

fn edge_table(template: &Template, edge: &EdgeSyntax) -> String {
    let (output, update) = match edge.update.split_last() {
        Some((Stmt::Emit(output), before)) => (output.as_name(), before),
        _ => (None, &edge.update[..]),
    };
    let location = |position: usize| Some(template.locations[position].name.text.clone());
    let strings = [
        ("name", edge.name.as_ref().map(|name| name.text.clone())),
        ("from", location(edge.source)),
        ("to", location(edge.target)),
        ("input", edge.input.as_ref().map(|name| name.text.clone())),
        ("guard", edge.guard.as_ref().map(|guard| expression(guard, Level::Lowest))),
        ("update", (!update.is_empty()).then(|| statements(update))),
        ("output", output.map(str::to_owned)),
    ];
    let strings = strings.into_iter().filter_map(|(name, text)| Some((name, quoted(&text?))));
    let hidden = edge.hidden.then(|| ("hidden", "true".to_owned()));
    table("[[edge]]", strings.chain(tags(&edge.tags)).chain(hidden))
}

fn tags(names: &[Name]) -> Option<(&'static str, String)> {
    (!names.is_empty()).then(|| ("tags", list(names.iter().map(|name| name.text.as_str()))))
}

fn declaration(Variable { ty, initial, .. }: &Variable) -> String {
    let (written, initial) = match ty {
        Type::Enum(enumeration) => (enumeration.name.clone(), quoted(&ty.spell(*initial))),
        Type::Int(range) => (format!("{}..{}", range.low, range.high), initial.to_string()),
        _ => (ty.to_string(), ty.spell(*initial)),
    };
    format!("{{ type = {}, init = {initial} }}", quoted(&written))
}

/// JSON's strings are TOML's too, except that TOML forbids one more control character.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007F")
}

fn key(name: &str) -> String {
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    if is_bare && !name.is_empty() { name.to_owned() } else { quoted(name) }
}

fn list<'a>(items: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", items.map(quoted).collect::<Vec<_>>().join(", "))
}

fn statements(block: &[Stmt]) -> String {
    block.iter().map(statement).collect::<Vec<_>>().join(" ")
}

fn statement(written: &Stmt) -> String {
    match written {
        Stmt::Expr(assignment) => expression(assignment, Level::Lowest) + ";",
        Stmt::Block(block) => format!("{{ {} }}", statements(block)),
        Stmt::If { condition, then, otherwise } => {
            let first_branch = format!("if ({}) {}", expression(condition, Level::Lowest), statement(then));
            match &**otherwise {
                Stmt::Block(block) if block.is_empty() => first_branch,
                _ => format!("{first_branch} else {}", statement(otherwise)),
            }
        }
        _ => unreachable!("no reader puts other statements into a machine"),
    }
}

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Lowest,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Prefix,
    Operand,
}

/// In brackets, if it binds less tightly than `least`.
fn expression(written: &Expr, least: Level) -> String {
    let joined = |operands: &[Expr], separator, level| {
        operands.iter().map(|operand| expression(operand, level)).collect::<Vec<_>>().join(separator)
    };
    let (text, level) = match &written.kind {
        ExprKind::Number(number) => (number.to_string(), Level::Prefix),
        ExprKind::Bool(truth) => (truth.to_string(), Level::Operand),
        ExprKind::Name(name) => (name.clone(), Level::Operand),
        ExprKind::Unary(Unary::Not, operand) => (format!("!{}", expression(operand, Level::Prefix)), Level::Prefix),
        ExprKind::Unary(Unary::Negate, operand) => (format!("-{}", expression(operand, Level::Operand)), Level::Prefix),
        ExprKind::Binary(operator, left, right) => binary(*operator, left, right),
        ExprKind::All(operands) => (joined(operands, " && ", Level::And), Level::And),
        ExprKind::Any(operands) => (joined(operands, " || ", Level::Or), Level::Or),
        ExprKind::Conditional { condition, then, otherwise } => {
            let [condition, then, otherwise] = [condition, then, otherwise].map(|part| expression(part, Level::Or));
            (format!("{condition} ? {then} : {otherwise}"), Level::Lowest)
        }
        ExprKind::Assign { target, operator: None, value } => {
            let [target, value] = [target, value].map(|part| expression(part, Level::Lowest));
            (format!("{target} = {value}"), Level::Lowest)
        }
        _ => unreachable!("no reader puts other expressions into a machine"),
    };
    if level < least { format!("({text})") } else { text }
}

fn binary(operator: Binary, left: &Expr, right: &Expr) -> (String, Level) {
    let (symbol, level) = match operator {
        Binary::Min | Binary::Max => {
            let function = if operator == Binary::Min { "min" } else { "max" };
            let [left, right] = [left, right].map(|argument| expression(argument, Level::Lowest));
            return (format!("{function}({left}, {right})"), Level::Operand);
        }
        Binary::Add => ("+", Level::Sum),
        Binary::Subtract => ("-", Level::Sum),
        Binary::Multiply => ("*", Level::Product),
        Binary::Remainder => ("%", Level::Product),
        Binary::Equal => ("==", Level::Comparison),
        Binary::NotEqual => ("!=", Level::Comparison),
        Binary::Less => ("<", Level::Comparison),
        Binary::LessOrEqual => ("<=", Level::Comparison),
        Binary::Greater => (">", Level::Comparison),
        Binary::GreaterOrEqual => (">=", Level::Comparison),
        _ => unreachable!("no reader puts other operators into a machine"),
    };
    let (of_left, of_right) = match level {
        Level::Comparison => (Level::Sum, Level::Sum),
        Level::Sum => (Level::Sum, Level::Product),
        _ => (Level::Product, Level::Prefix),
    };
    (format!("{} {symbol} {}", expression(left, of_left), expression(right, of_right)), level)
}
