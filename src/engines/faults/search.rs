//! Searches for a test that detects each fault, and proves harmless those that have none.
//!
//! One search of the model serves all faults: a fault is looked at only on the steps that involve it. Where it changes
//! such a step, a search of its own product begins, and goes on until that has rejoined the model. This takes each fault
//! to be dormant in every state of the model, which is more than it is. So a proof holds, but a test must be tried out.
//! A fault whose test fails that trial gets a search of its whole product.
//!
//! A system with choices may be in any subset of its states. Only whole sets tell which tests are sure to detect a fault,
//! but a proof needs each member only once. So a search for proofs takes the sets apart.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::alphabet::Alphabet;
use super::copies::{self, Copies};
use super::moves::Drift;
use super::simulator::{Detection, Pairs, Product, Simulator, Stimulus};
use crate::base::budget::Budget;
use crate::base::{OrderedMap, OrderedSet};
use crate::model::faults::FaultId;

/// The part of the model that is searched grows by this factor from round to round.
const GROWTH: usize = 4;
/// In each round, a fault's own search may have this many nodes for each of the model's, and a few more.
const NODES_PER_MODEL_NODE: usize = 4;
const FEWEST_NODES: usize = 256;
/// The search of a fault that can no longer be proved harmless ends after this many nodes.
const MOST_NODES_WITHOUT_PROOF: usize = 20_000;
/// An estimate of the memory that a node takes.
const NODE_BYTES: usize = 96;

/// How a node was first reached.
#[derive(Clone, Copy)]
enum Arrival {
    Root,
    FromModel(u32, Stimulus),
    FromOwn(u32, Stimulus),
}

/// What is known of one fault.
#[derive(Default)]
pub struct Progress {
    /// The best test so far, with how surely it detects the fault. Of two, one with no race is the better.
    pub witness: Option<(Detection, Vec<Stimulus>)>,
    /// The faulty system takes some input where the model does not say what happens.
    pub takes_unspecified_input: bool,
    /// Some part of its product has been left out.
    is_partial: bool,
    /// Whether its search begins at the root, and makes no use of the model's.
    is_on_its_own: bool,
    nodes: OrderedMap<Product, Arrival>,
    /// Each node with its rank. Those that begin later in the model rank a little lower, so no beginning starves.
    waiting: BinaryHeap<Reverse<(u32, u32)>>,
    expanded: usize,
}

pub struct FaultSearch<'a> {
    pub simulator: Simulator<'a>,
    pub alphabet: Alphabet,
    /// Every test begins with these stimuli.
    pub prefix: Vec<Stimulus>,
    budget: Budget,
    /// The products of the model with itself.
    model: OrderedMap<Product, Arrival>,
    waiting: VecDeque<u32>,
    is_expanded: Vec<bool>,
    expanded: usize,
    /// How many of the model's nodes this round expands.
    quota: usize,
    /// Some part of the model has been left out.
    is_partial: bool,
    /// A test on which the model itself goes wrong.
    pub model_error: Option<Vec<Stimulus>>,
    pub progress: IndexVec<FaultId, Progress>,
    /// The faults that are still sought.
    pub open: OrderedSet<FaultId>,
    pub is_open: IndexVec<FaultId, bool>,
    own_nodes: usize,
    pub takes_sets_apart: bool,
    /// Whether the model has been found in a set of states.
    has_choices: bool,
}

impl<'a> FaultSearch<'a> {
    pub fn new(
        simulator: Simulator<'a>,
        alphabet: Alphabet,
        prefix: Vec<Stimulus>,
        open: &[FaultId],
        budget: &Budget,
    ) -> Self {
        let faults = &simulator.faults().list;
        let mut search = FaultSearch {
            progress: faults.iter().map(|_| Progress::default()).collect(),
            is_open: faults.iter().map(|_| false).collect(),
            open: open.iter().copied().collect(),
            simulator,
            alphabet,
            prefix,
            budget: budget.clone(),
            model: OrderedMap::default(),
            waiting: VecDeque::new(),
            is_expanded: Vec::new(),
            expanded: 0,
            quota: 1,
            is_partial: false,
            model_error: None,
            own_nodes: 0,
            takes_sets_apart: false,
            has_choices: false,
        };
        open.iter().for_each(|&fault| search.is_open[fault] = true);

        let mut copies = Copies::default();
        let mut detected = Vec::new();
        for &stimulus in &search.prefix {
            detected.extend(copies.apply(&mut search.simulator, stimulus, |fault| search.is_open[fault]));
        }
        search.add_to_model(copies.model, Arrival::Root);
        for &fault in open.iter().filter(|&&fault| copies.product(fault) != Some(copies.model)) {
            search.go_it_alone(fault);
        }
        for (fault, _) in detected {
            search.try_test(fault, &search.prefix.clone());
        }
        search
    }

    /// Whether every state of the model has been tried with every stimulus.
    pub fn has_seen_the_model(&self) -> bool {
        let is_exact = !self.alphabet.has_sampled && self.simulator.faults().wide_nil.is_none();
        self.has_run_out_of_states() && !self.is_partial && is_exact
    }

    pub fn has_run_out_of_states(&self) -> bool {
        self.waiting.iter().all(|&node| self.is_expanded[node as usize])
    }

    pub fn expanded_states(&self) -> u64 {
        self.expanded as u64
    }

    pub fn is_deterministic(&self) -> bool {
        self.has_seen_the_model() && !self.has_choices
    }

    pub fn has_choices(&self) -> bool {
        self.has_choices
    }

    /// Whether every test has been tried on the fault.
    pub fn is_finished(&self, fault: FaultId) -> bool {
        let own = &self.progress[fault];
        self.is_open[fault] && own.waiting.is_empty() && !own.is_partial && self.has_seen_the_model()
    }

    pub fn is_harmless(&self, fault: FaultId) -> bool {
        self.progress[fault].witness.is_none() && self.is_finished(fault)
    }

    pub fn close(&mut self, fault: FaultId) {
        self.is_open[fault] = false;
        self.open.swap_remove(&fault);
        self.own_nodes -= std::mem::take(&mut self.progress[fault].nodes).len();
        self.progress[fault].waiting = BinaryHeap::new();
    }

    /// Stops seeking the faults that cannot be proved harmless any more.
    pub fn close_unprovable(&mut self) {
        for fault in self.open.clone() {
            if self.progress[fault].is_partial || self.progress[fault].witness.is_some() {
                self.close(fault);
            }
        }
    }

    /// Keeps `test` as the fault's witness if it detects the fault better than the last, and tells how well it does.
    pub fn try_test(&mut self, fault: FaultId, test: &[Stimulus]) -> Option<Detection> {
        let (detection, length) = copies::detection(&mut self.simulator, fault, test)?;
        let merit = |detection, test: &[Stimulus]| (detection, !test.iter().any(Stimulus::races));
        let witness = &mut self.progress[fault].witness;
        if witness.as_ref().is_none_or(|(earlier, own)| merit(*earlier, own) < merit(detection, &test[..length])) {
            *witness = Some((detection, test[..length].to_vec()));
        }
        if detection == Detection::Certain {
            self.close(fault);
        }
        Some(detection)
    }

    /// Has the states along `path`, which follows the prefix, searched before all others.
    pub fn prefer(&mut self, path: &[Stimulus]) {
        let mut node = 0;
        for &stimulus in path {
            let Some((&product, _)) = self.model.get_index(node as usize) else { return };
            let (next, _) = product.after(self.simulator.react(None, product.pairs, stimulus));
            let Some(reached) = self.add_to_model(next, Arrival::FromModel(node, stimulus)) else { return };
            node = reached;
            if !self.is_expanded[node as usize] {
                self.waiting.push_front(node);
            }
        }
    }

    /// Searches on until nothing is left to do, or the simulator's effort has reached `most_effort`.
    pub fn run(&mut self, most_effort: u64) {
        while !self.open.is_empty() {
            while self.expanded < self.quota && !self.open.is_empty() && !self.waiting.is_empty() {
                if self.must_stop(most_effort) {
                    return;
                }
                let node = self.waiting.pop_front().expect("it is not empty");
                self.expand_model(node);
            }

            let mut is_done = self.waiting.is_empty();
            for fault in self.open.clone() {
                while self.has_turn(fault) {
                    if self.must_stop(most_effort) {
                        return;
                    }
                    self.expand_own(fault);
                }
                is_done &= self.progress[fault].waiting.is_empty();
            }
            if is_done {
                return;
            }
            self.quota = self.quota.saturating_mul(GROWTH);
        }
    }

    pub fn bytes(&self) -> usize {
        self.simulator.bytes() + (self.model.len() + self.own_nodes) * NODE_BYTES
    }

    fn must_stop(&self, most_effort: u64) -> bool {
        self.simulator.effort() >= most_effort || self.model_error.is_some() || self.budget.cut(self.bytes()).is_some()
    }

    fn has_turn(&mut self, fault: FaultId) -> bool {
        let own = &mut self.progress[fault];
        if (own.is_partial || own.witness.is_some() || self.alphabet.has_sampled)
            && own.expanded >= MOST_NODES_WITHOUT_PROOF
        {
            own.is_partial |= !own.waiting.is_empty();
            own.waiting.clear();
        }
        !own.waiting.is_empty()
            && own.expanded < self.quota.saturating_mul(NODES_PER_MODEL_NODE).saturating_add(FEWEST_NODES)
    }

    fn add_to_model(&mut self, product: Product, arrival: Arrival) -> Option<u32> {
        if product.is_over() {
            return None;
        }
        // What a test can do after a run has escaped, it can also do where none has.
        let known = self.model.get_index_of(&Product { has_escaped: false, ..product });
        if let Some(node) = known.or_else(|| product.has_escaped.then(|| self.model.get_index_of(&product))?) {
            return Some(node as u32);
        }
        let node = self.model.insert_full(product, arrival).0 as u32;
        self.has_choices |= matches!(product.pairs, Pairs::Many(_));
        self.waiting.push_back(node);
        self.is_expanded.push(false);
        if self.simulator.drift(product.pairs) != Drift::Within && !self.simulator.faults().has_headroom {
            self.model_error = Some(self.path(None, arrival));
        }
        Some(node)
    }

    fn expand_model(&mut self, node: u32) {
        if std::mem::replace(&mut self.is_expanded[node as usize], true) {
            return;
        }
        self.expanded += 1;
        let (&product, _) = self.model.get_index(node as usize).expect("nodes are only added");
        let mut involved = Vec::new();
        for stimulus in self.alphabet.at(&mut self.simulator, product.pairs, true) {
            let (usual, arrival) =
                (self.simulator.react(None, product.pairs, stimulus), Arrival::FromModel(node, stimulus));
            self.is_partial |= usual.is_unknown;
            if usual.is_model_error {
                self.model_error = Some(self.path(None, arrival));
            }
            // With clocks nothing is proved here, so only the states that a safe test reaches are worth the effort.
            if !usual.escapes || self.simulator.timed.is_none() {
                self.has_choices |= matches!(usual.next, Pairs::Many(_));
                self.parts_of(product.after(usual).0).into_iter().for_each(|part| _ = self.add_to_model(part, arrival));
            }

            involved.clear();
            let is_sought = |fault: FaultId| self.is_open[fault] && !self.progress[fault].is_on_its_own;
            self.simulator.involved(product.pairs, stimulus, is_sought, &mut involved);
            for &fault in &involved {
                if usual.is_refused {
                    let known = &mut self.progress[fault].takes_unspecified_input;
                    *known = *known || self.simulator.takes(fault, product.pairs, stimulus);
                } else if let reaction = self.simulator.react(Some(fault), product.pairs, stimulus)
                    && reaction != usual
                {
                    self.progress[fault].is_partial |= reaction.is_unknown;
                    let rank = (self.progress[fault].nodes.len() + 1).ilog2();
                    self.reach(fault, product.after(reaction), arrival, rank);
                }
            }
        }
    }

    fn parts_of(&mut self, product: Product) -> SmallVec<[Product; 1]> {
        match product.pairs {
            Pairs::Many(_) if self.takes_sets_apart => {
                self.simulator.apart(product.pairs).into_iter().map(|pairs| Product { pairs, ..product }).collect()
            }
            _ => [product].into(),
        }
    }

    fn expand_own(&mut self, fault: FaultId) {
        let own = &mut self.progress[fault];
        let Reverse((rank, node)) = own.waiting.pop().expect("it has a turn");
        let (&product, _) = own.nodes.get_index(node as usize).expect("nodes are only added");
        let was_on_its_own = own.is_on_its_own;
        if !was_on_its_own && self.has_rejoined(product) {
            return;
        }
        self.progress[fault].expanded += 1;
        for stimulus in self.alphabet.at(&mut self.simulator, product.pairs, true) {
            let reaction = self.simulator.react(Some(fault), product.pairs, stimulus);
            let own = &mut self.progress[fault];
            own.is_partial |= reaction.is_unknown;
            if reaction.is_refused && !own.takes_unspecified_input {
                own.takes_unspecified_input = self.simulator.takes(fault, product.pairs, stimulus);
            }
            self.reach(fault, product.after(reaction), Arrival::FromOwn(node, stimulus), rank + 1);
            if !self.is_open[fault] || self.progress[fault].is_on_its_own != was_on_its_own {
                return;
            }
        }
    }

    #[inline]
    fn has_rejoined(&self, product: Product) -> bool {
        !matches!(product.pairs, Pairs::One { faulty, model } if faulty != model) && self.model.contains_key(&product)
    }

    fn reach(
        &mut self,
        fault: FaultId,
        (product, detection): (Product, Option<Detection>),
        arrival: Arrival,
        rank: u32,
    ) {
        let known = self.progress[fault].witness.as_ref().filter(|(_, test)| !test.iter().any(Stimulus::races));
        let known = known.map(|(detection, _)| *detection);
        if detection > known {
            let test = self.path(Some(fault), arrival);
            if self.try_test(fault, &test) < detection && self.is_open[fault] && !self.progress[fault].is_on_its_own {
                return self.go_it_alone(fault);
            }
            // A part has shown the fault, even if the whole set is too large to confirm that.
            self.progress[fault].is_partial |= self.takes_sets_apart;
        }
        if product.is_over() || (product.has_escaped && known.is_some()) || !self.is_open[fault] {
            return;
        }
        let parts = if self.progress[fault].witness.is_none() { self.parts_of(product) } else { [product].into() };
        parts.into_iter().for_each(|part| self.add_own(fault, part, arrival, rank));
    }

    fn add_own(&mut self, fault: FaultId, product: Product, arrival: Arrival, rank: u32) {
        if !self.progress[fault].is_on_its_own && self.has_rejoined(product) {
            return;
        }

        // A variable that drifts away from its range unseen would make the search endless.
        let (has_drifted, own) = (self.simulator.drift(product.pairs) == Drift::Far, &mut self.progress[fault]);
        let is_given_up = own.is_partial && own.expanded >= MOST_NODES_WITHOUT_PROOF;
        own.is_partial |= has_drifted;
        if !has_drifted
            && !is_given_up
            && let indexmap::map::Entry::Vacant(new) = own.nodes.entry(product)
        {
            own.waiting.push(Reverse((rank, new.insert_entry(arrival).index() as u32)));
            self.own_nodes += 1;
        }
    }

    fn go_it_alone(&mut self, fault: FaultId) {
        let (mut root, own) = (Product::BEFORE_START, &mut self.progress[fault]);
        self.own_nodes -= own.nodes.len();
        *own = Progress { witness: own.witness.take(), is_on_its_own: true, ..Progress::default() };
        for &stimulus in &self.prefix {
            let reaction = self.simulator.react(Some(fault), root.pairs, stimulus);
            own.is_partial |= reaction.is_unknown;
            (root, _) = root.after(reaction);
        }
        self.reach(fault, (root, None), Arrival::Root, 0);
    }

    /// The whole test that ends with `arrival`.
    fn path(&self, fault: Option<FaultId>, mut arrival: Arrival) -> Vec<Stimulus> {
        let mut backwards = Vec::new();
        loop {
            let (earlier, stimulus) = match (arrival, fault) {
                (Arrival::FromModel(node, stimulus), _) => (self.model[node as usize], stimulus),
                (Arrival::FromOwn(node, stimulus), Some(fault)) => {
                    (self.progress[fault].nodes[node as usize], stimulus)
                }
                _ => return self.prefix.iter().copied().chain(backwards.into_iter().rev()).collect(),
            };
            backwards.push(stimulus);
            arrival = earlier;
        }
    }
}
