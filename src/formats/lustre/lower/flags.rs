//! The cells that tell whether a flow is undefined. Each is 1 if it is, and 0 otherwise.

use super::storage::{self, Storage};
use crate::base::error::Result;
use crate::base::{OrderedMap, Set};
use crate::formats::lustre::code::{self, at};
use crate::formats::lustre::network::{Flow, FlowId, Network, Source};
use crate::formats::lustre::typing::array_of;
use crate::formats::lustre::undefined::Undefined;
use crate::model::lang::ast::{Expr, ExprKind, Name};
use crate::model::lang::check::Checker;
use crate::model::lang::program::Role;
use crate::model::lang::types::{Interval, Type};

pub const FLAG: Type = Type::Int(Interval::BOOL);

#[derive(Default)]
pub struct Flags {
    /// Those of memories are a part of the state.
    pub of: OrderedMap<FlowId, Expr>,
    /// For a clock or a property, its flag in the last step. Such a flag stays set: nobody knows how many steps the
    /// clock's node has made, and the run is left out for the property.
    pub earlier: OrderedMap<FlowId, Expr>,
    /// An array of one element, which a flag that is set leaves when it is the index.
    trap: Option<Expr>,
}

impl Flags {
    pub fn new(
        checker: &mut Checker,
        storage: &mut Storage,
        network: &Network,
        undefined: &Undefined,
    ) -> Result<Flags> {
        let mut flags = Flags::default();
        let properties = Set::from_iter(network.properties.iter().map(|&(_, holds)| holds));
        for &flow in &undefined.flagged {
            let Flow { name, source, .. } = &network.flows[flow];
            let name = Name::new(&format!("{} undefined", name.text), &name.span);
            let flag = match source {
                Source::Pre(_) => storage.state(checker, &name, &FLAG)?,
                _ => storage::allocate(checker, &name, &FLAG, Role::Temporary)?,
            };
            flags.of.insert(flow, flag);
            if matches!(source, Source::Clock { .. }) || properties.contains(&flow) {
                flags.earlier.insert(flow, storage.state(checker, &name, &FLAG)?);
            }
            if flags.trap.is_none() {
                flags.trap = Some(storage::allocate(checker, &name, &array_of(Type::Bool, 1), Role::Temporary)?);
            }
        }
        Ok(flags)
    }

    /// Code that makes the `Attempt` around it fail if `flag` is set.
    pub fn fail_if(&self, flag: &Expr) -> Expr {
        let trap = self.trap.clone().expect("there is a trap if there is a flag");
        let element = at(&flag.span, ExprKind::Index(trap.into(), flag.clone().into()));
        code::assignment(&element, at(&flag.span, ExprKind::Bool(true)))
    }

    /// The same for the flag of `flow`, if it has one.
    pub fn require(&self, flow: FlowId) -> Option<Expr> {
        self.of.get(&flow).map(|flag| self.fail_if(flag))
    }
}

pub fn set(flag: &Expr, is_undefined: bool) -> Expr {
    code::assignment(flag, at(&flag.span, ExprKind::Number(is_undefined.into())))
}
