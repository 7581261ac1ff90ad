//! Compares complete suites, and the check of their conditions, with a search for wrong machines that tries them all.

use rand::Rng;

use super::check::{check, is_minimised};
use super::machine::{INITIAL, Input, Machine, State, Transition, Word};
use super::shorten::shortest;
use super::task::{Obstacle, Task};
use crate::base::budget::Budget;
use crate::base::{Map, Random, reachable};
use crate::testing::cases;

/// Each transition is missing with the probability `gaps`. Some states may be equivalent.
fn random_machine(states: usize, inputs: Input, gaps: f64, random: &mut Random) -> Machine {
    let outputs = random.random_range(2..=3);
    let mut rows = vec![Vec::new(); states];
    for (state, input) in (0..states).flat_map(|state| (0..inputs).map(move |input| (state, input))) {
        let (output, target) = (random.random_range(0..outputs), random.random_range(0..states));
        rows[state].extend((!random.random_bool(gaps)).then_some(Transition { input, output, target }));
    }
    let reached = reachable([INITIAL], |state| rows[state].iter().map(|own| own.target).collect::<Vec<_>>());
    let renumbered = |own: &Transition| Transition { target: reached.get_index_of(&own.target).unwrap(), ..*own };
    Machine::new(reached.iter().map(|&state| rows[state].iter().map(renumbered).collect()).collect())
}

/// Builds systems transition by transition, as the tests need them.
struct Adversary<'a> {
    machine: &'a Machine,
    tests: &'a [Word],
    most_states: usize,
    moves: Map<(State, Input), (u32, State)>,
    /// How many more systems may be tried. A few partial machines allow millions.
    tries: u32,
}

impl Adversary<'_> {
    /// Whether the `moves`, among `used` states, are part of a wrong system that passes every test.
    fn escapes(&mut self, used: usize) -> bool {
        let Some(tries) = self.tries.checked_sub(1) else { return false };
        self.tries = tries;
        let mut gaps = Vec::new();
        for test in self.tests {
            let (mut ours, mut theirs) = (INITIAL, INITIAL);
            for (depth, &input) in test.iter().enumerate() {
                let wanted = self.machine.step(ours, input).unwrap();
                match self.moves.get(&(theirs, input)) {
                    Some(&(output, target)) if output == wanted.output => (ours, theirs) = (wanted.target, target),
                    Some(_) => return false,
                    None => {
                        gaps.push((depth, theirs, input, wanted.output));
                        break;
                    }
                }
            }
        }
        let Some((_, state, input, output)) = gaps.into_iter().min() else { return !self.is_surely_right() };
        let escapes = (0..self.most_states.min(used + 1)).any(|target| {
            self.moves.insert((state, input), (output, target));
            self.escapes(used.max(target + 1))
        });
        self.moves.remove(&(state, input));
        escapes
    }

    /// A move that no test has needed could have any output.
    fn is_surely_right(&self) -> bool {
        let mut is_right = true;
        reachable([(INITIAL, INITIAL)], |(ours, theirs)| {
            let mut pairs = Vec::new();
            for wanted in self.machine.leaving(ours) {
                match self.moves.get(&(theirs, wanted.input)) {
                    Some(&(output, target)) if output == wanted.output => pairs.push((wanted.target, target)),
                    _ => is_right = false,
                }
            }
            pairs
        });
        is_right
    }
}

/// `None` if there are too many systems to try.
fn lets_a_wrong_machine_pass(machine: &Machine, tests: &[Word], most_states: u64) -> Option<bool> {
    let mut adversary =
        Adversary { machine, tests, most_states: most_states as usize, moves: Map::default(), tries: 3_000 };
    Some(adversary.escapes(1)).filter(|&escapes| escapes || adversary.tries > 0)
}

#[test]
fn no_wrong_machine_passes_a_suite_that_the_check_accepts() {
    let budget = Budget::unlimited();
    let (mut settled, mut with_compatible_states, mut non_minimal, mut caught) = ([0; 3], 0, 0, 0);
    for mut random in cases(250) {
        let extra_states = random.random_range(0..=2);
        let states = random.random_range(2..=5 - extra_states as usize);
        let gaps = [0.0, 0.15, 0.3][random.random_range(0..3)];
        let machine = random_machine(states, random.random_range(2..=3), gaps, &mut random);
        let minimal = machine.quotient(&machine.classes(usize::MAX, &budget).unwrap());
        assert!(is_minimised(&machine, &minimal), "{machine:?}");

        let task = Task::new(&minimal, extra_states, random.random_range(0..4), 400, &budget).unwrap();
        let mut suite = match shortest(&task, random.random(), 5_000) {
            Ok((suite, _)) => suite,
            Err(Obstacle::TooLarge | Obstacle::TooDeep) => continue,
            Err(Obstacle::Cut(cut)) => panic!("{cut}"),
        };
        assert_eq!(check(&task, &suite, &budget), Ok(true), "{machine:?} {suite:?}");
        let escapes = |tests: &[Word]| lets_a_wrong_machine_pass(&machine, tests, task.most_states);
        let Some(is_incomplete) = escapes(&suite.tests) else { continue };
        assert!(!is_incomplete, "{machine:?} {suite:?}");
        settled[extra_states as usize] += 1;
        with_compatible_states += usize::from(task.separation.compatible_pair().is_some());
        non_minimal += usize::from(minimal.states() < machine.states());

        // The check must be sound for suites that the construction would not make, so it gets ever shorter ones.
        for test in 0..suite.tests.len().min(8) {
            while let Some(last) = suite.tests[test].pop() {
                if check(&task, &suite, &budget) == Ok(false) {
                    caught += usize::from(test == 0 && escapes(&suite.tests) == Some(true));
                    suite.tests[test].push(last);
                    break;
                }
            }
        }
        assert_ne!(escapes(&suite.tests), Some(true), "{machine:?} {suite:?}");
    }
    println!("settled: {settled:?}, {with_compatible_states} with compatible states, {non_minimal} not minimal");
    assert!(settled.into_iter().chain([with_compatible_states, non_minimal, caught]).all(|count| count > 0));
}
