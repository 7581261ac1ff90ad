//! A DOT graph as Graphviz understands it, with those attributes that say something about an automaton.

use std::rc::Rc;

use crate::base::source::Span;
use crate::model::lang::ast::Name;

#[derive(Default)]
pub struct Graph {
    /// In the order in which the file first names them.
    pub nodes: Vec<Node>,
    /// The nodes that have a statement of their own, in the order of those statements, with repeats.
    pub declared: Vec<usize>,
    pub arrows: Vec<Arrow>,
    pub is_directed: bool,
    /// The graph's attribute `automaton`, and where it stands.
    pub automaton: Option<Name>,
    /// The first statement that replaced an earlier arrow's label, in a `strict` graph or by a `key`.
    pub first_relabelling: Option<Span>,
}

pub struct Node {
    pub name: Name,
    pub attributes: Attributes,
    /// Whether a statement of its own gave it other colours than the defaults.
    pub has_own_paint: bool,
}

pub struct Arrow {
    /// The position among the nodes, as `target` is too.
    pub source: usize,
    pub target: usize,
    pub attributes: Attributes,
    pub span: Span,
}

impl Arrow {
    pub fn label(&self) -> Option<&Value> {
        let filled = |key| self.attributes.value(key).filter(|value| !value.text.trim_ascii().is_empty());
        filled(Key::Label).or_else(|| filled(Key::ExternalLabel))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Label,
    ExternalLabel,
    Shape,
    Style,
    Colour,
    FillColour,
    Peripheries,
    Direction,
    Identity,
    Modality,
    Timers,
    Automaton,
}

impl Key {
    pub fn named(name: &str) -> Option<Key> {
        const NAMES: [(&str, Key); 12] = [
            ("label", Key::Label),
            ("xlabel", Key::ExternalLabel),
            ("shape", Key::Shape),
            ("style", Key::Style),
            ("color", Key::Colour),
            ("fillcolor", Key::FillColour),
            ("peripheries", Key::Peripheries),
            ("dir", Key::Direction),
            ("key", Key::Identity),
            ("modality", Key::Modality),
            ("timers", Key::Timers),
            ("automaton", Key::Automaton),
        ];
        NAMES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|&(_, key)| key)
    }
}

#[derive(Clone, PartialEq)]
pub struct Value {
    /// Escapes other than `\"` and continued lines are still in it, as their meaning depends on the attribute.
    pub text: Rc<str>,
    pub is_html: bool,
}

#[derive(Clone, Default)]
pub struct Attributes(Vec<(Key, Value)>);

impl Attributes {
    pub fn set(&mut self, key: Key, value: Value) {
        match self.0.iter_mut().find(|(own, _)| *own == key) {
            Some((_, old)) => *old = value,
            None => {
                // Most arrows have a label and nothing else, and there may be millions of them.
                self.0.reserve_exact(1);
                self.0.push((key, value));
            }
        }
    }

    pub fn update(&mut self, newer: &Attributes) {
        for (key, value) in &newer.0 {
            self.set(*key, value.clone());
        }
    }

    pub fn updated(&self, newer: &Attributes) -> Attributes {
        if self.0.is_empty() {
            return newer.clone();
        }
        let mut both = self.clone();
        both.update(newer);
        both
    }

    pub fn value(&self, key: Key) -> Option<&Value> {
        self.0.iter().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    /// The attribute's trimmed text. As in Graphviz, it is empty if the attribute is not set.
    pub fn text(&self, key: Key) -> &str {
        self.value(key).map_or("", |value| value.text.trim())
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, value)| value.text.len()).sum()
    }

    pub fn is_any_of(&self, key: Key, words: &[&str]) -> bool {
        let text = self.text(key);
        words.iter().any(|word| word.eq_ignore_ascii_case(text))
    }

    pub fn has_style(&self, style: &str) -> bool {
        let lists_it = |value: &Value| value.text.split([',', ' ']).any(|own| own.eq_ignore_ascii_case(style));
        self.value(Key::Style).is_some_and(lists_it)
    }

    pub fn is_invisible(&self) -> bool {
        self.has_style("invis") || self.has_style("invisible")
    }

    pub fn is_record(&self) -> bool {
        self.is_any_of(Key::Shape, &["record", "Mrecord"])
    }

    pub fn has_double_shape(&self) -> bool {
        self.text(Key::Shape).get(.."double".len()).is_some_and(|start| start.eq_ignore_ascii_case("double"))
    }

    pub fn has_double_outline(&self) -> bool {
        self.text(Key::Peripheries) == "2"
    }

    /// The colours that differ from black on white: the outline's, and the filling's.
    pub fn paint(&self) -> (Option<&str>, Option<&str>) {
        let is_outlined = !self.is_any_of(Key::Colour, &["", "black", "#000000"]);
        let has_filling = self.has_style("filled") || !self.text(Key::FillColour).is_empty();
        let is_filled = has_filling && !self.is_any_of(Key::FillColour, &["white", "#ffffff", "none", "transparent"]);
        (is_outlined.then(|| self.text(Key::Colour)), is_filled.then(|| self.text(Key::FillColour)))
    }
}
