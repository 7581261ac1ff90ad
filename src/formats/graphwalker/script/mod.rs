//! Makes `code` of the JavaScript of guards and actions: names are looked up, calls are inlined, and assignments are
//! taken out of expressions. Values are still JavaScript's.

mod calls;
mod guard;
mod scopes;
mod translate;

pub use guard::Guard;
pub use scopes::Definitions;
use translate::Script;

use super::code::Action;
use super::js;
use super::names::{Identifiers, Scope};
use crate::base::error::Result;
use crate::base::source::Text;

/// Reads the scripts of one model.
pub struct Scripts<'a> {
    pub identifiers: &'a mut Identifiers,
    pub definitions: &'a mut Definitions,
    pub scope: Scope,
}

impl Scripts<'_> {
    /// `owner` describes the element that has the scripts.
    pub fn actions(&mut self, scripts: &[Text], owner: &str) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        for text in scripts {
            let read = js::parse(text).and_then(|body| self.script(text).whole(&body));
            actions.extend(read.map_err(|error| error.help(format!("this is an action of {owner}")))?);
        }
        Ok(actions)
    }

    pub fn guard(&mut self, text: &Text, owner: &str) -> Result<Guard> {
        let read = js::parse(text).and_then(|body| guard::read(self.script(text), body, &text.span));
        read.map_err(|error| error.help(format!("this is the guard of {owner}")))
    }

    fn script(&mut self, text: &Text) -> Script<'_> {
        Script::new(self.identifiers, self.definitions, self.scope.of_script(text))
    }
}
