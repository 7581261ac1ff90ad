//! Predicates. Their connectives are kept beside their truth, for the criteria that split conditions.

use super::Evaluator;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Kind, Node};
use crate::formats::b::terms::{FALSE, TRUE, Term};

#[derive(Clone)]
pub struct Logic {
    pub truth: Term,
    pub connective: Connective,
    pub span: Span,
}

#[derive(Clone)]
pub enum Connective {
    Atom,
    Not(Box<Logic>),
    All(Vec<Logic>),
    Any(Vec<Logic>),
    /// It always counts as true, but is a model error with this message where it is not.
    Check(String),
}

impl Logic {
    pub fn atom(truth: Term, span: &Span) -> Logic {
        Logic { truth, connective: Connective::Atom, span: span.clone() }
    }

    /// A condition that the reader has made up. Its place has no text, so no item's name shows it.
    pub fn unwritten(truth: Term, span: &Span) -> Logic {
        Logic::atom(truth, &span.start())
    }

    /// Whether it can have `truth` in several ways.
    pub fn has_alternatives(&self, truth: bool) -> bool {
        match &self.connective {
            Connective::Not(inner) => inner.has_alternatives(!truth),
            Connective::All(operands) => !truth || operands.iter().any(|inner| inner.has_alternatives(truth)),
            Connective::Any(operands) => truth || operands.iter().any(|inner| inner.has_alternatives(truth)),
            Connective::Atom | Connective::Check(_) => false,
        }
    }
}

impl Evaluator<'_> {
    pub fn truth(&mut self, predicate: &Node) -> Result<Term> {
        Ok(self.logic(predicate)?.truth)
    }

    pub fn logic(&mut self, predicate: &Node) -> Result<Logic> {
        let Node { kind, parts, span } = predicate;
        self.spend(1, span)?;
        let truth = match kind {
            Kind::Op(Op::And) => return self.junction(true, parts, span, Self::logic),
            Kind::Op(Op::Or) => return self.junction(false, parts, span, Self::logic),
            Kind::Op(Op::Not) => return self.negation(&parts[0], span),
            Kind::Op(Op::Implies) => {
                return self.junction(false, parts, span, |own, side| match std::ptr::eq(side, &parts[0]) {
                    true => own.negation(side, &side.span),
                    false => own.logic(side),
                });
            }
            Kind::Op(Op::Equivalent) => {
                let (left, right) = (self.truth(&parts[0])?, self.truth(&parts[1])?);
                self.terms.equal(left, right)
            }
            Kind::Op(Op::Truth(truth)) => (*truth).into(),
            Kind::Op(Op::Conditional) | Kind::Binder(_) => self.value(predicate)?.term(),
            Kind::Op(op) => self.comparison(*op, parts, span)?,
            _ => unreachable!("typing lets nothing else be a predicate"),
        };
        Ok(Logic::atom(truth, span))
    }

    fn negation(&mut self, predicate: &Node, span: &Span) -> Result<Logic> {
        let inner = self.logic(predicate)?;
        Ok(Logic { truth: self.terms.not(inner.truth), connective: Connective::Not(inner.into()), span: span.clone() })
    }

    /// Evaluates `operands` from left to right, each only where those before it leave the outcome open.
    pub(super) fn junction<'n>(
        &mut self,
        needs_all: bool,
        operands: impl IntoIterator<Item = &'n Node>,
        span: &Span,
        mut evaluate: impl FnMut(&mut Self, &'n Node) -> Result<Logic>,
    ) -> Result<Logic> {
        let (mut is_open, mut evaluated) = (TRUE, Vec::new());
        for operand in operands {
            let operand = self.under(is_open, |own| evaluate(own, operand))?;
            let goes_on = if needs_all { operand.truth } else { self.terms.not(operand.truth) };
            is_open = self.terms.all([is_open, goes_on]);
            evaluated.push(operand);
            if is_open == FALSE {
                break;
            }
        }
        let truths = evaluated.iter().map(|operand| operand.truth);
        let (truth, connective) = match needs_all {
            true => (self.terms.all(truths), Connective::All(evaluated)),
            false => (self.terms.any(truths), Connective::Any(evaluated)),
        };
        Ok(Logic { truth, connective, span: span.clone() })
    }

    fn comparison(&mut self, op: Op, sides: &[Node], span: &Span) -> Result<Term> {
        let (left, right) = (self.value(&sides[0])?, self.value(&sides[1])?);
        let (truth, is_negated) = match op {
            Op::Equal | Op::NotEqual => (self.equal(&left, &right, span)?, op == Op::NotEqual),
            Op::Member | Op::NotMember => (self.contains(&right, &left, span)?, op == Op::NotMember),
            Op::Less | Op::GreaterOrEqual => (self.terms.less(left.term(), right.term()), op != Op::Less),
            Op::Greater | Op::LessOrEqual => (self.terms.less(right.term(), left.term()), op != Op::Greater),
            Op::Subset { is_strict, is_negated } => {
                let is_within = self.is_subset(&left, &right, span)?;
                let is_whole = if is_strict { self.is_subset(&right, &left, span)? } else { FALSE };
                (self.terms.unless(is_within, is_whole), is_negated)
            }
            _ => unreachable!("typing lets nothing else be a predicate"),
        };
        Ok(if is_negated { self.terms.not(truth) } else { truth })
    }
}
