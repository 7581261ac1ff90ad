//! What names mean: at the top level, which all scripts of a model share, and within blocks and functions.

use std::rc::Rc;

use crate::base::error::{Error, Result};
use crate::base::source::{Span, Text};
use crate::base::{Map, Set, grouped};
use crate::formats::graphwalker::js::ast::{Function, Keyword, Stmt};
use crate::formats::graphwalker::js::{self, unsupported};
use crate::formats::graphwalker::names::Scope;

/// The limit on the operators and operands that inlining all calls may give.
const MOST_INLINED_NODES: usize = 250_000;

/// The functions and constants at the top level of all scripts, by the model of their scope and their name.
#[derive(Default)]
pub struct Definitions {
    functions: Map<(Option<usize>, String), Rc<Function>>,
    constants: Set<(Option<usize>, String)>,
    /// The operators and operands that calls have given so far.
    inlined: usize,
}

impl Definitions {
    /// Notes a script's definitions. Call this on all scripts before reading any, as one may call what another defines.
    pub fn collect(&mut self, text: &Text, of_model: &Scope) -> Result<()> {
        let model = of_model.of_script(text).model;
        // A syntax error is reported when the script is read, with its element.
        for statement in js::parse(text).unwrap_or_default() {
            match statement {
                Stmt::Function(name, _) if self.functions.contains_key(&(model, name.text.clone())) => {
                    return Err(unsupported(&name.span, "a second function of the same name"));
                }
                Stmt::Function(name, function) => _ = self.functions.insert((model, name.text), function),
                Stmt::Declare(Keyword::Const, name, _) => _ = self.constants.insert((model, name.text)),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn function(&self, scope: &Scope, name: &str) -> Option<Rc<Function>> {
        self.functions.get(&(scope.model, name.to_owned())).cloned()
    }

    pub(super) fn is_constant(&self, scope: &Scope, name: &str) -> bool {
        self.constants.contains(&(scope.model, name.to_owned()))
    }

    /// Counts inlined code against the limit, since calls of calls can double the code with each line.
    pub(super) fn count_inlined(&mut self, nodes: usize, span: &Span) -> Result<()> {
        self.inlined += nodes;
        if self.inlined <= MOST_INLINED_NODES {
            return Ok(());
        }
        let limit = grouped(MOST_INLINED_NODES);
        Err(Error::at(span, format!("the scripts' calls give too much code: the limit is {limit} operators")))
    }
}

#[derive(Clone)]
pub enum Binding {
    Variable {
        identifier: String,
        is_constant: bool,
    },
    /// A name of `let` or `const`, before its declaration.
    Undeclared,
    /// A function, with the number of blocks that it sees, counted from the outermost.
    Function(Rc<Function>, usize),
}

/// The names of one block or function.
pub type Block = Map<String, Binding>;

/// `let` and `const` hide outer names in all of their block, even before they are declared.
pub fn undeclared(statements: &[Stmt]) -> Block {
    let names = statements.iter().filter_map(|statement| match statement {
        Stmt::Declare(Keyword::Let | Keyword::Const, name, _) => Some((name.text.clone(), Binding::Undeclared)),
        _ => None,
    });
    names.collect()
}
