//! Substitutions. They change the evaluator's slots, and add to the guard and to the tree of branches.

use super::{Cause, Evaluator, Logic, MORE_MEMBERS, Slot, Slots};
use crate::base::error::{Error, Result};
use crate::base::grouped;
use crate::base::source::Span;
use crate::formats::b::limits;
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Kind, Node, Substitution as Do, SymbolId, worded};
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::typing::Role;
use crate::formats::b::values::Value;
use crate::model::lang::ast::Name;

/// A decision, with those that follow it where it is false and where it is true.
pub struct Fork {
    pub condition: Logic,
    /// If its arms are branches: how each is named, and whether the first is just the next decision of a chain.
    pub branches: Option<([String; 2], bool)>,
    pub arms: [Vec<Fork>; 2],
}

/// One way to go: when it is taken, how it is named, and what it does.
type Alternative<'n> = (Term, Span, &'n Node);

impl Evaluator<'_> {
    /// Runs an operation's body, whose outermost `PRE` is a guard.
    pub fn run_body(&mut self, body: &Node) -> Result<()> {
        match body.kind {
            Kind::Do(Do::Pre) => self.select_branch(&body.parts, &body.span),
            _ => self.run(body),
        }
    }

    pub fn run(&mut self, node: &Node) -> Result<()> {
        let Node { kind: Kind::Do(kind), parts, span } = node else { unreachable!("the parser gives a substitution") };
        self.spend(1, span)?;
        match (kind, &parts[..]) {
            (Do::Skip, _) => Ok(()),
            (Do::Assign, [targets, values]) => {
                self.values(&values.parts).and_then(|values| self.assign(targets, values))
            }
            (Do::Sequence, _) => parts.iter().try_for_each(|part| self.run(part)),
            (Do::Parallel, _) => self.parallel(parts, span),
            (Do::Pre | Do::Assert, [condition, body]) => {
                let what = if *kind == Do::Pre { "precondition" } else { "assertion" };
                let holds = self.truth(condition)?;
                self.demand(holds, Cause::Failure, &format!("this {what} is false"), &condition.span);
                self.run(body)
            }
            (Do::If, [condition, then, otherwise]) => {
                let (text, is_chained) = (condition.span.in_one_line(), otherwise.kind == Kind::Do(Do::If));
                let names = [
                    format!("not({text})"),
                    if condition.is(Op::Or) || condition.is(Op::Implies) { format!("({text})") } else { text },
                ];
                let condition = self.logic(condition)?;
                self.branch(condition, (names, is_chained), then, |own| own.run(otherwise))
            }
            (Do::Select, _) => self.select_branch(parts, span),
            (Do::Choice, _) => {
                let number = self.choose_number(&Name::new("CHOICE", span), parts.len())?;
                let named = |at, body: &Node| worded(&format!("choice {}", at + 1), &body.span);
                let alternatives = (0..)
                    .zip(parts)
                    .map(|(at, body)| (self.terms.equal(number, Term::Known(at)), named(at, body), body));
                let alternatives = Vec::from_iter(alternatives);
                self.alternatives(&alternatives)
            }
            (Do::Any | Do::Let, [names, predicate, body]) => self.scoped(&names.symbols(), |own| {
                own.check_traps(0);
                match kind {
                    Do::Any => own.choose(&names.symbols(), predicate)?,
                    _ => own.choose_strictly(&names.symbols(), predicate)?,
                };
                own.run_unless_blocked(body)
            }),
            (Do::Var, [names, body]) => self.scoped(&names.symbols(), |own| own.run(body)),
            (Do::While, [condition, body, ..]) => {
                let forks = std::mem::take(&mut self.forks);
                self.under(TRUE, |own| own.repeat(condition, body))?;
                self.forks = forks;
                Ok(())
            }
            (Do::Call, [targets, arguments, results, parameters, body]) => {
                let arguments = self.values(&arguments.parts)?;
                let results = self.scoped(&[results.symbols(), parameters.symbols()].concat(), |own| {
                    parameters.symbols().into_iter().zip(arguments).for_each(|(symbol, value)| own.bind(symbol, value));
                    own.run(body).map(|()| own.results(results))
                })?;
                self.assign(targets, results)
            }
            _ => unreachable!("typing leaves no other substitution"),
        }
    }

    /// What cannot be reached is not evaluated, as it may well be ill-defined or infinite.
    fn run_unless_blocked(&mut self, body: &Node) -> Result<()> {
        let is_blocked = self.guard.last().is_some_and(|last| last.truth == FALSE);
        if is_blocked { Ok(()) } else { self.run(body) }
    }

    pub fn results(&mut self, names: &Node) -> Vec<Value> {
        names
            .symbols()
            .into_iter()
            .zip(&names.parts)
            .map(|(symbol, name)| self.read(symbol, "is given no value", &name.span))
            .collect()
    }

    fn assign(&mut self, targets: &Node, values: Vec<Value>) -> Result<()> {
        let changes = targets.parts.iter().zip(values).map(|(target, value)| self.changed(target, value));
        changes.collect::<Result<Vec<_>>>()?.into_iter().for_each(|(symbol, value)| self.bind(symbol, value));
        Ok(())
    }

    /// The variable that `target` is a part of, and its value once that part has `value`.
    fn changed(&mut self, target: &Node, value: Value) -> Result<(SymbolId, Value)> {
        let whole = match (&target.kind, &self.values(&target.parts)?[..]) {
            (Kind::Symbol(symbol), _) => return Ok((*symbol, value)),
            (Kind::Field(_, position), [Value::Tuple(fields)]) => {
                let mut fields = fields.to_vec();
                fields[*position] = value;
                Value::Tuple(fields.into())
            }
            (_, [function, key]) => {
                let pair = self.listed(vec![(Value::pair(key.clone(), value), TRUE)], &target.span)?;
                self.on_relations(Op::Override, &[function.clone(), pair], &target.span)?
            }
            _ => Value::Nothing,
        };
        self.changed(&target.parts[0], whole)
    }

    fn parallel(&mut self, sides: &[Node], span: &Span) -> Result<()> {
        let (mut after, mut conditions) = (self.slots.clone(), Vec::new());
        let outer = (std::mem::take(&mut self.guard), std::mem::take(&mut self.traps));
        for side in sides {
            self.spend(self.slots.len() / 16, span)?;
            let before = self.slots.clone();
            self.run(side)?;
            conditions.push((std::mem::take(&mut self.guard), std::mem::take(&mut self.traps)));
            let own = std::mem::replace(&mut self.slots, before);
            for (symbol, slot) in own.into_iter_enumerated().filter(|(symbol, slot)| *slot != self.slots[*symbol]) {
                after[symbol] = slot;
            }
        }
        (self.slots, (self.guard, self.traps)) = (after, outer);
        self.side_by_side(conditions);
        Ok(())
    }

    fn select_branch(&mut self, parts: &[Node], span: &Span) -> Result<()> {
        self.check_traps(0);
        let guards = parts.chunks_exact(2).map(|branch| self.as_guard(|own| own.logic(&branch[0])));
        let mut guards = guards.collect::<Result<Vec<_>>>()?;
        if let [_, body] = parts {
            self.require(guards.remove(0));
            return self.run_unless_blocked(body);
        }
        let number = self.choose_number(&Name::new("SELECT", span), guards.len())?;
        let mut alternatives = Vec::new();
        for (at, (guard, branch)) in (0..).zip(guards.iter().zip(parts.chunks_exact(2))) {
            let is_chosen = self.terms.equal(number, Term::Known(at));
            let name = worded(
                &format!("{} {}", if at == 0 { "SELECT" } else { "WHEN" }, guard.span.in_one_line()),
                &guard.span,
            );
            alternatives.push((self.terms.all([is_chosen, guard.truth]), name, &branch[1]));
        }
        if let [otherwise] = parts.chunks_exact(2).remainder() {
            let (is_first, has_branch) =
                (self.terms.equal(number, Term::Known(0)), self.terms.any(guards.iter().map(|own| own.truth)));
            alternatives.push((self.terms.unless(is_first, has_branch), worded("ELSE", &otherwise.span), otherwise));
        }
        let is_enabled = self.terms.any(alternatives.iter().map(|(is_taken, ..)| *is_taken));
        self.require(Logic::unwritten(is_enabled, span));
        guards.into_iter().for_each(|guard| self.note_alternatives(guard));
        self.alternatives(&alternatives)
    }

    /// Exactly one of the `alternatives` is taken.
    fn alternatives(&mut self, alternatives: &[Alternative]) -> Result<()> {
        match alternatives {
            [(is_taken, name, body), rest @ ..] if !rest.is_empty() => {
                let other = if let [(_, last, _)] = rest { last.text().to_owned() } else { String::new() };
                let names = ([other, name.text().to_owned()], rest.len() > 1);
                self.branch(Logic::atom(*is_taken, name), names, body, |own| own.alternatives(rest))
            }
            _ => alternatives.iter().try_for_each(|(.., body)| self.run(body)),
        }
    }

    fn branch(
        &mut self,
        condition: Logic,
        names: ([String; 2], bool),
        then: &Node,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (outer, before, truth) = (std::mem::take(&mut self.forks), self.slots.clone(), condition.truth);
        if truth != FALSE {
            self.under(truth, |own| own.run(then))?;
        }
        let (after_then, within_then) = (std::mem::replace(&mut self.slots, before), std::mem::take(&mut self.forks));
        if truth != TRUE {
            let negated = self.terms.not(truth);
            self.under(negated, otherwise)?;
        }
        self.merge_slots(truth, after_then, &condition.span)?;
        let within_otherwise = std::mem::replace(&mut self.forks, outer);
        self.forks.push(Fork { condition, branches: Some(names), arms: [within_otherwise, within_then] });
        Ok(())
    }

    /// Takes the `other` slots where `condition` holds.
    fn merge_slots(&mut self, condition: Term, other: Slots, span: &Span) -> Result<()> {
        self.spend(other.len() / 16, span)?;
        for (symbol, theirs) in other.into_iter_enumerated() {
            if theirs != self.slots[symbol] && self.system.symbols[symbol].role != Role::Bound {
                let unset = || Slot { value: Value::Nothing, is_set: FALSE };
                let (theirs, ours) = (theirs.unwrap_or_else(unset), self.slots[symbol].take().unwrap_or_else(unset));
                let value = self.merge(condition, &theirs.value, &ours.value, span)?;
                self.slots[symbol] =
                    Some(Slot { value, is_set: self.terms.choose(condition, theirs.is_set, ours.is_set) });
            }
        }
        Ok(())
    }

    /// Unrolls a loop. Each turn is evaluated as if all before it were taken, so a counter stays known.
    fn repeat(&mut self, condition: &Node, body: &Node) -> Result<()> {
        let most = self.system.most_members * limits::TURNS_PER_MEMBER;
        let mut exits = Vec::new();
        for turn in 0.. {
            let goes_on = self.truth(condition)?;
            let ends = self.terms.not(goes_on);
            if goes_on == FALSE {
                break;
            } else if exits.len() as u64 == most {
                self.demand(
                    ends,
                    Cause::Failure,
                    &format!("this loop takes over {most} turns; {MORE_MEMBERS}"),
                    &condition.span,
                );
                break;
            } else if turn == limits::KNOWN_TURNS {
                let limit = grouped(limits::KNOWN_TURNS);
                return Err(Error::at(&condition.span, format!("this loop is still running after {limit} turns")));
            } else if goes_on != TRUE {
                exits.push((ends, self.slots.clone()));
                self.path = self.terms.all([self.path, goes_on]);
            }
            self.run(body)?;
            self.forks.clear();
        }
        exits.into_iter().rev().try_for_each(|(ends, slots)| self.merge_slots(ends, slots, &condition.span))
    }
}
