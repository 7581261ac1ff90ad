//! Finishes leaving out what is continuous, and says what was left out.
//!
//! The checker has taken the doubles out of each guard and update. Whether a clock can go as well is only known once
//! all code is checked: a clock that serves as a cost or follows a differential equation goes if nothing compares it.

use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{Map, OrderedSet, Set};
use crate::model::Model;
use crate::model::lang::analysis::{self, Node};
use crate::model::lang::check::{LeftOut, clocks};
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::types::{Interval, Type};

/// How many names the note lists.
const MOST_NAMES: usize = 8;

/// Gives the note on what was left out, if anything was.
pub fn finish(model: &mut Model) -> Result<Option<String>> {
    let Some(left_out) = model.checker.left_out.take() else { return Ok(None) };
    let uses = ClockUses::of(model);
    for (clock, refusal) in &left_out.clocks {
        if let Some(comparison) = uses.compared.get(clock) {
            let help = format!(
                "the clock cannot be left out, because {comparison} compares it: `{}`",
                comparison.in_one_line()
            );
            return Err(refusal.clone().help(help));
        }
    }

    let costs = uses.may_be_costs.iter().filter(|clock| !uses.compared.contains_key(clock));
    let clock_names = remove_clocks(model, &left_out.clocks.keys().chain(costs).copied().collect());
    Ok(note(left_out, clock_names))
}

/// How the code uses clocks, which are known by their numbers.
#[derive(Default)]
struct ClockUses {
    /// The clocks that are compared, each with its first comparison.
    compared: Map<i64, Span>,
    /// The clocks whose rate may be other than 0 and 1, and those that are set from a clock.
    may_be_costs: Set<i64>,
}

impl ClockUses {
    fn of(model: &Model) -> ClockUses {
        let (mut uses, cells) = (ClockUses::default(), model.cells());
        let invariants = model.locations.iter().filter_map(|location| location.invariant.as_ref());
        for condition in invariants.chain(model.edges.iter().map(|edge| &edge.guard)) {
            Node::Expr(condition).walk(&mut |node| match node {
                Node::Expr(Expr { kind: ExprKind::ClockBound(parts, _), span }) => {
                    for clock in parts[..2].iter().flat_map(|clock| clocks::numbers(clock, cells)) {
                        uses.compared.entry(clock).or_insert_with(|| span.clone());
                    }
                }
                Node::Expr(Expr { kind: ExprKind::Rate(parts), .. })
                    if !Interval::BOOL.includes(parts[1].bounds(cells)) =>
                {
                    uses.may_be_costs.extend(clocks::numbers(&parts[0], cells));
                }
                _ => {}
            });
        }

        // To compare a copy is to compare the clock that it was made from.
        let copies: Vec<_> = model.edges.iter().flat_map(|edge| clocks::copies(&edge.update, cells)).collect();
        let is_new = |uses: &ClockUses, &(clock, source): &(i64, i64)| {
            uses.compared.contains_key(&clock) && !uses.compared.contains_key(&source)
        };
        while let Some((clock, source)) = copies.iter().find(|copy| is_new(&uses, copy)) {
            uses.compared.insert(*source, uses.compared[clock].clone());
        }
        uses.may_be_costs.extend(copies.iter().map(|&(clock, _)| clock));
        uses
    }
}

/// Takes the rates and resets of these clocks out of the code, and gives the clocks' names.
fn remove_clocks(model: &mut Model, numbers: &Set<i64>) -> OrderedSet<String> {
    if numbers.is_empty() {
        return OrderedSet::default();
    }
    let cells = &model.checker.program.cells;
    let is_removed = |clock: &Expr| clocks::numbers(clock, cells).iter().all(|number| numbers.contains(number));
    let mut remove = |expr: &mut Expr| match &expr.kind {
        ExprKind::Rate(parts) if is_removed(&parts[0]) => *expr = Expr::constant(1, &expr.span),
        ExprKind::Reset(parts) if is_removed(&parts[0]) && parts[..2].iter().all(Expr::is_pure) => {
            *expr = parts[2].clone()
        }
        _ => {}
    };
    for invariant in model.locations.iter_mut().filter_map(|location| location.invariant.as_mut()) {
        analysis::rewrite(invariant, &mut remove);
    }
    for edge in &mut model.edges {
        analysis::rewrite_all(&mut edge.update, &mut remove);
    }
    model.has_stopwatches = model.locations.iter().any(|location| location.stops_a_clock());

    let mut names = OrderedSet::default();
    for (id, cell) in model.checker.program.cells.iter_mut_enumerated() {
        if cell.ty == Type::Clock && numbers.contains(&cell.initial) {
            // An observer that asks for it is then told that it has no value.
            cell.ty = Type::DOUBLE;
            model.unused_clocks.push(id);
            names.insert(format!("`{}`", cell.span.text()));
        }
    }
    names
}

fn note(left_out: LeftOut, clock_names: OrderedSet<String>) -> Option<String> {
    let constants = left_out.constants.into_iter().filter(|_| !left_out.has_used_constants);
    let mut names: Vec<String> = left_out.variables.into_iter().chain(clock_names).chain(constants).collect();
    if names.len() > MOST_NAMES {
        let others = names.split_off(MOST_NAMES - 1);
        names.push(format!("and {} more", others.len()));
    }
    let what = "doubles, costs and hybrid clocks that influence no guard, invariant or discrete variable are left out";
    (!names.is_empty()).then(|| format!("{what}: {}", names.join(", ")))
}
