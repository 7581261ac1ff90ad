//! Builds the model of a network: one edge for a step and, where nil matters, a hidden one before it that chooses nil.
//!
//! A step that breaks an assertion, or needs an `undefined` flow, does not exist. So the guard tries out the equations
//! that can tell, and the update then runs them all.

mod decisions;
mod equations;
mod flags;
mod storage;

use self::equations::{Computation, Equations, on_clock};
use self::flags::Flags;
use self::storage::Storage;
use super::code::{self, at};
use super::network::{FlowId, Network, Source};
use super::nil::Nil;
use super::node::{OF_ASSERTION, OF_PROPERTY, OF_TRIAL};
use super::notation::{LUSTRE, WITHIN_BOUNDS};
use super::undefined::Undefined;
use crate::base::error::Result;
use crate::base::source::{SourceFile, Span};
use crate::base::{Map, reachable};
use crate::model::builder::{Builder, ProcessName};
use crate::model::lang::ast::{Expr, ExprKind, Name, Stmt};
use crate::model::lang::check::Checker;
use crate::model::lang::program::{Direction, Role};
use crate::model::syntax::{Domain, EdgeSyntax, Template, UniqueNames};
use crate::model::{Model, Urgency};

const INPUT: &str = "cycle";
const OUTPUT: &str = "result";

pub fn model(mut builder: Builder, network: &Network, nil: &Nil, undefined: &Undefined, main: &Name) -> Result<Model> {
    builder.checker.program.notation = LUSTRE;
    declare_actions(&mut builder, network, &main.span)?;
    let checker = &mut builder.checker;
    let mut storage = Storage::new(checker, network, nil)?;
    let flags = &Flags::new(checker, &mut storage, network, undefined)?;
    let (storage, functions) = (&storage, Map::default());
    let computations = Equations { checker, network, nil, storage, flags, functions }.computations()?;

    let lowering = Lowering { network, storage, flags, span: &main.span };
    let bookkeeping = [OF_ASSERTION, OF_PROPERTY, OF_TRIAL].into_iter().map(str::to_owned).collect();
    let mut template = Template { bookkeeping, is_equational: true, ..Template::default() };
    let running = template.location(main.clone());
    template.edges.push(EdgeSyntax {
        name: Some(Name::new(INPUT, &main.span)),
        input: Some(Name::new(INPUT, &main.span)),
        guard: lowering.guard(&computations, &undefined.cutting),
        update: lowering.update(computations, checker)?,
        ..EdgeSyntax::plain(running, running, main.span.clone())
    });
    if !nil.visible.is_empty() {
        lowering.begin_with_nil(&mut template, nil, running);
    }

    builder.add_process(ProcessName::single(""), template.into(), Default::default())?;
    let mut model = builder.finish(main.text.clone(), None)?;
    model.setup = (!nil.visible.is_empty()).then(|| model.processes.raw[0].initial);
    decisions::mark(&mut model, network);
    model.queries = storage.verdicts.iter().map(|(name, held)| (name.clone(), code::not(held.clone()))).collect();
    Ok(model)
}

fn declare_actions(builder: &mut Builder, network: &Network, span: &Span) -> Result<()> {
    let node = &network.main().node;
    for (name, direction, variables) in
        [(INPUT, Direction::Input, &node.inputs), (OUTPUT, Direction::Output, &node.outputs)]
    {
        let parameters =
            variables.iter().map(|&own| (node.variables[own].name.clone(), node.variables[own].ty.clone()));
        if direction == Direction::Input || !variables.is_empty() {
            builder.add_action(&Name::new(name, span), direction, &Vec::from_iter(parameters))?;
        }
    }
    Ok(())
}

struct Lowering<'a> {
    network: &'a Network,
    storage: &'a Storage,
    flags: &'a Flags,
    /// That of the main node's name.
    span: &'a Span,
}

impl Lowering<'_> {
    fn place(&self, flow: FlowId) -> Expr {
        self.storage.places[flow].clone()
    }

    /// The condition that `flow` is true or undefined, or that its node makes no step.
    fn holds(&self, flow: FlowId) -> Expr {
        let holds = self.place(flow);
        let is_idle = self.network.flows[flow].clock.map(|ticks| code::not(self.place(ticks)));
        let excuses = Vec::from_iter(is_idle.into_iter().chain(self.flags.of.get(&flow).cloned()));
        if excuses.is_empty() {
            return holds;
        }
        Expr { span: holds.span.clone(), kind: ExprKind::Any(excuses.into_iter().chain([holds]).collect()) }
    }

    fn guard(&self, computations: &[Computation], cutting: &[FlowId]) -> Option<Expr> {
        let network = self.network;
        let tried = reachable(cutting.iter().chain(&network.assertions).copied(), |flow| network.reads(flow));
        if tried.is_empty() {
            return None;
        }

        let trials = computations.iter().filter(|own| tried.contains(&own.flow));
        let trials = at(self.span, ExprKind::All(trials.map(|own| code::as_condition(own.trial.clone())).collect()));
        // Stories and items quote a guard, and no text stands for this part of it.
        let words = if cutting.is_empty() { "" } else { WITHIN_BOUNDS };
        let quoted = SourceFile::excerpt(self.span.file_name(), words, self.span.line()).span(0..words.len());
        let assertions = network.assertions.iter().map(|&flow| self.holds(flow));
        let conditions = [at(&quoted, ExprKind::Attempt(trials.into()))].into_iter().chain(assertions);
        Some(at(&self.span.start(), ExprKind::All(conditions.collect())))
    }

    fn update(&self, computations: Vec<Computation>, checker: &mut Checker) -> Result<Vec<Stmt>> {
        let (main, mut update) = (self.network.main(), Vec::new());
        update.extend(computations.into_iter().map(|own| Stmt::Expr(own.checked)));
        if !main.node.outputs.is_empty() {
            let outputs = main.node.outputs.iter().map(|&output| self.place(main.flow(output))).collect();
            update.push(Stmt::Emit(at(self.span, ExprKind::Call(code::name(OUTPUT, self.span).into(), outputs))));
        }
        for (_, flow) in &self.network.properties {
            let stays = |earlier: &Expr| code::only_if(earlier.clone(), flags::set(&self.flags.of[flow], true));
            update.extend(self.flags.earlier.get(flow).map(stays).map(Stmt::Expr));
        }
        let verdicts = self.storage.verdicts.iter().zip(&self.network.properties);
        update.extend(verdicts.map(|((_, held), (_, flow))| Stmt::Expr(code::assignment(held, self.holds(*flow)))));
        update.extend(self.advance(checker)?.into_iter().map(Stmt::Expr));
        Ok(update)
    }

    /// Fills the memories for the next step.
    fn advance(&self, checker: &mut Checker) -> Result<Vec<Expr>> {
        let (flows, mut reads, mut writes) = (&self.network.flows, Vec::new(), Vec::new());
        for &(memory, source) in &self.storage.memories {
            let mut value = self.place(source);
            // In `pre pre x`, one memory is read before it is written.
            if matches!(flows[source].source, Source::Pre(_)) {
                let copy = storage::allocate(checker, &flows[source].name, &flows[source].ty, Role::Temporary)?;
                reads.push(code::assignment(&copy, std::mem::replace(&mut value, copy.clone())));
            }
            writes.push(on_clock(self.storage, flows[memory].clock, code::assignment(&self.place(memory), value)));
        }
        for (&flow, flag) in &self.flags.of {
            let Source::Pre(source) = flows[flow].source else { continue };
            let copy = storage::allocate(checker, &flows[flow].name, &flags::FLAG, Role::Temporary)?;
            reads.push(code::assignment(&copy, self.flags.of[&source].clone()));
            writes.push(on_clock(self.storage, flows[flow].clock, code::assignment(flag, copy)));
        }
        for (flow, earlier) in &self.flags.earlier {
            writes.push(code::assignment(earlier, self.flags.of[flow].clone()));
        }
        for &first in &self.storage.firsts {
            let is_past = code::assignment(&self.place(first), at(self.span, ExprKind::Bool(false)));
            writes.push(on_clock(self.storage, flows[first].clock, is_past));
        }
        reads.append(&mut writes);
        Ok(reads)
    }

    fn begin_with_nil(&self, template: &mut Template, nil: &Nil, running: usize) {
        template.initial = template.location(Name::new("before the first step", self.span));
        let start = &mut template.locations[template.initial];
        (start.hidden, start.urgency) = (true, Urgency::Committed);

        let mut edge = EdgeSyntax::plain(template.initial, running, self.span.clone());
        (edge.name, edge.hidden) = (Some(Name::new("nil", self.span)), true);
        let mut names = UniqueNames::new('#');
        for &memory in &nil.visible {
            let flow = &self.network.flows[memory];
            let chosen = Name::new(&names.take(&flow.name.text), &flow.name.span);
            edge.update.push(Stmt::Expr(code::assignment(&self.place(memory), code::name(&chosen.text, &chosen.span))));
            edge.selects.push((chosen, Domain::Resolved(flow.ty.clone())));
        }
        template.edges.push(edge);
    }
}
