//! The bitvector step against the definition: every token tries every rule with every value of its parameters.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;

use crate::api::coverage::Coverage;
use crate::api::options::Options;
use crate::criteria::follower::{Advanced, Follower};
use crate::criteria::matcher::{Matcher, Mode, States};
use crate::criteria::rule::Rule;
use crate::criteria::tokens::{ObserverLocationId, Token};
use crate::model::lang::program::CellId;
use crate::semantics::effects::Effect;
use crate::semantics::stepper::Stepper;
use crate::testing::{cases, coverage, models};

type Tokens = BTreeSet<Token>;

/// The tokens after a step, accepting ones included.
fn plain_step(coverage: &Coverage, tokens: &Tokens, effects: &[Effect], before: &[u64], after: &[u64]) -> Tokens {
    let observer = coverage.observer();
    let (mut values, facts) = (vec![0; observer.cells.len()], observer.vocabulary.facts(effects));
    let mut matcher = observer.matcher(
        &mut values,
        &facts,
        Mode::Concrete(States { semantics: coverage.semantics(), before, after }),
    );
    let stays =
        |token: &&Token| token.location == ObserverLocationId::START || observer.locations[token.location].accepting;
    let mut next: Tokens = tokens.iter().filter(stays).cloned().collect();
    for token in tokens {
        for rule in observer.disjuncts.iter().map(|disjunct| &disjunct.rule).filter(|rule| rule.from == token.location)
        {
            for (&cell, &value) in rule.from_cells.iter().zip(&token.arguments) {
                matcher.values[cell.index()] = value;
            }
            let free: Vec<CellId> =
                rule.parameters.iter().copied().filter(|cell| !rule.from_cells.contains(cell)).collect();
            try_all_values(&mut matcher, rule, &free, &mut next);
        }
    }
    next
}

fn try_all_values(matcher: &mut Matcher, rule: &Rule, free: &[CellId], made: &mut Tokens) {
    if let Some((&cell, rest)) = free.split_first() {
        for value in matcher.cells[cell].ty.values() {
            matcher.values[cell.index()] = value;
            try_all_values(matcher, rule, rest, made);
        }
    } else if matcher.evaluate(&rule.when).unwrap().is_some_and(|holds| holds != 0) {
        let arguments = rule.to_cells.iter().map(|cell| matcher.values[cell.index()]).collect();
        made.insert(Token { location: rule.to, arguments });
    }
}

/// The live tokens of `advanced`, after adding its items to `items`.
fn decoded(coverage: &Coverage, advanced: &Advanced, items: &mut Tokens) -> Tokens {
    let observer = coverage.observer();
    items.extend(advanced.items.iter().map(|item| observer.items.token(item.0)));
    advanced.tokens.iter().map(|id| observer.live.token(id.0)).collect()
}

/// Gives the most blocks of 64 tokens that were in use at once.
fn compare_along_a_walk(coverage: &Coverage, random: &mut crate::base::Random) -> usize {
    let (semantics, locations) = (coverage.semantics(), &coverage.observer().locations);
    let (mut stepper, mut follower) = (Stepper::new(semantics), Follower::new(coverage.observer(), semantics));
    let mut state = semantics.initial_state();
    let start = Token { location: ObserverLocationId::START, arguments: Default::default() };
    let mut plain = plain_step(coverage, &[start].into(), &semantics.entry_effects(&state), &state, &state);
    let mut fast = follower.begin().unwrap();
    let (mut items, mut most_blocks) = (Tokens::new(), 0);
    for _ in 0..25 {
        let live = decoded(coverage, &fast, &mut items);
        assert_eq!(live, plain.iter().filter(|token| locations[token.location].live).cloned().collect());
        assert_eq!(items, plain.iter().filter(|token| locations[token.location].accepting).cloned().collect());
        most_blocks = most_blocks.max(fast.tokens.blocks().len());

        let steps = stepper.steps(&state).unwrap();
        let Some(step) = steps.choose(random) else { break };
        plain = plain_step(coverage, &plain, &step.effects, &state, &step.target);
        fast = follower.advance(&fast.tokens, &state, step).unwrap();
        state = step.target.clone();
    }
    most_blocks
}

#[test]
fn the_bitvector_step_moves_tokens_as_the_rules_say() {
    let mut most_blocks = 0;
    for mut random in cases(8) {
        let model = models::model(&mut random, 14);
        for criterion in models::CRITERIA {
            let coverage = coverage(&model, criterion, &Options::default());
            most_blocks = most_blocks.max(compare_along_a_walk(&coverage, &mut random));
        }
    }
    assert!(most_blocks > 1, "some case must have tokens in several words");
}
