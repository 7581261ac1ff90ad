//! B as its definitions state it: every value is known, and every set is listed.

use std::collections::{BTreeMap, BTreeSet};

use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Binder, Kind, Node, Substitution as Do, SymbolId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Plain {
    Number(i64),
    Pair(Box<Plain>, Box<Plain>),
    Set(BTreeSet<Plain>),
}

pub type Names = BTreeMap<SymbolId, Plain>;

fn set(members: impl IntoIterator<Item = Plain>) -> Plain {
    Plain::Set(members.into_iter().collect())
}

fn pair(first: &Plain, second: &Plain) -> Plain {
    Plain::Pair(first.clone().into(), second.clone().into())
}

fn sequence(items: impl IntoIterator<Item = Plain>) -> Plain {
    set((1..).zip(items).map(|(number, item)| pair(&Plain::Number(number), &item)))
}

impl Plain {
    pub fn number(&self) -> i64 {
        if let Plain::Number(number) = self { *number } else { panic!("{self:?} is no number") }
    }

    pub fn members(&self) -> &BTreeSet<Plain> {
        if let Plain::Set(members) = self { members } else { panic!("{self:?} is no set") }
    }

    pub fn pairs(&self) -> impl Iterator<Item = [&Plain; 2]> {
        self.members().iter().map(|member| match member {
            Plain::Pair(first, second) => [&**first, &**second],
            _ => panic!("{member:?} is no pair"),
        })
    }

    fn side(&self, side: usize) -> Plain {
        set(self.pairs().map(|parts| parts[side].clone()))
    }

    fn items(&self) -> Option<Vec<Plain>> {
        (1..).zip(self.pairs()).map(|(number, [key, item])| (key.number() == number).then(|| item.clone())).collect()
    }

    fn restricted(&self, side: usize, to: &Plain, keeps: bool) -> Plain {
        set(self
            .pairs()
            .filter(|parts| to.members().contains(parts[side]) == keeps)
            .map(|[key, image]| pair(key, image)))
    }

    fn union(&self, other: &Plain) -> Plain {
        Plain::Set(self.members() | other.members())
    }

    fn overridden(&self, new: &Plain) -> Plain {
        self.restricted(0, &new.side(0), false).union(new)
    }

    fn composed(&self, next: &Plain) -> Plain {
        set(self.pairs().flat_map(|[start, middle]| {
            next.pairs().filter(move |own| own[0] == middle).map(|[_, end]| pair(start, end))
        }))
    }
}

pub fn holds(node: &Node, names: &Names) -> Option<bool> {
    Some(value(node, names)?.number() == 1)
}

/// `None` if it is ill-defined. A predicate has the value 0 or 1.
fn value(node: &Node, names: &Names) -> Option<Plain> {
    let part = |position: usize| holds(&node.parts[position], names);
    let truth = match &node.kind {
        Kind::Number(number) => return Some(Plain::Number(*number)),
        Kind::Symbol(symbol) => return Some(names[symbol].clone()),
        Kind::Binder(binder) => return bound(*binder, node, names),
        Kind::Op(Op::Conditional) => return value(&node.parts[if part(0)? { 1 } else { 2 }], names),
        Kind::Op(Op::And) => (0..node.parts.len()).try_fold(true, |so_far, at| Some(so_far && part(at)?))?,
        Kind::Op(Op::Or) => (0..node.parts.len()).try_fold(false, |so_far, at| Some(so_far || part(at)?))?,
        Kind::Op(Op::Implies) => !part(0)? || part(1)?,
        Kind::Op(Op::Member)
            if node.parts[1].parts.len() == 2 && matches!(node.parts[1].kind, Kind::Op(Op::Relations(_))) =>
        {
            let Kind::Op(Op::Relations(arrow)) = node.parts[1].kind else { unreachable!() };
            let (own, sets) = (value(&node.parts[0], names)?, values(&node.parts[1], names)?);
            let laws = [(0, arrow.is_function, arrow.is_total), (1, arrow.is_injective, arrow.is_surjective)];
            laws.into_iter().all(|(side, is_unique, is_whole)| {
                let reached = own.side(side);
                reached.members().is_subset(sets[side].members())
                    && (!is_unique || reached.members().len() == own.members().len())
                    && (!is_whole || reached == sets[side])
            })
        }
        Kind::Op(op) => return operation(*op, &values(node, names)?),
        other => panic!("{other:?} has no twin"),
    };
    Some(Plain::Number(truth.into()))
}

fn values(node: &Node, names: &Names) -> Option<Vec<Plain>> {
    node.parts.iter().map(|part| value(part, names)).collect()
}

fn operation(op: Op, operands: &[Plain]) -> Option<Plain> {
    use Plain::Number;
    let truth = |truth: bool| Number(truth.into());
    Some(match (op, operands) {
        (Op::Extension, _) => set(operands.to_vec()),
        (Op::Sequence, _) => sequence(operands.to_vec()),
        (Op::Not, [own]) => truth(own.number() == 0),
        (Op::Equal | Op::Equivalent, [left, right]) => truth(left == right),
        (Op::NotEqual, [left, right]) => truth(left != right),
        (Op::Less, [left, right]) => truth(left < right),
        (Op::GreaterOrEqual, [left, right]) => truth(left >= right),
        (Op::Member | Op::NotMember, [left, right]) => truth(right.members().contains(left) == (op == Op::Member)),
        (Op::Subset { is_strict, is_negated }, [left, right]) => {
            truth((left.members().is_subset(right.members()) && !(is_strict && left == right)) != is_negated)
        }
        (Op::Add, [Number(left), Number(right)]) => Number(left + right),
        (Op::Subtract, [Number(left), Number(right)]) => Number(left - right),
        (Op::Multiply, [Number(left), Number(right)]) => Number(left * right),
        (Op::Divide, [Number(left), Number(right)]) => Number(left.checked_div(*right)?),
        (Op::Modulo, [Number(left), Number(right)]) => Number((*left >= 0 && *right > 0).then(|| left % right)?),
        (Op::Range, [Number(low), Number(high)]) => set((*low..=*high).map(Number)),
        (Op::Pair, [left, right]) => pair(left, right),
        (Op::Card, [own]) => Number(own.members().len() as i64),
        (Op::Min, [own]) => own.members().first()?.clone(),
        (Op::Max, [own]) => own.members().last()?.clone(),
        (Op::Union, [left, right]) => left.union(right),
        (Op::Intersection, [left, right]) => Plain::Set(left.members() & right.members()),
        (Op::Subtract, [left, right]) => Plain::Set(left.members() - right.members()),
        (Op::Multiply, [left, right]) => {
            set(left.members().iter().flat_map(|one| right.members().iter().map(|other| pair(one, other))))
        }
        (Op::Domain, [own]) => own.side(0),
        (Op::Codomain, [own]) => own.side(1),
        (Op::Inverse, [own]) => set(own.pairs().map(|[key, image]| pair(image, key))),
        (Op::Identity, [own]) => set(own.members().iter().map(|member| pair(member, member))),
        (Op::Image, [own, keys]) => own.restricted(0, keys, true).side(1),
        (Op::Apply, [own, key]) => {
            let images = own.restricted(0, &set([key.clone()]), true).side(1);
            images.members().first().filter(|_| images.members().len() == 1)?.clone()
        }
        (Op::Restriction { side, keeps }, _) => operands[1 - side].restricted(side, &operands[side], keeps),
        (Op::Override, [old, new]) => old.overridden(new),
        (Op::Composition, [first, second]) => first.composed(second),
        (Op::TransitiveClosure, [own]) => {
            own.members().iter().fold(own.clone(), |so_far, _| so_far.union(&so_far.composed(own)))
        }
        (Op::Size, [own]) => Number(own.items()?.len() as i64),
        (Op::First, [own]) => own.items()?.first()?.clone(),
        (Op::Last, [own]) => own.items()?.last()?.clone(),
        (Op::Tail, [own]) => sequence(own.items()?.split_first()?.1.to_vec()),
        (Op::Front, [own]) => sequence(own.items()?.split_last()?.1.to_vec()),
        (Op::Reverse, [own]) => sequence(own.items()?.into_iter().rev()),
        (Op::Append, [own, item]) => sequence([own.items()?, vec![item.clone()]].concat()),
        (Op::Prepend, [item, own]) => sequence([vec![item.clone()], own.items()?].concat()),
        (Op::Concatenate, [left, right]) => sequence([left.items()?, right.items()?].concat()),
        (Op::Take, [own, count]) => sequence(own.items()?.get(..count.number().try_into().ok()?)?.to_vec()),
        (Op::Drop, [own, count]) => sequence(own.items()?.get(count.number().try_into().ok()?..)?.to_vec()),
        _ => panic!("{op:?} has no twin"),
    })
}

/// The scopes in which the one bound name satisfies `predicate`, whose first conjunct gives its set.
fn solutions(name: SymbolId, predicate: &Node, names: &Names) -> Option<Vec<Names>> {
    let candidates = value(&predicate.conjuncts()[0].parts[1], names)?;
    let scopes =
        candidates.members().iter().map(|member| names.clone().into_iter().chain([(name, member.clone())]).collect());
    Some(scopes.filter(|scope| holds(predicate, scope) == Some(true)).collect())
}

fn bound(binder: Binder, node: &Node, names: &Names) -> Option<Plain> {
    let (name, last) = (node.parts[0].symbols()[0], &node.parts[node.parts.len() - 1]);
    let (predicate, body) =
        if binder == Binder::ForAll { (&last.parts[0], &last.parts[1]) } else { (&node.parts[1], last) };
    let scopes = solutions(name, predicate, names)?;
    let bodies = scopes.iter().map(|scope| value(body, scope)).collect::<Option<Vec<_>>>()?;
    Some(match binder {
        Binder::ForAll => Plain::Number((!bodies.contains(&Plain::Number(0))).into()),
        Binder::Exists => Plain::Number((!scopes.is_empty()).into()),
        Binder::Comprehension => set(scopes.iter().map(|scope| scope[&name].clone())),
        Binder::Lambda => set(scopes.iter().zip(&bodies).map(|(scope, body)| pair(&scope[&name], body))),
        Binder::Sum => Plain::Number(bodies.iter().map(Plain::number).sum()),
        Binder::Union => bodies.iter().fold(set([]), |so_far, next| so_far.union(next)),
        _ => panic!("{binder:?} has no twin"),
    })
}

/// The outcomes of a substitution. One that is `None` is a model error.
pub fn run(node: &Node, names: &Names) -> Vec<Option<Names>> {
    let Kind::Do(kind) = node.kind else { panic!("{node:?} is no substitution") };
    let then = |outcomes: Vec<Option<Names>>, next: &dyn Fn(Names) -> Vec<Option<Names>>| {
        Vec::from_iter(outcomes.into_iter().flat_map(|outcome| outcome.map_or(vec![None], next)))
    };
    match (kind, &node.parts[..]) {
        (Do::Skip, _) => vec![Some(names.clone())],
        (Do::Assign, [targets, values]) => vec![assigned(&targets.parts[0], &values.parts[0], names)],
        (Do::Sequence, [first, second]) => then(run(first, names), &|middle| run(second, &middle)),
        (Do::Parallel, [left, right]) => then(run(left, names), &|ours| {
            let changed = || ours.clone().into_iter().filter(|(name, value)| names.get(name) != Some(value));
            then(run(right, names), &|theirs| vec![Some(theirs.into_iter().chain(changed()).collect())])
        }),
        (Do::If, [condition, yes, no]) => {
            holds(condition, names).map_or(vec![None], |truth| run(if truth { yes } else { no }, names))
        }
        (Do::Choice, branches) => branches.iter().flat_map(|branch| run(branch, names)).collect(),
        (Do::Pre | Do::Select, parts) => {
            let open = Vec::from_iter(
                parts.chunks_exact(2).filter(|branch| holds(&branch[0], names) == Some(true)).map(|branch| &branch[1]),
            );
            let otherwise = parts.chunks_exact(2).remainder().iter().filter(|_| open.is_empty());
            open.iter().copied().chain(otherwise).flat_map(|body| run(body, names)).collect()
        }
        (Do::Let, [name, predicate, _]) if solutions(name.symbols()[0], predicate, names).is_none() => vec![None],
        (Do::Any | Do::Let, [name, predicate, body]) => solutions(name.symbols()[0], predicate, names)
            .into_iter()
            .flatten()
            .flat_map(|scope| run(body, &scope))
            .collect(),
        (Do::While, [condition, body, ..]) if holds(condition, names) == Some(true) => {
            then(run(body, names), &|next| run(node, &next))
        }
        (Do::While, _) => vec![Some(names.clone())],
        _ => panic!("{kind:?} has no twin"),
    }
}

fn assigned(target: &Node, new: &Node, names: &Names) -> Option<Names> {
    let (name, new) = match &target.parts[..] {
        [function, key] => {
            (function, value(function, names)?.overridden(&set([pair(&value(key, names)?, &value(new, names)?)])))
        }
        _ => (target, value(new, names)?),
    };
    Some(names.clone().into_iter().chain([(name.as_symbol()?, new)]).collect())
}
