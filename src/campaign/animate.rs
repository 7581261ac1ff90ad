//! `animate`: one run that a person steers, in which arguments may stay unknown.

use super::Campaign;
use super::generate::Test;
use crate::animation::spell::Speller;
use crate::animation::{Animator, Branch, Store, TooHard, Wish};
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::base::{OrderedSet, shortened};
use crate::clp::replay::{Path, Replayer};
use crate::lang::ast::ExprKind;
use crate::lang::operators::Binary;
use crate::lang::parse;
use crate::lang::program::Direction;
use crate::lang::types::Type;
use crate::model::EdgeId;
use crate::observer::follower::Follower;
use crate::observer::tokens::{ItemId, LiveId, ones};
use crate::semantics::step::Part;
use crate::solver::decider::Towards;
use crate::solver::terms::Term;

/// The criterion whose items name the branches of a step.
pub const NAMING_CRITERION: &str = "behaviours";

pub struct Animation<'a> {
    campaign: &'a Campaign,
    animator: Animator<'a>,
    /// The step that begins every test, and then the user's.
    history: Vec<Branch>,
    /// Whether the user asked for the naming criterion too.
    shows_behaviours: bool,
}

/// Where a run stands, for people.
pub struct Standing {
    pub state: Vec<String>,
    pub constraints: Vec<String>,
    pub domains: Vec<String>,
    pub tokens: Vec<String>,
    /// What the last step covered for the first time.
    pub covered: Vec<String>,
}

fn too_hard(_: TooHard) -> Error {
    Error::new("the solver gave up on this step").help("give more of its arguments")
}

impl<'a> Animation<'a> {
    pub fn new(campaign: &'a Campaign, shows_behaviours: bool) -> Result<Self> {
        let (semantics, observer) = (&campaign.semantics, &campaign.observer);
        let begun = Follower::new(observer, semantics).begin()?;
        let first = Branch {
            parts: Vec::new(),
            messages: Vec::new(),
            state: semantics.initial_state(),
            store: Store::default(),
            tokens: begun.tokens,
            items: begun.items.to_vec(),
        };
        Ok(Animation { campaign, animator: Animator::new(semantics, observer), history: vec![first], shows_behaviours })
    }

    fn last(&self) -> &Branch {
        self.history.last().expect("the first step is never undone")
    }

    pub fn step_count(&self) -> usize {
        self.history.len() - 1
    }

    /// `put_data(0, _)`, or the name of an edge.
    pub fn wish(&self, typed: &str) -> Result<(Wish, Option<EdgeId>)> {
        let model = self.campaign.model();
        let program = model.program();
        let whole_input = program.action_named(Direction::Input, typed);
        if let Some(edge) = model.edges.iter().position(|edge| edge.name == typed).filter(|_| whole_input.is_none()) {
            return Ok((Wish::default(), Some(edge.into())));
        } else if whole_input.is_some() {
            return Ok((Wish { input: Some(whole_input), ..Wish::default() }, None));
        }
        let file = SourceFile::new("input", typed);
        let call = parse::expression(&Text::verbatim(file.span(0..typed.len())))?;
        let (name, arguments) = call.as_call().ok_or_else(|| {
            Error::at(&call.span, "expected an input, an edge or a command").help("`help` lists them")
        })?;
        let known = || program.action_names(Direction::Input).chain(model.edges.iter().map(|edge| edge.name.as_str()));
        let input = program
            .action_named(Direction::Input, &name.text)
            .ok_or_else(|| Error::unknown(&name.span, "input or edge", &name.text, known()))?;
        let parameters = &program.actions[input].parameters;
        crate::lang::check::expect_arguments(&name.text, parameters.len(), arguments.len(), &call.span)?;

        let (mut checker, mut values) = (model.names.clone(), Vec::new());
        for (argument, &cell) in arguments
            .iter()
            .zip(parameters)
            .filter(|(argument, _)| !matches!(&argument.kind, ExprKind::Name(name) if name == "_"))
        {
            let ty = &program.cells[cell].ty;
            let slot = ty.as_opaque().zip(argument.as_name()).and_then(|(slots, name)| slots.number_of(name));
            let value = slot.map_or_else(|| checker.constant(argument, ty), Ok)?;
            if !ty.contains(value) {
                return Err(crate::lang::evaluate::out_of_range(&program.cells[cell], value, &argument.span));
            }
            values.push((cell, value));
        }
        Ok((Wish { input: Some(Some(input)), edges: None, values }, None))
    }

    /// The ways on from here that fit `wish` and, if it is given, take `edge`.
    pub fn branches(&mut self, wish: &Wish, edge: Option<EdgeId>) -> Result<Vec<Branch>> {
        let last = self.last().clone();
        let mut branches = self
            .animator
            .branches(&last.state, &last.store, &last.tokens, wish, self.history.len() as u32)
            .map_err(too_hard)?;
        branches.retain(|branch| edge.is_none_or(|edge| branch.parts.iter().any(|(own, _)| *own == edge)));
        // Terms know nothing of clocks and priorities, so there the concrete model has the last word.
        if self.campaign.model().is_timed() {
            let mut replayer = Replayer::new(&self.campaign.semantics, &self.campaign.observer)?;
            branches.retain(|branch| {
                self.history.push(branch.clone());
                let is_allowed =
                    self.labelled().and_then(|path| replayer.replay(&path)).is_ok_and(|replay| replay.is_some());
                self.history.pop();
                is_allowed
            });
        }
        Ok(branches)
    }

    pub fn take(&mut self, mut branch: Branch) -> Result<()> {
        self.animator.decide_cells(&mut branch.state, &mut branch.store).map_err(too_hard)?;
        self.history.push(branch);
        Ok(())
    }

    /// Tells whether there was a step to undo.
    pub fn undo(&mut self) -> bool {
        self.step_count() > 0 && self.history.pop().is_some()
    }

    fn speller(&self) -> Speller<'_> {
        Speller { terms: &self.animator.terms, model: self.campaign.model() }
    }

    fn is_naming(&self, item: ItemId) -> bool {
        let observer = &self.campaign.observer;
        observer.criteria[observer.spots[observer.items.token(item.0).spot].criterion].name == NAMING_CRITERION
    }

    /// What the branch shows, and which way it goes through its edges.
    pub fn describe(&self, branch: &Branch) -> (String, String) {
        let Campaign { observer, semantics, .. } = self.campaign;
        let program = semantics.model.program();
        let message = |(action, values): &(crate::lang::program::ActionId, Vec<Term>)| {
            let action = &program.actions[*action];
            let typed = values.iter().zip(program.types_of(&action.parameters));
            let arguments: Vec<String> =
                typed.map(|(&value, ty)| shortened(&self.speller().spell(value, ty), 40)).collect();
            format!(
                "{}{}{}",
                action.name,
                if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) },
                action.direction.mark()
            )
        };
        let named = branch.items.iter().filter(|&&item| self.is_naming(item));
        let mut ways: Vec<String> =
            named.map(|item| observer.spelled_arguments(semantics, &observer.items.token(item.0)).join(": ")).collect();
        if ways.is_empty() {
            ways.extend(branch.parts.iter().map(|(edge, _)| semantics.model.edges[*edge].name.clone()));
        }
        let shown: Vec<String> = branch.messages.iter().map(message).collect();
        (if shown.is_empty() { "(internal)".to_owned() } else { shown.join(" ") }, ways.join(" + "))
    }

    pub fn standing(&mut self) -> Standing {
        let (Campaign { observer, semantics, .. }, last) = (self.campaign, self.last().clone());
        let model = &semantics.model;
        let variable = |(id, cell): (_, &crate::lang::program::Cell)| match last
            .store
            .cells
            .iter()
            .find(|(open, _)| *open == id)
        {
            Some(&(_, value)) => format!("{}={}", cell.name, shortened(&self.speller().spell(value, &cell.ty), 120)),
            None => format!("{}={}", cell.name, cell.ty.spell(semantics.layout.get(&last.state, id))),
        };
        let state = semantics
            .locations(&last.state)
            .map(|location| model.locations[location].name.clone())
            .chain(model.variables().map(variable))
            .collect();
        let live =
            last.tokens.blocks().iter().flat_map(|&(block, bits)| ones(bits).map(move |bit| LiveId::new(block, bit)));
        let is_new =
            |item: &&ItemId| self.history[..self.step_count()].iter().all(|earlier| !earlier.items.contains(item));
        let covered = last.items.iter().filter(is_new).filter(|&&item| self.shows_behaviours || !self.is_naming(item));
        let covered = covered.map(|item| observer.spell(semantics, &observer.items.token(item.0))).collect();
        let (domains, constraints) = self.domains(&last.store);
        Standing {
            state,
            constraints,
            domains,
            covered,
            tokens: live.skip(1).map(|token| observer.spell(semantics, &observer.live.token(token.0))).collect(),
        }
    }

    /// What is left of the range of each unknown and open variable, and the constraints that say more than that.
    fn domains(&mut self, store: &Store) -> (Vec<String>, Vec<String>) {
        let model = self.campaign.model();
        let bound = self
            .history
            .iter()
            .flat_map(|branch| &branch.parts)
            .flat_map(|(edge, values)| values.iter().copied().zip(model.bound_types(*edge)));
        let unknown: Vec<(Term, &Type)> =
            bound.filter(|(value, _)| self.animator.terms.as_constant(*value).is_none()).collect();
        let mut named: Vec<(String, Term, &Type)> =
            unknown.iter().map(|&(value, ty)| (self.speller().spell(value, ty), value, ty)).collect();
        let computed = store.cells.iter().filter(|(_, value)| unknown.iter().all(|(other, _)| other != value));
        named.extend(computed.map(|&(cell, value)| (model.cells()[cell].name.clone(), value, &model.cells()[cell].ty)));

        let Animator { terms, decider, .. } = &mut self.animator;
        let Some(solution) = decider.solve(terms, &store.constraints).solution() else { return Default::default() };
        let (mut domains, mut known) = (Vec::new(), Vec::new());
        for (position, (name, value, ty)) in named.into_iter().enumerate().filter(|(_, (.., ty))| ty.is_ordinal()) {
            let [low, high] = Towards::BOTH
                .map(|towards| decider.optimise(terms, &store.constraints, value, towards, solution.clone()).limit);
            domains.push(if low == high {
                format!("{name} = {}", ty.spell(low))
            } else {
                format!("{name} in {}..{}", ty.spell(low), ty.spell(high))
            });
            if position < unknown.len() {
                known.extend([
                    terms.compare(Binary::GreaterOrEqual, value, low),
                    terms.compare(Binary::LessOrEqual, value, high),
                ]);
            }
        }
        let mut telling: OrderedSet<Term> = OrderedSet::default();
        let mut by_size = store.constraints.clone();
        by_size.sort_by_key(|&constraint| terms.within_terms([constraint], |_| false).len());
        for constraint in by_size {
            let denial = terms.not(constraint);
            if !decider.solve(terms, &[&known[..], &[denial]].concat()).is_no() {
                telling.insert(constraint);
                known.push(constraint);
            }
        }
        (
            domains,
            telling
                .into_iter()
                .map(|constraint| shortened(&self.speller().spell(constraint, &Type::Bool), 200))
                .collect(),
        )
    }

    /// The run with the simplest values that its constraints allow.
    fn labelled(&mut self) -> Result<Path> {
        let constraints = self.last().store.constraints.clone();
        let values: Vec<Term> =
            self.history.iter().flat_map(|branch| &branch.parts).flat_map(|(_, values)| values.clone()).collect();
        let solution =
            self.animator.solve(&constraints).and_then(|solution| solution.ok_or(TooHard)).map_err(too_hard)?;
        let Animator { terms, decider, .. } = &mut self.animator;
        let mut solution = decider.simplify(terms, &constraints, &values, solution);
        let mut part = |(edge, values): &(EdgeId, Vec<Term>)| {
            Part::new(*edge, values.iter().map(|&value| solution.value(terms, value)).collect())
        };
        Ok(self.history[1..].iter().map(|branch| branch.parts.iter().map(&mut part).collect()).collect())
    }

    pub fn as_test(&mut self, name: String) -> Result<Test> {
        let path = self.labelled()?;
        self.campaign.test(name, &path)
    }
}
