//! Statements by recursive descent, and expressions by precedence climbing.

use std::rc::Rc;

use super::ast::{Expr, ExprKind, Function, Keyword, Stmt};
use super::tokens::{self, Parser, unsupported};
use crate::base::error::{Error, Result};
use crate::base::source::{Span, Text};
use crate::model::lang::ast::Name;
use crate::model::lang::lexer::Kind;
use crate::model::lang::operators::Binary;

const UNSUPPORTED_WORDS: [&str; 14] = [
    "for", "while", "do", "switch", "break", "continue", "try", "throw", "delete", "class", "new", "this", "void",
    "Infinity",
];

pub fn parse(text: &Text) -> Result<Vec<Stmt>> {
    Ok(tokens::parser(text)?.until_end(Parser::statement)?.into_iter().flatten().collect())
}

/// How tightly an operator binds. A greater number binds more tightly.
fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" | "??" => 1,
        "&&" => 2,
        "==" | "!=" | "===" | "!==" => 3,
        "<" | "<=" | ">" | ">=" => 4,
        "+" | "-" => 5,
        "*" | "%" | "/" | "&" | "|" | "^" | "<<" | ">>" | "in" | "instanceof" => 6,
        "**" => 7,
        _ => return None,
    })
}

fn combined(operator: &str, left: Expr, right: Expr, span: &Span) -> Result<Expr> {
    use Binary::*;
    let plain = [Add, Subtract, Multiply, Remainder, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
    if let Some(operator) = plain.into_iter().find(|known| known.symbol() == operator) {
        return Ok(ExprKind::Binary(operator, vec![left, right]).at(span));
    }
    let kind = match (operator, left.kind) {
        ("&&", ExprKind::All(earlier)) => ExprKind::All(earlier.into_iter().chain([right]).collect()),
        ("||", ExprKind::Any(earlier)) => ExprKind::Any(earlier.into_iter().chain([right]).collect()),
        ("&&", first) => ExprKind::All(vec![first.at(&left.span), right]),
        ("||", first) => ExprKind::Any(vec![first.at(&left.span), right]),
        ("===", first) => ExprKind::Identical(vec![first.at(&left.span), right]),
        ("!==", first) => ExprKind::Not(ExprKind::Identical(vec![first.at(&left.span), right]).at(span).into()),
        ("??", name @ ExprKind::Name(_)) => {
            let name = name.at(&left.span);
            let is_absent = ExprKind::Binary(Equal, vec![name.clone(), ExprKind::Null.at(span)]).at(span);
            ExprKind::Conditional([is_absent, right, name].into())
        }
        ("**", base) => ExprKind::Call(Name::new("Math.pow", span), vec![base.at(&left.span), right]),
        ("/", _) => return Err(unsupported(span, "division, which gives a fraction,")),
        _ => return Err(unsupported(span, &format!("the operator `{operator}`"))),
    };
    Ok(kind.at(span))
}

fn assigned(target: &Expr, value: Expr, span: &Span) -> Result<Expr> {
    let ExprKind::Name(text) = &target.kind else { return Err(Error::at(&target.span, "expected a variable")) };
    Ok(ExprKind::Assign(Name { text: text.clone(), span: target.span.clone() }, value.into()).at(span))
}

/// The assignment for `++` or `--`. Both subtract, since that converts a string to a number, which `+` does not.
fn counted(target: &Expr, step: &str, span: &Span) -> Result<Expr> {
    let amount = ExprKind::Number(if step == "++" { -1.0 } else { 1.0 }).at(span);
    assigned(target, combined("-", target.clone(), amount, span)?, span)
}

/// What `+operand` gives.
fn as_number(operand: Expr, span: &Span) -> Expr {
    match operand.kind {
        ExprKind::Number(_) => operand,
        _ => ExprKind::Binary(Binary::Subtract, vec![operand, ExprKind::Number(0.0).at(span)]).at(span),
    }
}

/// Giving a function to a name defines it, as `function` does.
fn definition_or(statement: Stmt) -> Stmt {
    let (name, value) = match &statement {
        Stmt::Declare(_, name, Some(value)) => (name, value),
        Stmt::Expr(Expr { kind: ExprKind::Assign(name, value), .. }) => (name, &**value),
        _ => return statement,
    };
    if let ExprKind::Function(function) = &value.kind {
        Stmt::Function(name.clone(), function.clone())
    } else {
        statement
    }
}

impl Parser<'_> {
    /// Parses one statement, which gives several if it declares several variables, and none if it is empty.
    fn statement(&mut self) -> Result<Vec<Stmt>> {
        self.nested(|parser| {
            let statements = match (parser.peek(0), parser.kind(1)) {
                (";", _) => Vec::new(),
                ("{", _) => return Ok(vec![Stmt::Block(parser.block()?)]),
                ("if", _) => return Ok(vec![parser.choice()?]),
                ("function", Kind::Word) => {
                    parser.advance();
                    return Ok(vec![Stmt::Function(parser.name()?, parser.function()?)]);
                }
                ("var", _) => parser.declarations(Keyword::Var)?,
                ("let", Kind::Word) => parser.declarations(Keyword::Let)?,
                ("const", _) => parser.declarations(Keyword::Const)?,
                ("return", _) => {
                    let nothing = ExprKind::Name("undefined".to_owned()).at(&parser.span());
                    parser.advance();
                    vec![Stmt::Return(if parser.may_end_statement() { nothing } else { parser.expression()? })]
                }
                _ => vec![definition_or(Stmt::Expr(parser.expression()?))],
            };
            if !parser.may_end_statement() {
                return Err(parser.unexpected("`;`"));
            }
            parser.accept(";");
            Ok(statements)
        })
    }

    /// JavaScript needs no `;` at the end of a line.
    fn may_end_statement(&self) -> bool {
        matches!(self.peek(0), ";" | "}" | "") || self.at_new_line()
    }

    fn block(&mut self) -> Result<Vec<Stmt>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.accept("}") {
            statements.extend(self.statement()?);
        }
        Ok(statements)
    }

    fn choice(&mut self) -> Result<Stmt> {
        self.advance();
        let condition = self.in_brackets()?;
        let then = self.statement()?;
        let otherwise = if self.accept("else") { self.statement()? } else { Vec::new() };
        Ok(Stmt::If(condition, then, otherwise))
    }

    fn declarations(&mut self, keyword: Keyword) -> Result<Vec<Stmt>> {
        self.advance();
        self.separated(|parser| {
            let name = parser.name()?;
            let value = if parser.accept("=") { Some(parser.assignment()?) } else { None };
            Ok(definition_or(Stmt::Declare(keyword, name, value)))
        })
    }

    /// Parses a function from its parameters on.
    fn function(&mut self) -> Result<Rc<Function>> {
        let written = if self.is_word(0) { vec![(self.name()?, None)] } else { self.bracketed(Self::parameter)? };
        let (parameters, defaults): (Vec<Name>, Vec<Option<Stmt>>) = written.into_iter().unzip();
        let is_short = self.accept("=>") && self.peek(0) != "{";
        let body = if is_short { vec![Stmt::Return(self.assignment()?)] } else { self.block()? };
        Ok(Rc::new(Function { parameters, body: defaults.into_iter().flatten().chain(body).collect() }))
    }

    /// Parses a parameter, with the statement that gives it its default value, if it has one.
    fn parameter(&mut self) -> Result<(Name, Option<Stmt>)> {
        match self.peek(0) {
            "." | "[" => return Err(unsupported(&self.span(), "an array")),
            "{" => return Err(unsupported(&self.span(), "an object")),
            _ => {}
        }
        let name = self.name()?;
        if !self.accept("=") {
            return Ok((name, None));
        }
        let [own, undefined] = [&name.text, "undefined"].map(|text| ExprKind::Name(text.to_owned()).at(&name.span));
        let default = assigned(&own, self.nested(Self::assignment)?, &name.span)?;
        let is_missing = ExprKind::Identical(vec![own, undefined]).at(&name.span);
        Ok((name, Some(Stmt::If(is_missing, vec![Stmt::Expr(default)], Vec::new()))))
    }

    fn in_brackets(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")")?;
        Ok(inner)
    }

    fn expression(&mut self) -> Result<Expr> {
        let start = self.span();
        let mut parts = self.separated(Self::assignment)?;
        Ok(if parts.len() == 1 { parts.remove(0) } else { ExprKind::Sequence(parts).at(&self.since(&start)) })
    }

    fn assignment(&mut self) -> Result<Expr> {
        let start = self.span();
        if self.at_arrow_function() {
            return Ok(ExprKind::Function(self.nested(Self::function)?).at(&start));
        }
        let left = self.tighter_than(0)?;
        if self.accept("?") {
            let then = self.nested(Self::assignment)?;
            self.expect(":")?;
            let otherwise = self.nested(Self::assignment)?;
            return Ok(ExprKind::Conditional([left, then, otherwise].into()).at(&self.since(&start)));
        }

        let Some(operator) = self.peek(0).strip_suffix('=') else { return Ok(left) };
        self.advance();
        let right = self.nested(Self::assignment)?;
        let span = self.since(&start);
        let value = if operator.is_empty() { right } else { combined(operator, left.clone(), right, &span)? };
        assigned(&left, value, &span)
    }

    fn tighter_than(&mut self, outer: u8) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.span();
            let mut left = parser.prefixed()?;
            while let Some(level) = precedence(parser.peek(0)).filter(|&level| level > outer) {
                parser.deepen()?;
                let operator = parser.advance();
                // Only `**` groups from the right.
                let right = parser.tighter_than(level - u8::from(operator == "**"))?;
                left = combined(operator, left, right, &parser.since(&start))?;
            }
            Ok(left)
        })
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let start = self.span();
        if !matches!(self.peek(0), "!" | "-" | "+" | "++" | "--" | "typeof" | "~") {
            return self.postfixed();
        }
        let operator = self.advance();
        let operand = self.nested(Self::prefixed)?;
        let span = self.since(&start);
        let kind = match (operator, &operand.kind) {
            ("!", _) => ExprKind::Not(operand.into()),
            ("typeof", _) => ExprKind::TypeOf(operand.into()),
            ("-", ExprKind::Number(number)) => ExprKind::Number(-number),
            ("-", _) => ExprKind::Negate(operand.into()),
            ("+", _) => return Ok(as_number(operand, &span)),
            ("~", _) => return Err(unsupported(&span, "the operator `~`")),
            _ => return counted(&operand, operator, &span),
        };
        Ok(kind.at(&span))
    }

    fn postfixed(&mut self) -> Result<Expr> {
        let start = self.span();
        let operand = self.primary()?;
        match self.peek(0) {
            "++" | "--" if !self.at_new_line() => {
                let step = self.advance();
                let span = self.since(&start);
                let assignment = counted(&operand, step, &span)?;
                Ok(ExprKind::Postfix([as_number(operand, &span), assignment].into()).at(&span))
            }
            "[" => Err(unsupported(&self.span(), "an array")),
            "." => Err(unsupported(&self.span(), "an object")),
            "(" => Err(unsupported(&self.span(), "a call of a function that has no name")),
            _ => Ok(operand),
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = match (self.kind(0), self.peek(0)) {
            (Kind::Number, _) => ExprKind::Number(self.number()?),
            (Kind::Quoted, _) => ExprKind::String(self.string()?),
            (_, "true" | "false") => ExprKind::Bool(self.advance() == "true"),
            (_, word) if UNSUPPORTED_WORDS.contains(&word) => return Err(unsupported(&start, &format!("`{word}`"))),
            (_, "else") => return Err(self.unexpected("an expression")),
            (Kind::Word, _) => self.word()?,
            (_, "(") => return self.in_brackets(),
            (_, "[") => return Err(unsupported(&start, "an array")),
            (_, "{") => return Err(unsupported(&start, "an object")),
            _ => return Err(self.unexpected("an expression")),
        };
        Ok(kind.at(&self.since(&start)))
    }

    fn word(&mut self) -> Result<ExprKind> {
        let mut name = self.name()?;
        if name.text == "function" {
            // Its own name is only of use for recursion.
            if self.is_word(0) {
                self.advance();
            }
            return Ok(ExprKind::Function(self.function()?));
        }
        if self.peek(0) == "." && self.peek(2) == "(" {
            self.advance();
            name = Name { text: format!("{}.{}", name.text, self.name()?.text), span: self.since(&name.span) };
        }
        Ok(match (name.text.as_str(), self.peek(0)) {
            ("null", _) => ExprKind::Null,
            (_, "(") => ExprKind::Call(name, self.bracketed(Self::assignment)?),
            _ => ExprKind::Name(name.text),
        })
    }
}
