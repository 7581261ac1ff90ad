//! Completes a suite by taking, again and again, the continuation that detects the most faults for each step.

use std::rc::Rc;

use index_vec::IndexVec;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use crate::base::budget::{Budget, Cut};
use crate::base::{Map, OrderedMap, OrderedSet, Random};
use crate::engines::faults::alphabet::{Alphabet, FEW_VALUATIONS};
use crate::engines::faults::copies::Copies;
use crate::engines::faults::simulator::{Detection, Product, Simulator, Stimuli, Stimulus};
use crate::engines::portfolio::{FaultFindings, Finding};
use crate::generate::plan::Planner;
use crate::model::faults::FaultId;

/// The continuations that are compared for one choice: for faults that have diverged, and for those that are dormant.
const MOST_OF_DIVERGED: usize = 6;
const MOST_OF_DORMANT: usize = 24;
/// Of the faults that one step wakes, this many get a continuation of their own.
const MOST_FOR_ONE_STEP: usize = 3;
/// Dormant faults are sought up to this many steps beyond the nearest.
const STEPS_PAST_THE_NEAREST: usize = 2;
/// The effort of one search: for a step that wakes a fault, and for a way to detect one that has diverged.
const WAKING_EFFORT: u64 = 200_000;
const DETECTING_EFFORT: u64 = 20_000;

#[derive(Clone)]
pub struct Test {
    pub stimuli: Vec<Stimulus>,
    /// The model's product after each of them.
    pub states: Vec<Product>,
    /// The faults that it detects, in order, each with the number of stimuli that this takes.
    pub detections: Vec<(FaultId, usize)>,
}

struct Goal {
    detection: Detection,
    witness: Vec<Stimulus>,
}

type Path = Rc<[Stimulus]>;

pub struct Greedy<'a> {
    pub simulator: Simulator<'a>,
    pub random: Random,
    /// Every test begins with these stimuli.
    pub prefix: Vec<Stimulus>,
    /// The limit that has left a suite without some of its faults.
    pub cut: Option<Cut>,
    alphabet: Alphabet,
    reset_cost: u64,
    budget: &'a Budget,
    goals: IndexVec<FaultId, Option<Goal>>,
    /// The faults that the suite at hand has yet to detect.
    is_open: IndexVec<FaultId, bool>,
    /// A fault counts as the length of its witness to this power, so that a round can go for the deep ones first.
    depth_power: i32,
    /// The safe stimuli in each of the model's products, each with where it leads.
    arcs: Map<Product, Rc<[(Stimulus, Product)]>>,
    /// For a fault and its product, a shortest way to detect it, if one is near.
    endings: Map<(FaultId, Product), Option<Path>>,
}

impl<'a> Greedy<'a> {
    pub fn new(
        mut simulator: Simulator<'a>,
        findings: &FaultFindings,
        prefix: &Stimuli,
        planner: Planner,
        budget: &'a Budget,
    ) -> Self {
        let mut numbered =
            |stimuli: &Stimuli| Vec::from_iter(stimuli.iter().map(|stimulus| simulator.numbered(stimulus)));
        let goal = |finding: &Finding| match finding {
            Finding::Detectable(detection, witness) => Some(Goal { detection: *detection, witness: numbered(witness) }),
            _ => None,
        };
        Greedy {
            goals: findings.of.iter().map(goal).collect(),
            prefix: if prefix.is_empty() { vec![Stimulus::START] } else { numbered(prefix) },
            alphabet: Alphabet::new(&simulator, FEW_VALUATIONS),
            simulator,
            random: Random::seed_from_u64(planner.seed),
            cut: None,
            reset_cost: planner.reset_cost.into(),
            budget,
            is_open: IndexVec::new(),
            depth_power: 0,
            arcs: Map::default(),
            endings: Map::default(),
        }
    }

    /// A test's start is no step, and takes the place of its reset.
    pub fn cost(&self, tests: &[Test]) -> u64 {
        tests.iter().map(|test| self.reset_cost + steps(&test.stimuli) as u64).sum()
    }

    fn is_met(&self, (fault, detection): (FaultId, Detection)) -> bool {
        self.goals[fault].as_ref().is_some_and(|goal| detection >= goal.detection)
    }

    /// The test with these stimuli, with all that it detects.
    pub fn tried(&mut self, stimuli: Vec<Stimulus>) -> Test {
        let (mut copies, mut states, mut detections) = (Copies::default(), Vec::new(), OrderedMap::default());
        for (length, &stimulus) in (1..).zip(&stimuli) {
            let detected = copies.apply(&mut self.simulator, stimulus, |fault| self.goals[fault].is_some());
            for (fault, _) in detected.into_iter().filter(|&found| self.is_met(found)) {
                detections.entry(fault).or_insert(length.max(self.prefix.len()));
            }
            states.push(copies.model);
        }
        Test { stimuli, states, detections: detections.into_iter().collect() }
    }

    /// Extends the last of `tests`, and adds more, until every goal is met.
    pub fn complete(&mut self, mut tests: Vec<Test>, round: u32) -> Vec<Test> {
        self.depth_power = [2, 0, 1].get(round as usize).copied().unwrap_or_else(|| self.random.random_range(0..=2));
        self.is_open = self.goals.iter().map(Option::is_some).collect();
        tests.iter().flat_map(|test| &test.detections).for_each(|&(fault, _)| self.is_open[fault] = false);
        let mut deepest_last = Vec::from_iter(self.goals.indices().filter(|&fault| self.is_open[fault]));
        deepest_last.sort_by_key(|&fault| self.goals[fault].as_ref().map(|goal| goal.witness.len()));

        let mut start = self.copies_after(&self.prefix.clone()).0;
        let mut current = tests.pop().map(|test| (self.copies_after(&test.stimuli).0, test.stimuli));
        while let Some(&deepest) = deepest_last.last() {
            self.cut = self.budget.cut(self.simulator.bytes());
            if self.cut.is_some() {
                break;
            } else if !self.is_open[deepest] {
                deepest_last.pop();
                continue;
            }

            let onward = current.as_mut().and_then(|(copies, _)| self.best_continuation(copies, 0, None));
            let witness = self.goals[deepest]
                .as_ref()
                .map(|goal| goal.witness[self.prefix.len().min(goal.witness.len())..].into());
            let afresh =
                self.best_continuation(&mut start, self.reset_cost + steps(&self.prefix) as u64, witness.clone());
            let path = match (onward, afresh) {
                (Some((gain, path)), afresh) if afresh.as_ref().is_none_or(|(other, _)| gain >= *other) => path,
                (_, afresh) => {
                    tests.extend(current.take().map(|(_, stimuli)| self.tried(stimuli)));
                    let (copies, detected) = self.copies_after(&self.prefix.clone());
                    detected.into_iter().for_each(|fault| self.is_open[fault] = false);
                    current = Some((copies, self.prefix.clone()));
                    // The prefix alone detects the fault. Should even its witness fail to, it must not hold up the rest.
                    self.is_open[deepest] &= afresh.is_some();
                    afresh.map_or(Path::default(), |(_, path)| path)
                }
            };

            let (copies, stimuli) = current.as_mut().expect("a test has begun");
            stimuli.extend_from_slice(&path);
            for (fault, _) in self.follow(copies, &path) {
                self.is_open[fault] = false;
            }
        }
        tests.extend(current.map(|(_, stimuli)| self.tried(stimuli)));
        tests
    }

    fn copies_after(&mut self, stimuli: &[Stimulus]) -> (Copies, Vec<FaultId>) {
        let mut copies = Copies::default();
        let detected = self.follow(&mut copies, stimuli).into_iter().map(|(fault, _)| fault).collect();
        (copies, detected)
    }

    /// The open faults that `path` detects from `copies`, each with the number of stimuli that this takes.
    fn follow(&mut self, copies: &mut Copies, path: &[Stimulus]) -> OrderedMap<FaultId, usize> {
        let mut detections = OrderedMap::default();
        for (length, &stimulus) in (1..).zip(path) {
            let detected = copies.apply(&mut self.simulator, stimulus, |fault| self.is_open[fault]);
            for (fault, _) in detected.into_iter().filter(|&found| self.is_met(found)) {
                detections.entry(fault).or_insert(length);
            }
        }
        detections
    }

    /// The path from `copies` that detects the most for each step, with that figure. Getting there costs `before`.
    fn best_continuation(&mut self, copies: &mut Copies, before: u64, witness: Option<Path>) -> Option<(f64, Path)> {
        copies.retain(|fault| self.is_open[fault]);
        let mut candidates = OrderedSet::from_iter(witness);
        for (fault, product) in
            Vec::from_iter(copies.diverged.choose_multiple(&mut self.random, MOST_OF_DIVERGED).copied())
        {
            candidates.extend(self.ending(fault, product));
        }
        self.add_wakings(copies, &mut candidates);

        let mut best: Option<(f64, Path)> = None;
        for path in candidates {
            // A little noise varies the rounds.
            let (noise, mut worth) = (self.random.random_range(1.0..1.1), 0.0);
            let detections = self.follow(&mut copies.clone(), &path);
            for (fault, length) in detections {
                worth +=
                    self.goals[fault].as_ref().map_or(0.0, |goal| (goal.witness.len() as f64).powi(self.depth_power));
                let steps = (before + steps(&path[..length]) as u64).max(1) as f64;
                let gain = noise * worth / (steps + waiting(&path[..length]));
                if best.as_ref().is_none_or(|(other, _)| gain > *other) {
                    best = Some((gain, path[..length].into()));
                }
            }
        }
        best
    }

    fn arcs(&mut self, from: Product) -> Rc<[(Stimulus, Product)]> {
        let (alphabet, simulator) = (&mut self.alphabet, &mut self.simulator);
        let arcs = self.arcs.entry(from).or_insert_with(|| {
            let reactions = alphabet
                .at(simulator, from.pairs, false)
                .into_iter()
                .map(|stimulus| (stimulus, simulator.react(None, from.pairs, stimulus)));
            reactions
                .filter(|(_, reaction)| !reaction.escapes)
                .map(|(stimulus, reaction)| (stimulus, from.after(reaction).0))
                .collect()
        });
        arcs.clone()
    }

    /// Adds paths that go to a near step which wakes an open fault, and then on to detect it.
    fn add_wakings(&mut self, copies: &Copies, candidates: &mut OrderedSet<Path>) {
        let (mut tree, mut involved) = (Tree::new(copies.model), Vec::new());
        let (enough, most_effort) = (candidates.len() + MOST_OF_DORMANT, self.simulator.effort() + WAKING_EFFORT);
        let (mut node, mut farthest) = (0, usize::MAX);
        while let Some((product, depth)) = tree.node(node).filter(|&(_, depth)| depth <= farthest) {
            if candidates.len() >= enough || self.simulator.effort() >= most_effort {
                return;
            }
            let arcs = self.arcs(product);
            self.simulator.add_effort(arcs.len());
            // Starting at a random arc varies the paths among those that are equally short.
            let first = self.random.random_range(0..arcs.len().max(1));
            for &(stimulus, next) in arcs[first..].iter().chain(&arcs[..first]) {
                tree.reach(node, stimulus, next);
                involved.clear();
                let is_dormant = |fault| self.is_open[fault] && copies.product(fault) == Some(copies.model);
                self.simulator.involved(product.pairs, stimulus, is_dormant, &mut involved);
                involved.shuffle(&mut self.random);

                let mut endings = Vec::new();
                for &fault in &involved {
                    endings.extend(match product.after(self.simulator.remembered(fault, product.pairs, stimulus)) {
                        (_, Some(detection)) if self.is_met((fault, detection)) => Some(Path::default()),
                        (woken, _) if woken != next => self.ending(fault, woken),
                        _ => None,
                    });
                    if endings.len() == MOST_FOR_ONE_STEP {
                        break;
                    }
                }
                for ending in endings {
                    candidates.insert([&tree.path(node)[..], &[stimulus], &ending].concat().into());
                    farthest = farthest.min(depth + STEPS_PAST_THE_NEAREST);
                }
            }
            node += 1;
        }
    }

    fn ending(&mut self, fault: FaultId, from: Product) -> Option<Path> {
        if let Some(known) = self.endings.get(&(fault, from)) {
            return known.clone();
        }
        let found = self.search_ending(fault, from);
        self.endings.insert((fault, from), found.clone());
        found
    }

    fn search_ending(&mut self, fault: FaultId, from: Product) -> Option<Path> {
        let (mut tree, most_effort) = (Tree::new(from), self.simulator.effort() + DETECTING_EFFORT);
        for node in 0.. {
            let (product, _) = tree.node(node).filter(|_| self.simulator.effort() < most_effort)?;
            let mut stimuli = self.alphabet.at(&mut self.simulator, product.pairs, false);
            stimuli.shuffle(&mut self.random);
            stimuli.sort_by_key(|stimulus| stimulus.delay().0);
            for stimulus in stimuli {
                let reaction = self.simulator.react(Some(fault), product.pairs, stimulus);
                match product.after(reaction) {
                    _ if reaction.escapes => {}
                    (_, Some(detection)) if self.is_met((fault, detection)) => {
                        return Some([tree.path(node), vec![stimulus]].concat().into());
                    }
                    (next, _) => tree.reach(node, stimulus, next),
                }
            }
        }
        None
    }
}

/// Only an input is sure to be a step.
fn steps(stimuli: &[Stimulus]) -> usize {
    stimuli.iter().filter(|stimulus| matches!(stimulus, Stimulus::Input { .. })).count()
}

/// Waits are free in a suite's cost, but not to the tester. So they count as a part of a step, and long ones more.
fn waiting(stimuli: &[Stimulus]) -> f64 {
    let units = stimuli.iter().map(|stimulus| stimulus.delay().units());
    units.sum::<f64>().ln_1p() / 3.0
}

/// A breadth-first tree of products: each with its depth, and with its parent and the stimulus from there.
struct Tree(OrderedMap<Product, (usize, Option<(usize, Stimulus)>)>);

impl Tree {
    fn new(root: Product) -> Self {
        Tree(OrderedMap::from_iter([(root, (0, None))]))
    }

    fn node(&self, node: usize) -> Option<(Product, usize)> {
        self.0.get_index(node).map(|(product, (depth, _))| (*product, *depth))
    }

    fn reach(&mut self, parent: usize, stimulus: Stimulus, product: Product) {
        let depth = self.0[parent].0 + 1;
        if !product.is_over() {
            self.0.entry(product).or_insert((depth, Some((parent, stimulus))));
        }
    }

    fn path(&self, node: usize) -> Vec<Stimulus> {
        let arrivals = std::iter::successors(self.0[node].1, |&(parent, _)| self.0[parent].1);
        let mut path = Vec::from_iter(arrivals.map(|(_, stimulus)| stimulus));
        path.reverse();
        path
    }
}
