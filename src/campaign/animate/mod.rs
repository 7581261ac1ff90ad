//! `animate`: one run that a person steers, in which arguments may stay unknown.

mod request;
mod show;

pub use self::request::Request;
pub use self::show::Description;
use super::Campaign;
use super::generate::Test;
use crate::animation::{Animator, Branch, Store, TooHard};
use crate::base::error::{Error, Result};
use crate::clp::replay::{Path, Replayer};
use crate::observer::follower::Follower;
use crate::semantics::step::Part;
use crate::solver::terms::Term;

/// The criterion whose items name the branches of a step.
pub const NAMING_CRITERION: &str = "behaviours";

pub struct Animation<'a> {
    campaign: &'a Campaign,
    animator: Animator<'a>,
    /// The step that begins every test, and then the user's.
    history: Vec<Branch>,
    /// Whether the user asked for the naming criterion too.
    pub shows_behaviours: bool,
}

fn too_hard(_: TooHard) -> Error {
    Error::new("the solver gave up on this step").help("give more of its arguments")
}

impl<'a> Animation<'a> {
    pub fn new(campaign: &'a Campaign) -> Result<Self> {
        let (semantics, observer) = (&campaign.semantics, &campaign.observer);
        let begun = Follower::new(observer, semantics).begin()?;
        let first = Branch {
            parts: Vec::new(),
            messages: Vec::new(),
            state: semantics.initial_state(),
            store: Store::default(),
            tokens: begun.tokens,
            items: begun.items.to_vec(),
        };
        Ok(Animation {
            campaign,
            animator: Animator::new(semantics, observer),
            history: vec![first],
            shows_behaviours: false,
        })
    }

    fn last(&self) -> &Branch {
        self.history.last().expect("the first step is never undone")
    }

    pub fn step_count(&self) -> usize {
        self.history.len() - 1
    }

    /// The ways on from here that fit `request`.
    pub fn branches(&mut self, request: &Request) -> Result<Vec<Branch>> {
        let Branch { state, store, tokens, .. } = self.last().clone();
        let epoch = self.history.len() as u32;
        let mut branches = self.animator.branches(&state, &store, &tokens, &request.wish, epoch).map_err(too_hard)?;
        if let Some(edge) = request.edge {
            branches.retain(|branch| branch.parts.iter().any(|(own, _)| *own == edge));
        }
        // Terms know nothing of clocks and priorities, so there the concrete model has the last word.
        if self.campaign.model().is_timed() {
            let mut replayer = Replayer::new(&self.campaign.semantics, &self.campaign.observer)?;
            branches.retain(|branch| self.replays(branch, &mut replayer));
        }
        Ok(branches)
    }

    fn replays(&mut self, branch: &Branch, replayer: &mut Replayer) -> bool {
        self.history.push(branch.clone());
        let replay = self.simplest_path().and_then(|path| replayer.replay(&path));
        self.history.pop();
        matches!(replay, Ok(Some(_)))
    }

    pub fn take(&mut self, mut branch: Branch) -> Result<()> {
        self.animator.decide_cells(&mut branch.state, &mut branch.store).map_err(too_hard)?;
        self.history.push(branch);
        Ok(())
    }

    pub fn go_back_to(&mut self, step_count: usize) {
        self.history.truncate(1 + step_count);
    }

    /// The run with the simplest values that its constraints allow.
    fn simplest_path(&mut self) -> Result<Path> {
        let constraints = self.last().store.constraints.clone();
        let solution = self.animator.solve(&constraints).map_err(too_hard)?.ok_or_else(|| too_hard(TooHard))?;

        let steps = &self.history[1..];
        let parts = steps.iter().flat_map(|branch| &branch.parts);
        let unknowns: Vec<Term> = parts.flat_map(|(_, values)| values.clone()).collect();
        let Animator { terms, decider, .. } = &mut self.animator;
        let mut solution = decider.simplify(terms, &constraints, &unknowns, solution);

        let mut path = Path::new();
        for branch in steps {
            let choice = branch.parts.iter().map(|(edge, values)| {
                Part::new(*edge, values.iter().map(|&value| solution.value(terms, value)).collect())
            });
            path.push(choice.collect());
        }
        Ok(path)
    }

    pub fn as_test(&mut self, name: String) -> Result<Test> {
        let path = self.simplest_path()?;
        self.campaign.test(name, &path)
    }
}
