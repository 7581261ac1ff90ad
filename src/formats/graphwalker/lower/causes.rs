//! Says in GraphWalker's terms why no walk can take an edge, and where a walk would stop at an unset variable.

use super::Lowering;
use crate::base::error::Result;
use crate::base::{Map, OrderedMap, OrderedSet, Set, counted};
use crate::formats::graphwalker::code;
use crate::formats::graphwalker::network::{Network, Start};
use crate::formats::graphwalker::step::UnsetRead;
use crate::formats::provenance::Provenance;
use crate::model::lang::analysis::Node;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::program::CellId;
use crate::model::lang::types::Interval;
use crate::model::passes::abstraction::Abstraction;
use crate::model::{EdgeId, Model};

struct Explainer<'a> {
    lowering: &'a Lowering,
    model: &'a Model,
    /// `None` if the model is too large to explore.
    abstraction: Option<&'a Abstraction<'a>>,
    /// The variables of the state, by their identifiers.
    cells: Map<&'a str, CellId>,
    /// The name in the scripts of each cell that stands for a variable of theirs.
    script_names: Map<CellId, &'a str>,
    /// For each variable, the hull of all values that any action gives it.
    assigned: Map<CellId, Interval>,
    /// The checked form of each step's `can_read_guard`, with which its edge's guard begins.
    can_read_guard: Map<EdgeId, Expr>,
    /// The edges whose source some walk may be at, each with an unset variable that it then reads, if any.
    tried: Map<EdgeId, Option<&'a UnsetRead>>,
}

/// Adds causes and notes to `provenance`. `model` is the checked form of the lowering's typed steps.
pub fn explain(
    lowering: &Lowering,
    model: &Model,
    abstraction: Option<&Abstraction>,
    provenance: &mut Provenance,
) -> Result<()> {
    let cells = model.variables().map(|(id, cell)| (cell.name.as_str(), id)).collect();
    let (script_names, assigned, can_read_guard, tried) = Default::default();
    let mut explainer =
        Explainer { lowering, model, abstraction, cells, script_names, assigned, can_read_guard, tried };
    explainer.study_variables();
    explainer.find_unset_reads()?;
    provenance.causes = explainer.causes();
    provenance.notes.extend(explainer.notes_on_unset_reads());
    Ok(())
}

impl<'a> Explainer<'a> {
    fn study_variables(&mut self) {
        let (Lowering { network, types, initial, .. }, cells) = (self.lowering, self.model.cells());
        for (identifier, written) in &network.identifiers.written {
            let stored = types.holders(identifier).into_iter().filter_map(|(holder, _)| self.cells.get(holder));
            self.script_names.extend(stored.map(|&cell| (cell, written.spelling.as_str())));
        }
        let initialised = code::assigned(initial).into_iter().map(|name| self.cells[name]);
        self.assigned.extend(initialised.map(|cell| (cell, Interval::point(cells[cell].initial))));
        for statement in self.model.edges.iter().flat_map(|edge| &edge.update) {
            Node::Stmt(statement).walk(&mut |node| {
                let Node::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) = node else { return };
                let values = value.bounds_where(cells, &|_| None);
                self.assigned.entry(place.base).and_modify(|hull| *hull = hull.hull(values)).or_insert(values);
            });
        }
        for &cell in self.cells.values() {
            self.assigned.entry(cell).or_insert(Interval::point(cells[cell].initial));
        }
    }

    fn find_unset_reads(&mut self) -> Result<()> {
        let (steps, mut checker) = (&self.lowering.steps, self.model.checker.clone());
        for (step, (id, edge)) in steps.iter().zip(self.model.edges.iter_enumerated()) {
            let Some(condition) = &step.can_read_guard else { continue };
            let checked = checker.scoped(|checker| {
                checker.expose_all(&edge.bound)?;
                checker.condition(&condition.syntax())
            });
            self.can_read_guard.insert(id, checked?);
        }

        let Some(abstraction) = self.abstraction else { return Ok(()) };
        for attempt in &abstraction.attempts {
            let (edge, span) = (attempt.edge, &self.model.edges[attempt.edge].span);
            let (unset_read, source) = (self.tried.entry(edge).or_default(), &abstraction.states[attempt.state]);
            let is_raised =
                |flag: &str, state| abstraction.bounds(&Expr::cell(self.cells[flag], span), state).high == 1;
            let fails_in_guard =
                self.can_read_guard.get(&edge).is_some_and(|can| abstraction.bounds(can, source).contains(0));
            let ends_with = |flag: &String| attempt.forbidden_targets.iter().any(|target| is_raised(flag, target));
            if fails_in_guard || self.lowering.read_unset.as_ref().is_some_and(ends_with) {
                *unset_read = steps[edge.index()].unset_reads.iter().find(|read| !is_raised(&read.flag, source));
            }
        }
        Ok(())
    }

    fn may_be_taken(&self, edge: EdgeId) -> bool {
        self.abstraction.is_some_and(|abstraction| !abstraction.dead_edges.contains(&edge))
    }

    fn causes(&self) -> Map<EdgeId, String> {
        let network @ Network { edges, vertices, jumps, .. } = &self.lowering.network;
        let starts = network.starts();
        let start_models = starts.iter().map(|&start| network.element(start).model);
        let entered: Set<usize> = jumps.iter().map(|&(_, to)| vertices[to].element.model).chain(start_models).collect();
        let taken = self.lowering.steps.iter().enumerate().filter(|&(position, _)| self.may_be_taken(position.into()));
        let visited: Set<usize> = taken.filter_map(|(_, step)| step.visited_vertex()).collect();

        let mut causes = Map::default();
        for (position, edge) in edges.iter().enumerate() {
            let cause = if !entered.contains(&edge.element.model) {
                let model = &network.models[edge.element.model].name;
                Some(format!("the model `{model}` has no start element, and shares no state with another"))
            } else if edge.source.is_none() && !starts.contains(&Start::Edge(position)) {
                Some("it has no source vertex, and is not the start element".to_owned())
            } else {
                self.cause_in_scripts(position.into(), visited.contains(&self.lowering.steps[position].source))
            };
            causes.extend(cause.map(|cause| (position.into(), cause)));
        }
        causes
    }

    fn cause_in_scripts(&self, edge: EdgeId, is_source_visited: bool) -> Option<String> {
        let added = self.can_read_guard.get(&edge).map_or(0, |condition| condition.conjuncts().len());
        let mut written = self.model.edges[edge].guard.conjuncts().into_iter().skip(added);
        let values = |part: &Expr| part.bounds_where(self.model.cells(), &|cell| self.assigned.get(&cell).copied());
        if let Some(part) = written.find(|part| !values(part).contains(1)) {
            // Test code cannot help an edge that no walk comes to.
            let may_be_tried = self.abstraction.is_none() || is_source_visited;
            return Some(if may_be_tried { self.why_false(part) } else { "no walk visits its source".to_owned() });
        }
        Some(match self.tried.get(&edge).filter(|_| !self.may_be_taken(edge))? {
            Some(read) => format!("`{}` is read before it is set", self.script_name(read)),
            None if is_source_visited => "its guard is false whenever a walk is at its source".to_owned(),
            None => "a walk leaves its source by the start edge, and never comes back".to_owned(),
        })
    }

    /// Explains a conjunct of a guard that no assigned value makes true.
    fn why_false(&self, part: &Expr) -> String {
        let mut read = Vec::new();
        Node::Expr(part).walk(&mut |node| match node {
            Node::Expr(Expr { kind: ExprKind::Cell(cell), .. }) if self.script_names.contains_key(cell) => {
                read.push(cell)
            }
            _ => {}
        });
        let names: OrderedSet<&str> = read.iter().map(|cell| self.script_names[cell]).collect();
        if names.is_empty() {
            return "its guard is never true".to_owned();
        }
        let listed = |form: fn(&&str) -> String, separator| Vec::from_iter(names.iter().map(form)).join(separator);
        let quoted = listed(|name| format!("`{name}`"), " or ");
        let options = listed(|name| format!("--external {name}"), " ");
        let lack = if read.iter().all(|cell| self.assigned[cell].count() == 1) {
            format!("no action changes {quoted}")
        } else {
            format!("no action gives {quoted} a value that makes `{}` true", part.span.in_one_line())
        };
        format!("{lack}; if test code does, add `{options}`")
    }

    fn script_name(&self, read: &'a UnsetRead) -> &'a str {
        self.lowering.network.identifiers.spelling(&read.variable).unwrap_or(&read.variable)
    }

    /// One sentence for each variable that a walk may read before it is set.
    fn notes_on_unset_reads(&self) -> Vec<String> {
        let mut readers: OrderedMap<&str, OrderedSet<Start>> = OrderedMap::default();
        for (position, step) in self.lowering.steps.iter().enumerate() {
            let unset_reads = match self.abstraction {
                Some(_) => self.tried.get(&position.into()).copied().flatten().map_or(&[][..], std::slice::from_ref),
                None => &step.unset_reads,
            };
            let element = step.edge().map(Start::Edge).or(step.visited_vertex().map(Start::Vertex));
            for read in unset_reads.iter().filter(|_| element.is_some()) {
                readers.entry(self.script_name(read)).or_default().extend(element);
            }
        }

        let note = |(variable, elements): (&str, OrderedSet<Start>)| {
            let drawn = &self.lowering.network.element(elements[0]).drawn;
            let first = drawn.described(if matches!(elements[0], Start::Edge(_)) { "edge" } else { "vertex" });
            let others = elements.len() - 1;
            let more = if others > 0 { format!(" and {}", counted(others, "other")) } else { String::new() };
            format!(
                "`{variable}` may be read before it is set, at {first} ({}){more}. GraphWalker would stop there, so no \
                 test takes such a step",
                drawn.span
            )
        };
        readers.into_iter().map(note).collect()
    }
}
