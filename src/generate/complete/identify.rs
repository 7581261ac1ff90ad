//! Chooses words that set one node apart from its rivals, at a low cost for the tests as they are.
//!
//! A word separates two nodes only if it is below both. What it lacks below a rival is called its counterpart.

use rand::Rng;

use super::machine::{Input, State, Transition, Word};
use super::routes::{Cursor, Routes};
use super::tree::{NONE, Place, Tree};
use crate::base::{OrderedSet, Random};

/// Words that together separate a state from all others that it can be separated from.
pub type Identifier = Vec<Word>;

/// What the choice of words heeds.
pub struct Chooser<'a> {
    pub tree: &'a Tree<'a>,
    pub routes: &'a Routes,
    /// The share of its cost that a counterpart below the basis counts for, since later words may use it too.
    pub counterpart_weight: f32,
    /// For each state, what it saves later if a test ends there.
    pub worth: &'a [f32],
}

/// The words to add: each with the number of the rival to put it below, or `None` for the node itself.
pub struct Choice {
    pub words: Vec<(Option<usize>, Word)>,
    pub cost: f32,
}

/// The settings of a beam search.
#[derive(Clone, Copy)]
pub struct Beam {
    /// How many words of each length are kept.
    pub width: usize,
    /// The most that is added at random to the cost of a word.
    pub noise: f32,
    /// What a further word is taken to cost, beyond its present price.
    pub restart_cost: f32,
}

/// A rival that a word has neither separated nor lost so far.
#[derive(Clone, Copy)]
struct Pursued {
    cursor: Cursor,
    weight: f32,
    /// The length of a shortest word that separates it, from where the search began.
    distance: u32,
}

/// Some rivals that a word does not separate.
#[derive(Clone, Copy, Default)]
struct Left {
    count: usize,
    greatest_distance: u32,
}

impl Left {
    fn add(&mut self, rival: Pursued) {
        *self = Left { count: self.count + 1, greatest_distance: self.greatest_distance.max(rival.distance) };
    }
}

/// A word in the beam search.
#[derive(Clone)]
struct Attempt {
    word: Word,
    own: Cursor,
    pursued: Vec<Pursued>,
    /// The rivals that no continuation can separate.
    lost: Left,
    /// Those, and the pursued ones.
    left: Left,
    /// The cost of the counterparts of the separated rivals.
    counterparts: f32,
}

impl Chooser<'_> {
    fn weight(&self, rival: Cursor) -> f32 {
        if self.tree.is_basis(rival.place.node) { self.counterpart_weight } else { 1.0 }
    }

    fn own_cost(&self, own: Cursor) -> f32 {
        if own.place.node == NONE { own.cost as f32 - self.worth[own.place.state] } else { 0.0 }
    }

    /// The length of the prefix of `word` that separates `rival` from the state `own`, and the counterpart's price.
    #[inline]
    fn separating_prefix(&self, mut own: State, mut rival: Cursor, word: &[Input]) -> Option<(usize, u32)> {
        let machine = self.tree.machine;
        for (position, &input) in word.iter().enumerate() {
            self.tree.count_work(1);
            let (ours, theirs) = (machine.step(own, input)?, machine.step(rival.place.state, input)?);
            (own, rival) = (ours.target, self.routes.advance(self.tree, rival, input, theirs.target));
            if ours.output != theirs.output {
                return Some((position + 1, rival.price()));
            } else if own == rival.place.state {
                break;
            }
        }
        None
    }

    /// The parts of `words` that are needed against `rivals`, which they must separate. `None` if that would cost
    /// `limit` or more.
    pub fn apply(&self, own: Cursor, rivals: &[Cursor], words: &[Word], limit: f32) -> Option<Choice> {
        let (mut lengths, mut counterparts, mut cost) = (vec![0; words.len()], Vec::new(), 0.0);
        for (number, &rival) in rivals.iter().enumerate() {
            let mut best: Option<(f32, usize, usize, u32)> = None;
            for (which, word) in words.iter().enumerate() {
                let Some((length, price)) = self.separating_prefix(own.place.state, rival, word) else { continue };
                let score = self.weight(rival) * price as f32;
                if best.is_none_or(|(least, ..)| score < least) {
                    best = Some((score, which, length, price));
                }
                if price == 0 {
                    break;
                }
            }
            let (score, which, length, price) = best?;
            lengths[which] = lengths[which].max(length);
            cost += score;
            counterparts.extend((price > 0).then_some((Some(number), &words[which][..length])));
        }

        let own_words = words.iter().zip(lengths).map(|(word, length)| &word[..length]).filter(|word| !word.is_empty());
        for word in own_words.clone() {
            cost += self.own_cost(self.routes.follow(self.tree, own, word));
        }
        let needed = own_words.map(|word| (None, word)).chain(counterparts);
        (cost < limit).then(|| Choice { words: needed.map(|(below, word)| (below, word.to_vec())).collect(), cost })
    }

    /// Searches for words that separate `own` from all `rivals`, one word after another.
    pub fn search(&self, own: Cursor, rivals: &[Cursor], beam: Beam, random: &mut Random) -> Identifier {
        let (mut rivals, mut words) = (rivals.to_vec(), Identifier::new());
        while let Some(first) = rivals.first() {
            let Tree { machine, separation, .. } = self.tree;
            let word = self.best_word(own, &rivals, beam, random);
            let word = word.unwrap_or_else(|| separation.shortest_word(machine, own.place.state, first.place.state));
            rivals.retain(|&rival| self.separating_prefix(own.place.state, rival, &word).is_none());
            words.push(word);
        }
        words
    }

    /// A beam search for a cheap word that separates some `rivals` and leaves few.
    fn best_word(&self, own: Cursor, rivals: &[Cursor], beam: Beam, random: &mut Random) -> Option<Word> {
        let distance = |rival: &Cursor| self.tree.separation.distance(own.place.state, rival.place.state);
        let farthest = rivals.iter().map(distance).max()?;
        // The rivals that a word leaves need another word at least, and probably more if they are many.
        let share = |some: usize| some as f32 / rivals.len() as f32;
        let leaving = |left: Left| match left.count {
            0 => 0.0,
            count => ((own.cost + left.greatest_distance) as f32 + beam.restart_cost) * (1.0 + share(count)),
        };

        let pursue = |&cursor: &Cursor| Pursued { cursor, weight: self.weight(cursor), distance: distance(&cursor) };
        let (pursued, lost) = (rivals.iter().map(pursue).collect(), Left::default());
        let left = Left { count: rivals.len(), greatest_distance: farthest };
        let mut next = Attempt { word: Word::new(), own, pursued, lost, left, counterparts: 0.0 };
        let (mut attempts, mut best, mut least) = (vec![(0.0, next.clone())], None, f32::INFINITY);
        for _ in 0..2 * farthest + 6 {
            for (_, attempt) in std::mem::take(&mut attempts) {
                for transition in self.tree.machine.leaving(attempt.own.place.state) {
                    let still_to_pay = self.lengthen(&attempt, transition, &mut next);
                    let noise = beam.noise * random.random::<f32>();
                    let cost = self.own_cost(next.own) + next.counterparts + leaving(next.left) + noise;
                    if next.left.count < attempt.left.count && cost < least {
                        (best, least) = (Some(next.word.clone()), cost);
                    }

                    let bound = next.own.price() as f32 + next.counterparts + still_to_pay + leaving(next.lost);
                    let estimate = bound + share(next.pursued.len()) + noise;
                    let rank = attempts.partition_point(|(other, _)| *other <= estimate);
                    let is_promising = rank < beam.width && bound - self.worth[transition.target] < least;
                    if is_promising && !next.pursued.is_empty() && !next.is_no_further_than(&attempt) {
                        attempts.truncate(beam.width - 1);
                        attempts.insert(rank, (estimate, next.clone()));
                    }
                }
            }
        }
        best
    }

    /// Makes `next` the `attempt` with one more transition. Gives an estimate of what its pursued rivals will cost.
    fn lengthen(&self, attempt: &Attempt, ours: &Transition, next: &mut Attempt) -> f32 {
        self.tree.count_work(2 + attempt.pursued.len());
        next.word.clone_from(&attempt.word);
        next.word.push(ours.input);
        next.own = self.routes.advance(self.tree, attempt.own, ours.input, ours.target);
        next.pursued.clear();
        (next.lost, next.counterparts) = (attempt.lost, attempt.counterparts);

        let (mut farthest, mut owed) = (0, 0.0);
        for &rival @ Pursued { cursor, weight, .. } in &attempt.pursued {
            let Some(theirs) = self.tree.machine.step(cursor.place.state, ours.input) else {
                next.lost.add(rival);
                continue;
            };
            let cursor = self.routes.advance(self.tree, cursor, ours.input, theirs.target);
            match self.tree.separation.distance(ours.target, theirs.target) {
                _ if theirs.output != ours.output => next.counterparts += weight * cursor.price() as f32,
                0 => next.lost.add(rival),
                distance => {
                    farthest = farthest.max(distance);
                    owed += weight * cursor.price() as f32;
                    next.pursued.push(Pursued { cursor, ..rival });
                }
            }
        }
        next.left = next.lost;
        next.pursued.iter().for_each(|&rival| next.left.add(rival));
        farthest as f32 + owed
    }
}

impl Attempt {
    fn states(&self) -> impl Iterator<Item = State> {
        self.pursued.iter().map(|rival| rival.cursor.place.state).chain([self.own.place.state])
    }

    /// Whether the steps since the `shorter` attempt are new ones that have changed no state.
    fn is_no_further_than(&self, shorter: &Attempt) -> bool {
        self.own.place.node == NONE && self.states().eq(shorter.states())
    }
}

/// Different identifiers for `state`, the shortest first, which are short whatever tests there are. `tree` must have no
/// tests. The search for more ends once it has spent `effort`.
pub fn stock(tree: &Tree, routes: &Routes, state: State, effort: u64, random: &mut Random) -> Vec<Identifier> {
    const SEARCHES: usize = 24;
    const KEPT: usize = 12;
    let (states, most_work) = (tree.machine.states(), tree.work.get() + effort);
    let chooser = Chooser { tree, routes, counterpart_weight: 0.0, worth: &vec![0.0; states] };
    let own = Cursor { place: Place { node: NONE, state }, cost: routes.start(state).cost };
    let rivals = (0..states).filter(|&other| tree.separation.separates(state, other));
    let rivals: Vec<Cursor> = rivals.map(|other| routes.start(other)).collect();

    let mut found = Vec::new();
    for round in (0..SEARCHES).take_while(|&round| round == 0 || tree.work.get() < most_work) {
        // The periods have no common factor, so that each round has other settings.
        let (width, noise, restart_cost) = (2 + round % 4 * 2, 0.5 + (round % 5) as f32, (round % 3 * 2) as f32);
        let words = chooser.search(own, &rivals, Beam { width, noise, restart_cost }, random);
        found.extend(chooser.apply(own, &rivals, &words, f32::INFINITY));
    }
    found.sort_by(|one, other| one.cost.total_cmp(&other.cost));
    let own_words =
        |choice: Choice| choice.words.into_iter().filter_map(|(below, word)| below.is_none().then_some(word));
    let distinct: OrderedSet<Identifier> = found.into_iter().map(|choice| own_words(choice).collect()).collect();
    distinct.into_iter().take(KEPT).collect()
}
