//! Writes the tree of unfoldings as rules: a location for each node that a run can wait at, and an item for each
//! unfolding.

use super::unfold::{Node, Tree};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::criteria::automaton::Automaton;
use crate::criteria::clause::Rule;
use crate::criteria::facts::Predicate;
use crate::criteria::tokens::SpotId;
use crate::model::lang::check::Checker;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::program::{ActionId, CellId, Program, TagId};
use crate::model::lang::types::{Enumeration, Origin, Type};

/// A way for one step to end at a node.
#[derive(Clone)]
struct Arrival {
    from: SpotId,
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

    let spots = vec![None; tree.nodes.len()];
    let mut writer = Writer { automaton, program: &checker.program, span, arrivals: Vec::new(), spots };
    for node in &tree.nodes {
        let arrivals = writer.arrivals_at(node)?;
        writer.arrivals.push(arrivals);
    }

    let item = writer.automaton.add_spot("unfolding", vec![names]);
    writer.automaton.accept(item);
    for (position, &node) in (0..).zip(tree.unfoldings.values()) {
        for arrival in writer.arrivals[node].clone() {
            let is_this_one = Expr::cell(unfolding, span).equals(position);
            writer.add_rule(arrival.provided(is_this_one, span), item, vec![unfolding])?;
        }
    }
    Ok(())
}

struct Writer<'w, 'a> {
    automaton: &'w mut Automaton<'a>,
    program: &'w Program,
    span: &'w Span,
    /// Both by node.
    arrivals: Vec<Vec<Arrival>>,
    spots: Vec<Option<SpotId>>,
}

impl Writer<'_, '_> {
    fn arrivals_at(&mut self, node: &Node) -> Result<Vec<Arrival>> {
        Ok(match node {
            Node::Root => vec![Arrival { from: SpotId::START, when: self.query(Predicate::Begins, &[]) }],
            Node::Step { parent, input, tags } => {
                let all_tags = (0..self.program.tags.len()).map(TagId::from);
                vec![self.by_input(*parent, *input, all_tags.map(|tag| (tag, tags.contains(&tag))))?]
            }
            Node::Call { parent, call } => vec![self.by_input(*parent, call.input, call.tags.signs())?],
            // A goal takes no step: it holds on arriving at its parent, or after a step of the system's own from there.
            Node::Goal { parent, goal } => {
                let spot = self.spot(*parent)?;
                let arrivals = self.arrivals_and_waiting(*parent, spot).into_iter();
                arrivals.map(|arrival| arrival.provided(goal.condition.clone(), &goal.span)).collect()
            }
            Node::Join(ends) => ends.iter().flat_map(|&end| self.arrivals[end].clone()).collect(),
        })
    }

    /// `tags` are those that the step must have, and must lack.
    fn by_input(
        &mut self,
        parent: usize,
        input: ActionId,
        tags: impl IntoIterator<Item = (TagId, bool)>,
    ) -> Result<Arrival> {
        let mut conditions = vec![self.takes(input)];
        for (tag, is_wanted) in tags {
            let has_tag = self.query(Predicate::Tag, &[i64::from(tag.0)]);
            conditions.push(if is_wanted { has_tag } else { has_tag.negated() });
        }
        Ok(Arrival { from: self.spot(parent)?, when: Expr::all(conditions, self.span) })
    }

    /// The location at which a token waits at `node` for the next input.
    fn spot(&mut self, node: usize) -> Result<SpotId> {
        if let Some(spot) = self.spots[node] {
            return Ok(spot);
        }
        let spot = self.automaton.add_spot(&format!("point{node}"), Vec::new());
        self.spots[node] = Some(spot);
        for arrival in self.arrivals_and_waiting(node, spot) {
            self.add_rule(arrival, spot, Vec::new())?;
        }
        Ok(spot)
    }

    /// The ways to arrive at `node`, and to stay at its `spot` through a step that has no input.
    fn arrivals_and_waiting(&self, node: usize, spot: SpotId) -> Vec<Arrival> {
        let inputs = self.automaton.vocabulary.inputs.ids.iter();
        let has_no_input = Expr::all(inputs.map(|&input| self.takes(input).negated()).collect(), self.span);
        let mut arrivals = self.arrivals[node].clone();
        arrivals.push(Arrival { from: spot, when: has_no_input });
        arrivals
    }

    fn add_rule(&mut self, Arrival { from, when }: Arrival, to: SpotId, to_cells: Vec<CellId>) -> Result<()> {
        let (criterion, parameters) = (self.automaton.criterion, to_cells.clone());
        let rule = Rule { criterion, from, from_cells: Vec::new(), to, to_cells, when, parameters };
        self.automaton.add_rule(&rule, &self.program.cells)
    }

    fn query(&self, predicate: Predicate, arguments: &[i64]) -> Expr {
        let arguments = arguments.iter().map(|&argument| Expr::constant(argument, self.span));
        Expr::new(ExprKind::Query(predicate as u32, arguments.collect()), self.span)
    }

    fn takes(&self, input: ActionId) -> Expr {
        let fact = self.automaton.vocabulary.action(input).expect("a scenario names only inputs that observers see");
        self.query(Predicate::Input, &fact.arguments[..1])
    }
}
