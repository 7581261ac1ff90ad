//! When an edge can be taken, as a condition on the state before the step. It mirrors `semantics::joining`.

use super::arrival::Invariants;
use super::logic::{self, all, any, is_at, label};
use super::quantifier::{self, exists};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, OrderedSet, limits};
use crate::model::lang::analysis;
use crate::model::lang::check::Checker;
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{CellId, DecisionId};
use crate::model::{Edge, EdgeId, Model, Sync, Urgency};

pub struct Enabling<'a> {
    /// Its own checker is not used: the conditions need new cells, which go into `checker`.
    model: &'a Model,
    pub checker: &'a mut Checker,
    invariants: Invariants<'a>,
    /// For each channel, and for sending or receiving, the edges that may do that as the partner of one with an input.
    partners: Map<(CellId, bool), Vec<EdgeId>>,
    /// The number of each `if` in code that is only tried, such as a partner's guard. No criterion may count those.
    decision: DecisionId,
    nodes: usize,
    budget: Budget,
}

impl<'a> Enabling<'a> {
    pub fn new(model: &'a Model, checker: &'a mut Checker, budget: Budget) -> Self {
        let mut partners: Map<_, Vec<EdgeId>> = Map::default();
        // A step with two inputs is a model error, whatever `else` makes of it.
        for (id, edge) in model.edges.iter_enumerated().filter(|(_, edge)| edge.input.is_none()) {
            let Some(sync) = &edge.sync else { continue };
            for channel in sync.channel.candidates(&checker.program.cells) {
                partners.entry((channel, sync.sends)).or_default().push(id);
            }
        }
        let (invariants, decision) = (Invariants::new(model, &checker.program.cells), checker.program.add_decision());
        Enabling { model, checker, invariants, partners, decision, nodes: 0, budget }
    }

    /// The condition that no process is in a committed location.
    pub fn is_uncommitted(&self, span: &Span) -> Expr {
        let committed = self.model.locations.iter_enumerated().filter(|(_, at)| at.urgency == Urgency::Committed);
        all(committed.map(|(location, _)| is_at(self.model, location, span).negated()).collect(), span)
    }

    /// The condition that none of the `rivals` can be taken, in a state at the source of `refusal`. A step that leaves
    /// no committed location counts only where `is_uncommitted` holds.
    pub fn none_of(&mut self, rivals: &[EdgeId], refusal: &Edge, is_uncommitted: &Expr) -> Result<Expr> {
        let mut conjuncts = Vec::new();
        for rival in rivals.iter().map(|&rival| &self.model.edges[rival]) {
            let mut is_enabled = self.is_enabled(rival, is_uncommitted)?;
            if rival.process != refusal.process {
                is_enabled = all(vec![is_at(self.model, rival.source, &rival.span), is_enabled], &rival.span);
            }
            let span = label(&format!("!enabled({})", rival.name), &refusal.span);
            if is_enabled.as_constant().is_some_and(|value| value != 0) {
                return Ok(Expr::constant(0, &span));
            }
            let conjunct = logic::negation(&is_enabled, &self.checker.program.cells, &span);
            self.spend(logic::size(&conjunct), &refusal.span)?;
            conjuncts.push(conjunct);
        }
        Ok(all(conjuncts, &label("else", &refusal.span)))
    }

    fn spend(&mut self, nodes: usize, span: &Span) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > limits::REFUSAL_NODES { Err(quantifier::too_much_code(span)) } else { Ok(()) }
    }

    /// The condition that a step takes `edge` from its source, with the arguments that its parameters hold.
    pub fn is_enabled(&mut self, edge: &Edge, is_uncommitted: &Expr) -> Result<Expr> {
        self.spend(0, &edge.span)?;
        let (mut conjuncts, mut rest) =
            quantifier::split(edge.written_guard(), edge.selects(), &self.checker.program.cells);
        // The channel of a refined input only leads to its machine, which is no part of the abstract step.
        let sync =
            edge.sync.as_ref().filter(|sync| self.model.refinements().all(|own| own.channel != sync.channel.base));
        let is_completed = match sync {
            Some(sync) if !(sync.sends && sync.broadcast) => self.has_partner(edge, sync, is_uncommitted)?,
            _ => self.completes(&[edge], sync, is_uncommitted)?,
        };
        // The edge's own guard keeps its forks, as they count in the steps of an `else` edge.
        rest.push(self.unobserved(is_completed, &edge.span));

        let rest = exists(edge.selects(), all(rest, &edge.span), &self.checker.program.cells, &self.budget)?;
        // Criteria split a condition into parts that they name by their text. These parts have none, so they stay one.
        conjuncts.push(if rest.as_constant().is_some() || has_clocks(&rest) {
            rest
        } else {
            Expr::new(ExprKind::Block(Vec::new(), rest.into()), &label(&format!("enabled({})", edge.name), &edge.span))
        });
        Ok(all(conjuncts, &edge.guard.span))
    }

    /// Copied code, without all that a criterion could count. Each `?:` gets `span`.
    pub fn unobserved(&self, mut code: Expr, span: &Span) -> Expr {
        analysis::rewrite(&mut code, &mut |expr| match &mut expr.kind {
            ExprKind::Block(statements, _) => silence(statements, self.decision),
            // A `?:` is known by its span.
            ExprKind::Conditional(_) => expr.span = span.clone(),
            _ => {}
        });
        code
    }

    /// The edges that may send, or else receive, on `channel` in a step of the edges `beside`.
    fn partners(&self, channel: &Place, sends: bool, beside: &[&Edge]) -> Vec<&'a Edge> {
        let channels = channel.candidates(&self.checker.program.cells).into_iter();
        let found: OrderedSet<EdgeId> =
            channels.filter_map(|channel| self.partners.get(&(channel, sends))).flatten().copied().collect();
        let edges = found.into_iter().map(|partner| &self.model.edges[partner]);
        edges.filter(|partner| beside.iter().all(|edge| edge.process != partner.process)).collect()
    }

    fn has_partner(&mut self, edge: &Edge, sync: &Sync, is_uncommitted: &Expr) -> Result<Expr> {
        let (span, mut ways) = (&edge.span, Vec::new());
        for partner in self.partners(&sync.channel, !sync.sends, &[edge]) {
            let theirs = &partner.sync.as_ref().expect("it uses the channel").channel;
            let is_same_channel = Expr::binary(Binary::Equal, number(&sync.channel, span), number(theirs, span), span);
            let step = if sync.sends { [edge, partner] } else { [partner, edge] };
            let completes = self.completes(&step, Some(sync), is_uncommitted)?;

            let is_ready = all(vec![partner.written_guard().clone(), is_same_channel, completes], span);
            let is_ready = exists(&partner.bound, is_ready, &self.checker.program.cells, &self.budget)?;
            self.spend(logic::size(&is_ready), span)?;
            ways.push(all(vec![is_at(self.model, partner.source, span), is_ready], span));
        }
        Ok(any(ways, span))
    }

    /// The condition that a step of these edges, whose guards hold, is allowed by committed locations and invariants.
    fn completes(&mut self, step: &[&Edge], sync: Option<&Sync>, is_uncommitted: &Expr) -> Result<Expr> {
        let (model, span) = (self.model, &step[0].span);
        let leaves_committed = |edge: &Edge| model.locations[edge.source].urgency == Urgency::Committed;
        let may_move = if step.iter().any(|edge| leaves_committed(edge)) {
            Expr::constant(1, span)
        } else {
            is_uncommitted.clone()
        };
        let arrives = self.invariants.hold_after(step, self.checker)?;

        // Who else receives a broadcast depends on the state, so it must make no difference.
        let broadcast = sync.filter(|sync| sync.broadcast);
        for receiver in broadcast.map(|sync| self.partners(&sync.channel, false, step)).unwrap_or_default() {
            self.spend(1, span)?;
            let is_sure = |condition: &Expr| condition.as_constant() == Some(1);
            let cause = if !is_sure(&arrives) || !is_sure(&self.invariants.hold_after(&[receiver], self.checker)?) {
                "an invariant may forbid the step"
            } else if leaves_committed(receiver) && !is_sure(&may_move) {
                "it leaves a committed location"
            } else {
                continue;
            };
            let (sender, receiver) = (&step[0].name, &receiver.name);
            let message = format!(
                "`else` cannot tell when `{sender}` is enabled: `{receiver}` may receive its broadcast, and {cause}"
            );
            return Err(Error::at(span, message));
        }
        Ok(all(vec![may_move, arrives], span))
    }
}

/// The number of the channel's cell.
fn number(channel: &Place, span: &Span) -> Expr {
    let offsets = channel.subscripts.iter().map(|subscript| {
        let position = subscript.index.clone().plus(-subscript.bounds.low);
        position.with_constant(Binary::Multiply, subscript.stride.into())
    });
    Expr::joined(Binary::Add, offsets.collect(), 0, span).plus(channel.base.0.into())
}

/// Takes out of copied statements all that an observer could see.
fn silence(statements: &mut Vec<Stmt>, copied: DecisionId) {
    statements.retain(|statement| !matches!(statement, Stmt::Emit(_) | Stmt::Relay(..) | Stmt::Tag(_)));
    for statement in statements {
        match statement {
            Stmt::If { decision, then, otherwise, .. } => {
                *decision = copied;
                silence(then, copied);
                silence(otherwise, copied);
            }
            Stmt::While { body, .. } => silence(body, copied),
            _ => {}
        }
    }
}
