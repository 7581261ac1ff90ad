//! What a node's label and outline say about its state.

use super::graph::{Attributes, Key, Node};
use super::text;
use super::transition::{self, WIDE_SLASH};

pub struct State<'g> {
    pub node: &'g Node,
    /// The label, with its escapes. `None` if the node has none, and so shows its name.
    pub label: Option<String>,
    pub is_accepting: bool,
}

impl<'g> State<'g> {
    pub fn new(node: &'g Node) -> Self {
        let attributes = &node.attributes;
        State {
            node,
            label: label(node),
            is_accepting: attributes.has_double_shape() || attributes.has_double_outline(),
        }
    }

    pub fn attributes(&self) -> &'g Attributes {
        &self.node.attributes
    }

    pub fn text(&self) -> &str {
        self.label.as_deref().unwrap_or_default()
    }

    /// The output in `name|output`, as AALpy writes it, or in `name / output`, as AutomataLib does.
    pub fn output(&self) -> Option<String> {
        let label = self.text();
        let after_bar = || text::record_fields(label).map(|(_, output)| output);
        let after_slash = || transition::sides(label).map(|(_, output)| output.to_owned());
        if !self.attributes().is_record() && label.contains(WIDE_SLASH) {
            after_slash()
        } else {
            after_bar().or_else(after_slash)
        }
    }

    pub fn is_record_with_output(&self) -> bool {
        self.attributes().is_record() && text::record_fields(self.text()).is_some()
    }

    /// Whether it is drawn just as AALpy draws the state of a Moore machine.
    pub fn is_in_aalpy_style(&self) -> bool {
        let begins_with_name = text::record_fields(self.text()).is_some_and(|(first, _)| first == self.node.name.text);
        begins_with_name && self.attributes().is_record() && self.attributes().has_style("rounded")
    }

    /// Whether its label says no more than its name, like the `0` of `s0`.
    pub fn shows_only_its_name(&self) -> bool {
        self.node.name.text.ends_with(self.text().trim())
    }
}

pub fn label(node: &Node) -> Option<String> {
    let value = node.attributes.value(Key::Label).filter(|value| &*value.text != "\\N")?;
    if value.is_html {
        return Some(text::from_html(&value.text));
    }
    Some(text::with_names(&value.text, &[('N', &node.name.text)]).into_owned())
}
