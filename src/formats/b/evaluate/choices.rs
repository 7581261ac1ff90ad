//! What `ANY`, `CHOICE` and their like choose, and the guards that they add.

use super::binders::{definition, pattern};
use super::{Cause, Connective, Evaluator, Fork, Logic, Trap};
use crate::base::error::Result;
use crate::base::limits::NARROW_VALUATIONS;
use crate::base::source::Span;
use crate::formats::b::bounds::Bound;
use crate::formats::b::layout::Layout;
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Node, SymbolId, unsupported, worded};
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::typing::types::Ty;
use crate::formats::b::values::Value;
use crate::model::lang::ast::Name;
use crate::model::lang::types::Interval;

/// A name with more values is chosen by its number in a set, if that is much smaller.
const MOST_BY_VALUE: u64 = 256;

/// A value that the machine selects for itself.
pub struct Choice {
    pub name: Name,
    pub layout: Layout,
    pub cells: Vec<Term>,
}

impl Evaluator<'_> {
    /// Gives the `names` any values that satisfy `predicate`, and makes that a guard. Tells which of them were chosen:
    /// equations give the others.
    pub fn choose(&mut self, names: &[SymbolId], predicate: &Node) -> Result<Vec<SymbolId>> {
        let conjuncts = predicate.conjuncts();
        let mut used = vec![None; conjuncts.len()];
        let chosen = self.bind_all(names, &conjuncts, &mut used)?;
        let mut used = used.into_iter();
        let holds = self.as_guard(|own| {
            own.junction(true, conjuncts, &predicate.span, |own, conjunct| match used.next().flatten() {
                Some(is_defined) => Ok(Logic::unwritten(is_defined, &conjunct.span)),
                None => own.logic(conjunct),
            })
        })?;
        self.require(holds);
        Ok(chosen)
    }

    /// The same for `LET` and `::`, where what is ill-defined is a model error, and does not just disable the operation.
    pub(super) fn choose_strictly(&mut self, names: &[SymbolId], predicate: &Node) -> Result<Vec<SymbolId>> {
        // The set comes first, as an ill-defined one may leave nothing to choose.
        if predicate.is(Op::Member) && !predicate.parts[1].mentions(names) {
            let set = self.value(&predicate.parts[1])?;
            if predicate.parts[1].has_abstraction() && self.estimate(&set) <= NARROW_VALUATIONS {
                self.listing(&set, &predicate.span)?;
            }
            self.check_traps(0);
        }
        let conjuncts = predicate.conjuncts();
        let mut used = vec![None; conjuncts.len()];
        let chosen = self.bind_all(names, &conjuncts, &mut used)?;
        let (mut used, first) = (used.into_iter(), self.traps.len());
        let holds = self.junction(true, conjuncts, &predicate.span, |own, conjunct| match used.next().flatten() {
            Some(_) => own.values(&conjunct.parts).map(|_| Logic::unwritten(TRUE, &conjunct.span)),
            None => own.logic(conjunct),
        })?;
        self.check_traps(first);
        self.require(holds);
        Ok(chosen)
    }

    /// Binds each of the `names` by an equation or else by a choice, and gives the chosen ones. `equate` tells of `used`.
    fn bind_all(
        &mut self,
        names: &[SymbolId],
        conjuncts: &[&Node],
        used: &mut [Option<Term>],
    ) -> Result<Vec<SymbolId>> {
        let (mut open, mut chosen) = (names.to_vec(), Vec::new());
        self.equate(&mut open, conjuncts, used)?;
        while !open.is_empty() {
            chosen.extend(self.choose_one(&open, conjuncts)?);
            open.retain(|symbol| !chosen.contains(symbol));
            self.equate(&mut open, conjuncts, used)?;
        }
        Ok(chosen)
    }

    /// Binds those `open` names that equations among the `conjuncts` give their values. For each equation that then
    /// holds, `used` gets the condition under which it is well-defined.
    pub fn equate(&mut self, open: &mut Vec<SymbolId>, conjuncts: &[&Node], used: &mut [Option<Term>]) -> Result<()> {
        let before = open.len();
        for (conjunct, used) in conjuncts.iter().zip(&mut *used).filter(|(_, used)| used.is_none()) {
            self.spend(1, &conjunct.span)?;
            let Some([names, value]) = definition(conjunct, open) else { continue };
            let ((value, is_defined), (bound, is_pure)) =
                (self.leniently(|own| own.value(value))?, pattern(names, open));
            self.bind_pattern(names, &value, open);
            open.retain(|symbol| !bound.contains(symbol));
            *used = is_pure.then_some(is_defined);
        }
        if open.len() < before { self.equate(open, conjuncts, used) } else { Ok(()) }
    }

    /// Makes a choice that binds some of the `open` names, and gives those.
    fn choose_one(&mut self, open: &[SymbolId], conjuncts: &[&Node]) -> Result<Vec<SymbolId>> {
        let is_equated = |symbol: SymbolId| {
            let equates = |own: &Node, other: &Node| {
                own.as_symbol() == Some(symbol) && other.as_symbol().is_none() && !other.mentions(&[symbol])
            };
            conjuncts.iter().any(|own| {
                own.is(Op::Equal) && (equates(&own.parts[0], &own.parts[1]) || equates(&own.parts[1], &own.parts[0]))
            })
        };
        let at = open.iter().position(|&symbol| !is_equated(symbol)).unwrap_or(0);
        let (symbol, bound) = (open[at], self.narrow(open, conjuncts)?.swap_remove(at).0);
        let name = &self.system.symbols[symbol].name;
        let layout = self.open_layout(symbol, &bound);
        let valuations = layout.as_ref().map_or(u64::MAX, |layout| layout.ty.positions());
        if valuations > MOST_BY_VALUE
            && let Some(source) = self.leniently(|own| own.source(open, conjuncts))?.0
            && source.count <= (valuations / 4).min(NARROW_VALUATIONS)
        {
            // The members of a small set are chosen by their numbers, however wide their values are.
            let (listing, _) = self.leniently(|own| own.listing(&source.set, &name.span))?;
            let names = pattern(&source.pattern, open).0;
            let label = Name::new(&format!("{} number", self.system.symbols[names[0]].name.text), &name.span);
            let index = self.choose_number(&label, listing.entries.len().max(1))?;
            let (members, conditions): (Vec<_>, Vec<_>) =
                listing.entries.iter().map(|(member, present)| (member, *present)).unzip();
            let member = self.pick(index, &members, &name.span)?;
            self.bind_pattern(&source.pattern, &member, open);
            let present = if members.is_empty() { FALSE } else { self.terms.pick(index, &conditions) };
            self.require(Logic::unwritten(present, &name.span));
            return Ok(names);
        }
        let value = self.select(name, layout?)?;
        self.bind(symbol, value);
        Ok(vec![symbol])
    }

    /// The layout of a parameter or a chosen name. No list of strings can stand for all of them.
    pub fn open_layout(&mut self, symbol: SymbolId, bound: &Bound) -> Result<Layout> {
        fn has_any_string(ty: &Ty, bound: &Bound) -> bool {
            match ty {
                Ty::Text => bound.count() == u64::MAX,
                Ty::Set(member) => has_any_string(member, &bound.as_set().member),
                _ => ty.parts().iter().enumerate().any(|(at, part)| has_any_string(part, bound.part(at))),
            }
        }
        let own = &self.system.symbols[symbol];
        if has_any_string(&own.ty, bound) {
            return Err(unsupported(&own.name.span, "a name that may be any `STRING` is"));
        }
        self.layout(bound, &own.ty, &own.name.span)
    }

    /// Chooses a number below `count`.
    pub fn choose_number(&mut self, name: &Name, count: usize) -> Result<Term> {
        if count == 1 {
            return Ok(Term::Known(0));
        }
        let layout = self.layout(&Bound::Scalar(Interval::new(1, count as i64)), &Ty::Integer, &name.span)?;
        let number = self.select(name, layout)?.term();
        Ok(self.terms.plus(number, -1))
    }

    fn select(&mut self, name: &Name, layout: Layout) -> Result<Value> {
        let (value, cells) = self.unknown(&layout, &name.span)?;
        // Where the choice is not reached, it has one value, so that it makes no further steps.
        let defaults = cells
            .iter()
            .zip(&*layout.scalars)
            .map(|(&cell, ty)| self.terms.equal(cell, Term::Known(ty.default_value())));
        let defaults = Vec::from_iter(defaults);
        let is_default = self.terms.all(defaults.iter().copied());
        let mut conditions = vec![self.terms.any([self.path, is_default])];
        // Likewise, its padding has one value. Each slot has a conjunct of its own, so that asking whether there is any
        // choice need not try all slots together.
        layout.ty.visit_slots(0, &mut |slot, length, number| {
            let (is_used, is_blank) =
                (self.terms.less(Term::Known(number), cells[length]), self.terms.all(defaults[slot].to_vec()));
            conditions.push(self.terms.any([is_used, is_blank]));
        });
        self.guard.extend(conditions.into_iter().map(|condition| Logic::unwritten(condition, &name.span)));
        self.choices.push(Choice { name: name.clone(), layout, cells });
        Ok(value)
    }

    /// Evaluates a guard, which is false where it is ill-defined. Its failures are checked before it.
    pub fn as_guard(&mut self, evaluate: impl FnOnce(&mut Self) -> Result<Logic>) -> Result<Logic> {
        let first = self.traps.len();
        let (logic, is_defined) = self.leniently(evaluate)?;
        self.check_traps(first);
        let (truth, span) = (self.terms.all([logic.truth, is_defined]), logic.span.clone());
        Ok(match is_defined {
            TRUE => logic,
            _ => Logic { truth, connective: Connective::All(vec![logic, Logic::unwritten(is_defined, &span)]), span },
        })
    }

    /// Moves the traps from the `first` on into the guard, so that they are sprung whether or not the rest of it holds.
    pub fn check_traps(&mut self, first: usize) {
        for Trap { when, message, span, .. } in self.traps.split_off(first) {
            self.guard.push(Logic { truth: self.terms.not(when), connective: Connective::Check(message), span });
        }
    }

    /// Adds the guard and the traps of each side of a `||`. A side fails whether or not the others are enabled.
    pub(super) fn side_by_side(&mut self, mut sides: Vec<(Vec<Logic>, Vec<Trap>)>) {
        let guarded = sides.iter().filter(|(guard, _)| !guard.is_empty()).count();
        for (guard, traps) in &mut sides {
            let is_another_guarded = guarded > usize::from(!guard.is_empty());
            if is_another_guarded {
                let (holds, failures) = self.failed_checks(guard);
                self.traps.extend(failures);
                for trap in traps.drain(..) {
                    self.traps.push(Trap { when: self.terms.all([holds, trap.when]), ..trap });
                }
                guard.retain(|part| !matches!(part.connective, Connective::Check(_)));
            }
        }
        if guarded > 0 {
            self.check_traps(0);
        }
        for (guard, traps) in sides {
            self.guard.extend(guard);
            self.traps.extend(traps);
        }
    }

    /// When all of `guard` holds, and each way in which one of its checks is reached and fails.
    fn failed_checks(&mut self, guard: &[Logic]) -> (Term, Vec<Trap>) {
        let (mut holds, mut failures) = (TRUE, Vec::new());
        for Logic { truth, connective, span } in guard {
            if let Connective::Check(message) = connective {
                let when = self.terms.unless(holds, *truth);
                failures.push(Trap { when, cause: Cause::Failure, message: message.clone(), span: span.clone() });
            }
            holds = self.terms.all([holds, *truth]);
        }
        (holds, failures)
    }

    /// The operation is enabled only if `condition` holds, or the text at hand is not reached.
    pub fn require(&mut self, condition: Logic) {
        if self.path == TRUE {
            return self.guard.push(condition);
        }
        let is_met = self.terms.implies(self.path, condition.truth);
        self.guard.push(Logic::unwritten(is_met, &condition.span));
        self.note_alternatives(condition);
    }

    /// Lets the criteria split a guard within a branch, as they do that of the whole operation.
    pub(super) fn note_alternatives(&mut self, condition: Logic) {
        if condition.has_alternatives(true) {
            self.forks.push(Fork { condition, branches: None, arms: Default::default() });
        }
    }

    /// Takes the guard and the traps. Gives when a step is taken or fails, and each way in which it fails.
    pub fn outcomes(&mut self) -> (Term, Vec<Trap>) {
        let guard = std::mem::take(&mut self.guard);
        let (holds, mut failures) = self.failed_checks(&guard);
        let happens = self.terms.any([holds].into_iter().chain(failures.iter().map(|trap| trap.when)));
        failures.append(&mut self.traps);
        (happens, failures)
    }

    pub fn whole_guard(&mut self, span: &Span) -> Logic {
        let parts = std::mem::take(&mut self.guard);
        let mut written = parts
            .iter()
            .filter(|part| !part.span.text().is_empty() && !matches!(part.connective, Connective::Check(_)));
        let span = match (written.next(), written.clone().next()) {
            (None, _) => span.start(),
            (Some(only), None) => only.span.clone(),
            (Some(first), Some(_)) => {
                let texts = Vec::from_iter([first].into_iter().chain(written).map(|part| part.span.in_one_line()));
                worded(&texts.join(" & "), &first.span)
            }
        };
        Logic { truth: self.terms.all(parts.iter().map(|part| part.truth)), connective: Connective::All(parts), span }
    }
}
