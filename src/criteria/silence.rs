//! How test purposes see silence: as a turn of its own, in which only the rules that name `quiet` are tried.
//!
//! Silence is no step of the model, so only the monitor gives purposes this turn. The engines know nothing of it.

use super::Observer;
use super::facts::{Fact, Facts, Predicate};
use super::follower::Advanced;
use super::matcher::{Mode, States};
use super::rule::Disjunct;
use super::tokens::{LiveId, TokenSet};
use crate::base::error::{Error, Result};
use crate::model::lang::analysis::Node;
use crate::model::lang::code::ExprKind;
use crate::semantics::Semantics;

impl Disjunct {
    fn names_silence(&self) -> bool {
        let mut names_it = false;
        Node::Expr(&self.rule.when).walk(&mut |node| {
            names_it |= matches!(node, Node::Expr(expr)
                if matches!(expr.kind, ExprKind::Query(query, _) if Predicate::from_query(query) == Predicate::Quiet));
        });
        names_it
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

    pub(super) fn refuse_silence_outside_purposes(&self) -> Result<()> {
        let is_misplaced = |own: &&Disjunct| !self.is_in_purpose(own.rule.from) && own.names_silence();
        let Some(disjunct) = self.disjuncts.iter().find(is_misplaced) else { return Ok(()) };
        let error = Error::at(&disjunct.rule.when.span, "only a test purpose can name silence");
        Err(error.help("a purpose is an observer with `kind = \"purpose\"`"))
    }

    /// The observer after silence in `state`. If that has placeholders for unknown values, no rule may read it.
    pub fn after_silence(
        &self,
        semantics: &Semantics,
        tokens: &TokenSet,
        state: &[u64],
        has_placeholders: bool,
    ) -> Result<Advanced> {
        let (facts, mut values) =
            (Facts::new(vec![Fact::new(Predicate::Quiet, &[])], Vec::new()), vec![0; self.cells.len()]);
        let states = States { semantics, before: state, after: state };
        let mut matcher = self.matcher(&mut values, &facts, Mode::Concrete(states));

        let (mut live, mut advanced) = (Vec::new(), Advanced::default());
        for number in tokens.iter() {
            let (token, mut targets) = (self.live.token(number.0), Vec::new());
            let disjuncts = self.locations[token.location].disjuncts.iter().map(|&id| &self.disjuncts[id]);
            for disjunct in disjuncts.filter(|disjunct| disjunct.names_silence()) {
                if has_placeholders && disjunct.reads_state() {
                    return Err(Error::limit("a rule on silence reads the state, in which some values are unknown"));
                }
                matcher.fire(disjunct, &token, |target| targets.push(target))?;
            }
            live.extend(targets.is_empty().then_some(number));
            advanced.items.extend(targets.iter().filter_map(|target| self.item(semantics, target)));
            targets.retain(|target| self.locations[target.location].live);
            live.extend(targets.iter().filter_map(|target| self.live.number(target).map(LiveId)));
        }
        Ok(Advanced { tokens: live.into_iter().collect(), ..advanced })
    }
}
