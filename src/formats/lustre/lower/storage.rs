//! The cells that hold the flows. Memories and the verdicts of properties are the state, and all else lives for one step.

use index_vec::{IndexVec, index_vec};

use crate::base::Map;
use crate::base::error::Result;
use crate::formats::lustre::code;
use crate::formats::lustre::network::{Clock, Flow, FlowId, Network, Source};
use crate::formats::lustre::nil::Nil;
use crate::model::lang::ast::{Expr, Name};
use crate::model::lang::check::{Checker, Stored, Symbol, loosened};
use crate::model::lang::program::Role;
use crate::model::lang::types::Type;
use crate::model::syntax::UniqueNames;

pub struct Storage {
    /// What reads or assigns each flow.
    pub places: IndexVec<FlowId, Expr>,
    /// The `pre`s that have cells of their own, each with the flow that it remembers.
    pub memories: Vec<(FlowId, FlowId)>,
    /// For each clock, the flow that tells its first step.
    pub firsts: Vec<FlowId>,
    /// For each property, its name and the variable that tells whether it held in the last step.
    pub verdicts: Vec<(String, Expr)>,
    state_names: UniqueNames,
}

/// Gives `symbol` a name that nothing in a program can have.
pub fn define(checker: &mut Checker, symbol: Symbol, like: &Name) -> Result<Expr> {
    let name = fresh_name(checker, like);
    checker.define(&name, symbol)?;
    Ok(code::name(&name.text, &name.span))
}

pub fn fresh_name(checker: &Checker, like: &Name) -> Name {
    Name::new(&format!("#{}", checker.global_count()), &like.span)
}

/// Cells that are no part of the state.
pub fn allocate(checker: &mut Checker, name: &Name, ty: &Type, role: Role) -> Result<Expr> {
    let stored = checker.allocate(&name.text, ty, role, &name.span)?;
    define(checker, Symbol::Stored(stored), name)
}

impl Storage {
    pub fn new(checker: &mut Checker, network: &Network, nil: &Nil) -> Result<Storage> {
        let (places, memories, firsts, verdicts) = Default::default();
        let mut storage = Storage { places, memories, firsts, verdicts, state_names: UniqueNames::new('#') };
        storage.add_flows(checker, network, nil)?;
        let mut names = UniqueNames::new('#');
        for (name, holds) in &network.properties {
            let name = Name::new(&names.take(name), &network.flows[*holds].name.span);
            let verdict = storage.truth(checker, &Name { text: format!("{} held", name.text), ..name.clone() })?;
            storage.verdicts.push((name.text, verdict));
        }
        Ok(storage)
    }

    /// Memories that always agree share their cells, which spares the solver the proof that they do.
    fn add_flows(&mut self, checker: &mut Checker, network: &Network, nil: &Nil) -> Result<()> {
        let originals = originals(network);
        let mut shared: Map<(Clock, Option<FlowId>), Expr> = Map::default();
        for (id, Flow { name, ty, clock, source }) in network.flows.iter_enumerated() {
            let key = match *source {
                Source::Pre(source) if !nil.visible.contains(&id) => Some((*clock, Some(originals[source]))),
                Source::First => Some((*clock, None)),
                _ => None,
            };
            let place = match (key.and_then(|key| shared.get(&key)), source) {
                (Some(known), _) => known.clone(),
                (_, Source::Input) => code::name(&name.text, &name.span),
                (_, Source::First) => {
                    self.firsts.push(id);
                    self.truth(checker, name)?
                }
                (_, Source::Pre(source)) => {
                    self.memories.push((id, *source));
                    self.state(checker, name, ty)?
                }
                // A guard computes flows too, and a value outside its subrange is an error only in a step that exists.
                _ => allocate(checker, name, &loosened(ty), Role::Temporary)?,
            };
            shared.extend(key.map(|key| (key, place.clone())));
            self.places.push(place);
        }
        Ok(())
    }

    /// A part of the state, which observers can name. The name has a blank, so no constant has it.
    fn variable(&mut self, checker: &mut Checker, name: &Name, ty: &Type) -> Result<Stored> {
        let name = Name::new(&self.state_names.take(&name.text), &name.span);
        let stored = checker.allocate(&name.text, ty, Role::Variable, &name.span)?;
        checker.define(&name, Symbol::Stored(stored.clone()))?;
        Ok(stored)
    }

    /// What reads or assigns a new `variable`.
    pub fn state(&mut self, checker: &mut Checker, name: &Name, ty: &Type) -> Result<Expr> {
        let stored = self.variable(checker, name, ty)?;
        define(checker, Symbol::Stored(stored), name)
    }

    /// A variable that is true at first.
    fn truth(&mut self, checker: &mut Checker, name: &Name) -> Result<Expr> {
        let stored = self.variable(checker, name, &Type::Bool)?;
        checker.set_initial(&stored, &[1], &name.span)?;
        define(checker, Symbol::Stored(stored), name)
    }
}

/// For each flow, the first of the same type that it is a copy of.
fn originals(network: &Network) -> IndexVec<FlowId, FlowId> {
    let mut originals: IndexVec<FlowId, _> = index_vec![FlowId(0); network.flows.len()];
    for &flow in &network.order {
        originals[flow] = match network.flows[flow].source {
            Source::Copy(copied) if network.flows[copied].ty == network.flows[flow].ty => originals[copied],
            _ => flow,
        };
    }
    originals
}
