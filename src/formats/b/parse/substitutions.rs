//! Substitutions. `CASE` becomes a chain of `IF`s here.

use super::Parser;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Kind, Node, Substitution as Do, worded};

impl Parser<'_> {
    pub(super) fn substitution(&mut self) -> Result<Node> {
        self.joined(";", Do::Sequence, Self::parallel)
    }

    pub(super) fn parallel(&mut self) -> Result<Node> {
        self.joined("||", Do::Parallel, |parser| parser.nested(Self::single))
    }

    fn joined(&mut self, separator: &str, kind: Do, part: fn(&mut Self) -> Result<Node>) -> Result<Node> {
        let start = self.peek().span.clone();
        let mut parts = self.separated(separator, part)?;
        Ok(if parts.len() == 1 { parts.remove(0) } else { Node::action(kind, parts, &self.since(&start)) })
    }

    /// The substitution after `keyword`.
    fn body(&mut self, keyword: &str) -> Result<Node> {
        self.expect(keyword).and_then(|()| self.substitution())
    }

    fn single(&mut self) -> Result<Node> {
        if self.peek().is_name() {
            return self.simple();
        }
        let keyword = self.advance();
        let start = &keyword.span;
        let (kind, parts) = match keyword.text() {
            "skip" => return Ok(Node::action(Do::Skip, Vec::new(), start)),
            "BEGIN" => return self.substitution().and_then(|body| self.expect("END").map(|()| body)),
            "IF" => return self.conditional_substitution(start),
            "CASE" => return self.case(),
            "PRE" => (Do::Pre, vec![self.formula()?, self.body("THEN")?]),
            "ASSERT" => (Do::Assert, vec![self.formula()?, self.body("THEN")?]),
            "SELECT" => {
                let branches = self.separated("WHEN", |parser| Ok([parser.formula()?, parser.body("THEN")?]))?;
                let otherwise = self.take("ELSE").then(|| self.substitution()).transpose()?;
                (Do::Select, branches.into_iter().flatten().chain(otherwise).collect())
            }
            "CHOICE" => (Do::Choice, self.separated("OR", Self::substitution)?),
            "ANY" => (Do::Any, vec![self.names()?, self.after("WHERE")?, self.body("THEN")?]),
            "LET" => (Do::Let, vec![self.names()?, self.after("BE")?, self.body("IN")?]),
            "VAR" => (Do::Var, vec![self.names()?, self.body("IN")?]),
            "WHILE" => {
                (Do::While, vec![self.formula()?, self.body("DO")?, self.after("INVARIANT")?, self.after("VARIANT")?])
            }
            _ => {
                self.next -= 1;
                return Err(self.expected("a substitution"));
            }
        };
        self.expect("END")?;
        Ok(Node::action(kind, parts, &self.since(start)))
    }

    fn otherwise(&mut self, start: &Span) -> Result<Node> {
        let body = if self.take("ELSE") { self.substitution()? } else { Node::action(Do::Skip, Vec::new(), start) };
        self.expect("END").map(|()| body)
    }

    fn conditional_substitution(&mut self, start: &Span) -> Result<Node> {
        let mut parts = vec![self.formula()?, self.body("THEN")?];
        let next = self.peek().span.clone();
        parts.push(match self.take("ELSIF") {
            true => self.nested(|parser| parser.conditional_substitution(&next))?,
            false => self.otherwise(start)?,
        });
        Ok(Node::action(Do::If, parts, &self.since(start)))
    }

    fn case(&mut self) -> Result<Node> {
        let subject = self.formula()?;
        self.expect("OF")?;
        self.expect("EITHER")?;
        let branches = self.separated("OR", |parser| {
            parser.size += subject.size();
            parser.deepen(1)?;
            let start = parser.peek().span.clone();
            let values = parser.separated(",", Self::formula)?;
            let text = format!("{{{}}}", parser.since(&start).in_one_line());
            let set = Node::op(Op::Extension, values, &worded(&text, &start));
            let span = worded(&format!("{} : {text}", subject.span.in_one_line()), &start);
            Ok([Node::op(Op::Member, vec![subject.clone(), set], &span), parser.body("THEN")?])
        })?;
        let otherwise = self.otherwise(&subject.span)?;
        self.expect("END")?;
        let chained =
            |rest, [condition, body]: [Node; 2]| Node::action(Do::If, vec![condition, body, rest], &subject.span);
        Ok(branches.into_iter().rfold(otherwise, chained))
    }

    /// Whether the definition that is named here stands for what is assigned, and not for a substitution.
    fn is_target(&self) -> bool {
        let mut depth = 0;
        let is_after_arguments = |&at: &usize| {
            depth += i32::from(self.ahead(at).is("(")) - i32::from(self.ahead(at - 1).is(")"));
            depth <= 0
        };
        let end = (1..self.tokens.len() - self.next).find(is_after_arguments).unwrap_or_default();
        [":=", "::", ":", ",", "<--", "'"].contains(&self.ahead(end).text())
    }

    /// A substitution that begins with a name.
    fn simple(&mut self) -> Result<Node> {
        let start = self.peek().span.clone();
        if self.definitions.has(start.text()) && !self.is_target() {
            self.advance();
            return self.expand(start.text(), &start, Self::substitution);
        }
        let mut targets = Node::list(self.separated(",", Self::operand)?, &start);
        targets.span = self.since(&start);
        let (kind, parts) = if self.take(":=") {
            let first = self.peek().span.clone();
            let values = self.separated(",", Self::formula)?;
            (Do::Assign, vec![targets, Node::list(values, &self.since(&first))])
        } else if self.take("::") {
            (Do::BecomesMember, vec![targets, self.formula()?])
        } else if self.take(":") {
            let predicate = self.after("(")?;
            self.expect(")").map(|()| (Do::BecomesSuch, vec![targets, predicate]))?
        } else {
            (Do::Call, self.call(targets, &start)?)
        };
        self.deepen(parts[0].parts.len())?;
        Ok(Node::action(kind, parts, &self.since(&start)))
    }

    /// `first` is what has been taken so far: the targets if `<--` follows, and otherwise the whole call.
    fn call(&mut self, mut first: Node, start: &Span) -> Result<Vec<Node>> {
        let mut call = match &first.parts[..] {
            _ if self.take("<--") => self.operand()?,
            [_] => first.parts.remove(0),
            _ => return Err(self.expected("`:=`")),
        };
        let mut arguments = Vec::new();
        if call.is(Op::Apply) {
            arguments.extend(call.parts.pop());
            call = call.parts.remove(0);
        }
        match call.kind {
            Kind::Name(_) if !self.peek().is("=") => Ok(vec![first, Node::list(arguments, start), call]),
            _ => Err(Error::at(&call.span, "expected a substitution").help("`:=` assigns, `=` compares")),
        }
    }
}
