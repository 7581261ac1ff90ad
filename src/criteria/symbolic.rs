//! The observer's step on terms, which lets the constraint engine and the animator serve any criterion.

use super::facts::Predicate;
use super::matcher::{Matcher, Mode, unlistable};
use super::rule::{Disjunct, DisjunctId};
use super::step_view::StepView;
use super::tokens::{ItemId, LiveId, TokenSet};
use super::{Observer, static_facts};
use crate::base::OrderedMap;
use crate::model::lang::code::{Expr, ExprKind};
use crate::semantics::Semantics;
use crate::semantics::symbolic::{Frame, Meaning, STATE_EPOCH, TRUE, Term, Terms};

const MAX_INSTANCES: usize = 50_000;
const MAX_TRIED_VALUES: u64 = 20_000_000;

/// The condition under which each live token is present. One that is missing never is.
pub type Tokens = OrderedMap<LiveId, Term>;
/// The condition under which the step covers each item.
pub type Covers = OrderedMap<ItemId, Term>;

/// The observer after a symbolic step.
#[derive(Default)]
pub struct After {
    pub tokens: Tokens,
    pub covers: Covers,
}

/// A ground instance of a disjunct: it has a value for each parameter.
struct Instance {
    disjunct: DisjunctId,
    values: Vec<i64>,
    live: Option<LiveId>,
    item: Option<ItemId>,
}

impl Instance {
    /// Adds what the instance makes to `after`, and gives the condition under which it fires.
    fn fire(&self, terms: &mut Terms, step: &StepView, has_token: Term, after: &mut After) -> Term {
        let holds = step.holds(terms, self.disjunct, &self.values);
        let fires = terms.and(has_token, holds);
        if let Some(live) = self.live {
            terms.add_condition(&mut after.tokens, live, fires);
        }
        if let Some(item) = self.item {
            terms.add_condition(&mut after.covers, item, fires);
        }
        fires
    }
}

pub struct SymbolicObserver<'a> {
    observer: &'a Observer,
    /// The instances that leave each token.
    instances: OrderedMap<LiveId, Vec<Instance>>,
}

impl<'a> SymbolicObserver<'a> {
    /// Grounds the rules that can lead to a listed item which is `wanted`. `None` if they have too many instances, or
    /// ask about deadlock. Any condition on time may hold or not, so there may be more tokens than any run has.
    pub fn new(observer: &'a Observer, wanted: impl Fn(ItemId) -> bool) -> Option<Self> {
        SymbolicObserver::of_rules(observer, wanted, true)
    }

    /// All rules but those that have to do with time. It has just the tokens that those rules give a run.
    pub fn untimed(observer: &'a Observer) -> Option<Self> {
        SymbolicObserver::of_rules(observer, |_| true, false)
    }

    fn of_rules(observer: &'a Observer, wanted: impl Fn(ItemId) -> bool, has_timed_rules: bool) -> Option<Self> {
        let useful = observer.useful_tokens(|item| !wanted(item));
        let is_left_out =
            |&number: &usize| !has_timed_rules && observer.locations[observer.live.listed[number].location].is_timed;
        let facts = static_facts::possible_facts(&observer.vocabulary, observer.detail)?;
        let mut values = vec![0; observer.cells.len()];
        let mut matcher = observer.matcher(&mut values, &facts, Mode::Static { possible_edges: None });
        matcher.effort = MAX_TRIED_VALUES;

        let (mut instances, mut count, mut is_encodable) = (OrderedMap::<LiveId, Vec<Instance>>::default(), 0, true);
        for number in useful.iter_ones().filter(|number| !is_left_out(number)) {
            let (token, found) = (&observer.live.listed[number], instances.entry(number.into()).or_default());
            let applies = |Disjunct { rule, timing, .. }: &Disjunct| {
                let is_listed = !observer.criteria[rule.criterion].open;
                rule.from == token.location && is_listed && (has_timed_rules || timing.is_none())
            };
            for (id, disjunct) in observer.disjuncts.iter_enumerated().filter(|(_, disjunct)| applies(disjunct)) {
                let is_deadlock =
                    |expr: &Expr| matches!(expr.kind, ExprKind::Query(query, _) if query == Predicate::Deadlock as u32);
                let asks_about_deadlock = disjunct.rule.when.find(is_deadlock).is_some();
                let on_match = &mut |matcher: &mut Matcher| {
                    let target = matcher.target(disjunct);
                    let live = observer.live.listed.get_index_of(&target).filter(|&live| useful[live]);
                    let item =
                        observer.items.listed.get_index_of(&target).map(ItemId::from).filter(|&item| wanted(item));
                    // A purpose's rule matters even if it leads nowhere, because it takes the token away.
                    if live.is_some() || item.is_some() || observer.is_in_purpose(token.location) {
                        let values =
                            disjunct.rule.parameters.iter().map(|&cell| matcher.values[cell.index()]).collect();
                        found.push(Instance { disjunct: id, values, live: live.map(LiveId::from), item });
                        (count, is_encodable) = (count + 1, !asks_about_deadlock);
                    }
                    if count <= MAX_INSTANCES && is_encodable { Ok(true) } else { Err(unlistable()) }
                };
                matcher.for_each_match(disjunct, token, on_match).ok()?;
            }
        }
        Some(SymbolicObserver { observer, instances })
    }

    /// An observer that has only `start`, and covers nothing.
    pub fn blind(observer: &'a Observer) -> Self {
        SymbolicObserver { observer, instances: OrderedMap::from_iter([(LiveId::START, Vec::new())]) }
    }

    pub fn known_tokens(&self, tokens: &TokenSet) -> Tokens {
        self.instances.keys().filter(|&&token| tokens.contains(token)).map(|&token| (token, TRUE)).collect()
    }

    /// An arbitrary set of tokens that has `start`.
    pub fn unknown_tokens(&self, terms: &mut Terms) -> Tokens {
        let mut flag = |token: LiveId| {
            if token == LiveId::START { TRUE } else { terms.flag(Meaning::Token(token.0), STATE_EPOCH) }
        };
        self.instances.keys().map(|&token| (token, flag(token))).collect()
    }

    /// The observer after the step of `frame`, if it had `tokens` before.
    pub fn advance(&self, terms: &mut Terms, semantics: &Semantics, frame: &Frame, tokens: &Tokens) -> After {
        let view = StepView::new(terms, self.observer, semantics, frame);
        let (mut after, mut of_purposes) = (After::default(), Tokens::default());
        for (&token, &is_there) in tokens {
            let location = self.observer.live.listed[token.index()].location;
            if self.observer.is_in_purpose(location) {
                of_purposes.insert(token, is_there);
                continue;
            }
            if self.observer.always_stays(location) {
                terms.add_condition(&mut after.tokens, token, is_there);
            }
            for instance in &self.instances[&token] {
                instance.fire(terms, &view, is_there, &mut after);
            }
        }
        if of_purposes.is_empty() {
            return after;
        }

        // The tokens of test purposes move once in each turn, and stay where no rule fires.
        let mut of_criteria = std::mem::replace(&mut after.tokens, of_purposes);
        for (turn, happens) in view.turns(terms) {
            for (token, mut stays) in std::mem::take(&mut after.tokens) {
                let takes_part = terms.and(stays, happens);
                for instance in &self.instances[&token] {
                    let fires = instance.fire(terms, &turn, takes_part, &mut after);
                    if self.observer.disjuncts[instance.disjunct].timing.is_none() {
                        stays = terms.and_not(stays, fires);
                    }
                }
                terms.add_condition(&mut after.tokens, token, stays);
            }
        }
        of_criteria.extend(after.tokens);
        After { tokens: of_criteria, ..after }
    }
}
