//! Says in GraphWalker's terms why no walk can take an edge, and where a walk would stop at an unset variable.

use super::code::{Form, Term};
use super::dead::{Fate, Values};
use super::network::{Network, Start};
use super::step::{Risk, Step};
use crate::base::{Map, OrderedMap, OrderedSet, Set, counted};
use crate::model::EdgeId;

pub struct Evidence<'a> {
    pub network: &'a Network,
    pub steps: &'a [Step],
    /// For each step, unless the model is too large to tell.
    pub fates: Option<&'a [Fate]>,
    /// All that each variable is ever given.
    pub values: Values<'a>,
    /// For each typed variable that stands for a script's, how a script spells that.
    pub spellings: Map<&'a str, &'a str>,
}

impl Evidence<'_> {
    pub fn causes(&self) -> Map<EdgeId, String> {
        let Network { edges, vertices, jumps, .. } = self.network;
        let starts = self.network.starts();
        let start_models = starts.iter().map(|&start| self.network.element(start).model);
        let entered: Set<usize> = jumps.iter().map(|&(_, to)| vertices[to].element.model).chain(start_models).collect();
        let taken = self.steps.iter().zip(self.fates.unwrap_or_default()).filter(|(_, fate)| fate.is_taken);
        let visited: Set<usize> = taken.filter_map(|(step, _)| step.visited_vertex()).collect();

        let mut causes = Map::default();
        for (position, edge) in edges.iter().enumerate() {
            let cause = if !entered.contains(&edge.element.model) {
                let model = &self.network.models[edge.element.model].name;
                Some(format!("the model `{model}` has no start element, and shares no state with another"))
            } else if edge.source.is_none() && !starts.contains(&Start::Edge(position)) {
                Some("it has no source vertex, and is not the start element".to_owned())
            } else {
                self.of_scripts(position, &visited)
            };
            causes.extend(cause.map(|cause| (position.into(), cause)));
        }
        causes
    }

    fn of_scripts(&self, position: usize, visited: &Set<usize>) -> Option<String> {
        let step = &self.steps[position];
        if let Some(part) = step.conditions.iter().find_map(|condition| self.false_part(condition)) {
            // Test code cannot help an edge that no walk comes to.
            let may_be_tried = self.fates.is_none() || visited.contains(&step.source);
            return Some(if may_be_tried { self.why_false(part) } else { "no walk visits its source".to_owned() });
        }
        let fate = self.fates.map(|fates| &fates[position]).filter(|fate| fate.is_tried && !fate.is_taken)?;
        Some(match fate.unset_read {
            Some(risk) => format!("`{}` is read before it is set", self.spelling(&step.risks[risk])),
            None if visited.contains(&step.source) => "its guard is false whenever a walk is at its source".to_owned(),
            None => "a walk leaves its source by the start edge, and never comes back".to_owned(),
        })
    }

    /// The smallest part of a conjunction that no values of the variables make true.
    fn false_part<'t>(&self, condition: &'t Term) -> Option<&'t Term> {
        match &condition.form {
            Form::All(parts) => parts.iter().find_map(|part| self.false_part(part)),
            _ => (!self.values.of(condition).contains(1)).then_some(condition),
        }
    }

    fn why_false(&self, part: &Term) -> String {
        let mut read = part.reads();
        read.retain(|name| self.spellings.contains_key(name));
        let names: OrderedSet<&str> = read.iter().map(|name| self.spellings[name]).collect();
        if names.is_empty() {
            return "its guard is never true".to_owned();
        }
        let listed = |form: fn(&&str) -> String, separator| Vec::from_iter(names.iter().map(form)).join(separator);
        let quoted = listed(|name| format!("`{name}`"), " or ");
        let options = listed(|name| format!("--external {name}"), " ");
        let lack = if read.iter().all(|name| self.values.of(&Term::variable(name, &part.span)).count() == 1) {
            format!("no action changes {quoted}")
        } else {
            format!("no action gives {quoted} a value that makes `{}` true", part.span.in_one_line())
        };
        format!("{lack}; if test code does, add `{options}`")
    }

    fn spelling<'r>(&'r self, risk: &'r Risk) -> &'r str {
        self.network.identifiers.spelling(&risk.variable).unwrap_or(&risk.variable)
    }

    /// One sentence for each variable that a walk may read before it is set.
    pub fn notes_on_unset_reads(&self) -> Vec<String> {
        let mut readers: OrderedMap<&str, OrderedSet<Start>> = OrderedMap::default();
        for (position, step) in self.steps.iter().enumerate() {
            let risks = match self.fates {
                Some(fates) => fates[position].unset_read.map_or(&[][..], |risk| &step.risks[risk..=risk]),
                None => &step.risks,
            };
            let Some(element) = step.edge().map(Start::Edge).or(step.visited_vertex().map(Start::Vertex)) else {
                continue;
            };
            for risk in risks {
                readers.entry(self.spelling(risk)).or_default().insert(element);
            }
        }

        let note = |(variable, elements): (&str, OrderedSet<Start>)| {
            let drawn = &self.network.element(elements[0]).drawn;
            let first = drawn.described(if matches!(elements[0], Start::Edge(_)) { "edge" } else { "vertex" });
            let more = if elements.len() > 1 {
                format!(" and {}", counted(elements.len() - 1, "other"))
            } else {
                String::new()
            };
            format!(
                "`{variable}` may be read before it is set, at {first} ({}){more}. GraphWalker would stop there, so no \
                 test takes such a step",
                drawn.span
            )
        };
        readers.into_iter().map(note).collect()
    }
}
