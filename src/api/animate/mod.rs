//! `animate`: one run that a person steers, in which arguments may stay unknown.
//!
//! The public [`Animation`] owns a `session`, which holds the run. `request` reads what the user asks for, and `show`
//! puts steps and states into words.

mod request;
mod session;
mod show;

use std::path::Path;
use std::sync::Arc;

use self::request::Request;
use self::session::Session;
use self::show::NAMING_CRITERION;
pub use self::show::{AnimationState, AnimationStep};
use crate::api::coverage::Coverage;
use crate::api::generate::unused_test_names;
use crate::api::model::Model;
use crate::api::options::Options;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::threads::with_deep_stack;

self_cell::self_cell!(
    struct OwnedSession {
        owner: Coverage,
        #[not_covariant]
        dependent: Session,
    }
);

/// One run of a model that the caller steers step by step. Arguments may stay unknown: the run then carries the
/// constraints on them.
///
/// ```
/// let mut animation = obscov::Model::load("efsm/drinks.toml")?.animate(&Default::default())?;
/// let steps = animation.enabled(Some("money(_)"))?;
/// animation.take(&steps[0])?;
/// assert!(animation.state().domains[0].starts_with("amount#1 in"));
/// assert!(animation.take(&steps[0]).is_err(), "the step belongs to the earlier state");
/// # Ok::<(), obscov::Error>(())
/// ```
pub struct Animation {
    session: OwnedSession,
    /// Whether the user asked for the criterion that names the steps, so that its items are reported too.
    shows_behaviours: bool,
}

/// A suite to which the run of an [`Animation`] has been added as a test.
#[non_exhaustive]
pub struct ExtendedSuite {
    /// The whole suite, as JSON Lines.
    pub text: String,
    /// The new test's name, which no other test of the suite has.
    pub name: String,
    /// How many steps the new test takes.
    pub steps: usize,
}

impl Model {
    /// Begins an animation in the initial state. It reports the tokens and items of the criteria in `options`.
    ///
    /// # Errors
    /// As [`coverage`](Self::coverage).
    pub fn animate(&self, options: &Options) -> Result<Animation> {
        let shows_behaviours = options.criteria.iter().any(|criterion| criterion == NAMING_CRITERION);
        let as_asked = self.coverage(options)?;
        let mut options = options.clone();
        options.criteria.push(NAMING_CRITERION.to_owned());
        // If the edges have too many behaviours to list, steps are named by their edges alone.
        let coverage = self.coverage(&options).unwrap_or(as_asked);
        let session = with_deep_stack(|| OwnedSession::try_new(coverage, |coverage| Session::new(coverage)))?;
        Ok(Animation { session, shows_behaviours })
    }
}

impl Animation {
    fn with_session<T: Send>(&mut self, work: impl FnOnce(&mut Session) -> T + Send) -> T {
        with_deep_stack(|| self.session.with_dependent_mut(|_, session| work(session)))
    }

    /// How many steps have been taken.
    pub fn step_count(&self) -> usize {
        self.session.with_dependent(|_, session| session.history.len() - 1)
    }

    /// The names that requests to [`enabled`](Self::enabled) are made of. An input with parameters ends in `(`.
    pub fn names(&self) -> Vec<String> {
        request::names(self.session.borrow_owner().model())
    }

    /// The steps that can be taken now: all of them, or those that fit `request`. That is the name of an input or an
    /// edge, or a call such as `put(1, _)`, in which `_` is an argument that stays unknown.
    ///
    /// # Errors
    /// If the request does not fit the model, or the solver reaches a limit on the unknown values.
    pub fn enabled(&mut self, request: Option<&str>) -> Result<Vec<AnimationStep>> {
        self.with_session(|session| {
            let request = request.map(|typed| Request::parse(session.coverage.model(), typed)).transpose()?;
            let branches = session.branches(&request.unwrap_or_default())?;
            Ok(branches.into_iter().map(|branch| session.describe(branch)).collect())
        })
    }

    /// Takes a step that [`enabled`](Self::enabled) gave.
    ///
    /// # Errors
    /// If the step was listed at another point than the current one, or the solver reaches a limit.
    pub fn take(&mut self, step: &AnimationStep) -> Result<()> {
        self.with_session(|session| {
            if !Arc::ptr_eq(&step.origin, session.last()) {
                return Err(Error::usage("this step was listed at another point of the run"));
            }
            session.take(step.branch.clone())
        })
    }

    /// Takes back all but the first `step_count` steps.
    pub fn go_back_to(&mut self, step_count: usize) {
        self.session.with_dependent_mut(|_, session| session.history.truncate(step_count.saturating_add(1)));
    }

    /// Where the run stands now.
    pub fn state(&mut self) -> AnimationState {
        let shows_behaviours = self.shows_behaviours;
        self.with_session(|session| session.state(shows_behaviours))
    }

    /// Adds the run, with the simplest values that its constraints allow, to the suite in the file `path`. The file
    /// need not exist. It is only read: the caller writes the result.
    ///
    /// # Errors
    /// On a model error, or if the file is no suite in JSON Lines.
    pub fn extend_suite(&mut self, path: &Path) -> Result<ExtendedSuite> {
        self.with_session(|session| {
            let (mut text, mut earlier) = (String::new(), Vec::new());
            if path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
                earlier = session.coverage.outcomes(&[path])?;
                text = format!("{}\n", files::read(path)?.text.trim_end());
                if !text.trim_start().starts_with('{') {
                    let path = path.display();
                    return Err(Error::usage(format!("{path} is not JSON Lines, so no test can be added to it")));
                }
            }
            let test = session.simplest_test(unused_test_names(&earlier).next().expect("the names never end"))?;
            text.extend(test.events(session.coverage.model()).map(|event| event.to_json() + "\n"));
            Ok(ExtendedSuite { text, name: test.name, steps: test.steps.len() })
        })
    }
}
