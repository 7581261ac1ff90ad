//! Texts and lists that the page's data has only once each, and refers to by their numbers.

use serde::Serialize;

use crate::base::OrderedSet;

/// The number 0 stands for the empty text, and for the empty list.
#[derive(Serialize)]
pub struct Tables {
    texts: OrderedSet<String>,
    lists: OrderedSet<Vec<usize>>,
}

impl Default for Tables {
    fn default() -> Self {
        Tables { texts: OrderedSet::from_iter([String::new()]), lists: OrderedSet::from_iter([Vec::new()]) }
    }
}

impl Tables {
    pub fn text(&mut self, text: impl AsRef<str>) -> usize {
        let text = text.as_ref();
        self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.to_owned()).0)
    }

    pub fn list(&mut self, numbers: impl IntoIterator<Item = usize>) -> usize {
        self.lists.insert_full(numbers.into_iter().collect()).0
    }
}
