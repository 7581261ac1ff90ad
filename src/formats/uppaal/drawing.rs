//! A template's locations and edges while they are being read: known by their ids, and with branch points.

use super::document::{EdgeCode, Graph, LocationCode};
use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedMap, limits};
use crate::model::Urgency;
use crate::model::lang::ast::{Expr, ExprKind, Name, Sync};
use crate::model::lang::check::declared_twice;
use crate::model::lang::operators::Unary;
use crate::model::syntax::{Branch, EdgeSyntax, LocationSyntax, Template};

/// How many edges one template may have once each path through its branch points is an edge.
const MOST_PATHS: usize = limits::EDGES / 10;

#[derive(Default)]
pub struct Drawing {
    /// The locations, by their ids.
    locations: OrderedMap<String, (LocationSyntax, LocationCode)>,
    pub branch_points: Vec<String>,
    pub transitions: Vec<Transition>,
}

/// An edge whose ends are still ids, and may be branch points.
#[derive(Clone)]
pub struct Transition {
    pub source: Name,
    pub target: Name,
    pub edge: EdgeSyntax,
    pub code: Vec<EdgeCode>,
}

impl Transition {
    fn followed_by(&self, branch: &Transition) -> Transition {
        let mut longer = Transition { target: branch.target.clone(), ..self.clone() };
        longer.edge.branches.push(Branch { selects: branch.edge.selects.clone(), update: branch.edge.update.clone() });
        longer.edge.span = branch.edge.span.clone();

        let of_branches: usize = self.edge.branches.iter().map(|earlier| earlier.selects.len()).sum();
        let earlier_selects = self.edge.selects.len() + of_branches;
        longer.code.extend(branch.code.iter().map(|code| EdgeCode { earlier_selects, ..code.clone() }));
        longer
    }

    /// If `?:` chooses the channel, gives one transition for each channel, with that choice in its guard.
    fn for_each_channel(self) -> Vec<Transition> {
        let Some(Sync { channel, sends }) = &self.edge.sync else { return vec![self] };
        let Some((condition, channels)) = channel.as_choice() else { return vec![self] };
        let negation =
            Expr { kind: ExprKind::Unary(Unary::Not, condition.clone().into()), span: condition.span.clone() };

        let mut transitions = Vec::new();
        for (choice, channel) in [condition.clone(), negation].into_iter().zip(channels) {
            let mut chosen = self.clone();
            let span = self.edge.guard.as_ref().unwrap_or(condition).span.clone();
            let conditions = chosen.edge.guard.take().into_iter().chain([choice]).collect();
            chosen.edge.guard = Some(Expr { kind: ExprKind::All(conditions), span });
            chosen.edge.sync = Some(Sync { channel, sends: *sends });
            transitions.extend(chosen.for_each_channel());
        }
        transitions
    }
}

impl Drawing {
    pub fn add_location(&mut self, id: &Name, syntax: LocationSyntax, code: LocationCode) -> Result<()> {
        match self.locations.insert(id.text.clone(), (syntax, code)) {
            Some(_) => Err(declared_twice(id)),
            None => Ok(()),
        }
    }

    /// Makes the location at least as urgent as `urgency`.
    pub fn raise_urgency(&mut self, id: &Name, urgency: Urgency) -> Result<()> {
        let position = self.position(id)?;
        let (location, _) = &mut self.locations[position];
        location.urgency = location.urgency.max(urgency);
        Ok(())
    }

    fn position(&self, id: &Name) -> Result<usize> {
        let unknown = || Error::unknown(&id.span, "location", &id.text, self.locations.keys().map(String::as_str));
        self.locations.get_index_of(&id.text).ok_or_else(unknown)
    }

    pub fn finish(self, initial: &Name) -> Result<Graph> {
        let mut template = Template { initial: self.position(initial)?, ..Template::default() };

        let mut edge_code = Vec::new();
        let transitions = self.without_branch_points()?.into_iter().flat_map(Transition::for_each_channel);
        for Transition { source, target, edge, code } in transitions {
            let (source, target) = (self.position(&source)?, self.position(&target)?);
            template.edges.push(EdgeSyntax { source, target, ..edge });
            edge_code.push(code);
        }

        let mut location_code = Vec::new();
        for (syntax, code) in self.locations.into_values() {
            let name = syntax.name.clone();
            if template.locations.insert(name.text.clone(), syntax).is_some() {
                return Err(Error::at(&name.span, format!("two locations are named `{}`", name.text)));
            }
            location_code.push(code);
        }
        Ok(Graph { syntax: template.into(), location_code, edge_code })
    }

    /// An edge into a branch point and one out of it are taken as one step, so each such pair becomes one edge.
    fn without_branch_points(&self) -> Result<Vec<Transition>> {
        let branches = self.branches()?;
        let from_locations = self.transitions.iter().filter(|first| !branches.contains_key(first.source.text.as_str()));
        // A stack, filled backwards so that the edges keep the order of the file.
        let mut unfinished: Vec<Transition> = from_locations.rev().cloned().collect();

        let mut finished = Vec::new();
        while let Some(transition) = unfinished.pop() {
            let Some(leaving) = branches.get(transition.target.text.as_str()) else {
                finished.push(transition);
                continue;
            };
            let branches_taken = transition.edge.branches.len();
            if branches_taken > self.branch_points.len() || finished.len() + unfinished.len() > MOST_PATHS {
                let message = "the branch points after this edge form a cycle, or too many paths";
                return Err(Error::at(&transition.edge.span, message));
            }
            unfinished.extend(leaving.iter().rev().map(|branch| transition.followed_by(branch)));
        }
        Ok(finished)
    }

    /// The transitions that leave each branch point.
    fn branches(&self) -> Result<Map<&str, Vec<&Transition>>> {
        let mut branches: Map<_, _> = self.branch_points.iter().map(|id| (id.as_str(), Vec::new())).collect();
        for transition in &self.transitions {
            let Some(leaving) = branches.get_mut(transition.source.text.as_str()) else { continue };
            if transition.edge.guard.is_some() || transition.edge.sync.is_some() {
                let message = "an edge from a branch point cannot have a guard or a synchronisation";
                return Err(Error::at(&transition.edge.span, message));
            }
            leaving.push(transition);
        }
        Ok(branches)
    }
}
