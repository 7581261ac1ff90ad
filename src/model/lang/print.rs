//! Writes code as text, with no more brackets than they need. The layout of the original plays no part.

use super::ast::{Declaration, Expr, ExprKind, Stmt};
use super::operators::{Binary, Unary};
use super::parse::Level;
use super::types::Type;

/// How the names of items spell code. A reader can supply that of its own language.
#[derive(Clone, Copy, Debug)]
pub struct Notation {
    pub expression: fn(&Expr) -> String,
    /// Respells conditions that were taken from the model's text, and joined or negated with C's operators.
    pub conditions: fn(&str) -> String,
    /// The operators and truth values that are not spelt as in C, each after C's.
    pub words: &'static [(&'static str, &'static str)],
    /// Writes `?:`, given its three operands.
    pub conditional: fn([String; 3]) -> String,
    /// Whether a behaviour's name leaves out each `else` before its last condition, and not only that of an `else if`.
    /// Stored results of the older formats have such names.
    pub omits_each_else: bool,
}

impl Default for Notation {
    fn default() -> Self {
        let conditional = |[condition, then, otherwise]: [String; 3]| format!("{condition} ? {then} : {otherwise}");
        Notation { expression, conditions: str::to_owned, words: &[], conditional, omits_each_else: true }
    }
}

impl Notation {
    pub fn word<'a>(&self, in_c: &'a str) -> &'a str {
        self.words.iter().find(|(own, _)| *own == in_c).map_or(in_c, |(_, word)| word)
    }

    pub fn scalar(&self, ty: &Type, value: i64) -> String {
        if *ty == Type::Bool { self.word(&ty.format(value)).to_owned() } else { ty.format(value) }
    }
}

pub fn expression(written: &Expr) -> String {
    operand(written, Level::Whole)
}

pub fn statements(block: &[Stmt]) -> String {
    block.iter().map(statement).collect::<Vec<_>>().join(" ")
}

pub fn statement(written: &Stmt) -> String {
    let is_empty = |part: &Stmt| matches!(part, Stmt::Block(block) if block.is_empty());
    match written {
        Stmt::Expr(effect) => expression(effect) + ";",
        Stmt::Block(block) => format!("{{ {} }}", statements(block)),
        Stmt::Declare(declarations) => declarations.iter().map(declaration).collect::<Vec<_>>().join(" "),
        Stmt::If { condition, then, otherwise } => {
            let first_branch = format!("if ({}) {}", expression(condition), statement(then));
            if is_empty(otherwise) { first_branch } else { format!("{first_branch} else {}", statement(otherwise)) }
        }
        Stmt::While { condition, body, next } if is_empty(next) => {
            format!("while ({}) {}", expression(condition), statement(body))
        }
        Stmt::While { condition, body, next } => {
            format!("for (; {}; {}) {}", expression(condition), statement(next).trim_end_matches(';'), statement(body))
        }
        Stmt::DoWhile { body, condition } => format!("do {} while ({});", statement(body), expression(condition)),
        Stmt::For(binder, body) => {
            format!("for ({} : {}) {}", binder.name.text, binder.domain.span.in_one_line(), statement(body))
        }
        Stmt::Return(None, _) => "return;".to_owned(),
        Stmt::Return(Some(result), _) => format!("return {};", expression(result)),
        Stmt::Emit(output) => format!("emit {};", expression(output)),
        Stmt::Tag(tag) => format!("tag \"{}\";", tag.text),
        Stmt::Jump(_, word) => format!("{};", word.text()),
    }
}

/// A type or a function is only named.
fn declaration(written: &Declaration) -> String {
    let Declaration::Variable(variable) = written else { return format!("/* {} */", written.name().text) };
    let initial = variable.initial.as_ref().map(|initial| format!(" = {}", expression(initial)));
    format!("{} {}{};", variable.ty.span.in_one_line(), variable.name.text, initial.unwrap_or_default())
}

/// Writes an expression, in brackets if it binds less tightly than `least`.
fn operand(written: &Expr, least: Level) -> String {
    let joined = |operands: &[Expr], separator, level| {
        operands.iter().map(|each| operand(each, level)).collect::<Vec<_>>().join(separator)
    };
    let tight = |inner| operand(inner, Level::Operand);
    let (text, level) = match &written.kind {
        ExprKind::Number(number) => (number.to_string(), Level::Prefix),
        ExprKind::Bool(truth) => (truth.to_string(), Level::Operand),
        ExprKind::Name(name) => (name.clone(), Level::Operand),
        ExprKind::Quoted(name) if name.contains('\'') => (format!("\"{name}\""), Level::Operand),
        ExprKind::Quoted(name) => (format!("'{name}'"), Level::Operand),
        ExprKind::Unary(Unary::Not, inner) => (format!("!{}", operand(inner, Level::Prefix)), Level::Prefix),
        ExprKind::Unary(Unary::Negate, inner) => (format!("-{}", tight(inner)), Level::Prefix),
        ExprKind::Unary(Unary::Complement, inner) => (format!("~{}", tight(inner)), Level::Prefix),
        ExprKind::Binary(operator, left, right) => binary(*operator, left, right),
        ExprKind::Power(base, exponent) => (infix(base, Level::Prefix, " ** ", exponent, Level::Power), Level::Power),
        ExprKind::All(operands) => (joined(operands, " && ", Level::And), Level::And),
        ExprKind::Any(operands) => (joined(operands, " || ", Level::Or), Level::Or),
        ExprKind::Conditional { condition, then, otherwise } => {
            let [condition, then, otherwise] = [condition, then, otherwise].map(|part| operand(part, Level::Or));
            (format!("{condition} ? {then} : {otherwise}"), Level::Whole)
        }
        ExprKind::Assign { target, operator, value } => {
            let symbol = format!(" {}= ", operator.map_or("", Binary::symbol));
            (infix(target, Level::Whole, &symbol, value, Level::Whole), Level::Whole)
        }
        ExprKind::Postfix { target, change } => match change {
            1 => (tight(target) + "++", Level::Operand),
            -1 => (tight(target) + "--", Level::Operand),
            ..=0 => (format!("{} -= {}", tight(target), -change), Level::Whole),
            _ => (format!("{} += {change}", tight(target)), Level::Whole),
        },
        ExprKind::Index(array, index) => (format!("{}[{}]", tight(array), expression(index)), Level::Operand),
        ExprKind::Member(owner, member) => (format!("{}.{}", tight(owner), member.text), Level::Operand),
        ExprKind::Call(callee, arguments) => {
            (format!("{}({})", tight(callee), joined(arguments, ", ", Level::Whole)), Level::Operand)
        }
        ExprKind::List(members) => (format!("{{{}}}", joined(members, ", ", Level::Whole)), Level::Operand),
        ExprKind::Sequence(items) => (format!("[{}]", joined(items, ", ", Level::Whole)), Level::Operand),
        ExprKind::Labelled(field, value) => (format!("{}: {}", field.text, expression(value)), Level::Whole),
        ExprKind::Comma(first, second) => (infix(first, Level::Whole, ", ", second, Level::Whole), Level::Whole),
        ExprKind::Range(low, high) => (infix(low, Level::Extreme, "..", high, Level::Extreme), Level::Range),
        ExprKind::In(member, set) => (infix(member, Level::Range, " in ", set, Level::Range), Level::Order),
        ExprKind::Quantified(quantifier, binder, body) => {
            let (word, domain) = (format!("{quantifier:?}").to_lowercase(), binder.domain.span.in_one_line());
            (format!("{word} ({} : {domain}) {}", binder.name.text, expression(body)), Level::Whole)
        }
        ExprKind::Decimal(_)
        | ExprKind::String(_)
        | ExprKind::Rate(_)
        | ExprKind::Unary(..)
        | ExprKind::Euclidean(..)
        | ExprKind::Attempt(_) => (written.span.in_one_line(), Level::Operand),
    };
    if level < least { format!("({text})") } else { text }
}

fn infix(left: &Expr, of_left: Level, symbol: &str, right: &Expr, of_right: Level) -> String {
    [&operand(left, of_left), symbol, &operand(right, of_right)].concat()
}

fn binary(operator: Binary, left: &Expr, right: &Expr) -> (String, Level) {
    let call = |function: &str| (format!("{function}({}, {})", expression(left), expression(right)), Level::Operand);
    let (of_left, of_right, own) = match operator {
        Binary::Min => return call("min"),
        Binary::Max => return call("max"),
        Binary::Add | Binary::Subtract => (Level::Sum, Level::Product, Level::Sum),
        Binary::Multiply | Binary::Divide | Binary::Remainder => (Level::Product, Level::Prefix, Level::Product),
        _ if operator.is_comparison() => (Level::Sum, Level::Sum, Level::Order),
        // Few readers know how tightly the operators on bits bind, so those get brackets.
        _ => (Level::Prefix, Level::Prefix, Level::BitOr),
    };
    (infix(left, of_left, &format!(" {} ", operator.symbol()), right, of_right), own)
}
