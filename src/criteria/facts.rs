//! What an observer can ask, and tables of the answers.

use crate::model::behaviours::Split;
use crate::model::lang::program::CellId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Predicate {
    Edge,
    Moves,
    Input,
    Output,
    Tag,
    Def,
    DefBy,
    Use,
    UseBy,
    Passes,
    Affects,
    Behaviour,
    Condition,
    Mcdc,
    MultipleCondition,
    Boundary,
    At,
    Has,
    State,
    /// Not a condition: the value of a variable.
    Value,
    /// Not a condition: stands for an argument that the step does not have.
    Absent,
    /// The step that begins a test. Only scenarios ask this.
    Begins,
}

/// The things of a model that a parameter can range over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    Edge,
    Location,
    Variable,
    Process,
    Input,
    Output,
    Tag,
    /// The values of the small variables, by how they are spelt.
    Value,
    /// Reachable states, numbered as they turn up.
    State,
    /// The ways through edges, by their descriptions.
    Way(Split),
    Boundary,
    /// The reachability queries of an UPPAAL file.
    Query,
}

impl Domain {
    pub const NAMED: [(&'static str, Domain); 15] = [
        ("edge", Domain::Edge),
        ("location", Domain::Location),
        ("variable", Domain::Variable),
        ("process", Domain::Process),
        ("input", Domain::Input),
        ("output", Domain::Output),
        ("tag", Domain::Tag),
        ("value", Domain::Value),
        ("state", Domain::State),
        ("behaviour", Domain::Way(Split::Paths)),
        ("condition", Domain::Way(Split::Conditions)),
        ("mcdc", Domain::Way(Split::Mcdc)),
        ("multiple_condition", Domain::Way(Split::Multiple)),
        ("boundary", Domain::Boundary),
        ("query", Domain::Query),
    ];

    pub fn named(word: &str) -> Option<Domain> {
        Domain::NAMED.iter().find(|(name, _)| *name == word).map(|&(_, domain)| domain)
    }
}

struct Signature {
    predicate: Predicate,
    /// Empty if users cannot write the predicate.
    name: &'static str,
    /// Of its arguments.
    domains: &'static [Domain],
}

impl Signature {
    const fn new(predicate: Predicate, name: &'static str, domains: &'static [Domain]) -> Self {
        Signature { predicate, name, domains }
    }
}

impl Predicate {
    /// In the order of the enum.
    const SIGNATURES: [Signature; 22] = [
        Signature::new(Predicate::Edge, "edge", &[Domain::Edge]),
        Signature::new(Predicate::Moves, "moves", &[Domain::Process]),
        Signature::new(Predicate::Input, "input", &[Domain::Input]),
        Signature::new(Predicate::Output, "output", &[Domain::Output]),
        Signature::new(Predicate::Tag, "tag", &[Domain::Tag]),
        Signature::new(Predicate::Def, "def", &[Domain::Variable]),
        Signature::new(Predicate::DefBy, "def", &[Domain::Variable, Domain::Edge]),
        Signature::new(Predicate::Use, "use", &[Domain::Variable]),
        Signature::new(Predicate::UseBy, "use", &[Domain::Variable, Domain::Edge]),
        Signature::new(Predicate::Passes, "passes", &[Domain::Variable, Domain::Edge, Domain::Edge]),
        Signature::new(Predicate::Affects, "affects", &[Domain::Variable, Domain::Variable, Domain::Edge]),
        Signature::new(Predicate::Behaviour, "behaviour", &[Domain::Edge, Domain::Way(Split::Paths)]),
        Signature::new(Predicate::Condition, "condition", &[Domain::Edge, Domain::Way(Split::Conditions)]),
        Signature::new(Predicate::Mcdc, "mcdc", &[Domain::Edge, Domain::Way(Split::Mcdc)]),
        Signature::new(
            Predicate::MultipleCondition,
            "multiple_condition",
            &[Domain::Edge, Domain::Way(Split::Multiple)],
        ),
        Signature::new(Predicate::Boundary, "boundary", &[Domain::Edge, Domain::Boundary]),
        Signature::new(Predicate::At, "at", &[Domain::Location]),
        Signature::new(Predicate::Has, "has", &[Domain::Variable, Domain::Value]),
        Signature::new(Predicate::State, "state", &[Domain::State]),
        Signature::new(Predicate::Value, "value", &[Domain::Variable]),
        Signature::new(Predicate::Absent, "", &[]),
        Signature::new(Predicate::Begins, "", &[]),
    ];

    /// Of the predicates called `word`, the one whose number of arguments is nearest to `arity`.
    pub fn named(word: &str, arity: usize) -> Option<Predicate> {
        let overloads = Predicate::SIGNATURES.iter().filter(|signature| signature.name == word && !word.is_empty());
        overloads.min_by_key(|signature| signature.domains.len().abs_diff(arity)).map(|signature| signature.predicate)
    }

    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        Predicate::SIGNATURES.iter().map(|signature| signature.name).filter(|name| !name.is_empty())
    }

    pub fn from_query(query: u32) -> Predicate {
        Predicate::SIGNATURES[query as usize].predicate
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
        Predicate::SIGNATURES[self as usize].domains
    }

    pub fn reads_state(self) -> bool {
        matches!(self, Predicate::At | Predicate::Has | Predicate::State | Predicate::Value)
    }

    pub fn is_condition(self) -> bool {
        !matches!(self, Predicate::Value | Predicate::Absent)
    }
}

/// Positions in the predicate's domains; unused ones are 0.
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
}

impl Facts {
    pub fn new(mut facts: Vec<Fact>, action_arguments: Vec<(CellId, i64)>) -> Self {
        facts.sort_unstable();
        facts.dedup();
        Facts { sorted: facts, action_arguments, turns: Vec::new() }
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
