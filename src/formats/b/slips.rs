//! The single slips that can be made in an operation. Each keeps the types as they are.

use super::notation;
use super::operators::Op;
use super::syntax::{Binder, Kind, Node, Operation, Substitution as Do, SymbolId};
use super::typing::types::Ty;
use super::typing::{Role, System};
use crate::base::shortened;
use crate::base::source::Span;
use crate::model::faults::Change;

/// The most characters of code in one half of a fault's name.
const MOST_CHARACTERS: usize = 80;
/// The most other members of its set that a member is mistaken for.
const MOST_SIBLINGS: usize = 64;

pub struct Slip {
    /// The positions that lead from the operation's body to a node, and what becomes of that.
    path: Vec<usize>,
    edit: Edit,
    pub change: Change,
    pub span: Span,
}

#[derive(Clone)]
enum Edit {
    Replace(Node),
    Operator(Op),
    /// Only the part at this position stays.
    Keep(usize),
    /// The part at this position goes: an operand of `&` or `or`, or one target of an assignment.
    Remove(usize),
    /// The `&` before the operand at this position becomes `or`, or the other way round.
    Rejoin(usize),
}

impl Edit {
    fn apply(&self, node: &mut Node) {
        match *self {
            Edit::Replace(ref other) => *node = other.clone(),
            Edit::Operator(op) => node.kind = Kind::Op(op),
            Edit::Keep(position) => *node = node.parts.swap_remove(position),
            Edit::Remove(position) if node.kind == Kind::Do(Do::Assign) => {
                node.parts.iter_mut().for_each(|list| drop(list.parts.remove(position)))
            }
            Edit::Remove(position) => drop(node.parts.remove(position)),
            Edit::Rejoin(position) => {
                let (mut parts, other) =
                    (Vec::from_iter(node.parts.drain(..=position)), if node.is(Op::And) { Op::Or } else { Op::And });
                let right = parts.split_off(position);
                let left =
                    if position == 1 { parts.remove(0) } else { Node::new(node.kind.clone(), parts, &node.span) };
                node.parts.insert(0, Node::op(other, [vec![left], right].concat(), &node.span));
            }
        }
    }
}

impl Slip {
    pub fn made_in(&self, operation: &Operation) -> Operation {
        let mut faulty = operation.clone();
        self.edit.apply(self.path.iter().fold(&mut faulty.body, |node, &position| &mut node.parts[position]));
        faulty
    }
}

pub fn list(operation: &Operation, system: &System) -> Vec<Slip> {
    let mut lister = Lister { system, path: Vec::new(), undeclared: Vec::new(), slips: Vec::new() };
    lister.substitution(&operation.body);
    lister.slips
}

struct Lister<'a> {
    system: &'a System,
    path: Vec<usize>,
    /// The bound names that no conjunct has yet given a set or a value. One that does is a declaration, with no slips.
    undeclared: Vec<SymbolId>,
    slips: Vec<Slip>,
}

impl Lister<'_> {
    fn text(&self, node: &Node) -> String {
        shortened(&notation::formula(node, self.system), MOST_CHARACTERS)
    }

    fn within(&mut self, position: usize, visit: impl FnOnce(&mut Self)) {
        self.path.push(position);
        visit(self);
        self.path.pop();
    }

    fn drop_part(&mut self, edit: Edit, dropped: &Node) {
        let change = Change::Dropped(self.text(dropped));
        self.slips.push(Slip { path: self.path.clone(), edit, change, span: dropped.span.clone() });
    }

    fn add(&mut self, edit: Edit, written: &Node, faulty: &Node) {
        let change = Change::Replaced { written: self.text(written), faulty: self.text(faulty) };
        self.slips.push(Slip { path: self.path.clone(), edit, change, span: written.span.clone() });
    }

    fn change(&mut self, edit: Edit, written: &Node) {
        let mut faulty = written.clone();
        edit.apply(&mut faulty);
        self.add(edit, written, &faulty);
    }

    fn substitution(&mut self, node: &Node) {
        let Kind::Do(kind) = node.kind else { return };
        if matches!(kind, Do::Any | Do::Let) {
            self.undeclared.extend(node.parts[0].symbols());
        }
        for (position, part) in node.parts.iter().enumerate() {
            let is_outermost = self.path.is_empty();
            self.within(position, |own| match (kind, position) {
                _ if matches!(part.kind, Kind::Do(_)) => own.substitution(part),
                (Do::Pre, _) if is_outermost => own.guard(part),
                (Do::Select, _) => own.guard(part),
                (Do::If | Do::While, 0) | (Do::Any | Do::Let, 1) => own.formula(part, part),
                (Do::Assign, _) => own.formula(part, node),
                (Do::Call, 1) => own.formula(part, part),
                _ => {}
            });
        }
        match (kind, &node.parts[..]) {
            // A `::` or a `: (...)` has the place of its assignment.
            (Do::Assign, [targets, values]) if targets.span.start().key() == values.span.start().key() => {
                let change = Change::Dropped(shortened(&node.span.in_one_line(), MOST_CHARACTERS));
                let edit = Edit::Replace(Node::action(Do::Skip, Vec::new(), &node.span));
                self.slips.push(Slip { path: self.path.clone(), edit, change, span: node.span.clone() });
            }
            (Do::Assign, [targets, values]) => {
                for (position, (target, value)) in targets.parts.iter().zip(&values.parts).enumerate() {
                    self.drop_part(
                        Edit::Remove(position),
                        &Node::action(Do::Assign, vec![target.clone(), value.clone()], &node.span),
                    );
                }
            }
            (Do::Call, _) => self.drop_part(Edit::Replace(Node::action(Do::Skip, Vec::new(), &node.span)), node),
            _ => {}
        }
    }

    fn guard(&mut self, node: &Node) {
        let is_always_true = node.is(Op::Truth(true)) || (node.is(Op::And) && node.parts.is_empty());
        if !is_always_true {
            self.drop_part(Edit::Replace(Node::op(Op::Truth(true), Vec::new(), &node.span)), node);
        }
        self.formula(node, node);
    }

    /// A slip in a literal is named by what is `around` it, which tells where it is.
    fn formula(&mut self, node: &Node, around: &Node) {
        for other in self.other_literals(node) {
            let faulty = replaced(around, node, &other);
            let is_told = self.text(&faulty) != self.text(around);
            self.add(
                Edit::Replace(other.clone()),
                if is_told { around } else { node },
                if is_told { &faulty } else { &other },
            );
        }
        match node.kind {
            Kind::Op(Op::And | Op::Or) => self.junction(node),
            Kind::Op(Op::Not) => self.change(Edit::Keep(0), node),
            Kind::Op(Op::Implies) if around.kind != Kind::Binder(Binder::ForAll) => self.change(Edit::Keep(1), node),
            Kind::Op(_) if self.is_declaration(node) => {
                self.undeclared.retain(|&name| !node.parts[0].mentions(&[name]))
            }
            Kind::Op(op) => self.operator(op, node),
            Kind::Binder(_) => self.undeclared.extend(node.parts[0].symbols()),
            _ => {}
        }
        let tells_where = !matches!(
            node.kind,
            Kind::List | Kind::Op(Op::Extension | Op::Sequence | Op::Pair | Op::Range | Op::Negate)
        );
        for (position, part) in node.parts.iter().enumerate() {
            self.within(position, |own| own.formula(part, if tells_where { node } else { around }));
        }
    }

    fn is_declaration(&self, node: &Node) -> bool {
        matches!(node.kind, Kind::Op(Op::Member | Op::Equal | Op::Subset { .. }))
            && node.parts[0].mentions(&self.undeclared)
    }

    fn junction(&mut self, node: &Node) {
        let declares = node.parts.iter().any(|part| self.is_declaration(part));
        for (position, part) in node.parts.iter().enumerate().filter(|_| node.parts.len() > 1) {
            if !self.is_declaration(part) {
                self.drop_part(Edit::Remove(position), part);
            }
            if position > 0 && !declares {
                let [written, faulty] = [node.is(Op::And), node.is(Op::Or)].map(|is_and| {
                    Node::op(
                        if is_and { Op::And } else { Op::Or },
                        node.parts[position - 1..=position].to_vec(),
                        &part.span,
                    )
                });
                self.add(Edit::Rejoin(position), &written, &faulty);
            }
        }
    }

    fn operator(&mut self, op: Op, node: &Node) {
        let is_on_sets = op == Op::Subtract && self.system.differences.contains(&node.span.key());
        let is_on_numbers = node.parts.iter().any(|part| self.is_number(part));
        let others: &[Op] = match op {
            Op::Less => &[Op::LessOrEqual],
            Op::LessOrEqual => &[Op::Less],
            Op::Greater => &[Op::GreaterOrEqual],
            Op::GreaterOrEqual => &[Op::Greater],
            Op::Equal if is_on_numbers => &[Op::NotEqual, Op::LessOrEqual, Op::GreaterOrEqual],
            Op::Equal => &[Op::NotEqual],
            Op::NotEqual if is_on_numbers => &[Op::Equal, Op::Less, Op::Greater],
            Op::NotEqual => &[Op::Equal],
            Op::Member => &[Op::NotMember],
            Op::NotMember => &[Op::Member],
            Op::Subset { is_strict, is_negated } => &[Op::Subset { is_strict: !is_strict, is_negated }],
            Op::Add => &[Op::Subtract],
            Op::Subtract if is_on_sets => &[Op::Union],
            Op::Subtract => &[Op::Add],
            Op::Union => &[Op::Intersection],
            Op::Intersection => &[Op::Union],
            Op::Restriction { side, keeps } => &[Op::Restriction { side, keeps: !keeps }],
            Op::Min => &[Op::Max],
            Op::Max => &[Op::Min],
            Op::First => &[Op::Last],
            Op::Last => &[Op::First],
            Op::Front => &[Op::Tail],
            Op::Tail => &[Op::Front],
            _ => &[],
        };
        others.iter().for_each(|&other| self.change(Edit::Operator(other), node));
        // Dropping a number is much like changing it, which is a slip already.
        if matches!(op, Op::Add | Op::Subtract | Op::Union) && self.other_literals(&node.parts[1]).is_empty() {
            self.change(Edit::Keep(0), node);
        }
    }

    fn is_number(&self, node: &Node) -> bool {
        match node.kind {
            Kind::Symbol(symbol) => self.system.symbols[symbol].ty == Ty::Integer,
            Kind::Op(op) => op.signature().rsplit(' ').next() == Some("Z"),
            _ => matches!(node.kind, Kind::Number(_)),
        }
    }

    /// What a number, a truth value or a set's member could be mistaken for. A constant counts as a number.
    fn other_literals(&self, node: &Node) -> Vec<Node> {
        let leaf = |kind| Node::new(kind, Vec::new(), &node.span);
        match (&node.kind, node.as_symbol().map(|symbol| &self.system.symbols[symbol])) {
            (Kind::Number(number), _) => [1, -1].map(|change| leaf(Kind::Number(number.saturating_add(change)))).into(),
            (Kind::Op(Op::Boolean(truth)), _) => vec![leaf(Kind::Op(Op::Boolean(!truth)))],
            (_, Some(own)) if own.role == Role::Constant && own.ty == Ty::Integer => [Op::Add, Op::Subtract]
                .map(|op| Node::op(op, vec![node.clone(), leaf(Kind::Number(1))], &node.span))
                .into(),
            (_, Some(own)) if matches!(own.role, Role::Member(_)) => {
                let members =
                    self.system.symbols.iter_enumerated().filter(|(_, other)| matches!(other.role, Role::Member(_)));
                let siblings = members.filter(|(_, other)| other.ty == own.ty && other.role != own.role);
                siblings.take(MOST_SIBLINGS).map(|(symbol, _)| leaf(Kind::Symbol(symbol))).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// A copy of `whole` with `new` in place of the very node `old`.
fn replaced(whole: &Node, old: &Node, new: &Node) -> Node {
    if std::ptr::eq(whole, old) {
        return new.clone();
    }
    Node::new(whole.kind.clone(), whole.parts.iter().map(|part| replaced(part, old, new)).collect(), &whole.span)
}
