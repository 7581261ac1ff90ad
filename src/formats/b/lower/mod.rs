//! Makes the model of a system: its cells, its actions, its edges and its invariant.

mod code;
mod edges;
mod spelling;

use std::sync::Arc;

use self::code::Coder;
use self::edges::{OperationCode, SetupCode};
use super::evaluate::{Evaluator, MORE_MEMBERS};
use super::layout::{Form, Layout};
use super::notation;
use super::state::{Held, Start, Store};
use super::step::{Overflow, Signature, Step};
use super::terms::FALSE;
use super::typing::System;
use super::typing::types::Ty;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Span;
use crate::base::{OrderedSet, counted};
use crate::formats::provenance::{Provenance, READ_WITH};
use crate::model::builder::{Builder, ProcessName};
use crate::model::foreign::{ForeignCode, Shortfall};
use crate::model::lang::ast::Name;
use crate::model::lang::check::{Checker, Symbol};
use crate::model::lang::code::Expr;
use crate::model::lang::program::{CellId, Direction, Role};
use crate::model::lang::types::{Interval, Type};
use crate::model::syntax::{EdgeSyntax, LocationSyntax, Template};
use crate::model::{Model, Urgency};

/// Where the constants and variables lie in the model.
pub struct Cells {
    store: Store,
    /// For each held name, its first cell, and its layout there. That of an integer may be wider than the store's.
    firsts: Vec<CellId>,
    layouts: Vec<Layout>,
    /// For each variable that a step could give a value for which it has no room, a cell that tells when one has.
    marks: Vec<Option<CellId>>,
}

/// What the steps need of each held name.
struct Needs {
    ranges: Vec<Interval>,
    may_outgrow: Vec<bool>,
    /// The parameters and chosen names that may have more members than there is room for.
    capped: OrderedSet<String>,
}

impl Needs {
    fn new(store: &Store, start: &Start) -> Needs {
        let mut needs = Needs {
            ranges: store.held.iter().map(|held| held.layout.scalars[0].bounds()).collect(),
            may_outgrow: vec![false; store.held.len()],
            capped: start.states.capped.iter().map(|name| name.text.clone()).collect(),
        };
        for mut row in start.states.rows.iter().map(Vec::as_slice) {
            for (position, held) in store.held.iter().enumerate() {
                needs.ranges[position] = needs.ranges[position].hull(Interval::point(row[0]));
                needs.may_outgrow[position] |= row[held.layout.scalars.len()] == 1;
                row = &row[held.layout.scalars.len() + 1..];
            }
        }
        start.step.iter().for_each(|step| needs.add(step, &Signature::default()));
        needs
    }

    fn add(&mut self, step: &Step, signature: &Signature) {
        for write in &step.writes {
            self.ranges[write.held] = self.ranges[write.held].hull(step.terms.range(write.cells[0].value));
            self.may_outgrow[write.held] |= write.outgrows != FALSE;
        }
        let parameters = signature.parameters.iter().map(|(name, layout)| (name, layout));
        let open = parameters.chain(step.choices.iter().map(|choice| (&choice.name, &choice.layout)));
        self.capped.extend(open.filter(|(_, layout)| layout.is_capped).map(|(name, _)| name.text.clone()));
    }
}

pub fn model(system: System) -> Result<(Model, Provenance)> {
    let (store, constants) = Store::new(system)?;
    let choices = (constants.are_all && store.system.has_context()).then(|| counted(constants.rows.len(), "choice"));
    let start = store.start(constants)?;
    let states = start.states.are_all.then(|| counted(start.states.rows.len(), "initial state"));
    let beginnings = choices.zip(states).map(|(choices, states)| format!("{choices} of the constants, and {states}"));
    let (mut needs, mut signatures) = (Needs::new(&store, &start), Vec::new());
    let (is_in_setup, mut capped_choices, mut capped_arguments) = (!needs.capped.is_empty(), Vec::new(), Vec::new());
    for (number, operation) in store.system.operations.iter().enumerate() {
        let (step, signature) = store.step(operation, None, Overflow::Noted)?;
        capped_choices.extend(step.choices.iter().any(|choice| choice.layout.is_capped).then_some(number));
        capped_arguments.extend(signature.parameters.iter().any(|(_, layout)| layout.is_capped).then_some(number));
        needs.add(&step, &signature);
        signatures.push(signature);
    }

    let mut builder = Builder::default();
    builder.checker.program.notation = notation::B;
    declare_names(&store, &mut builder.checker)?;
    let cells = Arc::new(Cells::allocate(store, &needs, &mut builder.checker)?);
    let system = &cells.store.system;
    let mut template = Template::default();
    template.location(system.name.clone());
    for (number, signature) in signatures.into_iter().enumerate() {
        template.edges.push(operation_edge(&cells, number, signature, &mut builder)?);
    }
    let has_setup = add_start(&cells, start, &mut template, &mut builder.checker)?;

    builder.add_process(ProcessName::single(""), template.into(), Arc::default())?;
    let mut model = builder.finish(system.name.text.clone(), None)?;
    model.setup = has_setup.then(|| model.processes.raw[0].initial);
    model.invariant = cells.invariant(&mut model)?;
    model.spelling = Some(cells.clone());

    let provenance = provenance(system, &needs, beginnings);
    let input = |number: usize| model.program().action_named(Direction::Input, &system.operations[number].name.text);
    let [in_choices, in_arguments] =
        [capped_choices, capped_arguments].map(|numbers| numbers.into_iter().filter_map(input).collect());
    model.shortfall = provenance.under_approximation.clone().map(|reason| Shortfall {
        reason,
        is_in_setup,
        in_choices,
        in_arguments,
    });
    Ok((model, provenance))
}

/// Lets observers and scenarios name the sets, their members and the known constants.
fn declare_names(store: &Store, checker: &mut Checker) -> Result<()> {
    let system = &store.system;
    for set in system.sets.iter().chain([&system.strings]) {
        checker.program.add_enumeration(set.clone());
    }
    let sets =
        system.sets.iter().map(|set| (Name::new(&set.name, &system.name.span), Symbol::Type(Type::Enum(set.clone()))));
    let truths = [("FALSE", 0), ("TRUE", 1)]
        .map(|(word, truth)| (Name::new(word, &system.name.span), Symbol::Constant(truth, Type::Bool)));
    let constants = store.known.iter().filter_map(|(symbol, value)| {
        let ty = match system.symbols[*symbol].ty {
            Ty::Integer => Type::INT,
            Ty::Boolean => Type::Bool,
            Ty::Given(set) => Type::Enum(system.sets[set].clone()),
            _ => return None,
        };
        Some((system.symbols[*symbol].name.clone(), Symbol::Constant(value.term().known()?, ty)))
    });
    sets.chain(truths).chain(constants).try_for_each(|(name, symbol)| declare(checker, &name, symbol))
}

/// Machines that do not see each other may use one name for different things. Observers then mean the first one.
fn declare(checker: &mut Checker, name: &Name, symbol: Symbol) -> Result<()> {
    if checker.lookup(&name.text).is_some() { Ok(()) } else { checker.define(name, symbol) }
}

fn operation_edge(
    cells: &Arc<Cells>,
    number: usize,
    signature: Signature,
    builder: &mut Builder,
) -> Result<EdgeSyntax> {
    let operation = &cells.store.system.operations[number];
    let typed =
        |list: &[(Name, Layout)]| Vec::from_iter(list.iter().map(|(name, layout)| (name.clone(), layout.ty.clone())));
    builder.add_action(&operation.name, Direction::Input, &typed(&signature.parameters))?;
    if !signature.results.is_empty() {
        builder.add_action(&operation.name, Direction::Output, &typed(&signature.results))?;
    }
    let code = OperationCode {
        cells: cells.clone(),
        number,
        signature: signature.into(),
        overflow: Overflow::Noted,
        slip: None,
    };
    let name = Some(operation.name.clone());
    Ok(EdgeSyntax {
        input: name.clone(),
        name,
        foreign: Some(Arc::new(code)),
        ..EdgeSyntax::plain(0, 0, operation.span.clone())
    })
}

/// Gives the cells the values of the first initial state. If there are others, adds a location from which hidden edges
/// lead to each, and tells that it has.
fn add_start(cells: &Arc<Cells>, start: Start, template: &mut Template, checker: &mut Checker) -> Result<bool> {
    let states = Vec::from_iter(&start.states.rows);
    for (position, state) in states.iter().enumerate() {
        for (column, id) in cells.columns() {
            let cell = &mut checker.program.cells[id];
            if !cell.ty.contains(state[column]) {
                return Err(
                    Error::at(&cell.span, "overflow: this would not fit in 32 bits").with_kind(ErrorKind::Model)
                );
            } else if position == 0 {
                cell.initial = state[column];
            }
        }
    }
    let codes = match start.step {
        Some(step) => vec![SetupCode::Chosen(cells.clone(), step.into())],
        None if states.len() == 1 => return Ok(false),
        None => SetupCode::listed(cells, &states),
    };
    let name = Name::new("INITIALISATION", &cells.store.system.name.span);
    template.initial = template.location(name.clone());
    template.locations[template.initial] =
        LocationSyntax { hidden: true, urgency: Urgency::Committed, ..LocationSyntax::plain(name.clone()) };
    for (number, code) in (1..).zip(codes) {
        let text = if number == 1 { name.text.clone() } else { format!("{}#{number}", name.text) };
        let (own, foreign) = (Some(Name::new(&text, &name.span)), Some(Arc::new(code) as Arc<dyn ForeignCode>));
        template.edges.push(EdgeSyntax {
            name: own,
            foreign,
            hidden: true,
            ..EdgeSyntax::plain(template.initial, 0, name.span.clone())
        });
    }
    Ok(true)
}

fn provenance(system: &System, needs: &Needs, beginnings: Option<String>) -> Provenance {
    let mut notes = vec![format!("{READ_WITH} {}; NATURAL and INTEGER have 32 bits", system.sizes.join(", "))];
    notes.extend(beginnings);
    notes.extend(system.has_assertions.then(|| "ASSERTIONS are not checked".to_owned()));
    let under_approximation = (!needs.capped.is_empty()).then(|| {
        let names = Vec::from_iter(needs.capped.iter().map(String::as_str)).join("`, `");
        format!("only values of at most {} members are tried for `{names}`; {MORE_MEMBERS}", system.most_members)
    });
    let options = [&system.sizes[..], &[format!("at most {} members", system.most_members)]].concat();
    Provenance { notes, options, under_approximation, ..Provenance::default() }
}

impl Cells {
    fn allocate(store: Store, needs: &Needs, checker: &mut Checker) -> Result<Cells> {
        let (mut firsts, mut layouts, mut marks) = (Vec::new(), Vec::new(), Vec::new());
        for (position, Held { name, layout, is_integer, .. }) in store.held.iter().enumerate() {
            let layout = if *is_integer { Layout::of_integers(needs.ranges[position]) } else { layout.clone() };
            let stored = checker.allocate(&name.text, &layout.ty, Role::Variable, &name.span)?;
            let cells = &mut checker.program.cells[stored.place.base..];
            cells.iter_mut().zip(notation::scalar_names(&layout, &name.text)).for_each(|(cell, own)| cell.name = own);
            firsts.push(stored.place.base);
            layouts.push(layout);
            declare(checker, name, Symbol::Stored(stored))?;
            // Like a location, a mark is a part of the state that no criterion takes for a variable.
            let mark = needs.may_outgrow[position]
                .then(|| checker.allocate(&name.text, &Type::Bool, Role::Location, &name.span));
            marks.push(mark.transpose()?.map(|stored| stored.place.base));
        }
        Ok(Cells { store, firsts, layouts, marks })
    }

    /// The cells of the held name at `position`.
    fn of(&self, position: usize) -> impl Iterator<Item = CellId> + use<> {
        (self.firsts[position].index()..).take(self.layouts[position].scalars.len()).map(CellId::from)
    }

    /// Each cell, after its position in a row of the initial states.
    fn columns(&self) -> impl Iterator<Item = (usize, CellId)> {
        let all = (0..self.firsts.len()).flat_map(|position| self.of(position).map(Some).chain([self.marks[position]]));
        all.enumerate().filter_map(|(column, cell)| Some((column, cell?)))
    }

    /// It says nothing about the state before the setup.
    fn invariant(&self, model: &mut Model) -> Result<Option<Expr>> {
        let system = &self.store.system;
        let Some(span) = system.invariant.parts.last().map(|last| &last.span) else { return Ok(None) };
        let (mut evaluator, state): (Evaluator, _) =
            self.store.in_any_state(|position, _| self.layouts[position].clone())?;
        for conjunct in system.invariant.conjuncts() {
            let holds = evaluator.logic(conjunct)?;
            evaluator.check_traps(0);
            evaluator.guard.push(holds);
        }

        let marked = self.store.held.iter().zip(&self.marks).filter_map(|(held, mark)| Some((held, (*mark)?)));
        let mut conjuncts = Vec::from_iter(marked.map(|(held, mark)| Expr::cell(mark, &grounds(held)).negated()));
        let mut coder = Coder::new(&mut model.checker, &evaluator.terms, span);
        state.iter().enumerate().for_each(|(position, (_, unknowns))| coder.place(unknowns, self.of(position)));
        for logic in &evaluator.guard {
            conjuncts.push(Expr { span: logic.span.clone(), ..coder.logic(logic)? });
        }
        if model.setup.is_some() {
            let is_in_setup = Expr::cell(model.processes.raw[0].cell, span).nonzero();
            conjuncts =
                conjuncts.into_iter().map(|own| Expr::any(vec![is_in_setup.clone(), own.clone()], &own.span)).collect();
        }
        Ok(Some(Expr::all(conjuncts, span)))
    }
}

/// The part of the invariant that is broken if `held` has outgrown its cells.
fn grounds(held: &Held) -> Span {
    held.grounds.iter().fold(held.grounds[0].span.clone(), |so_far, next| so_far.to(&next.span))
}

impl Layout {
    fn of_integers(range: Interval) -> Layout {
        let ty = Type::Int(range.in_32_bits());
        Layout { form: Form::Scalar(ty.bounds()), scalars: [ty.clone()].into(), ty, is_capped: false }
    }
}
