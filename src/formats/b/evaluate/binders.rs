//! Quantifiers, comprehensions, lambdas and the like, which are unrolled over the values that their predicates allow.

use super::Evaluator;
use super::listing::{all_within, too_large};
use crate::base::OrderedSet;
use crate::base::error::Result;
use crate::formats::b::limits;
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Binder, Kind, Node, SymbolId};
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::values::{Description, Entry, Listing, Value};
use crate::model::lang::operators::Binary;

/// Is called with the names bound to one solution and with its condition. It tells whether more are wanted.
type Found<'f, 'a> = &'f mut dyn FnMut(&mut Evaluator<'a>, Term) -> Result<bool>;

/// A set from which some open names can take their values.
pub(super) struct Source {
    /// The names, within pairs and records that may have other expressions too.
    pub pattern: Node,
    pub set: Value,
    pub count: u64,
    /// The position of a conjunct that says no more than this.
    exact: Option<usize>,
}

/// The `open` names that matching a value against `node` would bind, and whether it is made of nothing else.
pub(super) fn pattern(node: &Node, open: &[SymbolId]) -> (Vec<SymbolId>, bool) {
    match node.kind {
        Kind::Symbol(symbol) if open.contains(&symbol) => (vec![symbol], true),
        Kind::Op(Op::Pair) | Kind::Record(_) => {
            let (names, are_pure): (Vec<_>, Vec<_>) = node.parts.iter().map(|part| pattern(part, open)).unzip();
            let distinct = OrderedSet::from_iter(names.concat());
            let is_pure = !are_pure.contains(&false) && distinct.len() == names.concat().len();
            (distinct.into_iter().collect(), is_pure)
        }
        _ => (Vec::new(), false),
    }
}

/// The two sides of an equation that gives some `open` names their values: first the one with those names.
pub(super) fn definition<'n>(conjunct: &'n Node, open: &[SymbolId]) -> Option<[&'n Node; 2]> {
    let [left, right] = &conjunct.parts[..] else { return None };
    let defines = |[names, value]: &[&Node; 2]| !pattern(names, open).0.is_empty() && !value.mentions(open);
    conjunct.is(Op::Equal).then(|| [[left, right], [right, left]].into_iter().find(defines))?
}

impl<'a> Evaluator<'a> {
    pub(super) fn binder(&mut self, binder: Binder, node: &Node) -> Result<Value> {
        let (names, predicate, span) = (node.parts[0].symbols(), &node.parts[1], &node.span);
        match binder {
            Binder::Comprehension | Binder::Lambda => {
                let mut taken = OrderedSet::default();
                node.walk(&mut |inner| taken.extend(inner.as_symbol()));
                let with_value = |symbol: SymbolId| Some((symbol, self.slots[symbol].as_ref()?.value.clone()));
                let taken = taken.into_iter().filter(|symbol| !names.contains(symbol)).filter_map(with_value);
                Ok(Description::Abstraction(node.clone(), taken.collect()).into())
            }
            Binder::ForAll | Binder::Exists => {
                self.quantified(binder == Binder::ForAll, &names, predicate).map(Value::from)
            }
            _ => {
                let (mut keys, mut values) = (Vec::new(), Vec::new());
                self.solve(&names, &predicate.conjuncts(), &mut |own, present| {
                    keys.push((own.tuple_of(&names, node), present));
                    values.push(own.value(&node.parts[2])?);
                    Ok(true)
                })?;
                self.gathered(binder, &keys, values, node).and_then(|value| self.spend(1, span).map(|()| value))
            }
        }
    }

    fn quantified(&mut self, is_universal: bool, names: &[SymbolId], predicate: &Node) -> Result<Term> {
        let (mut premises, mut conclusion) =
            if is_universal { (Vec::new(), Some(predicate)) } else { (predicate.conjuncts(), None) };
        while let Some(implication) = conclusion.filter(|own| own.is(Op::Implies)) {
            premises.extend(implication.parts[0].conjuncts());
            conclusion = Some(&implication.parts[1]);
        }
        let mut witnesses = Vec::new();
        self.solve(names, &premises, &mut |own, present| {
            let holds = conclusion.map_or(Ok(FALSE), |conclusion| own.truth(conclusion))?;
            witnesses.push(own.terms.unless(present, holds));
            Ok(witnesses.last() != Some(&TRUE))
        })?;
        let has_witness = self.terms.any(witnesses);
        Ok(if is_universal { self.terms.not(has_witness) } else { has_witness })
    }

    /// What `binder` makes of the `values` that its expression has for the solutions `keys`.
    fn gathered(&mut self, binder: Binder, keys: &[Entry], values: Vec<Value>, node: &Node) -> Result<Value> {
        let span = &node.span;
        let entries = Vec::from_iter(values.iter().zip(keys).map(|(value, (_, present))| (value.clone(), *present)));
        let (op, neutral) = match binder {
            Binder::Sum => (Op::Add, Term::Known(0)),
            Binder::Product => (Op::Multiply, Term::Known(1)),
            Binder::Let => return self.one_of(&entries, span),
            _ => return self.combine_all(binder == Binder::Union, &entries, span),
        };
        // Solutions that are not known may turn out to be the same, and then count once.
        let pairs = keys.iter().zip(values).map(|((key, present), value)| (Value::pair(key.clone(), value), *present));
        let pairs = self.listed(pairs.collect(), span)?;
        let mut total = neutral;
        for (pair, present) in self.distinct(&pairs, span)? {
            let operand = self.terms.choose(present, pair.part(1).term(), neutral);
            total = self.arithmetic(op, total, operand, span)?;
        }
        Ok(total.into())
    }

    fn tuple_of(&mut self, names: &[SymbolId], node: &Node) -> Value {
        names
            .iter()
            .map(|&name| self.read(name, "has no value", &node.span))
            .reduce(Value::pair)
            .expect("there is a name")
    }

    /// Runs `evaluate` with the values that an abstraction has `taken` from around it.
    fn inside<T>(
        &mut self,
        node: &Node,
        taken: &[(SymbolId, Value)],
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let symbols = Vec::from_iter(taken.iter().map(|(symbol, _)| *symbol).chain(node.parts[0].symbols()));
        self.scoped(&symbols, |own| {
            taken.iter().for_each(|(symbol, value)| own.bind(*symbol, value.clone()));
            evaluate(own)
        })
    }

    pub(super) fn abstraction_entries(&mut self, node: &Node, taken: &[(SymbolId, Value)]) -> Result<Vec<Entry>> {
        let (names, mut entries) = (node.parts[0].symbols(), Vec::new());
        self.inside(node, taken, |own| {
            own.solve(&names, &node.parts[1].conjuncts(), &mut |own, present| {
                let (key, image) =
                    (own.tuple_of(&names, node), node.parts.get(2).map(|body| own.value(body)).transpose()?);
                entries.push((image.into_iter().fold(key, Value::pair), present));
                if entries.len() as u64 > limits::LISTED { Err(too_large(&node.span)) } else { Ok(true) }
            })
        })?;
        Ok(entries)
    }

    /// The value of a lambda's body for `argument`, and whether the predicate holds. A comprehension has no body.
    pub(super) fn call(&mut self, node: &Node, taken: &[(SymbolId, Value)], argument: &Value) -> Result<Entry> {
        self.inside(node, taken, |own| {
            own.bind_pattern(&Node::tuple(node.parts[0].parts.clone()), argument, &node.parts[0].symbols());
            let holds = own.truth(&node.parts[1])?;
            let body = node.parts.get(2).filter(|_| holds != FALSE);
            Ok((body.map_or(Ok(Value::Nothing), |body| own.under(holds, |own| own.value(body)))?, holds))
        })
    }

    pub(super) fn abstraction_has(&mut self, node: &Node, taken: &[(SymbolId, Value)], member: &Value) -> Result<Term> {
        if node.kind == Kind::Binder(Binder::Comprehension) {
            return Ok(self.call(node, taken, member)?.1);
        }
        let (image, is_mapped) = self.call(node, taken, member.part(0))?;
        let is_equal = self.equal(&image, member.part(1), &node.span)?;
        Ok(self.terms.all([is_mapped, is_equal]))
    }

    pub(super) fn bind_pattern(&mut self, pattern: &Node, value: &Value, open: &[SymbolId]) {
        match pattern.kind {
            Kind::Symbol(symbol) if open.contains(&symbol) => self.bind(symbol, value.clone()),
            Kind::Op(Op::Pair) | Kind::Record(_) => {
                pattern.parts.iter().enumerate().for_each(|(at, part)| self.bind_pattern(part, value.part(at), open))
            }
            _ => {}
        }
    }

    fn solve(&mut self, names: &[SymbolId], conjuncts: &[&Node], found: Found<'_, 'a>) -> Result<()> {
        self.scoped(names, |own| own.solve_rest(names, conjuncts, TRUE, found).map(drop))
    }

    fn solve_rest(
        &mut self,
        open: &[SymbolId],
        conjuncts: &[&Node],
        mut so_far: Term,
        found: Found<'_, 'a>,
    ) -> Result<bool> {
        let mut waiting = Vec::new();
        for &conjunct in conjuncts {
            if conjunct.mentions(open) {
                waiting.push(conjunct);
            } else if waiting.is_empty() {
                let holds = self.under(so_far, |own| own.truth(conjunct))?;
                so_far = self.terms.all([so_far, holds]);
            } else {
                // A conjunct before it may be what makes it well-defined. In that case it waits for its turn.
                match self.under(so_far, |own| own.leniently(|own| own.truth(conjunct)))? {
                    (holds, TRUE) => so_far = self.terms.all([so_far, holds]),
                    _ => waiting.push(conjunct),
                }
            }
            if so_far == FALSE {
                return Ok(true);
            }
        }
        let Some(&first) = open.first() else { return self.under(so_far, |own| found(own, so_far)) };

        let span = waiting.first().map_or(&self.system.symbols[first].name.span, |conjunct| &conjunct.span);
        let source = self.under(so_far, |own| own.any_source(open, &waiting))?;
        let witnessed = waiting.iter().position(|conjunct| conjunct.kind == Kind::Binder(Binder::Exists));
        if let Some(position) = witnessed.filter(|_| source.is_none()) {
            // In `{y | #x.(x : S & y = f(x))}`, only the witnesses lead to the values.
            let (inner, conjuncts) = (waiting[position].parts[0].symbols(), waiting[position].parts[1].conjuncts());
            waiting.splice(position..=position, conjuncts);
            return self.scoped(&inner, |own| own.solve_rest(&[open, &inner].concat(), &waiting, so_far, found));
        }
        let Source { pattern: names, set, exact, .. } = source.ok_or_else(|| too_large(span))?;
        let (listing, is_defined) = self.under(so_far, |own| own.leniently(|own| own.listing(&set, span)))?;
        if let Some(position) = exact.filter(|_| is_defined == TRUE) {
            waiting.remove(position);
        }
        let bound = pattern(&names, open).0;
        let rest = Vec::from_iter(open.iter().copied().filter(|symbol| !bound.contains(symbol)));
        for (member, present) in &listing.entries {
            self.spend(1 + waiting.len(), span)?;
            self.bind_pattern(&names, member, open);
            let so_far = self.terms.all([so_far, *present]);
            if so_far != FALSE && !self.solve_rest(&rest, &waiting, so_far, found)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The smallest source that the conjuncts give or, if that is large, that their bounds give.
    fn any_source(&mut self, open: &[SymbolId], conjuncts: &[&Node]) -> Result<Option<Source>> {
        const SMALL: u64 = 256;
        let mut sources = Vec::from_iter(self.source(open, conjuncts)?);
        if sources.first().is_none_or(|source| source.count > SMALL) {
            for (&symbol, (bound, _)) in open.iter().zip(self.narrow(open, conjuncts)?) {
                sources.push(self.source_of(symbol, all_within(&bound)));
            }
        }
        Ok(sources.into_iter().min_by_key(|source| source.count).filter(|source| source.count <= limits::LISTED))
    }

    fn source_of(&mut self, symbol: SymbolId, set: Value) -> Source {
        let pattern = Node::symbol(symbol, &self.system.symbols[symbol].name.span);
        Source { pattern, count: self.estimate(&set), set, exact: None }
    }

    /// The smallest set in which some conjunct, or some comparisons together, put some of the `open` names.
    pub(super) fn source(&mut self, open: &[SymbolId], conjuncts: &[&Node]) -> Result<Option<Source>> {
        const MOST_PAIRS: usize = 16;
        let mut sources = Vec::new();
        let mut ends = vec![[Vec::new(), Vec::new()]; open.len()];
        for (position, conjunct) in conjuncts.iter().enumerate() {
            let (Kind::Op(op), [left, right]) = (&conjunct.kind, &conjunct.parts[..]) else { continue };
            let is_swapped = !left.mentions(open) && !matches!(op, Op::Member | Op::Subset { .. });
            let (names, other) = if is_swapped { (right, left) } else { (left, right) };
            let (bound, is_pure) = pattern(names, open);
            let is_of_use = !matches!(op, Op::NotEqual | Op::NotMember | Op::Subset { is_negated: true, .. });
            if bound.is_empty() || other.mentions(open) || !is_of_use {
                continue;
            }
            let (value, is_defined) = self.leniently(|own| own.value(other))?;
            if position == 0 {
                self.define(is_defined, "a function is applied outside its domain, or the like", &other.span);
            }
            let own_ends = &mut ends[open.iter().position(|&symbol| symbol == bound[0]).expect("it is open")];
            let set = match (op, is_swapped) {
                (Op::Equal, _) => self.singleton(value),
                (Op::Member, _) => value,
                (Op::Subset { .. }, _) => {
                    Description::Subsets { of: value, is_nonempty: false, is_finite: false }.into()
                }
                _ => {
                    let is_upper = matches!(op, Op::Less | Op::LessOrEqual) != is_swapped;
                    let step = i64::from(matches!(op, Op::Less | Op::Greater)) * if is_upper { -1 } else { 1 };
                    own_ends[usize::from(is_upper)].push(self.terms.plus(value.term(), step));
                    continue;
                }
            };
            if let Some(&Description::Range(low, high)) = set.description().filter(|_| names.as_symbol().is_some()) {
                own_ends[0].extend(low);
                own_ends[1].extend(high);
            }
            let is_exact = is_pure && is_defined == TRUE && !matches!(op, Op::Subset { is_strict: true, .. });
            let source =
                Source { pattern: names.clone(), count: self.estimate(&set), set, exact: is_exact.then_some(position) };
            if source.count <= 1 {
                return Ok(Some(source));
            }
            sources.push(source);
        }
        for (&symbol, [lows, highs]) in
            open.iter().zip(ends).filter(|(_, ends)| ends.iter().all(|side| !side.is_empty()))
        {
            // Two ends at a known distance may be closer than the tightest ones can be shown to be.
            let tightest = (self.terms.joined(Binary::Max, &lows, 0), self.terms.joined(Binary::Min, &highs, 0));
            for (low, high) in lows
                .iter()
                .flat_map(|&low| highs.iter().map(move |&high| (low, high)))
                .take(MOST_PAIRS)
                .chain([tightest])
            {
                sources.push(self.source_of(symbol, Description::Range(Some(low), Some(high)).into()));
            }
        }
        Ok(sources.into_iter().min_by_key(|source| source.count))
    }

    /// The set of just `value`, which may stay unlisted as it is only ever taken out again.
    fn singleton(&self, value: Value) -> Value {
        Value::Listed(Listing::new(vec![(value, TRUE)]).into())
    }
}
