//! Looks for a short complete suite. It constructs several from scratch, and then damages the best one and repairs it
//! again and again, keeping each result that costs no more.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::construct::{Construction, Style};
use super::identify::{self, Beam, Identifier};
use super::machine::{INITIAL, Input, Machine, State, Word};
use super::task::{Obstacle, Suite, Task};
use crate::base::Random;
use crate::base::budget::Cut;

/// The nodes that a search may look at, which takes about a second. One construction is finished whatever it takes.
pub const USUAL_EFFORT: u64 = 60_000_000;
/// The search ends after this many fruitless repairs for each step of the suite, so that small machines are quick.
const REPAIRS_PER_STEP: u64 = 4;

/// The style of the first construction, which is the only one for a large suite.
const USUAL_STYLE: Style = Style {
    counterpart_weight: 0.12,
    ending_weight: 0.4,
    begun_bonus: 3.0,
    beam: Beam { width: 2, noise: 0.5, restart_cost: 1.0 },
};

struct Search<'a> {
    task: &'a Task<'a>,
    /// For each state, some of its identifiers.
    stock: Vec<Vec<Identifier>>,
    random: Random,
    work: u64,
}

/// A complete suite, and the limit that has ended the search for a shorter one, if any did.
pub fn shortest(task: &Task, seed: u64, effort: u64) -> Result<(Suite, Option<Cut>), Obstacle> {
    let mut search = Search { task, stock: Vec::new(), random: Random::seed_from_u64(seed), work: 0 };
    let draft = empty_draft(task.machine, &mut search.random);
    task.check_reach(&draft.spanning)?;
    search.fill_stock(&draft.spanning, effort / 5)?;
    let (mut best, mut style) = (search.complete(draft, USUAL_STYLE, u64::MAX)?, USUAL_STYLE);

    // The other half of the time is for checking and replaying the suite.
    let budget = task.budget.part(2);
    let steps: u64 = best.tests.iter().map(|test| test.len() as u64).sum();
    let (mut fresh_starts, mut fruitless) = (steps / 4, 0);
    while search.work < effort && fruitless < REPAIRS_PER_STEP * steps {
        if let Some(cut) = budget.cut(0) {
            return Ok((best, Some(cut)));
        }
        let (cost, is_fresh) = (task.cost_of(&best), fresh_starts > 0 && search.work < effort / 2);
        let found = if is_fresh {
            fresh_starts -= 1;
            let (draft, varied) = (empty_draft(task.machine, &mut search.random), vary(style, &mut search.random));
            search.complete(draft, varied, cost).inspect(|_| style = varied)
        } else {
            // A repair adds little, so it cannot count on later words to make use of that.
            let draft = damaged(task.machine, &best, &mut search.random);
            search.complete(draft, Style { counterpart_weight: 1.0, ending_weight: 0.0, ..style }, cost)
        };
        match found {
            Ok(suite) => best = suite,
            Err(Obstacle::TooLarge | Obstacle::TooDeep) => {}
            Err(Obstacle::Cut(cut)) => return Ok((best, Some(cut))),
        }
        fruitless = if is_fresh || task.cost_of(&best) < cost { 0 } else { fruitless + 1 };
    }
    Ok((best, None))
}

impl Search<'_> {
    fn fill_stock(&mut self, spanning: &[(State, Input)], effort: u64) -> Result<(), Cut> {
        let ((tree, routes), states) = (self.task.empty_tree(spanning), self.task.machine.states());
        for state in 0..states {
            self.task.budget.cut(0).map_or(Ok(()), Err)?;
            self.stock.push(identify::stock(&tree, &routes, state, effort / states as u64, &mut self.random));
        }
        self.work += tree.work.get();
        Ok(())
    }

    fn complete(&mut self, draft: Suite, style: Style, most_cost: u64) -> Result<Suite, Obstacle> {
        let Search { task, stock, random, .. } = self;
        let mut construction = Construction::new(task, stock, &draft.spanning, style, most_cost, random);
        let suite = construction.complete(draft);
        self.work += construction.tree.work.get();
        suite
    }
}

/// `style` with about half of its weights drawn anew.
fn vary(style: Style, random: &mut Random) -> Style {
    let mut draw = |old: f32, range| if random.random() { random.random_range(range) } else { old };
    Style {
        counterpart_weight: draw(style.counterpart_weight, 0.01..0.4),
        ending_weight: draw(style.ending_weight, 0.0..0.8),
        begun_bonus: draw(style.begun_bonus, -2.0..6.0),
        beam: Beam { restart_cost: draw(style.beam.restart_cost, 0.0..4.0), ..style.beam },
    }
}

/// No tests, and shortest access words, of which chance picks one for each state.
fn empty_draft(machine: &Machine, random: &mut Random) -> Suite {
    let mut is_reached = vec![false; machine.states()];
    is_reached[INITIAL] = true;
    let (mut spanning, mut level) = (Vec::new(), vec![INITIAL]);
    while !level.is_empty() {
        let leaving = |&source: &State| machine.leaving(source).iter().map(move |transition| (source, transition));
        let mut transitions: Vec<_> = level.iter().flat_map(leaving).collect();
        transitions.shuffle(random);
        transitions.retain(|(_, transition)| !std::mem::replace(&mut is_reached[transition.target], true));
        spanning.extend(transitions.iter().map(|(source, transition)| (*source, transition.input)));
        level = transitions.iter().map(|(_, transition)| transition.target).collect();
    }
    Suite { tests: Vec::new(), spanning, order: Vec::new() }
}

/// A copy of `suite`, which must have a test, with a few random changes of one kind.
fn damaged(machine: &Machine, suite: &Suite, random: &mut Random) -> Suite {
    let (mut draft, kind) = (suite.clone(), random.random_range(0..10));
    let Suite { tests, order, .. } = &mut draft;
    for _ in 0..random.random_range(1..=3) {
        let (one, other) = (below(tests.len(), random), below(tests.len(), random));
        let position = below(tests[one].len() + 1, random);
        match kind {
            0..=2 => tests[one].clear(),
            3..=4 => tests[one].truncate(position),
            5 => drop_loop(machine, &mut tests[one], position),
            6 if one != other => swap_ends(machine, tests, (one, position), other, random),
            7 if !order.is_empty() => {
                let moved = order.remove(below(order.len(), random));
                order.insert(below(order.len() + 1, random), moved);
            }
            _ => {
                for _ in 0..=tests.len() / 30 {
                    let test = below(tests.len(), random);
                    tests[test].pop();
                }
            }
        }
    }
    tests.retain(|test| !test.is_empty());
    draft
}

fn below(end: usize, random: &mut Random) -> usize {
    random.random_range(0..end)
}

/// The state before each input of `test`, and the last state.
fn states_along(machine: &Machine, test: &[Input]) -> Vec<State> {
    let mut states = vec![INITIAL];
    for &input in test {
        states.push(machine.after(states[states.len() - 1], input));
    }
    states
}

/// Takes out the inputs from `position` until the test is in the same state again, if it ever is.
fn drop_loop(machine: &Machine, test: &mut Word, position: usize) {
    let states = states_along(machine, test);
    if let Some(end) = (position + 1..states.len()).find(|&end| states[end] == states[position]) {
        test.drain(position..end);
    }
}

/// Exchanges the rest of one test, from a position on, with a rest of the `other` that begins in the same state.
fn swap_ends(
    machine: &Machine,
    tests: &mut [Word],
    (one, position): (usize, usize),
    other: usize,
    random: &mut Random,
) {
    let (state, states) = (states_along(machine, &tests[one])[position], states_along(machine, &tests[other]));
    let crossings: Vec<usize> = (0..states.len()).filter(|&crossing| states[crossing] == state).collect();
    if let Some(&crossing) = crossings.choose(random) {
        let (end, other_end) = (tests[one].split_off(position), tests[other].split_off(crossing));
        tests[one].extend(other_end);
        tests[other].extend(end);
    }
}
