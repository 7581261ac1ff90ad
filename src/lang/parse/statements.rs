//! Statements.

use super::Parser;
use crate::base::error::Result;
use crate::lang::ast::{Expr, ExprKind, Stmt};
use crate::lang::lexer::Kind;

impl Parser<'_> {
    pub fn statement(&mut self) -> Result<Stmt> {
        self.nested(|parser| match parser.peek(0) {
            "{" => Ok(Stmt::Block(parser.block()?)),
            ";" => parser.expect(";").map(|()| Stmt::Block(Vec::new())),
            "if" => parser.if_statement(),
            "while" => parser.while_statement(),
            "do" => parser.do_statement(),
            "for" => parser.for_statement(),
            "return" => parser.return_statement(),
            _ if !parser.at_added_statement() && parser.at_declaration() => Ok(Stmt::Declare(parser.declaration()?)),
            _ => {
                let statements = parser.simple_statements()?;
                parser.end_of_statement()?;
                Ok(statements)
            }
        })
    }

    pub(super) fn block(&mut self) -> Result<Vec<Stmt>> {
        self.expect("{")?;
        let mut body = Vec::new();
        while !self.at("}") && !self.at_end() {
            body.push(self.statement()?);
        }
        self.expect("}")?;
        Ok(body)
    }

    pub fn end_of_statement(&mut self) -> Result<()> {
        let is_last = self.at_end() || self.at("}") || self.at("else");
        if is_last { Ok(()) } else { self.expect(";") }
    }

    /// `emit` and `tag` are ordinary names unless another name follows.
    fn at_added_statement(&self) -> bool {
        matches!(self.peek(0), "emit" | "tag") && matches!(self.kind(1), Kind::Word | Kind::Quoted)
    }

    /// Assignments, calls, `emit` and `tag`, with commas between them.
    pub fn simple_statements(&mut self) -> Result<Stmt> {
        let statements = self.separated(|parser| {
            if !parser.at_added_statement() {
                Ok(Stmt::Expr(parser.expression()?))
            } else if parser.advance() == "emit" {
                Ok(Stmt::Emit(parser.expression()?))
            } else {
                Ok(Stmt::Tag(parser.name()?))
            }
        })?;
        Ok(Stmt::Block(statements))
    }

    fn condition_after(&mut self, keyword: &str) -> Result<Expr> {
        self.expect(keyword)?;
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn if_statement(&mut self) -> Result<Stmt> {
        let condition = self.condition_after("if")?;
        let then = self.statement()?.into();
        let otherwise = if self.accept("else") { self.statement()? } else { Stmt::Block(Vec::new()) };
        Ok(Stmt::If { condition, then, otherwise: otherwise.into() })
    }

    fn while_statement(&mut self) -> Result<Stmt> {
        let condition = self.condition_after("while")?;
        Ok(Stmt::While { condition, body: self.statement()?.into(), tests_first: true })
    }

    fn do_statement(&mut self) -> Result<Stmt> {
        self.expect("do")?;
        let body = self.statement()?.into();
        let condition = self.condition_after("while")?;
        self.end_of_statement()?;
        Ok(Stmt::While { condition, body, tests_first: false })
    }

    fn for_statement(&mut self) -> Result<Stmt> {
        let span = self.span();
        self.expect("for")?;
        self.expect("(")?;
        if self.peek(1) == ":" {
            let binder = self.binder()?;
            self.expect(")")?;
            return Ok(Stmt::For(binder, self.statement()?.into()));
        }
        let start = self.statement()?;
        let condition = if self.at(";") { Expr { kind: ExprKind::Bool(true), span } } else { self.expression()? };
        self.expect(";")?;
        let next = if self.at(")") { Stmt::Block(Vec::new()) } else { self.simple_statements()? };
        self.expect(")")?;
        let body = Stmt::Block(vec![self.statement()?, next]).into();
        Ok(Stmt::Block(vec![start, Stmt::While { condition, body, tests_first: true }]))
    }

    fn return_statement(&mut self) -> Result<Stmt> {
        let span = self.span();
        self.expect("return")?;
        let has_value = !self.at(";") && !self.at("}");
        let value = if has_value { Some(self.expression()?) } else { None };
        self.end_of_statement()?;
        Ok(Stmt::Return(value, span))
    }
}
