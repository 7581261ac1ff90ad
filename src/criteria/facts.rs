//! The predicates that observers can ask, the domains of their arguments, and sets of facts.

use crate::base::source::Span;
use crate::model::behaviours::Split;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::program::CellId;
use crate::semantics::effects::Detail;

/// Declares each predicate once: its variant, the word by which users call it, and the domains of its arguments.
macro_rules! predicates {
    ($($(#[$doc:meta])* $variant:ident = $word:literal ($($domain:expr),*),)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Predicate { $($(#[$doc])* $variant),* }

        const SIGNATURES: &[(Predicate, &str, &[Domain])] = {
            use Domain::*;
            &[$((Predicate::$variant, $word, &[$($domain),*])),*]
        };
    };
}

predicates! {
    Edge = "edge" (Edge),
    Moves = "moves" (Process),
    Input = "input" (Input),
    Output = "output" (Output),
    Tag = "tag" (Tag),
    Def = "def" (Variable),
    DefBy = "def" (Variable, Edge),
    Use = "use" (Variable),
    UseBy = "use" (Variable, Edge),
    Passes = "passes" (Variable, Edge, Edge),
    Affects = "affects" (Variable, Variable, Edge),
    Behaviour = "behaviour" (Edge, Behaviour(Split::Paths)),
    Condition = "condition" (Edge, Behaviour(Split::Conditions)),
    Mcdc = "mcdc" (Edge, Behaviour(Split::Mcdc)),
    MultipleCondition = "multiple_condition" (Edge, Behaviour(Split::Multiple)),
    Boundary = "boundary" (Edge, Boundary),
    Branch = "branch" (Routine, Branch),
    At = "at" (Location),
    Has = "has" (Variable, Value),
    State = "state" (State),
    /// Holds in the turn that a test purpose takes for an observed silence.
    Quiet = "quiet" (),
    /// A function rather than a condition: the value of a variable.
    Value = "value" (Variable),
    /// Stands for an argument that the step does not have. Users cannot write it.
    Absent = "" (),
    /// Holds in the step that begins a test. Only the rules of scenarios use it.
    Begins = "" (),
    /// The step takes an edge that has this moment. `boundary(E, B)` stands also for this and `OnTime` together.
    Moment = "" (Edge, Boundary),
    OnTime = "" (Edge, Boundary),
    /// No step can be taken, now or after a delay. Only queries ask this.
    Deadlock = "" (),
    /// Holds in a step that only carries out an abstract one, under a refinement.
    FollowsUp = "" (),
}

/// A kind of thing in a model, over which a parameter can range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    Edge,
    Location,
    Variable,
    Process,
    Input,
    Output,
    Tag,
    /// The values of the small variables. Values with the same text are one.
    Value,
    /// Reachable states, numbered as they are discovered.
    State,
    /// The behaviours of edges under one way of splitting them.
    Behaviour(Split),
    Boundary,
    /// The edges and functions that have branches.
    Routine,
    Branch,
    /// The reachability queries of an UPPAAL file, or the violations of a Lustre program's properties.
    Query,
}

impl Domain {
    pub const NAMED: [(&'static str, Domain); 17] = [
        ("edge", Domain::Edge),
        ("location", Domain::Location),
        ("variable", Domain::Variable),
        ("process", Domain::Process),
        ("input", Domain::Input),
        ("output", Domain::Output),
        ("tag", Domain::Tag),
        ("value", Domain::Value),
        ("state", Domain::State),
        ("behaviour", Domain::Behaviour(Split::Paths)),
        ("condition", Domain::Behaviour(Split::Conditions)),
        ("mcdc", Domain::Behaviour(Split::Mcdc)),
        ("multiple_condition", Domain::Behaviour(Split::Multiple)),
        ("boundary", Domain::Boundary),
        ("routine", Domain::Routine),
        ("branch", Domain::Branch),
        ("query", Domain::Query),
    ];

    pub fn named(word: &str) -> Option<Domain> {
        Domain::NAMED.iter().find(|(name, _)| *name == word).map(|&(_, domain)| domain)
    }

    /// How edges must be split into behaviours for this domain to have its values.
    pub fn split(self) -> Option<Split> {
        match self {
            Domain::Behaviour(split) => Some(split),
            Domain::Boundary => Some(Split::Paths),
            _ => None,
        }
    }
}

impl Predicate {
    /// Of the predicates called `word`, the one whose number of arguments is nearest to `arity`.
    pub fn named(word: &str, arity: usize) -> Option<Predicate> {
        let overloads = SIGNATURES.iter().filter(|(_, name, _)| *name == word && !word.is_empty());
        overloads.min_by_key(|(.., domains)| domains.len().abs_diff(arity)).map(|&(predicate, ..)| predicate)
    }

    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        SIGNATURES.iter().map(|&(_, name, _)| name).filter(|name| !name.is_empty())
    }

    /// The predicate that an `ExprKind::Query` with this number asks.
    pub fn from_query(query: u32) -> Predicate {
        SIGNATURES[query as usize].0
    }

    /// The code that asks this predicate about constant arguments.
    pub fn call(self, arguments: &[i64], span: &Span) -> Expr {
        let arguments = arguments.iter().map(|&argument| Expr::constant(argument, span));
        Expr::new(ExprKind::Query(self as u32, arguments.collect()), span)
    }

    /// Makes steps record the effects from which this predicate's facts follow.
    pub fn require(self, detail: &mut Detail) {
        use Predicate::{Affects, Def, DefBy, Input, Output, Passes, Tag, Use, UseBy};
        detail.actions |= matches!(self, Input | Output);
        detail.tags |= self == Tag;
        detail.data_flow |= matches!(self, Def | DefBy | Use | UseBy | Passes | Affects);
        detail.arms |= self == Predicate::Branch;
        detail.affects |= self == Affects;
    }

    pub fn of_split(split: Split) -> Predicate {
        match split {
            Split::Paths => Predicate::Behaviour,
            Split::Conditions => Predicate::Condition,
            Split::Mcdc => Predicate::Mcdc,
            Split::Multiple => Predicate::MultipleCondition,
        }
    }

    pub fn domains(self) -> &'static [Domain] {
        SIGNATURES[self as usize].2
    }

    pub fn reads_state(self) -> bool {
        matches!(self, Predicate::At | Predicate::Has | Predicate::State | Predicate::Value | Predicate::Deadlock)
    }

    pub fn is_condition(self) -> bool {
        !matches!(self, Predicate::Value | Predicate::Absent)
    }
}

/// Each argument is a position in its domain. Unused ones are 0.
pub type Arguments = [i64; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fact {
    pub predicate: Predicate,
    pub arguments: Arguments,
}

impl Fact {
    pub fn new(predicate: Predicate, given: &[i64]) -> Self {
        let mut arguments = Arguments::default();
        arguments[..given.len()].copy_from_slice(given);
        Fact { predicate, arguments }
    }
}

/// What one step did, or what the model's text allows any step to do.
#[derive(Clone, Default)]
pub struct Facts {
    sorted: Vec<Fact>,
    /// The arguments of the step's inputs and outputs, in order.
    action_arguments: Vec<(CellId, i64)>,
    /// The same step as test purposes see it: one action at a time.
    pub turns: Vec<Facts>,
    /// Whether it is no step but an observed silence, which only the rules that name it see.
    pub is_silence: bool,
}

impl Facts {
    pub fn new(mut facts: Vec<Fact>, action_arguments: Vec<(CellId, i64)>) -> Self {
        facts.sort_unstable();
        facts.dedup();
        Facts { sorted: facts, action_arguments, ..Facts::default() }
    }

    /// The facts whose first arguments are `prefix`.
    pub fn matching(&self, predicate: Predicate, prefix: &[i64]) -> &[Fact] {
        let order = |fact: &Fact| (fact.predicate, &fact.arguments[..prefix.len()]).cmp(&(predicate, prefix));
        let from_first = &self.sorted[self.sorted.partition_point(|fact| order(fact).is_lt())..];
        &from_first[..from_first.partition_point(|fact| order(fact).is_eq())]
    }

    pub fn action_argument(&self, parameter: CellId) -> Option<i64> {
        self.action_arguments.iter().rev().find(|(cell, _)| *cell == parameter).map(|&(_, value)| value)
    }
}
