//! Makes observers pass over the steps that only carry out an abstract one, such as those of its concrete outputs. So
//! each criterion has the items that it has on the abstract model.

use super::automaton::Automaton;
use super::facts::Predicate;
use super::rule::Rule;
use super::tokens::ObserverLocationId;
use crate::base::error::Result;
use crate::model::lang::check::Checker;
use crate::model::lang::code::Expr;

/// Keeps all rules from firing in such a step, and adds those that carry each token through it.
pub fn pass_over(automaton: &mut Automaton, checker: &mut Checker) -> Result<()> {
    let Some(edge) = automaton.vocabulary.model.edges.iter().find(|edge| edge.is_follow_up()) else { return Ok(()) };
    let (span, follows_up) = (&edge.span, Predicate::FollowsUp.call(&[], &edge.span));

    for disjunct in std::mem::take(&mut automaton.disjuncts) {
        // What `start` makes of the state alone, it has made in the abstract step already.
        let needs_guard = disjunct.rule.from != ObserverLocationId::START || disjunct.reads_step;
        let conditions = needs_guard.then(|| follows_up.clone().negated()).into_iter().chain([disjunct.whole_when]);
        let rule = Rule { when: Expr::all(conditions.collect(), span), ..disjunct.rule };
        automaton.add_rule(&rule, &checker.program.cells)?;
    }

    // No process moves in such a step, so the static analysis can keep what it knows of their locations.
    let processes =
        Vec::from_iter(automaton.vocabulary.model.processes.indices().map(|id| Expr::constant(id.0.into(), span)));
    for at in automaton.locations.indices().filter(|&at| at != ObserverLocationId::START) {
        let location = &automaton.locations[at];
        if location.live && !location.accepting {
            let cells = location.types.iter().map(|ty| checker.temporary("argument", ty, span));
            let parameters = cells.collect::<Result<Vec<_>>>()?;
            let (from_cells, to_cells, when) = (parameters.clone(), parameters.clone(), follows_up.clone());
            let (criterion, resets) = (location.criterion, Default::default());
            let staying = Rule { criterion, from: at, from_cells, to: at, to_cells, when, resets, parameters };
            automaton.add_rule(&staying, &checker.program.cells)?;
            automaton.disjuncts.last_mut().expect("it has just been added").still_processes = processes.clone();
        }
    }
    Ok(())
}
