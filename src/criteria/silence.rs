//! How test purposes see silence: as a turn of its own, in which only the rules that name `quiet` are tried.
//!
//! Silence is no step of the model, so only the monitor gives purposes this turn. The engines know nothing of it.

use super::Observer;
use super::facts::Predicate;
use super::rule::Disjunct;
use super::tokens::LiveId;
use crate::base::error::{Error, Result};
use crate::model::lang::analysis::Node;
use crate::model::lang::code::{Expr, ExprKind};

impl Disjunct {
    pub fn names_silence(&self) -> bool {
        self.silence().is_some()
    }

    fn silence(&self) -> Option<&Expr> {
        let is_it = |expr: &Expr| matches!(expr.kind, ExprKind::Query(query, _) if query == Predicate::Quiet as u32);
        Node::Expr(&self.whole_when).find_expr(is_it)
    }
}

impl Observer {
    /// The positions of the criteria that name silence, with repeats.
    pub fn criteria_with_silence(&self) -> impl Iterator<Item = usize> {
        self.disjuncts.iter().filter(|disjunct| disjunct.names_silence()).map(|disjunct| disjunct.rule.criterion)
    }

    pub fn names_silence(&self) -> bool {
        self.has_purpose() && self.criteria_with_silence().next().is_some()
    }

    /// Whether a rule on silence reads the model's variables.
    pub fn silence_reads_data(&self) -> bool {
        self.disjuncts.iter().any(|disjunct| disjunct.names_silence() && self.reads_data(&disjunct.whole_when))
    }

    pub fn sees_silence(&self, token: LiveId) -> bool {
        self.is_in_purpose(self.live.location(token.0))
    }

    pub(super) fn refuse_silence_outside_purposes(&self) -> Result<()> {
        let outside = self.disjuncts.iter().filter(|disjunct| !self.is_in_purpose(disjunct.rule.from));
        let Some(silence) = outside.filter_map(Disjunct::silence).next() else { return Ok(()) };
        let error = Error::at(&silence.span, "only a test purpose can name silence");
        Err(error.help("a purpose is an observer with `kind = \"purpose\"`"))
    }
}
