//! A recursive-descent parser. Readers of whole files build their own grammars on `Parser`.

mod declarations;
mod expressions;
mod statements;

pub use self::expressions::Level;
use super::Dialect;
use super::ast::{Declaration, Expr, Name, Stmt, Sync, TypeExpr};
use super::cursor::Cursor;
use super::lexer::{self, Kind};
use crate::base::error::Result;
use crate::base::source::Text;

pub fn expression(text: &Text) -> Result<Expr> {
    whole(text, Parser::expression)
}

pub fn statements(text: &Text) -> Result<Vec<Stmt>> {
    whole(text, |parser| parser.until_end(Parser::statement))
}

pub fn declarations(text: &Text) -> Result<Vec<Declaration>> {
    Ok(whole(text, |parser| parser.until_end(Parser::declaration))?.concat())
}

pub fn type_expression(text: &Text) -> Result<TypeExpr> {
    whole(text, Parser::type_expression)
}

pub fn sync(text: &Text) -> Result<Sync> {
    whole(text, Parser::sync)
}

/// Parses all of `text` by `rule`.
pub fn whole<'a, T>(text: &'a Text, rule: impl FnOnce(&mut Parser<'a>) -> Result<T>) -> Result<T> {
    whole_in(Dialect::Native, text, rule)
}

pub fn whole_in<'a, T>(dialect: Dialect, text: &'a Text, rule: impl FnOnce(&mut Parser<'a>) -> Result<T>) -> Result<T> {
    let mut parser = Parser::new(dialect, text, lexer::tokens(text, dialect)?);
    let parsed = rule(&mut parser)?;
    if parser.at_end() { Ok(parsed) } else { Err(parser.unexpected("an operator or the end")) }
}

pub type Parser<'a> = Cursor<'a, Dialect>;

impl Parser<'_> {
    fn is_uppaal(&self) -> bool {
        self.grammar == Dialect::Uppaal
    }

    /// An identifier, or any name in quotes.
    pub fn name(&mut self) -> Result<Name> {
        let span = self.span();
        let text = match self.kind(0) {
            Kind::Word => self.advance(),
            Kind::Quoted => {
                let quoted = self.advance();
                &quoted[1..quoted.len() - 1]
            }
            _ => return Err(self.unexpected("a name")),
        };
        Ok(Name { text: text.to_owned(), span })
    }

    /// A name with its indices and fields, and no operator.
    pub fn named_thing(&mut self) -> Result<Expr> {
        self.nested(Parser::postfix)
    }

    pub fn sync(&mut self) -> Result<Sync> {
        // In UPPAAL, `?:` may choose the channel. A `?` that nothing follows is the mark of a receiver.
        let channel = if self.is_uppaal() { self.expression()? } else { self.named_thing()? };
        let sends = self.at("!");
        if !self.accept("!") && !self.accept("?") {
            return Err(self.unexpected("`!` to send or `?` to receive"));
        }
        Ok(Sync { channel, sends })
    }
}
