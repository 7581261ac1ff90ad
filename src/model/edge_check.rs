//! Checks the code of an edge, and the rules on where in it clocks may stand.

use super::syntax::{Branch, Domain, EdgeSyntax};
use super::{Edge, Process, ProcessId, Sync};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::model::lang::analysis::Node;
use crate::model::lang::ast::{self, Name};
use crate::model::lang::check::{Checker, Stored, Symbol, clocks};
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, CellId, Direction};
use crate::model::lang::types::Type;

/// For each refined input, the variables that its edges read in place of its parameters.
pub type ComputedArguments = Map<ActionId, Vec<(Name, Stored)>>;

/// Checks one edge of a process, within whose scope `checker` must be.
pub fn edge(
    checker: &mut Checker,
    (id, process): (ProcessId, &Process),
    syntax: &EdgeSyntax,
    name: &str,
    computed: &ComputedArguments,
) -> Result<Edge> {
    let mut edge = checker.scoped(|checker| {
        let tags = checker.program.add_tags(&syntax.tags);
        let input = syntax.input.as_ref().map(|name| checker.find_action(Direction::Input, name)).transpose()?;
        let mut bound = input.map_or(Ok(Vec::new()), |input| argument_cells(checker, input, computed))?;
        let argument_count = bound.len();
        bound.extend(selected_cells(checker, &syntax.selects)?);
        checker.expose_all(&bound)?;

        let guard = syntax.guard.as_ref().map(|guard| checker.timed_guard(guard)).transpose()?;
        let sync = syntax.sync.as_ref().map(|sync| check_sync(checker, sync)).transpose()?;
        Ok(Edge {
            name: process.qualify(name),
            process: id,
            source: process.location(syntax.source as i64),
            target: process.location(syntax.target as i64),
            input,
            bound,
            argument_count,
            can_preempt: sync.as_ref().is_some_and(|sync| sync.broadcast && !sync.sends),
            sync,
            guard: guard.unwrap_or_else(|| Expr::constant(1, &syntax.span)),
            unrefined_guard: None,
            update: checker.update(&syntax.update)?,
            decision: checker.program.add_decision(),
            tags,
            hidden: syntax.hidden,
            span: syntax.span.clone(),
        })
    })?;
    for branch in &syntax.branches {
        checker.scoped(|checker| add_branch(checker, &mut edge, branch))?;
    }
    refuse_misplaced_clocks(&edge)?;
    Ok(edge)
}

/// The cells that a step sets to the arguments of `input`. A refined input has none: this brings the variables of its
/// machine into scope instead.
fn argument_cells(checker: &mut Checker, input: ActionId, computed: &ComputedArguments) -> Result<Vec<CellId>> {
    if let Some(variables) = computed.get(&input) {
        variables.iter().try_for_each(|(name, variable)| checker.define(name, Symbol::Stored(variable.clone())))?;
        return Ok(Vec::new());
    }
    Ok(checker.program.actions[input].parameters.clone())
}

fn add_branch(checker: &mut Checker, edge: &mut Edge, branch: &Branch) -> Result<()> {
    let selected = selected_cells(checker, &branch.selects)?;
    checker.expose_all(&selected)?;
    edge.update.extend(checker.update(&branch.update)?);

    // A test tells the selected values of a step by their names.
    let cells = &mut checker.program.cells;
    for cell in selected {
        if edge.bound.iter().any(|&earlier| cells[earlier].name == cells[cell].name) {
            cells[cell].name += &format!("#{}", edge.bound.len() + 1);
        }
        edge.bound.push(cell);
    }
    Ok(())
}

fn selected_cells(checker: &mut Checker, selects: &[(Name, Domain)]) -> Result<Vec<CellId>> {
    let mut cells = Vec::new();
    for (name, domain) in selects {
        let ty = match domain {
            Domain::Resolved(ty) => ty.clone(),
            Domain::Written(syntax) => checker.scalar_type(syntax)?,
        };
        cells.push(checker.temporary(&name.text, &ty, &name.span)?);
    }
    Ok(cells)
}

fn refuse_misplaced_clocks(edge: &Edge) -> Result<()> {
    if let Some(rate) = clocks::rate_in(&edge.guard) {
        return Err(Error::at(&rate.span, "a rate belongs in a location's invariant"));
    }
    if edge.sync.as_ref().is_some_and(|sync| sync.urgent) && clocks::has_clocks(&edge.guard) {
        return Err(Error::at(&edge.guard.span, "an edge on an urgent channel cannot have a clock in its guard"));
    }
    edge.update.iter().try_for_each(|statement| clocks::forbid_clocks_in(Node::Stmt(statement)))
}

fn check_sync(checker: &mut Checker, syntax: &ast::Sync) -> Result<Sync> {
    let span = &syntax.channel.span;
    let mut stored = checker.stored(&syntax.channel, "a channel")?;
    let Type::Channel { broadcast, urgent } = stored.ty else {
        let error = Error::at(span, format!("expected a channel, found {}", stored.ty.described()));
        let is_array = matches!(stored.ty, Type::Array { .. });
        return Err(error.maybe_help(is_array.then(|| format!("give an index: `{}[...]`", span.text()))));
    };
    for subscript in &mut stored.place.subscripts {
        subscript.index = checker.sliced(subscript.index.clone(), "the choice of a channel")?;
        checker.forbid_effects(&subscript.index)?;
        clocks::forbid_clocks(&subscript.index)?;
    }
    Ok(Sync { channel: stored.place, sends: syntax.sends, broadcast, urgent })
}
