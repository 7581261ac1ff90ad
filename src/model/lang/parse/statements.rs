//! Statements.

use super::Parser;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast::{Expr, ExprKind, Jump, Stmt};
use crate::model::lang::lexer::Kind;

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
            "break" | "continue" if matches!(parser.peek(1), ";" | "}" | "" | "else") => parser.jump(),
            _ if !parser.at_keyword_statement() && parser.at_declaration() => Ok(Stmt::Declare(parser.declaration()?)),
            _ => parser.simple_statement_line(),
        })
    }

    fn jump(&mut self) -> Result<Stmt> {
        let span = self.span();
        if self.is_uppaal() {
            return Err(unsupported(&span));
        }
        let jump = if self.advance() == "break" { Jump::Break } else { Jump::Continue };
        self.end_of_statement()?;
        Ok(Stmt::Jump(jump, span))
    }

    fn simple_statement_line(&mut self) -> Result<Stmt> {
        let (first_word, start) = (self.peek(0), self.span());
        let statements = self.simple_statements()?;
        // Up to its brace, a `switch` reads like a call.
        if first_word == "switch" && self.at("{") {
            return Err(unsupported(&start));
        }
        self.end_of_statement()?;
        Ok(statements)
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

    /// `emit`, `tag` and `assert` are ordinary names, unless what follows could not follow a name.
    fn at_keyword_statement(&self) -> bool {
        match self.peek(0) {
            "assert" if self.is_uppaal() => {
                self.kind(1) != Kind::Symbol || matches!(self.peek(1), "!" | "(" | "-" | "+")
            }
            _ if self.is_uppaal() => false,
            "emit" | "tag" => matches!(self.kind(1), Kind::Word | Kind::Quoted),
            "assert" => matches!(self.kind(1), Kind::Word | Kind::Number) || self.peek(1) == "!",
            _ => false,
        }
    }

    /// Assignments, calls, `emit`, `tag` and `assert`, with commas between them.
    pub fn simple_statements(&mut self) -> Result<Stmt> {
        self.separated(Parser::simple_statement).map(Stmt::Block)
    }

    fn simple_statement(&mut self) -> Result<Stmt> {
        if !self.at_keyword_statement() {
            return self.expression().map(Stmt::Expr);
        }
        let start = self.span();
        match self.advance() {
            "emit" => self.expression().map(Stmt::Emit),
            "tag" => self.name().map(Stmt::Tag),
            // `assert p` is the call `assert(p)`.
            function => {
                let callee = Expr { kind: ExprKind::Name(function.to_owned()), span: start.clone() };
                let kind = ExprKind::Call(callee.into(), vec![self.expression()?]);
                Ok(Stmt::Expr(Expr { kind, span: self.since(&start) }))
            }
        }
    }

    /// `keyword (condition)`.
    pub fn condition_after(&mut self, keyword: &str) -> Result<Expr> {
        self.expect_each(&[keyword, "("])?;
        let condition = self.condition()?;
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
        Ok(Stmt::While { condition, body: self.statement()?.into(), next: Stmt::Block(Vec::new()).into() })
    }

    fn do_statement(&mut self) -> Result<Stmt> {
        self.expect("do")?;
        let body = self.statement()?.into();
        let condition = self.condition_after("while")?;
        self.end_of_statement()?;
        Ok(Stmt::DoWhile { body, condition })
    }

    fn for_statement(&mut self) -> Result<Stmt> {
        let span = self.span();
        self.expect_each(&["for", "("])?;
        if self.peek(1) == ":" {
            let binder = self.binder()?;
            self.expect(")")?;
            return Ok(Stmt::For(binder, self.statement()?.into()));
        }

        let start = self.statement()?;
        let condition = if self.at(";") { Expr { kind: ExprKind::Bool(true), span } } else { self.condition()? };
        self.expect(";")?;
        let next = if self.at(")") { Stmt::Block(Vec::new()) } else { self.simple_statements()? };
        self.expect(")")?;
        Ok(Stmt::Block(vec![start, Stmt::While { condition, body: self.statement()?.into(), next: next.into() }]))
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

/// The error for `switch` and, in UPPAAL, for `break` and `continue`, which UPPAAL itself does not accept either.
fn unsupported(keyword: &Span) -> Error {
    Error::at(keyword, format!("`{}` is not supported", keyword.text())).help("use `if`, or `return` from a function")
}
