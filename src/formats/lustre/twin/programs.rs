//! Random programs, as trees of their own and as text with no more parentheses than the priorities need.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::base::Random;

const TYPES: &str = "type mode = enum { off, low, high };\ntype point = struct { n : int; b : bool };\n";
const MODES: [&str; 3] = ["off", "low", "high"];
/// The first variables of a node are its inputs.
pub const INPUTS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Bool,
    Int,
    Mode,
    /// Of two integers.
    Array,
    /// Of an integer and a truth value, as a tuple is.
    Record,
    Tuple,
}

const ALL_TYPES: [Type; 6] = [Type::Bool, Type::Int, Type::Mode, Type::Array, Type::Record, Type::Tuple];

impl Type {
    pub fn scalars(self) -> Vec<Type> {
        match self {
            Type::Array => vec![Type::Int, Type::Int],
            Type::Record | Type::Tuple => vec![Type::Int, Type::Bool],
            scalar => vec![scalar],
        }
    }

    pub fn value(self, random: &mut Random) -> i64 {
        random.random_range(match self {
            Type::Bool => 0..=1,
            Type::Mode => 0..=2,
            _ => -3..=3,
        })
    }
}

pub enum Expr {
    Literal(Type, i64),
    Variable(usize),
    /// `not`, `-` or `pre`.
    Prefix(&'static str, Box<Expr>),
    Infix(&'static str, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    Both(Type, Box<[Expr; 2]>),
    /// An array or a record, and a position in it.
    Part(Type, Box<[Expr; 2]>),
    /// The same, and the new value there.
    Update(Type, Box<[Expr; 3]>),
    /// A node and its arguments. For a `condact`, the clock and the default follow those.
    Call(usize, Vec<Expr>),
}

#[derive(Default)]
pub struct Node {
    /// The last is the output. The main node gives all but its inputs.
    pub types: Vec<Type>,
    /// One for each variable after the inputs.
    pub equations: Vec<Expr>,
    pub assertion: Option<Expr>,
    pub property: Option<Expr>,
}

/// A node calls only those before it, and the last is the main node.
pub fn program(random: &mut Random) -> Vec<Node> {
    let mut nodes = Vec::new();
    for _ in 0..4 {
        let mut types = vec![Type::Tuple];
        types.extend((0..4).map(|_| *ALL_TYPES.choose(random).unwrap()));
        let mut writer = Writer { random, callable: &nodes, types: &types };
        let equations = (INPUTS..types.len()).map(|own| writer.expression(types[own], own, 3)).collect();
        let [assertion, property] = [0.2, 0.6]
            .map(|chance| writer.random.random_bool(chance).then(|| writer.expression(Type::Bool, types.len(), 2)));
        nodes.push(Node { types, equations, assertion, property });
    }
    nodes
}

struct Writer<'a> {
    random: &'a mut Random,
    callable: &'a [Node],
    types: &'a [Type],
}

impl Writer<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(self.random).unwrap()
    }

    /// Outside a `pre`, it reads only the first `known` variables.
    fn expression(&mut self, ty: Type, known: usize, depth: u32) -> Expr {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty, known) };
        let now = |writer: &mut Self, ty| writer.expression(ty, known, depth);
        let any = |writer: &mut Self| writer.expression(ty, writer.types.len(), depth);
        let previous = |writer: &mut Self| Expr::Prefix("pre", any(writer).into());
        match self.random.random_range(0..20) {
            0 => previous(self),
            1 | 2 => Expr::Infix("->", [now(self, ty), previous(self)].into()),
            3 => Expr::Infix("->", [now(self, ty), now(self, ty)].into()),
            4 | 5 => Expr::Infix("fby", [now(self, ty), any(self)].into()),
            6 | 7 => Expr::If([now(self, Type::Bool), now(self, ty), now(self, ty)].into()),
            8..12 => {
                let fitting = (0..self.callable.len()).filter(|&own| self.callable[own].types.last() == Some(&ty));
                let Some(&node) = Vec::from_iter(fitting).choose(self.random) else { return now(self, ty) };
                let mut types = self.callable[node].types[..INPUTS].to_vec();
                types.extend(self.random.random_bool(0.5).then_some([Type::Bool, ty]).into_iter().flatten());
                Expr::Call(node, types.into_iter().map(|ty| now(self, ty)).collect())
            }
            _ => self.operation(ty, now),
        }
    }

    fn leaf(&mut self, ty: Type, known: usize) -> Expr {
        let fitting = Vec::from_iter((0..known).filter(|&own| self.types[own] == ty));
        match (self.random.random_range(0..4), fitting.choose(self.random), &ty.scalars()[..]) {
            (1.., Some(&variable), _) => Expr::Variable(variable),
            (_, _, &[first, second]) => Expr::Both(ty, [self.leaf(first, known), self.leaf(second, known)].into()),
            (1.., ..) if ty != Type::Mode => {
                Expr::Part(Type::Tuple, [Expr::Variable(0), Expr::Literal(Type::Int, (ty == Type::Bool).into())].into())
            }
            _ => Expr::Literal(ty, ty.value(self.random)),
        }
    }

    fn operation(&mut self, ty: Type, operand: impl Fn(&mut Self, Type) -> Expr) -> Expr {
        let number = |value| Expr::Literal(Type::Int, value);
        // Now and then an index may leave its array. It then has an input in it, as a constant one would be refused.
        let input = || Expr::Part(Type::Tuple, [Expr::Variable(0), number(0)].into());
        let index = |writer: &mut Self| match writer.random.random_bool(0.2) {
            true => Expr::Infix("mod", [input(), number(3)].into()),
            false => Expr::Infix("mod", [operand(writer, Type::Int), number(2)].into()),
        };
        let infix = |writer: &mut Self, operators: &[&'static str], ty| {
            Expr::Infix(writer.pick(operators), [operand(writer, ty), operand(writer, ty)].into())
        };
        match (ty, self.random.random_range(0..6)) {
            (Type::Bool, 0) => Expr::Prefix("not", operand(self, ty).into()),
            (Type::Bool, 1) => infix(self, &["<", "<=", ">", ">="], Type::Int),
            (Type::Bool, 2) => {
                let compared = self.pick(&ALL_TYPES);
                infix(self, &["=", "<>"], compared)
            }
            (Type::Bool | Type::Int, 3) => {
                Expr::Part(Type::Record, [operand(self, Type::Record), number((ty == Type::Bool).into())].into())
            }
            (Type::Bool, _) => infix(self, &["and", "or", "xor", "=>"], ty),
            (Type::Int, 0) => Expr::Prefix("-", operand(self, ty).into()),
            (Type::Int, 1) => Expr::Part(Type::Array, [operand(self, Type::Array), index(self)].into()),
            (Type::Int, 2) => {
                let constant = number(self.pick(&[-2, 2, 3]));
                Expr::Infix(self.pick(&["*", "div", "mod"]), [operand(self, ty), constant].into())
            }
            (Type::Int, _) => infix(self, &["+", "-"], ty),
            (Type::Mode, _) => operand(self, ty),
            (Type::Array, 0..3) => Expr::Update(ty, [operand(self, ty), index(self), operand(self, Type::Int)].into()),
            (Type::Record, 0..3) => Expr::Update(ty, [operand(self, ty), number(1), operand(self, Type::Bool)].into()),
            _ => Expr::Both(ty, [0, 1].map(|position| operand(self, ty.scalars()[position])).into()),
        }
    }
}

/// The operators, from loose to tight.
const PRIORITIES: [&[&str]; 10] = [
    &["if"],
    &["->"],
    &["=>"],
    &["or", "xor"],
    &["and"],
    &["=", "<>", "<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "div", "mod"],
    &["pre", "fby"],
    &["."],
];

fn priority(operator: &str) -> usize {
    PRIORITIES.iter().position(|own| own.contains(&operator)).unwrap()
}

impl Node {
    fn name(&self, variable: usize) -> String {
        if self.types[variable] == Type::Tuple { format!("(x{variable}, y{variable})") } else { format!("x{variable}") }
    }

    fn declarations(&self, variables: std::ops::Range<usize>) -> String {
        let declaration = |own: usize| match self.types[own] {
            Type::Bool => format!("x{own} : bool"),
            Type::Int => format!("x{own} : int"),
            Type::Mode => format!("x{own} : mode"),
            Type::Array => format!("x{own} : int[2]"),
            Type::Record => format!("x{own} : point"),
            Type::Tuple => format!("x{own} : int; y{own} : bool"),
        };
        Vec::from_iter(variables.map(declaration)).join("; ")
    }

    fn text(&self, expr: &Expr, least: usize) -> String {
        let (whole, tight) = (|expr| self.text(expr, 0), |expr| self.text(expr, priority(".")));
        let field = |position: &Expr| usize::from(matches!(position, Expr::Literal(_, 1)));
        let (text, own) = match expr {
            Expr::Literal(Type::Bool, value) => ((*value == 1).to_string(), priority(".")),
            Expr::Literal(Type::Mode, value) => (MODES[*value as usize].to_owned(), priority(".")),
            Expr::Literal(_, value) => (value.to_string(), priority(if *value < 0 { "pre" } else { "." })),
            Expr::Variable(variable) => (self.name(*variable), priority(".")),
            Expr::Prefix(operator, inner) => {
                (format!("{operator} {}", self.text(inner, priority("pre"))), priority("pre"))
            }
            Expr::Infix(operator, parts) => {
                let (own, goes_right) = (priority(operator), usize::from(["->", "=>", "fby"].contains(operator)));
                let (left, right) =
                    (self.text(&parts[0], own + goes_right), self.text(&parts[1], own + 1 - goes_right));
                (format!("{left} {operator} {right}"), own)
            }
            Expr::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(whole);
                (format!("if {condition} then {then} else {otherwise}"), priority("if"))
            }
            Expr::Both(ty, parts) => match (ty, parts.each_ref().map(whole)) {
                (Type::Array, [first, second]) => (format!("[{first}, {second}]"), priority(".")),
                (Type::Record, [n, b]) => (format!("point {{ b = {b}; n = {n} }}"), priority(".")),
                (_, [first, second]) => (format!("({first}, {second})"), priority(".")),
            },
            Expr::Part(ty, parts) => match ty {
                Type::Array => (format!("{}[{}]", tight(&parts[0]), whole(&parts[1])), priority(".")),
                Type::Record => (format!("{}.{}", tight(&parts[0]), ["n", "b"][field(&parts[1])]), priority(".")),
                _ => (["x0", "y0"][field(&parts[1])].to_owned(), priority(".")),
            },
            Expr::Update(ty, parts) => match (ty, tight(&parts[0]), whole(&parts[2])) {
                (Type::Array, old, value) => (format!("{old}[{} := {value}]", whole(&parts[1])), priority(".")),
                (_, old, value) => (format!("{old}{{b := {value}}}"), priority(".")),
            },
            Expr::Call(node, operands) => {
                let operands = Vec::from_iter(operands.iter().map(whole));
                let call = format!("n{node}({})", operands[..INPUTS].join(", "));
                match &operands[INPUTS..] {
                    [clock, default] => (format!("condact({clock}, {call}, {default})"), priority(".")),
                    _ => (call, priority(".")),
                }
            }
        };
        if own < least { format!("({text})") } else { text }
    }
}

/// The equations are shuffled, so the reader must sort them.
pub fn text(nodes: &[Node], random: &mut Random) -> String {
    let mut text = TYPES.to_owned();
    for (number, node) in nodes.iter().enumerate() {
        let (count, is_main) = (node.types.len(), number == nodes.len() - 1);
        let outputs = if is_main { INPUTS } else { count - 1 };
        let signature = [0..INPUTS, outputs..count].map(|variables| node.declarations(variables));
        text += &format!("node n{number}({}) returns ({});\n", signature[0], signature[1]);
        text.extend((!is_main).then(|| format!("var {};\n", node.declarations(INPUTS..outputs))));

        let equation = |(own, value)| format!("  {} = {};\n", node.name(own), node.text(value, 0));
        let mut body = Vec::from_iter((INPUTS..).zip(&node.equations).map(equation));
        body.extend(node.assertion.iter().map(|condition| format!("  assert {};\n", node.text(condition, 0))));
        body.extend(node.property.iter().map(|condition| format!("  --%PROPERTY {};\n", node.text(condition, 0))));
        body.shuffle(random);
        text += &format!("let\n{}tel\n", body.concat());
    }
    text
}
