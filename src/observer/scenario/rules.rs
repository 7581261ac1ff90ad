//! Writes the tree of unfoldings as rules: a location for each node that a run can wait at, and an item for each unfolding.

use super::pattern::TagRule;
use super::unfold::{Node, Tree};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::lang::check::Checker;
use crate::lang::code::{Expr, ExprKind};
use crate::lang::program::{ActionId, CellId, TagId};
use crate::lang::types::{Enumeration, Origin, Type};
use crate::observer::clause::{self, Rule};
use crate::observer::facts::Predicate;
use crate::observer::read::Reader;
use crate::observer::tokens::{Spot, SpotId};

/// A way for one step to end at a node: from a token here, on this condition.
type Arrival = (SpotId, Expr);

pub fn write(reader: &mut Reader, checker: &mut Checker, tree: &Tree, span: &Span) -> Result<()> {
    let names = Type::Enum(Enumeration::new("unfolding", tree.unfoldings.keys().cloned(), Origin::NameList));
    let number = checker.temporary("unfolding", &names, span)?;
    let mut writer = Writer { reader, checker, span, arrivals: Vec::new(), spots: vec![None; tree.nodes.len()] };
    for node in &tree.nodes {
        let arrivals = writer.arrivals_at(node)?;
        writer.arrivals.push(arrivals);
    }
    let item = writer.add_spot("unfolding", vec![names]);
    for (position, &node) in (0..).zip(tree.unfoldings.values()) {
        for (from, when) in writer.arrivals[node].clone() {
            let when = Expr::all(vec![when, Expr::cell(number, span).equals(position)], span);
            writer.add_rule((from, when), item, vec![number])?;
        }
    }
    Ok(())
}

struct Writer<'a, 'r> {
    reader: &'a mut Reader<'r>,
    checker: &'a Checker,
    span: &'a Span,
    /// By node.
    arrivals: Vec<Vec<Arrival>>,
    spots: Vec<Option<SpotId>>,
}

impl Writer<'_, '_> {
    fn arrivals_at(&mut self, node: &Node) -> Result<Vec<Arrival>> {
        match node {
            Node::Root => Ok(vec![(SpotId::START, self.query(Predicate::Begins, &[]))]),
            Node::Step(parent, input, tags) => {
                let all_tags = (0..self.checker.program.tags.len()).map(TagId::from);
                self.by_input(*parent, *input, all_tags.map(|tag| (tag, tags.contains(&tag))))
            }
            Node::Call(parent, call) => match &call.tags {
                TagRule::With(tag) => self.by_input(*parent, call.input, [(*tag, true)]),
                TagRule::Without(tags) => self.by_input(*parent, call.input, tags.iter().map(|&tag| (tag, false))),
            },
            // A goal takes no step: it holds on arriving at its parent, or after a step of the system's own from there.
            Node::Goal(parent, goal) => {
                let waiting = (self.spot(*parent)?, self.has_no_input());
                let and_goal = |(from, when)| (from, Expr::all(vec![when, goal.condition.clone()], &goal.span));
                Ok(self.arrivals[*parent].iter().cloned().chain([waiting]).map(and_goal).collect())
            }
            Node::Join(ends) => Ok(ends.iter().flat_map(|&end| self.arrivals[end].clone()).collect()),
        }
    }

    /// `tags` are those that the step must have, and must lack.
    fn by_input(
        &mut self,
        parent: usize,
        input: ActionId,
        tags: impl IntoIterator<Item = (TagId, bool)>,
    ) -> Result<Vec<Arrival>> {
        let mut conditions = vec![self.takes(input)];
        for (tag, is_wanted) in tags {
            let has_tag = self.query(Predicate::Tag, &[i64::from(tag.0)]);
            conditions.push(if is_wanted { has_tag } else { has_tag.negated() });
        }
        Ok(vec![(self.spot(parent)?, Expr::all(conditions, self.span))])
    }

    /// The location at which a token waits at `node` for the next input.
    fn spot(&mut self, node: usize) -> Result<SpotId> {
        if let Some(spot) = self.spots[node] {
            return Ok(spot);
        }
        let spot = self.add_spot(&format!("point{node}"), Vec::new());
        self.spots[node] = Some(spot);
        for arrival in self.arrivals[node].clone().into_iter().chain([(spot, self.has_no_input())]) {
            self.add_rule(arrival, spot, Vec::new())?;
        }
        Ok(spot)
    }

    /// Only the items have an argument.
    fn add_spot(&mut self, name: &str, types: Vec<Type>) -> SpotId {
        let (accepting, criterion) = (!types.is_empty(), self.reader.criterion);
        let spot = Spot { name: name.to_owned(), criterion, types, accepting, live: !accepting, clauses: Vec::new() };
        self.reader.spots.push(spot);
        (self.reader.spots.len() - 1).into()
    }

    fn add_rule(&mut self, (from, when): Arrival, to: SpotId, to_cells: Vec<CellId>) -> Result<()> {
        let (criterion, parameters) = (self.reader.criterion, to_cells.clone());
        let rule = Rule { criterion, from, from_cells: Vec::new(), to, to_cells, when, parameters };
        self.reader.clauses.extend(clause::plan(&rule, &self.checker.program.cells, self.reader.vocabulary)?);
        Ok(())
    }

    fn query(&self, predicate: Predicate, arguments: &[i64]) -> Expr {
        let arguments = arguments.iter().map(|&argument| Expr::constant(argument, self.span));
        Expr::new(ExprKind::Query(predicate as u32, arguments.collect()), self.span)
    }

    fn takes(&self, input: ActionId) -> Expr {
        self.query(Predicate::Input, &self.reader.vocabulary.action(input).arguments[..1])
    }

    fn has_no_input(&self) -> Expr {
        let inputs = self.reader.vocabulary.inputs.ids.iter();
        Expr::all(inputs.map(|&input| self.takes(input).negated()).collect(), self.span)
    }
}
