//! What a step did, as far as an observer can ask about it.

use crate::base::OrderedSet;
use crate::base::ids::index_type;
use crate::model::EdgeId;
use crate::model::behaviours::Behaviour;
use crate::model::lang::forks::ForkId;
use crate::model::lang::program::{ActionId, CellId, DecisionId, TagId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Edge(EdgeId),
    Action(ActionId),
    /// A parameter of the `Action` before it.
    Argument(CellId, i64),
    Tag(TagId),
    /// The edge made the last assignment.
    Def(CellId, EdgeId),
    /// The edge read the value from before the step.
    Use(CellId, EdgeId),
    /// The second edge read what the first one wrote.
    Passes(CellId, EdgeId, EdgeId),
    /// The edge assigned the second cell a value computed from the first one's value before the step.
    Affects(CellId, CellId, EdgeId),
    Decision(DecisionId),
    /// The decision went the way of its case with this position.
    Case(DecisionId, u32),
    /// The step took this arm of an `if` or a `?:`, which is in the text of that edge, or else of a function.
    Arm(Option<EdgeId>, ForkId, bool),
    /// The sums of the variables and of the arguments are those of the boundary extreme with this position.
    Extreme(u32),
    /// Stands alone, for an observed silence.
    Quiet,
}

/// The effects that tell a step along the behaviour `way` from others, each with whether such a step has it.
pub fn signs(way: &Behaviour) -> Vec<(Effect, bool)> {
    let sign = |decision: DecisionId| match way.cases.iter().find(|(own, _)| *own == decision) {
        Some(&(_, case)) => (Effect::Case(decision, case), true),
        None => (Effect::Decision(decision), false),
    };
    way.decisions.iter().copied().map(sign).collect()
}

/// Which effects are recorded besides edges. The fewer there are, the more steps share one label.
#[derive(Clone, Copy, Debug, Default)]
pub struct Detail {
    pub actions: bool,
    pub arguments: bool,
    pub tags: bool,
    pub data_flow: bool,
    pub affects: bool,
    pub arms: bool,
}

index_type!(
    /// Stands for one list of effects. Steps with the same label do the same to an observer's tokens.
    LabelId
);

#[derive(Default)]
pub struct Labels(OrderedSet<Box<[Effect]>>);

impl Labels {
    /// Past this many, the owner forgets all labels and what it has derived from them.
    const MOST: usize = 1 << 19;

    pub fn intern(&mut self, effects: &[Effect]) -> LabelId {
        self.0.get_index_of(effects).unwrap_or_else(|| self.0.insert_full(effects.into()).0).into()
    }

    #[inline]
    pub fn effects(&self, label: LabelId) -> &[Effect] {
        &self.0[label.index()]
    }

    /// The edges of all labels, with repeats.
    pub fn edges(&self) -> impl Iterator<Item = EdgeId> {
        self.0.iter().flatten().filter_map(|effect| if let Effect::Edge(edge) = effect { Some(*edge) } else { None })
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.0.len() > Self::MOST
    }
}
