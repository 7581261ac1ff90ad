//! The places that walks go on from: for each variable and clock, the last where it had a value that it never had before.

use std::rc::Rc;

use rand::Rng;

use super::taste::Taste;
use crate::base::{Map, OrderedMap, Random, Set};
use crate::criteria::product::Position;
use crate::model::lang::program::CellId;
use crate::semantics::Semantics;
use crate::semantics::clocks::Clock;
use crate::semantics::clocks::context::ClockContext;
use crate::semantics::layout::Field;
use crate::semantics::step::Choice;
use crate::semantics::zone_graph::ZoneState;

/// A variable whose end no walk can reach may be a counter that leads nowhere. So only this many of its values are news.
const MOST_VALUES: usize = 512;
/// One leg in this many begins in the initial state.
const LEGS_PER_FRESH_START: u32 = 4;
/// A leg begins at the least tried of this many places.
const RIVALS: usize = 3;

pub struct Place {
    pub at: Position<ZoneState>,
    /// The steps that lead here.
    pub depth: usize,
    /// The taste of the leg that came here.
    pub taste: Option<Rc<Taste>>,
    /// The last of those steps, in `Frontier::steps`.
    last_step: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Quantity {
    Cell(CellId),
    Clock(Clock),
}

struct Outpost {
    place: Rc<Place>,
    /// The legs that have begun here.
    tries: u32,
}

pub struct Frontier {
    start: Rc<Place>,
    outposts: OrderedMap<Quantity, Outpost>,
    /// The cells in each word of a state.
    cells: Vec<Vec<(CellId, Field)>>,
    values: Map<CellId, Set<i64>>,
    highest: Map<Clock, i64>,
    /// The tree of the steps to the outposts, each with the one before it. Those of the leg at hand come last.
    steps: Vec<(Option<usize>, Choice)>,
    /// How many of them are needed when the leg has ended.
    needed_steps: usize,
    /// Where the leg at hand has got to.
    current: Rc<Place>,
}

impl Frontier {
    pub fn new(semantics: &Semantics, at: Position<ZoneState>) -> Self {
        let mut cells = vec![Vec::new(); semantics.layout.state_words];
        for (cell, _) in semantics.model.cells().iter_enumerated().filter(|(_, cell)| cell.is_in_state()) {
            let field = semantics.layout.fields[cell];
            cells[field.word as usize].push((cell, field));
        }
        let start = Rc::new(Place { at, depth: 0, taste: None, last_step: None });
        let (outposts, values, highest, steps) = Default::default();
        Frontier { current: start.clone(), start, outposts, cells, values, highest, steps, needed_steps: 0 }
    }

    /// Begins a leg.
    pub fn pick(&mut self, random: &mut Random) -> Rc<Place> {
        self.current = self.start.clone();
        if !self.outposts.is_empty() && !random.random_ratio(1, LEGS_PER_FRESH_START) {
            let rivals = (0..RIVALS).map(|_| random.random_range(0..self.outposts.len()));
            let chosen = rivals.min_by_key(|&rival| self.outposts[rival].tries).expect("there are rivals");
            self.outposts[chosen].tries += 1;
            self.current = self.outposts[chosen].place.clone();
        }
        self.current.clone()
    }

    pub fn step_on(&mut self, choice: Choice, at: Position<ZoneState>, taste: &Rc<Taste>) -> Rc<Place> {
        let (depth, last_step) = (self.current.depth + 1, Some(self.steps.len()));
        self.steps.push((self.current.last_step, choice));
        self.current = Rc::new(Place { at, depth, taste: Some(taste.clone()), last_step });
        self.current.clone()
    }

    /// Makes `place` the outpost of each quantity that has a new value there, and tells whether there is one.
    pub fn note(&mut self, before: &Place, place: &Rc<Place>, context: Option<&ClockContext>) -> bool {
        let (old, ZoneState { state, zone }) = (&before.at.state.state, &place.at.state);
        let mut news = Vec::new();
        let changed_words = self.cells.iter().zip(old.iter().zip(state)).filter(|(_, (old, new))| old != new);
        for &(cell, field) in changed_words.flat_map(|(cells, _)| cells) {
            let value = field.get(state);
            if value == field.get(old) {
                continue;
            }
            let values = self.values.entry(cell).or_default();
            let has_end_in_reach = field.mask < 2 * super::MOST_STEPS as u64;
            if (has_end_in_reach || values.len() < MOST_VALUES) && values.insert(value) {
                news.push(Quantity::Cell(cell));
            }
        }
        for (clock, value) in context.iter().flat_map(|context| context.progress(zone)) {
            let highest = self.highest.entry(clock).or_default();
            news.extend((value > *highest).then_some(Quantity::Clock(clock)));
            *highest = value.max(*highest);
        }

        for &quantity in &news {
            self.outposts.insert(quantity, Outpost { place: place.clone(), tries: 0 });
            self.needed_steps = self.steps.len();
        }
        !news.is_empty()
    }

    pub fn end_leg(&mut self) {
        self.steps.truncate(self.needed_steps);
    }

    pub fn path_to(&self, place: &Place) -> Vec<Choice> {
        let steps = std::iter::successors(place.last_step, |&step| self.steps[step].0);
        let mut path = Vec::from_iter(steps.map(|step| self.steps[step].1.clone()));
        path.reverse();
        path
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.steps[..]) + self.outposts.len() * size_of::<u64>() * self.current.at.state.zone.words().len()
    }
}
