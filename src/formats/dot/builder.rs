//! What the statements of DOT mean: the scope of defaults, the members of subgraphs, and arrows that merge.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::graph::{Arrow, Attributes, Graph, Key, Node};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, grouped, limits};
use crate::formats::lts::SizeLimit;
use crate::model::builder::check_edge_count;
use crate::model::lang::ast::Name;

/// One end of an arrow as it is written.
pub enum End {
    Nodes(SmallVec<[usize; 2]>),
    Subgraph(usize),
}

#[derive(Clone, Default)]
pub struct Defaults {
    pub node: Attributes,
    pub edge: Attributes,
}

impl Defaults {
    fn update(&mut self, newer: &Defaults) {
        self.node.update(&newer.node);
        self.edge.update(&newer.edge);
    }
}

#[derive(Default)]
struct Subgraph {
    /// The defaults that the subgraph has set itself. They apply again if it is reopened.
    defaults: Defaults,
    members: BTreeSet<usize>,
    /// Parts of `Builder::mentions` that are not yet in `members`, which only a subgraph at an arrow's end needs.
    unread: Vec<Range<usize>>,
}

/// An open subgraph.
struct Scope {
    subgraph: usize,
    first_mention: usize,
    outer_defaults: Defaults,
}

/// An arrow's ends and its `key`.
type Identity = (usize, usize, Option<Rc<str>>);

#[derive(Default)]
pub struct Builder {
    pub graph: Graph,
    pub is_strict: bool,
    nodes_by_name: Map<String, usize>,
    defaults: Defaults,
    scopes: Vec<Scope>,
    subgraphs: Vec<Subgraph>,
    /// By the enclosing subgraph and the name, as a name is local to that subgraph.
    subgraphs_by_name: Map<(Option<usize>, String), usize>,
    /// Every mention of a node within any subgraph.
    mentions: Vec<usize>,
    arrows_by_identity: Map<Identity, usize>,
    size: SizeLimit,
}

impl Builder {
    pub fn open_subgraph(&mut self, name: Option<String>, span: &Span) -> Result<usize> {
        if self.scopes.len() >= limits::NESTING || self.subgraphs.len() >= limits::EDGES {
            let (count, depth) = (grouped(limits::EDGES), grouped(limits::NESTING));
            let message = format!("too many subgraphs: the limit is {count}, nested {depth} levels deep");
            return Err(Error::at(span, message));
        }
        let (new, outer) = (self.subgraphs.len(), self.scopes.last().map(|scope| scope.subgraph));
        let subgraph = name.map_or(new, |name| *self.subgraphs_by_name.entry((outer, name)).or_insert(new));
        if subgraph == new {
            self.subgraphs.push(Subgraph::default());
        }
        self.scopes.push(Scope { subgraph, first_mention: self.mentions.len(), outer_defaults: self.defaults.clone() });
        self.defaults.update(&self.subgraphs[subgraph].defaults);
        Ok(subgraph)
    }

    pub fn close_subgraph(&mut self) {
        let Scope { subgraph, first_mention, outer_defaults } = self.scopes.pop().expect("a subgraph is open");
        self.defaults = outer_defaults;
        if first_mention < self.mentions.len() {
            self.subgraphs[subgraph].unread.push(first_mention..self.mentions.len());
        }
    }

    pub fn set_defaults(&mut self, defaults: &Defaults) {
        self.defaults.update(defaults);
        if let Some(scope) = self.scopes.last() {
            self.subgraphs[scope.subgraph].defaults.update(defaults);
        }
    }

    /// A node takes the defaults that hold where it is first named.
    pub fn node(&mut self, name: &str, span: impl FnOnce() -> Span) -> Result<usize> {
        let node = match self.nodes_by_name.get(name) {
            Some(&known) => known,
            None => self.new_node(Name { text: name.to_owned(), span: span() })?,
        };
        if !self.scopes.is_empty() {
            self.mentions.push(node);
        }
        Ok(node)
    }

    fn new_node(&mut self, name: Name) -> Result<usize> {
        let node = self.graph.nodes.len();
        check_edge_count(node, &name.span)?;
        self.size.add_text(self.defaults.node.bytes(), &name.span)?;
        self.nodes_by_name.insert(name.text.clone(), node);
        self.graph.nodes.push(Node { name, attributes: self.defaults.node.clone(), has_own_paint: false });
        Ok(node)
    }

    pub fn declare(&mut self, position: usize, attributes: &Attributes) -> Result<()> {
        let node = &mut self.graph.nodes[position];
        self.size.add_text(attributes.bytes(), &node.name.span)?;
        let repaints = |key| attributes.value(key).is_some_and(|own| Some(own) != node.attributes.value(key));
        node.has_own_paint |= repaints(Key::Colour) || repaints(Key::FillColour);
        node.attributes.update(attributes);
        self.graph.declared.push(position);
        Ok(())
    }

    /// An arrow from each node of `from` to each node of `to`.
    pub fn connect(&mut self, from: &End, to: &End, attributes: &Attributes, span: &Span) -> Result<()> {
        if self.is_empty(from) || self.is_empty(to) {
            return Ok(());
        }
        let targets = self.members(to);
        for source in self.members(from) {
            for &target in &targets {
                self.arrow(source, target, attributes, span)?;
            }
        }
        Ok(())
    }

    fn is_empty(&self, end: &End) -> bool {
        let has_none = |subgraph: &Subgraph| subgraph.members.is_empty() && subgraph.unread.is_empty();
        matches!(end, End::Subgraph(subgraph) if has_none(&self.subgraphs[*subgraph]))
    }

    fn members(&mut self, end: &End) -> SmallVec<[usize; 2]> {
        match end {
            End::Nodes(nodes) => nodes.clone(),
            End::Subgraph(subgraph) => {
                let Subgraph { members, unread, .. } = &mut self.subgraphs[*subgraph];
                members.extend(unread.drain(..).flat_map(|range| &self.mentions[range]));
                members.iter().copied().collect()
            }
        }
    }

    fn arrow(&mut self, source: usize, target: usize, own: &Attributes, span: &Span) -> Result<()> {
        let attributes = self.defaults.edge.updated(own);
        self.size.add(attributes.bytes(), span)?;

        let new = self.graph.arrows.len();
        let identity = self.identity(source, target, own);
        let position = identity.map_or(new, |identity| *self.arrows_by_identity.entry(identity).or_insert(new));
        let Some(earlier) = self.graph.arrows.get_mut(position) else {
            self.graph.arrows.push(Arrow { source, target, attributes, span: span.clone() });
            return Ok(());
        };
        if earlier.label().zip(attributes.value(Key::Label)).is_some_and(|(old, new)| old != new) {
            self.graph.first_relabelling.get_or_insert_with(|| span.clone());
        }
        earlier.attributes.update(own);
        Ok(())
    }

    /// Statements with the same identity are about the same arrow. Most arrows have none.
    fn identity(&self, source: usize, target: usize, own: &Attributes) -> Option<Identity> {
        let key = if self.is_strict { None } else { Some(own.value(Key::Identity)?.text.clone()) };
        let is_in_order = self.graph.is_directed || source <= target;
        Some(if is_in_order { (source, target, key) } else { (target, source, key) })
    }
}
