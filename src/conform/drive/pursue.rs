//! Plays a test purpose: steers towards it, and begins again when the system goes where it cannot be reached.

use super::guide;
use super::session::Session;
use super::steer::{MOST_INPUTS, Plan, Steering, Wanted};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::select::Aim;
use crate::conform::purpose::view::View;
use crate::criteria::replay::Position;
use crate::criteria::tokens::ItemId;
use crate::criteria::{Observer, purpose};
use crate::engines::symbolic;
use crate::generate::graph::ArcId;

/// How many of the states that the system may be in are put to the solver.
const MOST_SOLVED_STATES: usize = 4;
pub const NOT_REACHED: &str = "the test ended without reaching the purpose";

pub struct Pursuit<'a> {
    pub steering: Steering<'a>,
    /// The purpose, and no other criterion.
    pub observer: &'a Observer,
    /// An item of the purpose of which the analysis has a witness.
    pub witnessed: Option<ItemId>,
    /// Finds the ways that `steering` cannot: by silence, and back to the initial state.
    pub view: View<'a>,
    pub has_postamble: bool,
    pub budget: Budget,
}

/// Whether the purpose can be reached from where the system is.
enum Reach {
    Planned(Plan),
    Impossible,
    Unknown,
}

/// How one test for the purpose has ended, unless the monitor has a verdict of its own.
#[derive(Default)]
pub struct Attempt {
    /// Why it has not reached the purpose.
    pub given_up: Option<String>,
    /// Whether it lacks the end of its postamble.
    pub is_stranded: bool,
}

/// Has `play` play up to `attempts` tests by their names, and stops at the first that is not inconclusive. The last one is
/// left open.
pub fn repeat(
    session: &mut Session,
    attempts: usize,
    budget: &Budget,
    mut play: impl FnMut(&mut Session, &str) -> Result<Attempt>,
) -> Result<Attempt> {
    let mut last = Attempt::default();
    for number in 1..=attempts {
        last = play(session, &format!("t{number}"))?;
        if !may_be_covered(session) {
            session.give_up(last.given_up.clone().unwrap_or_else(|| NOT_REACHED.to_owned()));
        }
        let is_settled = session.early_verdict() != Some(Verdict::Inconclusive) || is_covered(session);
        if is_settled || budget.cut(0).is_some() {
            break;
        }
    }
    Ok(last)
}

impl Pursuit<'_> {
    /// Plays up to `attempts` tests, as [`repeat`] does.
    pub fn play(&mut self, session: &mut Session, attempts: usize) -> Result<Attempt> {
        repeat(session, attempts, &self.budget.clone(), |session, name| {
            session.begin(name)?;
            let given_up = match self.observer.names_silence() {
                true => guide::lead(session, &mut self.view, Aim::Purpose, &self.budget)?,
                false => self.attempt(session)?,
            };
            let is_stranded =
                self.has_postamble && guide::lead(session, &mut self.view, Aim::Home, &self.budget)?.is_some();
            Ok(Attempt { given_up, is_stranded })
        })
    }

    /// Plays one test, and gives the reason if it has to give up.
    fn attempt(&mut self, session: &mut Session) -> Result<Option<String>> {
        let mut inputs = 0;
        while !session.is_over() && !may_be_covered(session) {
            if let Some(reason) = self.obstacle(session, inputs) {
                return Ok(Some(reason));
            }
            let plan = match self.plan(session)? {
                Reach::Planned(plan) => Some(plan),
                Reach::Unknown if inputs == 0 => self.plan_along_witness()?,
                Reach::Unknown | Reach::Impossible => None,
            };
            let Some(plan) = plan else { return Ok(Some("no way to the purpose was found from here".to_owned())) };

            let sent = self.steering.follow(session, &plan)?;
            if sent == 0 {
                self.steering.misses[plan.goal] += 1;
                return Ok(Some("no input that is safe to send leads to the purpose from here".to_owned()));
            }
            inputs += sent;
        }
        Ok(None)
    }

    /// What keeps an attempt from going on after so many `inputs`.
    fn obstacle(&self, session: &Session, inputs: usize) -> Option<String> {
        if !session.runs().iter().any(|run| purpose::is_alive(&run.tokens)) {
            Some("the system did what the model allows but the purpose refuses".to_owned())
        } else if let Some(cut) = self.budget.cut(self.steering.graph.bytes()) {
            Some(cut.to_string())
        } else if inputs >= MOST_INPUTS {
            Some(format!("the purpose was not reached in {inputs} inputs"))
        } else {
            None
        }
    }

    /// Looks for a way to the purpose by a search on samples of wide arguments, or else by the solver.
    fn plan(&mut self, session: &mut Session) -> Result<Reach> {
        let steering = &mut self.steering;
        if let Some(plan) = steering.plan(session, Wanted::Any)? {
            return Ok(Reach::Planned(plan));
        }
        if steering.graph.is_complete() && steering.semantics.precision.is_complete() {
            return Ok(Reach::Impossible);
        }

        let hopeful = steering.possible_nodes(session).into_iter().filter(|(_, run)| purpose::is_alive(&run.tokens));
        for (node, run) in hopeful.take(MOST_SOLVED_STATES) {
            let start = Position { state: run.state, tokens: run.tokens };
            if let Some(path) = symbolic::path_to_item(steering.semantics, self.observer, start, &self.budget)? {
                let arcs = steering.graph.add_path_from(node, &path)?;
                return Ok(plan_along(steering, arcs).map_or(Reach::Unknown, Reach::Planned));
            }
        }
        Ok(Reach::Unknown)
    }

    /// A plan along the analysis's witness, which begins in the initial state.
    fn plan_along_witness(&mut self) -> Result<Option<Plan>> {
        let Some(item) = self.witnessed else { return Ok(None) };
        let path = self.steering.analysis.witness(item)?;
        let arcs = self.steering.graph.add_path(&path)?;
        Ok(plan_along(&self.steering, arcs))
    }
}

fn plan_along(steering: &Steering, arcs: Vec<ArcId>) -> Option<Plan> {
    let goal = *arcs.iter().find_map(|&arc| steering.graph.network.goals(arc).first())?;
    Some(Plan { goal, arcs })
}

fn is_covered(session: &Session) -> bool {
    session.monitor.covered().any()
}

/// Whether at least some of the runs that explain the test have reached the purpose.
pub(super) fn may_be_covered(session: &Session) -> bool {
    is_covered(session) || !session.monitor.possible_items().is_empty() || !session.monitor.doubtful_items().is_empty()
}
