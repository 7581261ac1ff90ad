//! The product of a faulty system and the model, as a deterministic machine whose letters are a tester's stimuli.

use std::sync::Arc;

use super::moves::{Drift, MessageId, Moves, StateId};
use super::timed::Timed;
use super::untimed::{self, Untimed};
use super::{Faults, Site};
use crate::base::Map;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::faults::FaultId;
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;
use crate::semantics::names::{Holders, Slot};
use crate::semantics::step::{self, Message, Step};

/// What a tester does. An input is a `Message` outside a simulator, and a number within one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stimulus<M = MessageId> {
    /// If a stimulus `races`, the next one does not wait until the system has fallen silent.
    Start {
        races: bool,
    },
    Input {
        message: M,
        races: bool,
    },
    Wait(Time),
}

/// A test without its expected outputs.
pub type Stimuli = Vec<Stimulus<Message>>;

/// A reaction without a fault, and the sites that it depends on. The faults at all other sites share it.
type SharedReaction = (Reaction, Arc<[Site]>);

impl<M> Stimulus<M> {
    pub const START: Self = Stimulus::Start { races: false };

    pub fn input(message: M) -> Self {
        Stimulus::Input { message, races: false }
    }

    pub fn delay(&self) -> Time {
        if let Stimulus::Wait(time) = self { *time } else { Time::default() }
    }

    pub fn races(&self) -> bool {
        matches!(self, Stimulus::Start { races: true } | Stimulus::Input { races: true, .. })
    }

    /// The same stimulus, after which the tester does not wait.
    pub fn racing(self) -> Self {
        match self {
            Stimulus::Start { .. } => Stimulus::Start { races: true },
            Stimulus::Input { message, .. } => Stimulus::Input { message, races: true },
            wait => wait,
        }
    }

    fn map<N>(self, change: impl FnOnce(M) -> N) -> Stimulus<N> {
        match self {
            Stimulus::Start { races } => Stimulus::Start { races },
            Stimulus::Input { message, races } => Stimulus::Input { message: change(message), races },
            Stimulus::Wait(time) => Stimulus::Wait(time),
        }
    }
}

/// The stimuli of a test that takes `steps`, which have their times if the model has clocks.
pub fn stimuli_of(semantics: &Semantics, steps: &[Step]) -> Stimuli {
    let (mut stimuli, mut now) = (vec![Stimulus::START], Time::default());
    for step in steps {
        let at = step.timing.at.unwrap_or(now);
        stimuli.extend((at > now).then(|| Stimulus::Wait(Time(at.0 - now.0))));
        stimuli.extend(step::input(&semantics.model, &step.choice).map(Stimulus::input));
        now = at;
    }
    stimuli
}

/// The runs of a faulty system that a test has not told from the model so far, each with the model's runs that show the
/// same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pairs {
    BeforeStart,
    #[default]
    None,
    One {
        faulty: StateId,
        model: StateId,
    },
    /// The number of a set that is kept elsewhere.
    Many(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reaction {
    pub next: Pairs,
    /// Some run shows what the model forbids.
    pub shows: bool,
    /// Some run can no longer fail the test: it got an input that the model does not allow, for example.
    pub escapes: bool,
    /// The model allows the input in none of its states.
    pub is_refused: bool,
    /// Some run meets a model error. It then shows that too.
    pub is_model_error: bool,
    /// A limit was reached, so that nothing is known.
    pub is_unknown: bool,
}

/// How sure it is that a test detects a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detection {
    Possible,
    Certain,
}

/// A state of the product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub pairs: Pairs,
    pub has_escaped: bool,
}

impl Product {
    pub const BEFORE_START: Product = Product { pairs: Pairs::BeforeStart, has_escaped: false };

    pub fn is_over(self) -> bool {
        self.pairs == Pairs::None
    }

    #[inline]
    pub fn after(self, reaction: Reaction) -> (Product, Option<Detection>) {
        let next = Product { pairs: reaction.next, has_escaped: self.has_escaped || reaction.escapes };
        let detection = if next.is_over() && !next.has_escaped { Detection::Certain } else { Detection::Possible };
        (next, reaction.shows.then_some(detection))
    }
}

pub struct Simulator<'a> {
    pub written: &'a Semantics,
    pub(super) moves: Moves<'a>,
    /// The states in which a test may begin.
    starts: Vec<StateId>,
    /// Whether every step takes an input, so that an answer is one step.
    pub(super) is_reactive: bool,
    untimed: Untimed,
    pub(super) timed: Option<Timed>,
    shared: Map<(Pairs, Stimulus), SharedReaction>,
    /// The reactions that `remembered` has worked out.
    own: Map<(FaultId, Pairs, Stimulus), Reaction>,
    /// The first limit that left a reaction unknown.
    pub obstacle: Option<String>,
}

impl<'a> Simulator<'a> {
    /// For tests that begin in the initial state, and whose times are exact.
    pub fn new(faults: &'a Faults, written: &'a Semantics, budget: &Budget) -> Self {
        Simulator::for_logs(faults, written, &[written.state_before_preamble()], Time::default(), budget)
    }

    pub fn for_logs(
        faults: &'a Faults,
        written: &'a Semantics,
        starts: &[State],
        tolerance: Time,
        budget: &Budget,
    ) -> Self {
        let (model, mut moves) = (&written.model, Moves::new(faults, budget));
        Simulator {
            written,
            starts: starts.iter().map(|state| moves.widened(written, state)).collect(),
            moves,
            is_reactive: !faults.has_own_steps && !model.is_timed() && model.environment.is_empty(),
            untimed: Untimed::default(),
            timed: model.is_timed().then(|| Timed::new(written, tolerance)),
            shared: Map::default(),
            own: Map::default(),
            obstacle: None,
        }
    }

    pub fn faults(&self) -> &'a Faults {
        self.moves.faults
    }

    /// The work so far, in look-ups.
    pub fn effort(&self) -> u64 {
        self.moves.effort
    }

    pub fn add_effort(&mut self, look_ups: usize) {
        self.moves.effort += look_ups as u64;
    }

    pub fn bytes(&self) -> usize {
        const ENTRY_BYTES: usize = 160;
        let sets = self.untimed.bytes() + self.timed.as_ref().map_or(0, |timed| timed.bytes);
        self.moves.bytes() + sets + (self.shared.len() + self.own.len()) * ENTRY_BYTES
    }

    pub fn numbered(&mut self, stimulus: &Stimulus<Message>) -> Stimulus {
        stimulus.clone().map(|message| self.moves.message_id(message))
    }

    pub fn spelt_out(&self, stimuli: &[Stimulus]) -> Stimuli {
        stimuli.iter().map(|stimulus| stimulus.map(|message| self.moves.messages[message.index()].clone())).collect()
    }

    /// Each state of the faulty system, with each state of the model that goes with it.
    pub(super) fn states(&self, pairs: Pairs) -> Vec<(StateId, StateId)> {
        match (pairs, &self.timed) {
            (Pairs::BeforeStart | Pairs::None, _) => Vec::new(),
            (Pairs::One { faulty, model }, _) => vec![(faulty, model)],
            (Pairs::Many(number), None) => self.untimed.states(number).collect(),
            (Pairs::Many(number), Some(timed)) => {
                timed.sets[number as usize].iter().map(|pair| (pair.faulty.state, pair.model.state)).collect()
            }
        }
    }

    /// Parts of `pairs`, one of which can show whatever the whole can. With clocks, the whole is the only part.
    pub(super) fn apart(&mut self, pairs: Pairs) -> Vec<Pairs> {
        match (pairs, &self.timed) {
            (Pairs::Many(number), None) => self.untimed.apart(number),
            _ => vec![pairs],
        }
    }

    /// Whether the model holds `slot` in some state that it may be in.
    pub fn holds(&self, holders: &Holders, pairs: Pairs, slot: Slot) -> bool {
        self.states(pairs).into_iter().any(|(_, state)| holders.is_held(self.moves.state(state), slot))
    }

    /// How far the faulty system's variables have left their ranges.
    pub(super) fn drift(&self, pairs: Pairs) -> Drift {
        match pairs {
            Pairs::One { faulty, .. } => self.moves.drift(faulty),
            _ => self
                .states(pairs)
                .into_iter()
                .map(|(faulty, _)| self.moves.drift(faulty))
                .max()
                .unwrap_or(Drift::Within),
        }
    }

    /// Whether the faulty system takes an input that the model does not. It is asked only about such inputs.
    pub(super) fn takes(&mut self, fault: FaultId, pairs: Pairs, stimulus: Stimulus) -> bool {
        let (Pairs::One { faulty, .. }, Stimulus::Input { message, .. }) = (pairs, stimulus) else { return false };
        self.moves.of_system(Some(fault), faulty, Some(message)).is_ok_and(|moves| !moves.is_empty())
    }

    /// The state and the input, if one step of each side makes the whole reaction.
    #[inline]
    fn single_step(&self, pairs: Pairs, stimulus: Stimulus) -> Option<(StateId, StateId, MessageId)> {
        match (pairs, stimulus) {
            (Pairs::One { faulty, model }, Stimulus::Input { message, races: false }) if self.is_reactive => {
                Some((faulty, model, message))
            }
            _ => None,
        }
    }

    /// Adds to `found` the `wanted` faults that may change the reaction. All others have that of the model.
    pub fn involved(
        &mut self,
        pairs: Pairs,
        stimulus: Stimulus,
        wanted: impl Fn(FaultId) -> bool,
        found: &mut Vec<FaultId>,
    ) {
        let (faults, mut looked_at) = (self.faults(), 0);
        let mut add = |site| {
            looked_at += faults.at(site).len() as u64;
            found.extend(faults.at(site).iter().copied().filter(|&fault| wanted(fault)));
            false
        };
        match self.single_step(pairs, stimulus) {
            Some((faulty, _, input)) => self.moves.any_site(faulty, Some(input), add),
            None => self.shared(pairs, stimulus).1.iter().any(|&site| add(site)),
        };
        const FAULTS_PER_LOOK_UP: u64 = 16;
        self.moves.effort += looked_at / FAULTS_PER_LOOK_UP;
        // A slip in a function may be at several of the sites.
        found.sort_unstable();
        found.dedup();
    }

    #[inline]
    pub fn react(&mut self, fault: Option<FaultId>, pairs: Pairs, stimulus: Stimulus) -> Reaction {
        if let Some((faulty, model, input)) = self.single_step(pairs, stimulus)
            && let Ok(ours) = self.moves.of_model(model, Some(input))
            && let Ok(theirs) = self.moves.of_system(fault, faulty, Some(input))
            && let Some(reaction) = untimed::plain_reaction(faulty, &ours, &theirs)
        {
            return reaction;
        }
        let faults = self.faults();
        let (shared, sites) = self.shared(pairs, stimulus);
        match fault {
            Some(fault) if sites.iter().any(|&site| faults.changes(fault, site)) => {
                self.compute(Some(fault), pairs, stimulus)
            }
            _ => *shared,
        }
    }

    /// Like `react`, for a caller that will ask the same again.
    #[inline]
    pub fn remembered(&mut self, fault: FaultId, pairs: Pairs, stimulus: Stimulus) -> Reaction {
        self.moves.effort += 1;
        if let Some(&known) = self.own.get(&(fault, pairs, stimulus)) {
            return known;
        }
        let (effort, reaction) = (self.moves.effort, self.react(Some(fault), pairs, stimulus));
        // What took only a few look-ups is not worth the memory.
        if self.moves.effort > effort + 2 {
            self.own.insert((fault, pairs, stimulus), reaction);
        }
        reaction
    }

    fn shared(&mut self, pairs: Pairs, stimulus: Stimulus) -> &(Reaction, Arc<[Site]>) {
        self.moves.effort += 1;
        if !self.shared.contains_key(&(pairs, stimulus)) {
            self.moves.sites = Some(Vec::new());
            let reaction = self.compute(None, pairs, stimulus);
            let mut sites = self.moves.sites.take().unwrap_or_default();
            sites.sort_unstable();
            sites.dedup();
            self.shared.insert((pairs, stimulus), (reaction, sites.into()));
        }
        &self.shared[&(pairs, stimulus)]
    }

    fn compute(&mut self, fault: Option<FaultId>, pairs: Pairs, stimulus: Stimulus) -> Reaction {
        self.try_compute(fault, pairs, stimulus).unwrap_or_else(|limit| {
            self.obstacle.get_or_insert_with(|| limit.message().to_owned());
            Reaction { escapes: true, is_unknown: true, ..Reaction::default() }
        })
    }

    /// Fails only at a limit.
    fn try_compute(&mut self, fault: Option<FaultId>, pairs: Pairs, stimulus: Stimulus) -> Result<Reaction> {
        let moves = &mut self.moves;
        match (&mut self.timed, pairs, stimulus) {
            (None, _, Stimulus::Start { races }) => self.untimed.start(moves, fault, &self.starts, races),
            (None, _, Stimulus::Input { message, races }) => self.untimed.input(moves, fault, pairs, message, races),
            (Some(timed), _, Stimulus::Start { .. }) => timed.start(moves, fault, self.starts[0]),
            (Some(timed), Pairs::Many(pairs), Stimulus::Input { message, .. }) => {
                timed.input(moves, fault, pairs, message)
            }
            (Some(timed), Pairs::Many(pairs), Stimulus::Wait(time)) => timed.wait(moves, fault, pairs, time.0),
            _ => Ok(Reaction { next: pairs, ..Reaction::default() }),
        }
    }
}
