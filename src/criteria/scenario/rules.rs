//! Compiles the tree of unfoldings into rules: a location for each node at which a run can wait, and an item for each
//! unfolding.

use crate::base::OrderedMap;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::criteria::automaton::Automaton;
use crate::criteria::facts::Predicate;
use crate::criteria::tokens::ObserverLocationId;
use crate::model::lang::check::Checker;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, Cells, TagId};
use crate::model::lang::types::{Enumeration, Origin, Type};

/// A scenario's unfoldings, with their common prefixes shared.
pub struct Tree {
    /// Each node comes after those that lead to it, and is known by its position.
    pub nodes: Vec<Node>,
    /// The name of each unfolding, and the node at which it ends.
    pub unfoldings: OrderedMap<String, usize>,
}

pub enum Node {
    Root,
    /// After a step with this input, which has or lacks each of these tags.
    Input {
        parent: usize,
        input: ActionId,
        tags: Vec<(TagId, bool)>,
    },
    /// In a state that satisfies the goal.
    Goal {
        parent: usize,
        goal: Expr,
    },
    /// At any of these nodes, which end the alternatives of a `(+)`.
    Join(Vec<usize>),
}

/// A way for one step to end at a node.
#[derive(Clone)]
struct Arrival {
    from: ObserverLocationId,
    when: Expr,
}

impl Arrival {
    fn provided(self, condition: Expr, span: &Span) -> Arrival {
        Arrival { from: self.from, when: Expr::all(vec![self.when, condition], span) }
    }
}

pub fn write(automaton: &mut Automaton, checker: &mut Checker, tree: &Tree, span: &Span) -> Result<()> {
    let names = Type::Enum(Enumeration::new("unfolding", tree.unfoldings.keys().cloned(), Origin::NameList));
    let unfolding = checker.temporary("unfolding", &names, span)?;

    let locations = vec![None; tree.nodes.len()];
    let mut writer = Writer { automaton, cells: &checker.program.cells, span, arrivals: Vec::new(), locations };
    for node in &tree.nodes {
        let arrivals = writer.arrivals_at(node)?;
        writer.arrivals.push(arrivals);
    }

    let item = writer.automaton.add_location("unfolding", vec![names]);
    writer.automaton.locations[item].accepting = true;
    for (position, &node) in (0..).zip(tree.unfoldings.values()) {
        for arrival in writer.arrivals[node].clone() {
            let is_this_one = Expr::cell(unfolding, span).equals(position);
            let Arrival { from, when } = arrival.provided(is_this_one, span);
            writer.automaton.add_plain_rule(from, when, item, &[unfolding], writer.cells)?;
        }
    }
    Ok(())
}

struct Writer<'w, 'a> {
    automaton: &'w mut Automaton<'a>,
    cells: &'w Cells,
    span: &'w Span,
    /// For each node, the ways to arrive there, and its location once one is needed.
    arrivals: Vec<Vec<Arrival>>,
    locations: Vec<Option<ObserverLocationId>>,
}

impl Writer<'_, '_> {
    fn arrivals_at(&mut self, node: &Node) -> Result<Vec<Arrival>> {
        Ok(match node {
            Node::Root => {
                vec![Arrival { from: ObserverLocationId::START, when: Predicate::Begins.call(&[], self.span) }]
            }
            Node::Input { parent, input, tags } => {
                let mut conditions = vec![self.automaton.vocabulary.has_action(*input, self.span)];
                for &(tag, is_wanted) in tags {
                    let has_tag = Predicate::Tag.call(&[i64::from(tag.0)], self.span);
                    conditions.push(if is_wanted { has_tag } else { has_tag.negated() });
                }
                vec![Arrival { from: self.location(*parent)?, when: Expr::all(conditions, self.span) }]
            }
            // A goal takes no step: it holds on arriving at its parent, or after a step of the system's own from there.
            Node::Goal { parent, goal } => {
                let location = self.location(*parent)?;
                let arrivals = self.arrivals_and_waiting(*parent, location).into_iter();
                arrivals.map(|arrival| arrival.provided(goal.clone(), &goal.span)).collect()
            }
            Node::Join(ends) => ends.iter().flat_map(|&end| self.arrivals[end].clone()).collect(),
        })
    }

    /// The location at which a token waits at `node` for the next input.
    fn location(&mut self, node: usize) -> Result<ObserverLocationId> {
        if let Some(location) = self.locations[node] {
            return Ok(location);
        }
        let location = self.automaton.add_location(&format!("point{node}"), Vec::new());
        self.locations[node] = Some(location);
        for Arrival { from, when } in self.arrivals_and_waiting(node, location) {
            self.automaton.add_plain_rule(from, when, location, &[], self.cells)?;
        }
        Ok(location)
    }

    /// The ways to arrive at `node`, and to stay at its `location` through a step that has no input.
    fn arrivals_and_waiting(&self, node: usize, location: ObserverLocationId) -> Vec<Arrival> {
        let inputs = self.automaton.vocabulary.inputs.ids.iter();
        let has_no_input = Expr::all(
            inputs.map(|&input| self.automaton.vocabulary.has_action(input, self.span).negated()).collect(),
            self.span,
        );
        let mut arrivals = self.arrivals[node].clone();
        arrivals.push(Arrival { from: location, when: has_no_input });
        arrivals
    }
}
