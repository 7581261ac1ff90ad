//! GraphWalker's names may repeat, and its strings may be any text. A model's names may not.

use crate::base::source::{Span, Text};
use crate::base::{Map, OrderedMap, Set};
use crate::model::syntax::UniqueNames;

/// Words with a meaning of their own in obscov's language, which a converted model must not trip over.
const RESERVED: &str = "true false and or not imply in if else while do for return emit tag forall exists sum \
    min max abs card old int bool void const meta struct typedef clock chan urgent broadcast double scalar set \
    array id list optional null len push remove";

fn is_reserved(word: &str) -> bool {
    RESERVED.split_whitespace().any(|reserved| reserved == word)
}

fn is_in_identifiers(character: char) -> bool {
    character.is_ascii_alphanumeric() || character.is_alphabetic() || character == '_'
}

/// Whether obscov's language takes `name` only in quotes.
pub fn needs_quotes(name: &str) -> bool {
    !name.starts_with(|first: char| !first.is_numeric()) || !name.chars().all(is_in_identifiers) || is_reserved(name)
}

/// Whether `text` survives as a quoted name: those have no escapes, and lose the blanks around them.
fn can_be_quoted(text: &str) -> bool {
    text.trim() == text && !text.contains(char::is_control) && !(text.contains('\'') && text.contains('"'))
}

pub const STRINGS_TYPE: &str = "Text";

pub const GLOBAL: &str = "global.";

/// Where a script's variables live.
#[derive(Clone)]
pub struct Scope {
    /// The position of their model, or none for the global scope.
    pub model: Option<usize>,
    /// What their identifiers begin with.
    pub prefix: String,
}

impl Scope {
    /// The scope in which a script of this model runs. One that says `global.` anywhere runs wholly in the global
    /// scope.
    pub fn of_script(&self, script: &Text) -> Scope {
        if script.value.contains(GLOBAL) { Scope { model: None, prefix: "global_".to_owned() } } else { self.clone() }
    }
}

/// A variable at the top level of the scripts.
pub struct ScriptVariable {
    /// The model of its scope.
    pub model: Option<usize>,
    pub name: String,
    /// Its name, after `global.` if it needs that.
    pub spelling: String,
}

/// The identifiers that stand for the scripts' variables and strings.
pub struct Identifiers {
    unique: UniqueNames,
    /// The identifiers of the top-level variables, by the model of their scope and their name there.
    by_scope: Map<(Option<usize>, String), String>,
    /// Each variable's identifier, and where it first stands.
    pub variables: OrderedMap<String, Span>,
    /// The scripts' top-level variables, by their identifiers. All others are local ones, or the reader's own.
    pub written: OrderedMap<String, ScriptVariable>,
    /// The reader's own variables that hold no value of the scripts'.
    pub bookkeeping: Set<String>,
    /// Each string, and its identifier.
    pub strings: OrderedMap<String, String>,
    /// Whether a string serves as its own identifier where it can. Tests then show test code the very text to set.
    keeps_strings: bool,
}

impl Identifiers {
    pub fn new(keeps_strings: bool) -> Self {
        let mut unique = UniqueNames::new('_');
        RESERVED.split_whitespace().chain([STRINGS_TYPE]).for_each(|word| _ = unique.reserve(word));
        let (by_scope, variables, written, strings) = Default::default();
        Identifiers { unique, by_scope, variables, written, bookkeeping: Set::default(), strings, keeps_strings }
    }

    /// An identifier that nothing has yet, as like `preferred` as it can be.
    pub fn fresh(&mut self, preferred: &str) -> String {
        let plain = |next: char| if is_in_identifiers(next) { next } else { '_' };
        let identifier: String = preferred.chars().map(plain).collect();
        let lead = if identifier.starts_with(|first: char| !first.is_numeric()) { "" } else { "_" };
        self.unique.take(&format!("{lead}{identifier}"))
    }

    /// Adds a variable that is not at the top level of any script, and gives its identifier.
    pub fn added(&mut self, preferred: &str, span: &Span) -> String {
        let identifier = self.fresh(preferred);
        self.variables.insert(identifier.clone(), span.clone());
        identifier
    }

    /// Like `added`, for a variable with which the reader keeps track of a walk.
    pub fn for_bookkeeping(&mut self, preferred: &str, span: &Span) -> String {
        let identifier = self.added(preferred, span);
        self.bookkeeping.insert(identifier.clone());
        identifier
    }

    pub fn spelling(&self, identifier: &str) -> Option<&str> {
        Some(&self.written.get(identifier)?.spelling)
    }

    pub fn variable(&mut self, scope: &Scope, name: &str, span: &Span) -> String {
        let key = (scope.model, name.to_owned());
        if !self.by_scope.contains_key(&key) {
            let identifier = self.added(&format!("{}{name}", scope.prefix), span);
            let spelling = if scope.model.is_some() { name.to_owned() } else { format!("{GLOBAL}{name}") };
            self.written
                .insert(identifier.clone(), ScriptVariable { model: scope.model, name: name.to_owned(), spelling });
            self.by_scope.insert(key.clone(), identifier);
        }
        self.by_scope[&key].clone()
    }

    pub fn string(&mut self, text: &str) -> String {
        if !self.strings.contains_key(text) {
            let is_kept = self.keeps_strings && can_be_quoted(text) && (is_reserved(text) || self.unique.reserve(text));
            let identifier =
                if is_kept { text.to_owned() } else { self.fresh(if text.is_empty() { "empty" } else { text }) };
            self.strings.insert(text.to_owned(), identifier);
        }
        self.strings[text].clone()
    }
}
