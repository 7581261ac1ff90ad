//! The plain twins of the search for faults. One tries each fault on its own, with nothing shared. The other plays a
//! faulty system, one random choice at a time, against the real monitor.

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::alphabet::{Alphabet, FEW_VALUATIONS};
use super::copies::{self, Copies};
use super::equivalence::Prover;
use super::moves::{Kind, MessageId, Move, StateId};
use super::refinement;
use super::search::FaultSearch;
use super::simulator::{Detection, Product, Simulator, Stimulus};
use crate::api::coverage::Coverage;
use crate::api::options::Options;
use crate::base::budget::Budget;
use crate::base::{OrderedSet, Random, Set};
use crate::formats::trace::write::{self, Event};
use crate::model::faults::FaultId;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::{Bound, Constraint};
use crate::testing::models::pick;
use crate::testing::{cases, coverage};

/// A random model of three locations, with choices, steps of its own and refusals as chance has it.
fn model(random: &mut Random, is_timed: bool) -> String {
    let mut text = "initial = 'l0'\nfunctions = 'int next(int n) { return (n + 1) % 3; }'\n".to_owned();
    text += "inputs = { put = { n = '0..1' }, poke = {} }\noutputs = { show = { n = '0..2' }, beep = {}, no = {} }\n";
    text += if is_timed {
        "variables = { a = '0..2', x = 'clock' }\nlocation.l2.invariant = 'x <= 3'\n"
    } else {
        "variables.a = '0..2'\n"
    };
    let mut edge = |from: usize, to: usize, trigger: &str, guard: &str, random: &mut Random| {
        let reset = if is_timed && (to == 2 || random.random_bool(0.3)) { "x = 0;" } else { "" };
        let update = pick(random, &["", "a = next(a);", "a = 0;", "if (a < 2) a++;"]);
        let output = pick(random, &["", "emit beep;", "emit show(a);", "emit show(a); emit beep;"]);
        text += &format!(
            "[[edge]]\nfrom = 'l{from}'\nto = 'l{to}'\n{trigger}\nguard = '{guard}'\nupdate = '{reset}{update}{output}'\n"
        );
    };
    let guards: &[&str] =
        if is_timed { &["true", "a > 0", "x >= 2", "x < 1"] } else { &["true", "true", "a > 0", "a != 1"] };
    for from in 0..2 {
        edge(from, from + 1, "input = 'poke'", "true", random);
        for _ in 0..random.random_range(1..=2) {
            edge(from, random.random_range(0..3), "input = 'put'", pick(random, guards), random);
        }
    }
    for _ in 0..random.random_range(1..=2) {
        let guard = if is_timed { pick(random, &["x >= 1", "x >= 3"]) } else { "true" };
        edge(2, random.random_range(0..2), "", guard, random);
    }
    if random.random_bool(0.5) {
        text += "[[edge]]\nfrom = ['l0', 'l1']\ninput = '*'\nguard = 'else'\noutput = 'no'\n";
    }
    text
}

fn simulator(coverage: &Coverage) -> Simulator<'_> {
    Simulator::new(coverage.problem.faults.as_ref().unwrap(), coverage.semantics(), &Budget::unlimited())
}

/// The best that any test can do, by a search of the fault's whole product; `Err` if that is too large.
fn best_detection(simulator: &mut Simulator, fault: FaultId) -> Result<Option<Detection>, ()> {
    let mut alphabet = Alphabet::new(simulator, FEW_VALUATIONS);
    let (mut products, mut best, mut next) = (OrderedSet::from_iter([Product::BEFORE_START]), None, 0);
    while let Some(&product) = products.get_index(next).filter(|_| best != Some(Detection::Certain)) {
        for stimulus in alphabet.at(simulator, product.pairs, true) {
            let (after, detection) = product.after(simulator.react(Some(fault), product.pairs, stimulus));
            best = best.max(detection);
            products.extend((!after.is_over()).then_some(after));
        }
        next += 1;
        if next > 100 {
            return Err(());
        }
    }
    Ok(best)
}

/// A short search for all faults, and the faults that it or one of the provers finds harmless.
fn searched(coverage: &Coverage) -> (FaultSearch<'_>, Set<FaultId>) {
    let (simulator, budget) = (simulator(coverage), Budget::unlimited());
    let (faults, alphabet) = (simulator.faults(), Alphabet::new(&simulator, FEW_VALUATIONS));
    let all = Vec::from_iter(faults.list.indices());
    let mut search = FaultSearch::new(simulator, alphabet, Vec::new(), &all, &budget);
    search.run(100_000);

    let mut prover = Prover::new(faults, &budget);
    let mut harmless: Set<FaultId> =
        all.iter().copied().filter(|&fault| search.is_harmless(fault) || prover.prove(fault).is_some()).collect();
    if coverage.model().is_timed() {
        harmless.extend(refinement::refining(&mut search.simulator, &mut search.alphabet, all, &budget));
    }
    (search, harmless)
}

#[test]
fn the_shared_search_settles_each_fault_as_a_search_of_its_own_does() {
    let mut compared = [0; 3];
    for mut random in cases(6) {
        let coverage = coverage(&model(&mut random, false), "faults", &Options::default());
        let (mut search, _) = searched(&coverage);
        for fault in search.progress.indices() {
            let found = search.progress[fault].witness.as_ref().map(|(detection, _)| *detection);
            if (found == Some(Detection::Certain) || search.is_finished(fault))
                && let Ok(best) = best_detection(&mut search.simulator, fault)
            {
                assert_eq!(found, best, "{}", search.simulator.faults().list[fault].name);
                compared[best.map_or(2, |detection| detection as usize)] += 1;
            }
        }
    }
    assert!(compared.iter().all(|&count| count > 10), "{compared:?}");
}

/// Stimuli that the model is sure to allow, with a wait at the end.
fn safe_test(simulator: &mut Simulator, random: &mut Random) -> Vec<Stimulus> {
    let mut alphabet = Alphabet::new(simulator, FEW_VALUATIONS);
    let (mut product, mut test) = (Product::BEFORE_START, Vec::new());
    for _ in 0..12 {
        let stimuli = alphabet.at(simulator, product.pairs, false).into_iter();
        let Some(stimulus) =
            stimuli.filter(|&stimulus| !simulator.react(None, product.pairs, stimulus).escapes).choose(random)
        else {
            break;
        };
        (product, _) = product.after(simulator.react(None, product.pairs, stimulus));
        test.push(stimulus);
    }
    test.extend(simulator.timed.is_some().then_some(Stimulus::Wait(Time(TICK))));
    test
}

/// The system that is played acts only at multiples of this time.
const TICK: i64 = Time::TICKS_PER_UNIT / 4;

/// One faulty system with one clock.
struct Player<'r, 'a> {
    simulator: &'r mut Simulator<'a>,
    fault: FaultId,
    state: StateId,
    clock: i64,
    now: i64,
    events: Vec<Event>,
}

impl Player<'_, '_> {
    fn meets(&self, constraints: &[Constraint], later: i64) -> bool {
        let value = |clock| if clock == 0 { 0 } else { self.clock + later };
        constraints
            .iter()
            .all(|own| Bound::at_most(value(own.left) - value(own.right)) <= own.bound.scaled(Time::TICKS_PER_UNIT))
    }

    fn keeps_its_invariant(&mut self, later: i64) -> bool {
        let invariant = self.simulator.moves.context(Some(self.fault), self.state).invariant;
        self.meets(&invariant, later)
    }

    fn options(&mut self, input: Option<MessageId>) -> Vec<Move> {
        let is_overdue = self.simulator.timed.is_some() && !self.keeps_its_invariant(0);
        let all = self.simulator.moves.of_system(Some(self.fault), self.state, input).unwrap();
        let is_enabled = |made: &Move| {
            let clocks = self.simulator.moves.clocks(*made);
            let loses = clocks
                .yields_to
                .iter()
                .any(|other| self.meets(&other.guard, 0) && !other.except.iter().any(|guard| self.meets(guard, 0)));
            self.meets(&clocks.guard, 0) && (is_overdue || self.meets(&clocks.arrival, 0)) && !loses
        };
        all.into_iter().filter(is_enabled).collect()
    }

    fn note(&mut self, event: Event) {
        self.events.push(if self.simulator.timed.is_some() { event.at(Time(self.now)) } else { event });
    }

    fn note_message(&mut self, message: MessageId) {
        self.note(write::message_event(&self.simulator.written.model, &self.simulator.moves.messages[message.index()]));
    }

    fn make(&mut self, made: Move) {
        if made.kind == Kind::Crash {
            self.note(Event::output("crash"));
        }
        let mut outputs = made.outputs;
        while let Some((first, rest)) = self.simulator.moves.split(outputs) {
            self.note_message(first);
            outputs = rest;
        }
        let reset = self.simulator.moves.clocks(made).resets.last();
        (self.state, self.clock) = (made.target, reset.map_or(self.clock, |reset| reset.offset * Time::TICKS_PER_UNIT));
    }

    /// Makes own moves: all of them without clocks, and otherwise those that are due and perhaps others. False if they
    /// go on and on.
    fn run_on(&mut self, random: &mut Random) -> bool {
        for _ in 0..40 {
            let may_wait = self.simulator.timed.is_some() && self.keeps_its_invariant(1) && random.random_bool(0.8);
            let Some(&made) = self.options(None).choose(random).filter(|_| !may_wait) else { return true };
            self.make(made);
        }
        false
    }

    fn play(mut self, test: &[Stimulus], random: &mut Random) -> Option<Vec<Event>> {
        for &stimulus in test {
            match stimulus {
                Stimulus::Start { .. } => {}
                Stimulus::Input { message, .. } => {
                    self.note_message(message);
                    self.options(Some(message)).choose(random).into_iter().for_each(|&made| self.make(made));
                }
                Stimulus::Wait(time) => {
                    for _ in 0..time.0 / TICK {
                        self.run_on(random).then_some(())?;
                        (self.clock, self.now) = (self.clock + TICK, self.now + TICK);
                    }
                }
            }
            if self.simulator.timed.is_none() {
                self.run_on(random).then_some(())?;
                self.note(Event::quiet());
            }
        }
        self.run_on(random).then_some(())?;
        self.note(Event::quiet());
        Some(self.events)
    }
}

/// Whether a random run of the faulty system passes `test`; `None` if the run does not end.
fn passes(
    judge: &Coverage,
    simulator: &mut Simulator,
    fault: FaultId,
    test: &[Stimulus],
    random: &mut Random,
) -> Option<bool> {
    let state = simulator.moves.widened(simulator.written, &simulator.written.initial_state());
    let events = Player { simulator, fault, state, clock: 0, now: 0, events: Vec::new() }.play(test, random)?;
    let mut monitor = judge.monitor().unwrap();
    let verdict = events.iter().find_map(|event| monitor.observe(event).unwrap());
    Some(verdict.is_none())
}

fn compare_with_the_monitor(is_timed: bool, count: u64) {
    let (mut certain, mut harmless) = (0, 0);
    for mut random in cases(count) {
        let text = model(&mut random, is_timed);
        let options = Options { threads: Some(1), ..Options::default() };
        let (coverage, judge) = (coverage(&text, "faults", &options), coverage(&text, "locations", &options));
        let (FaultSearch { mut simulator, .. }, proved) = searched(&coverage);
        for _ in 0..3 {
            let test = safe_test(&mut simulator, &mut random);
            let mut copies = Copies::default();
            let found =
                Vec::from_iter(test.iter().flat_map(|&stimulus| copies.apply(&mut simulator, stimulus, |_| true)));
            for fault in simulator.faults().list.indices() {
                let name = format!("{} on {:?}", simulator.faults().list[fault].name, simulator.spelt_out(&test));
                let detection = found.iter().filter(|(own, _)| *own == fault).map(|&(_, detection)| detection).max();
                assert_eq!(
                    detection,
                    copies::detection(&mut simulator, fault, &test).map(|(found, _)| found),
                    "{name}"
                );

                let is_harmless = proved.contains(&fault);
                assert!(!is_harmless || detection.is_none(), "{name}");
                let Some(passes) = passes(&judge, &mut simulator, fault, &test, &mut random) else { continue };
                assert!(!passes || detection != Some(Detection::Certain), "{name} passes");
                assert!(passes || !is_harmless, "{name} fails");
                // With clocks, not every possible detection is found.
                assert!(passes || detection.is_some() || is_timed, "{name} fails unforeseen");
                certain += usize::from(detection == Some(Detection::Certain));
                harmless += usize::from(is_harmless);
            }
        }
    }
    assert!(certain > 50 && harmless > 5, "{certain} {harmless}");
}

#[test]
fn a_covered_fault_fails_the_test_and_a_harmless_one_passes() {
    compare_with_the_monitor(false, 4);
}

#[test]
fn with_clocks_too_a_covered_fault_fails_the_test_and_a_harmless_one_passes() {
    compare_with_the_monitor(true, 3);
}

#[test]
fn a_search_that_takes_sets_apart_proves_harmless_only_what_no_test_detects() {
    let mut proofs = 0;
    for mut random in cases(6) {
        let coverage = coverage(&model(&mut random, false), "faults", &Options::default());
        let (simulator, budget) = (simulator(&coverage), Budget::unlimited());
        let (all, alphabet) =
            (Vec::from_iter(simulator.faults().list.indices()), Alphabet::new(&simulator, FEW_VALUATIONS));
        let mut search = FaultSearch::new(simulator, alphabet, Vec::new(), &all, &budget);
        search.takes_sets_apart = true;
        search.run(100_000);
        for fault in all {
            if search.is_harmless(fault)
                && let Ok(best) = best_detection(&mut search.simulator, fault)
            {
                assert_eq!(best, None, "{}", search.simulator.faults().list[fault].name);
                proofs += usize::from(search.has_choices());
            }
        }
    }
    assert!(proofs > 0);
}

#[test]
fn a_harmless_fault_is_proved_so_though_the_system_may_be_in_any_subset_of_its_states() {
    let model = "variables = { bits = '0..63', spare = 'bool' }\ninputs = { a = {}, b = {} }\noutputs = { zero = {}, one = {} }\n\
                 edge = [{ input = 'a', update = 'bits = bits * 2 % 64; spare = true', output = 'zero' },\n\
                         { input = 'a', update = 'bits = (bits * 2 + 1) % 64', output = 'one' },\n\
                         { input = 'b', update = 'bits = (bits + 5) % 64', output = 'zero' }]";
    let coverage = coverage(model, "faults", &Options::default());
    let (simulator, budget) = (simulator(&coverage), Budget::unlimited());
    let (faults, alphabet) = (simulator.faults(), Alphabet::new(&simulator, FEW_VALUATIONS));
    let hidden = faults.list.position(|fault| fault.name.contains("spare")).unwrap();
    let mut search = FaultSearch::new(simulator, alphabet, Vec::new(), &[hidden], &budget);
    search.takes_sets_apart = true;
    search.run(1_000_000);
    assert!(search.is_harmless(hidden));
}
