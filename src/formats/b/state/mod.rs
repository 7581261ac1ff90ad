//! What a state is made of: the variables, and those constants that can have several values.
//!
//! The invariant gives each variable its layout, and an operation's code may assume that the variable lies within it.
//! That is sound, as no step leaves a state that breaks the invariant. A step may lead to one, and `lower` keeps room
//! to show that.

mod constants;
mod outgrown;
mod start;

pub use self::constants::Choices;
pub use self::outgrown::Arrival;
pub use self::start::Start;
use super::evaluate::Evaluator;
use super::layout::Layout;
use super::operators::Op;
use super::syntax::{Node, SymbolId, unsupported};
use super::terms::Term;
use super::typing::types::Ty;
use super::typing::{Role, System};
use super::values::Value;
use crate::base::error::{Error, Result};
use crate::model::lang::ast::Name;

pub struct Store {
    pub system: System,
    /// The constants that have just one value.
    pub known: Vec<(SymbolId, Value)>,
    /// The constants that are chosen, and then the variables. Equations give all other constants.
    pub held: Vec<Held>,
}

/// A constant or a variable that has cells.
pub struct Held {
    pub symbol: SymbolId,
    pub name: Name,
    pub layout: Layout,
    pub is_variable: bool,
    /// Whether it is a variable of one integer. Its cell then has room for whatever a step can give it.
    pub is_integer: bool,
    /// The conjuncts of the invariant that a variable's layout rests on.
    pub grounds: Vec<Node>,
}

/// A value, and the unknowns that are its cells.
pub type Unknown = (Value, Vec<Term>);

impl Held {
    fn new(symbol: SymbolId, layout: Layout, grounds: Vec<Node>, system: &System) -> Held {
        let own = &system.symbols[symbol];
        let is_variable = own.role != Role::Constant;
        Held {
            symbol,
            name: own.name.clone(),
            layout,
            is_variable,
            is_integer: is_variable && own.ty == Ty::Integer,
            grounds,
        }
    }
}

impl Store {
    pub fn new(system: System) -> Result<(Store, Choices)> {
        let mut store = Store { system, known: Vec::new(), held: Vec::new() };
        let choices = store.find_constants().map_err(|error| recursion(&store.system).unwrap_or(error))?;
        let variables = store.lay_out_variables()?;
        store.held.extend(variables);
        Ok((store, choices))
    }

    fn lay_out_variables(&self) -> Result<Vec<Held>> {
        let (system, (mut evaluator, _)) = (&self.system, self.with_constants()?);
        let conjuncts = system.invariant.conjuncts();
        let bounds = evaluator.narrow(&system.variables, &conjuncts)?;
        let mut variables = Vec::new();
        for (&symbol, (bound, mut positions)) in system.variables.iter().zip(bounds) {
            positions.sort_unstable();
            positions.dedup();
            let own = &system.symbols[symbol];
            let layout = evaluator.layout(&bound, &own.ty, &own.name.span)?;
            let grounds = positions.into_iter().map(|position| conjuncts[position].clone()).collect();
            variables.push(Held::new(symbol, layout, grounds, system));
        }
        Ok(variables)
    }

    /// An evaluator in which only the known constants have values, and the other constants.
    fn with_known(&self) -> (Evaluator<'_>, Vec<SymbolId>) {
        let (mut evaluator, mut open) = (Evaluator::new(&self.system), self.system.constants.clone());
        for (symbol, value) in &self.known {
            evaluator.bind(*symbol, value.clone());
        }
        open.retain(|&symbol| !evaluator.has_value(symbol));
        (evaluator, open)
    }

    /// An evaluator in which all constants have values, and the unknowns of those that are held.
    fn with_constants(&self) -> Result<(Evaluator<'_>, Vec<Unknown>)> {
        let ((mut evaluator, mut open), mut unknowns) = (self.with_known(), Vec::new());
        for held in self.held.iter().filter(|held| !held.is_variable) {
            unknowns.push(evaluator.bind_unknown(held.symbol, &held.layout)?);
        }
        open.retain(|&symbol| !evaluator.has_value(symbol));
        if !open.is_empty() {
            let conjuncts = self.system.properties.conjuncts();
            evaluator.equate(&mut open, &conjuncts, &mut vec![None; conjuncts.len()])?;
            // What could go wrong in them was checked when the constants were chosen.
            evaluator.traps.clear();
        }
        Ok((evaluator, unknowns))
    }

    /// An evaluator in any state whose variables have these layouts, and the unknowns of all that is held.
    pub fn in_any_state(&self, layout_of: impl Fn(usize, &Held) -> Layout) -> Result<(Evaluator<'_>, Vec<Unknown>)> {
        let (mut evaluator, mut unknowns) = self.with_constants()?;
        for (position, held) in self.held.iter().enumerate().filter(|(_, held)| held.is_variable) {
            unknowns.push(evaluator.bind_unknown(held.symbol, &layout_of(position, held))?);
        }
        Ok((evaluator, unknowns))
    }
}

/// The refusal of a function or a set that is defined by itself, if there is one. A search can find only a small one.
fn recursion(system: &System) -> Option<Error> {
    let is_recursive = |property: &&Node| match &property.parts[..] {
        [name, value] if property.is(Op::Equal) => name.as_symbol().is_some_and(|symbol| value.mentions(&[symbol])),
        _ => false,
    };
    system
        .properties
        .conjuncts()
        .into_iter()
        .find(is_recursive)
        .map(|found| unsupported(&found.span, "a recursive definition is"))
}
