//! Plays a test purpose: steers towards it, and begins again when the system goes where it cannot be reached.

use super::session::Session;
use super::steer::{Plan, Steering, TEST_LENGTH};
use crate::base::error::Result;
use crate::base::stop::Allowance;
use crate::clp::onward;
use crate::clp::replay::Position;
use crate::monitor::outcome::Verdict;
use crate::observer::tokens::ItemId;
use crate::observer::{Observer, purpose};
use crate::suite::graph::ArcId;

/// How many of the states that the system may be in are put to the solver.
const SOLVED_STATES: usize = 4;

pub struct Pursuit<'a> {
    pub steering: Steering<'a>,
    /// The purpose, and no other criterion.
    pub observer: &'a Observer,
    /// An item of the purpose to which the survey has a path.
    pub witnessed: Option<ItemId>,
    pub allowance: Allowance,
}

impl Pursuit<'_> {
    /// Ends with the first attempt that is not inconclusive.
    pub fn play(&mut self, session: &mut Session, attempts: usize) -> Result<()> {
        for number in 1..=attempts {
            session.begin(&format!("t{number}"))?;
            if let Some(reason) = self.attempt(session)? {
                session.give_up(reason);
            }
            if session.ruling() != Some(Verdict::Inconclusive) || is_covered(session) || self.allowance.cut(0).is_some()
            {
                break;
            }
        }
        session.end()
    }

    /// Gives the reason if it has to give up.
    fn attempt(&mut self, session: &mut Session) -> Result<Option<String>> {
        let mut inputs = 0;
        while session.ruling().is_none() && !is_covered(session) && session.runs().possible().next().is_none() {
            if !session.runs().0.keys().any(|run| purpose::is_alive(&run.tokens)) {
                return Ok(Some("the system did what the model allows but the purpose refuses".to_owned()));
            } else if let Some(cut) = self.allowance.cut(self.steering.graph.bytes()) {
                return Ok(Some(cut.to_string()));
            } else if inputs >= TEST_LENGTH {
                return Ok(Some(format!("the purpose was not reached in {inputs} inputs")));
            }
            let Some(plan) = self.plan(session, inputs == 0)? else {
                return Ok(Some("no way to the purpose was found from here".to_owned()));
            };
            match self.steering.follow(session, &plan)? {
                0 => {
                    self.steering.misses[plan.goal] += 1;
                    return Ok(Some("no input that is safe to send leads to the purpose from here".to_owned()));
                }
                sent => inputs += sent,
            }
        }
        Ok(None)
    }

    /// By a search on samples of wide arguments, or else by the solver, or else as the survey found it.
    fn plan(&mut self, session: &mut Session, is_at_start: bool) -> Result<Option<Plan>> {
        let steering = &mut self.steering;
        let goals = steering.misses.len();
        if let Some(plan) = steering.plan(session, &vec![true; goals])? {
            return Ok(Some(plan));
        }
        let is_out_of_reach = steering.graph.is_complete() && steering.semantics.sampled_edges().next().is_none();
        if is_out_of_reach {
            return Ok(None);
        }
        let hopeful = steering.whereabouts(session).into_iter().filter(|(_, run)| purpose::is_alive(&run.tokens));
        for (node, run) in hopeful.take(SOLVED_STATES) {
            let start = Position { state: run.state, tokens: run.tokens };
            if let Some(path) = onward::path_from(steering.semantics, self.observer, start, &self.allowance)? {
                let arcs = steering.graph.add_path_from(node, &path)?;
                return Ok(plan_along(steering, arcs));
            }
        }
        let Some(item) = self.witnessed.filter(|_| is_at_start) else { return Ok(None) };
        let arcs = steering.graph.add_path(&steering.guide.path(item)?)?;
        Ok(plan_along(steering, arcs))
    }
}

fn plan_along(steering: &Steering, arcs: Vec<ArcId>) -> Option<Plan> {
    let goal = *arcs.iter().find_map(|&arc| steering.graph.network.goals(arc).first())?;
    Some(Plan { goal, arcs })
}

fn is_covered(session: &Session) -> bool {
    session.monitor.covered().any()
}
