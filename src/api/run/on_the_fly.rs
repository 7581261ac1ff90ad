//! The search before a run, and the tests that a run without a suite makes from it.

use std::sync::atomic::Ordering::Relaxed;

use super::RunOptions;
use super::job::Job;
use crate::api::coverage::Coverage;
use crate::api::options::{DENOMINATOR_TIME, SEARCH_TIME};
use crate::api::synthesize;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::conform::drive::follow::Following;
use crate::conform::drive::pursue::{self, Pursuit};
use crate::conform::drive::session::Session;
use crate::conform::drive::steer::Steering;
use crate::conform::drive::{branching, script, suite_file, timed};
use crate::conform::purpose::case::TestCase;
use crate::conform::purpose::select::Shape;
use crate::conform::purpose::view::View;
use crate::criteria::replay::Replayer;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::{self, Analysis};
use crate::generate::faults;
use crate::generate::plan::Planner;
use crate::generate::test::Test;
use crate::semantics::clocks::time::Time;

pub struct Search<'a> {
    pub analysis: Analysis<'a>,
    /// On the fly, the tests that detect faults.
    detecting: Vec<Test>,
    /// The limit that has left some of those out.
    planning_cut: Option<Cut>,
}

impl<'a> Search<'a> {
    pub fn new(coverage: &'a Coverage, options: &RunOptions, is_on_the_fly: bool) -> Result<Self> {
        let shared = &coverage.options;
        // The time limit is the run's, so the search before it takes only a part of a long one.
        let time = shared.time_limit.map_or(DENOMINATOR_TIME, |limit| limit.min(DENOMINATOR_TIME.max(limit / 4)));
        let budget = Budget::new(time, shared.budget(time).memory_bytes, shared.interrupt.clone());
        let analysis = portfolio::analyse(&coverage.problem, &[], &budget)?;
        if let Some(proof) = options.pursue.then(|| analysis.refutation()).flatten() {
            let name = &coverage.observer().criteria[0].name;
            return Err(Error::input(format!("the purpose {name} is unreachable: proved {}", proof.explained())));
        }

        let faults::Suite { tests: runs, cut: planning_cut, .. } = match is_on_the_fly {
            true => faults::choose(shared.planner(), &coverage.problem, &analysis.faults, &[], &budget.lasting(time))?,
            false => faults::Suite::default(),
        };
        let (mut replayer, mut detecting) = (Replayer::new(coverage.semantics(), coverage.observer())?, Vec::new());
        for (number, run) in (1..).zip(&runs) {
            let steps = replayer.follow(&run.path())?.steps;
            detecting.push(Test::extending(replayer.stepper(), format!("t{number}"), run, steps, shared.margin)?);
        }
        Ok(Search { analysis, detecting, planning_cut })
    }

    /// Plays tests, and leaves the last one open. Gives the limit that ended them, if one did.
    pub fn play(&self, job: &Job, session: &mut Session) -> Result<Option<Cut>> {
        let (coverage, analysis) = (job.coverage, &self.analysis);
        let (model, observer, seed) = (coverage.model(), coverage.observer(), coverage.options.seed);
        let budget = coverage.options.budget(SEARCH_TIME);
        if let Some(case) = self.timed_case(job, &budget)? {
            let play = |session: &mut Session, name: &str| branching::play(session, name, &case, job.pace(), &budget);
            let is_stranded = pursue::repeat(session, job.options.attempts, &budget, play)?.is_stranded;
            job.is_stranded.store(is_stranded && coverage.options.postamble, Relaxed);
            return Ok(None);
        }
        if model.is_timed() {
            job.is_stranded.store(coverage.options.postamble, Relaxed);
            return self.plan_and_play(job, session, &budget);
        }
        if job.options.pursue {
            let mut items: Vec<ItemId> = observer.item_ids().collect();
            items.retain(|&item| !analysis.feasibility(item).is_infeasible());
            let semantics = analysis.semantics_with_witness_values();
            let steering = Steering::new(&semantics, observer, &items, analysis, seed)?;
            let witnessed = analysis.feasible_items().first().copied();
            let (view, has_postamble) =
                (View::new(&semantics, observer, coverage.options.margin), coverage.options.postamble);
            let mut pursuit = Pursuit { steering, observer, witnessed, view, has_postamble, budget };
            job.is_stranded.store(pursuit.play(session, job.options.attempts)?.is_stranded, Relaxed);
            return Ok(None);
        }

        let events = self.detecting.iter().flat_map(|test| test.events(model));
        if let Some(cut) = script::send_inputs(session, &suite_file::of_events(model, events)?, &budget)? {
            return Ok(Some(cut));
        }
        let mut steering = Steering::new(coverage.semantics(), observer, &analysis.feasible_items(), analysis, seed)?;
        Ok(steering.play(session, &budget)?.or(self.planning_cut))
    }

    /// The test case for a purpose on a model with clocks, if one is found in a part of the run's time. A test case has
    /// slots where the system has its own names, so it cannot serve for a model with those.
    fn timed_case(&self, job: &Job, budget: &Budget) -> Result<Option<TestCase>> {
        let model = job.coverage.model();
        if !job.options.pursue || !model.is_timed() || model.cells().iter().any(|cell| cell.ty.mentions_names()) {
            return Ok(None);
        }
        match synthesize::select(job.coverage, &self.analysis, Shape::Controllable, &budget.part(4)) {
            Err(error) if error.is_limit() => Ok(None),
            selection => Ok(selection?.case),
        }
    }

    /// In real time there is no pause to plan in, so whole tests are planned for what is uncovered, round after round.
    fn plan_and_play(&self, job: &Job, session: &mut Session, budget: &Budget) -> Result<Option<Cut>> {
        let Coverage { problem, options, .. } = job.coverage;
        let mut cut = None;
        for test in &self.detecting {
            if session.has_failure() {
                return Ok(None);
            } else if let Some(cut) = budget.cut(0) {
                return Ok(Some(cut));
            }
            cut = play_in_time(job, session, test, budget)?.or(cut);
        }
        // Under a tolerance no test is sure of an exact time, so such an item is not tried again once it is possible.
        let (mut vain_rounds, mut vaguely_timed) = (0, Vec::new());
        for round in 0.. {
            let covered: Vec<ItemId> = session.monitor.covered().iter_ones().map(ItemId::from).collect();
            let planner = Planner { seed: options.seed.wrapping_add(round), ..options.planner() };
            let paths = planner.choose(&self.analysis, &[&covered[..], &vaguely_timed].concat(), budget)?.tests;
            for path in &paths {
                let played = session.monitor.progress().tests;
                let ends_pursuit = played >= job.options.attempts || session.monitor.covered().any();
                if session.has_failure() || (job.options.pursue && ends_pursuit) {
                    return Ok(None);
                }
                if let Some(cut) = budget.cut(0) {
                    return Ok(Some(cut));
                }
                let test = Test::along(problem, format!("t{}", played + 1), path, options.margin)?;
                cut = play_in_time(job, session, &test, budget)?.or(cut);
                if job.pace().tolerance > Time::default() && !job.options.pursue {
                    vaguely_timed.extend(
                        session
                            .monitor
                            .possible_items()
                            .into_iter()
                            .filter(|&item| problem.observer.is_timed_item(item)),
                    );
                }
            }
            // On a virtual clock, the time limit would let a system refuse the same choice for thousands of rounds.
            vain_rounds = if session.monitor.covered().count_ones() > covered.len() { 0 } else { vain_rounds + 1 };
            let is_hopeless = job.pace().is_virtual() && vain_rounds >= job.options.attempts;
            // Another round would plan a test that did not fit into the time again.
            if paths.is_empty() || cut.is_some() || is_hopeless {
                break;
            }
        }
        Ok(cut.or(self.planning_cut))
    }
}

/// Plays as much of `test` as is planned within the time that is left, and tells if that is not all. The test takes no
/// detours, as the next round plans for what it has missed.
fn play_in_time(job: &Job, session: &mut Session, test: &Test, budget: &Budget) -> Result<Option<Cut>> {
    let (model, pace, mut cut) = (job.coverage.model(), job.pace(), None);
    for mut script in suite_file::of_events(model, test.events(model))? {
        let (planned, left) = (script.observations.len(), budget.time_left());
        let is_in_time = |ticks| pace.is_virtual() || pace.length(ticks) <= left;
        script.observations.retain(|observation| observation.window.is_none_or(|window| is_in_time(window.time.0)));
        cut = (script.observations.len() < planned).then_some(Cut::TimeLimit);
        timed::play(session, &script, pace, Following { attempts: 0, redraw: None })?;
    }
    Ok(cut)
}
