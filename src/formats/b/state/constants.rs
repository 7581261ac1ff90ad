//! Finds the values of the constants and parameters that satisfy `PROPERTIES` and `CONSTRAINTS`.

use super::{Held, Store};
use crate::base::OrderedSet;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Span;
use crate::formats::b::bounds::Bound;
use crate::formats::b::evaluate::{Connective, Evaluator, Logic, MORE_MEMBERS};
use crate::formats::b::layout::Layout;
use crate::formats::b::search::Search;
use crate::formats::b::syntax::SymbolId;
use crate::formats::b::terms::{FALSE, Term};
use crate::formats::b::typing::System;
use crate::formats::b::values::Value;
use crate::model::lang::ast::Name;

/// The ways in which some cells can be filled.
#[derive(Default)]
pub struct Choices {
    pub rows: OrderedSet<Vec<i64>>,
    /// Whether there are no other ways. If they were too many or too hard to find, `rows` may have an example.
    pub are_all: bool,
    /// The chosen names for which only values of at most `--max-members` members were tried.
    pub capped: Vec<Name>,
}

impl Choices {
    /// The values of `wanted` wherever the evaluator's guard holds, and the `given` unknowns are as in some row of
    /// `among`. It is an error if a trap is sprung there.
    pub(super) fn of(evaluator: &mut Evaluator, wanted: &[Term], given: &[Term], among: &[&[i64]]) -> Result<Choices> {
        let (happens, traps) = evaluator.outcomes();
        let wanted = Vec::from_iter(traps.iter().map(|trap| trap.when).chain(wanted.iter().copied()));
        let mut search = Search::new(&evaluator.terms, happens, &wanted);
        search.budget = evaluator.budget.clone();
        let are_all = among.iter().all(|values| search.run(given, values).is_some());
        let sprung = search.found.iter().find_map(|row| row[..traps.len()].iter().position(|&truth| truth == 1));
        if let Some(trap) = sprung.map(|position| &traps[position]) {
            return Err(Error::at(&trap.span, &trap.message).with_kind(ErrorKind::Model));
        }
        let rows = search.found.iter().map(|row| row[traps.len()..].to_vec()).collect();
        let capped = evaluator.choices.iter().filter(|choice| choice.layout.is_capped);
        Ok(Choices { rows, are_all, capped: capped.map(|choice| choice.name.clone()).collect() })
    }

    /// Fails if there is no way at all. `guard` is what was asked for.
    pub(super) fn expect_some(&self, guard: &[Logic], message: &str, system: &System) -> Result<()> {
        if !self.are_all || !self.rows.is_empty() {
            return Ok(());
        }
        let span =
            guard.iter().find_map(false_part).or(guard.last().map(|last| &last.span)).unwrap_or(&system.name.span);
        let help = match self.capped.first() {
            Some(name) => {
                let message = format!("{message}, if `{}` has at most {} members", name.text, system.most_members);
                return Err(Error::at(span, message).help(MORE_MEMBERS));
            }
            None => {
                format!(
                    "it is read with {} and integers of 32 bits; see --set-size, --maxint and --minint",
                    system.sizes.join(", ")
                )
            }
        };
        Err(Error::at(span, message).help(help))
    }
}

/// The place of a conjunct that is false whatever is chosen.
fn false_part(logic: &Logic) -> Option<&Span> {
    let inner = if let Connective::All(parts) = &logic.connective { parts.iter().find_map(false_part) } else { None };
    inner.or((logic.truth == FALSE).then_some(&logic.span))
}

impl Store {
    /// Sorts the constants into the known and the held ones, and gives the choices for the cells of the latter.
    pub(super) fn find_constants(&mut self) -> Result<Choices> {
        let (system, mut evaluator) = (&self.system, Evaluator::new(&self.system));
        let (mut chosen, mut cells) = (Vec::new(), Vec::new());
        for symbol in evaluator.choose(&system.constants, &system.properties)? {
            let own = &system.symbols[symbol];
            let value = evaluator.read(symbol, "has no value", &own.name.span);
            let layout = evaluator.layout(&Bound::of_value(&value, &evaluator.terms), &own.ty, &own.name.span)?;
            cells.extend(evaluator.cells_of(&layout, &value, &own.name)?);
            chosen.push((symbol, layout));
        }
        let guard = evaluator.guard.clone();
        let mut choices = Choices::of(&mut evaluator, &cells, &[], &[&[]])?;
        choices.expect_some(&guard, "no values of the constants satisfy this", system)?;

        if choices.are_all {
            choices.rows = self.hold_tightly(chosen, &choices.rows)?;
        } else {
            self.held.extend(chosen.into_iter().map(|(symbol, layout)| Held::new(symbol, layout, Vec::new(), system)));
        }
        let (mut evaluator, _) = self.with_constants()?;
        let values =
            self.system.constants.iter().map(|&symbol| (symbol, evaluator.read(symbol, "", &self.system.name.span)));
        let is_held = |symbol: &SymbolId| self.held.iter().any(|held| held.symbol == *symbol);
        self.known = values.filter(|(symbol, value)| value.is_constant() && !is_held(symbol)).collect();
        Ok(choices)
    }

    /// Gives each chosen constant just the room that its values in `rows` need, and gives those rows in their new form.
    fn hold_tightly(
        &mut self,
        chosen: Vec<(SymbolId, Layout)>,
        rows: &OrderedSet<Vec<i64>>,
    ) -> Result<OrderedSet<Vec<i64>>> {
        let (mut tight_rows, mut first) = (vec![Vec::new(); rows.len()], 0);
        for (symbol, loose) in chosen {
            let (own, mut evaluator) = (&self.system.symbols[symbol], Evaluator::new(&self.system));
            let (span, columns) = (&own.name.span, first..first + loose.scalars.len());
            first = columns.end;
            let distinct = OrderedSet::from_iter(rows.iter().map(|row| &row[columns.clone()]));
            let decoded = |cells: &&[i64]| {
                evaluator.decode(&loose, &Vec::from_iter(cells.iter().copied().map(Term::Known)), span)
            };
            let values = distinct.iter().map(decoded).collect::<Result<Vec<Value>>>()?;
            if let [only] = &values[..] {
                self.known.push((symbol, evaluator.settled(only, span)?));
                continue;
            }

            let bounds = values.iter().map(|value| Bound::of_value(value, &evaluator.terms));
            let bound = bounds.fold(Bound::Nothing, |so_far, next| so_far.join(&next));
            let layout = evaluator.layout(&bound, &own.ty, span)?;
            let encoded =
                values.iter().map(|value| evaluator.encode(&layout, value, span)).collect::<Result<Vec<_>>>()?;
            for (tight, row) in tight_rows.iter_mut().zip(rows) {
                let (cells, _) = &encoded[distinct.get_index_of(&row[columns.clone()]).expect("it was listed")];
                tight.extend(cells.iter().map(|cell| cell.known().expect("a known value has known cells")));
            }
            self.held.push(Held::new(symbol, layout, Vec::new(), &self.system));
        }
        Ok(tight_rows.into_iter().collect())
    }
}
