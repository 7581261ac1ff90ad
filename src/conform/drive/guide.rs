//! Leads a system without clocks by the first input of a test case, which is synthesised anew after each answer. Unlike
//! the graph of `steer`, a test case knows of silence, and can have the initial state as its goal.

use super::session::Session;
use super::steer::MOST_INPUTS;
use super::system::Wait;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::conform::monitor::runs::Runs;
use crate::conform::purpose::select::{self, Aim, Request, Shape};
use crate::conform::purpose::view::View;
use crate::formats::trace::write::Event;

/// Gives the reason if it has to give up. Otherwise the test has reached the `aim`, or is over.
pub fn lead(session: &mut Session, view: &mut View, aim: Aim, budget: &Budget) -> Result<Option<String>> {
    match follow_cases(session, view, aim, budget) {
        Err(error) if error.is_limit() => Ok(Some(error.message().to_owned())),
        outcome => outcome,
    }
}

fn follow_cases(session: &mut Session, view: &mut View, aim: Aim, budget: &Budget) -> Result<Option<String>> {
    let request = Request { name: "", aim, shape: Shape::Controllable, witness: &[], hears_out: true };
    // The monitor's own runs will not do, as their unknowns belong to another solver.
    let (mut runs, mut heard) = (view.initial()?, 0);
    for _ in 0..=MOST_INPUTS {
        if session.is_over() {
            return Ok(None);
        }
        runs = after_events(session, view, runs, heard)?;
        heard = session.test.events.len();

        let selection = select::synthesize(view, &runs, &request, budget)?;
        let Some(case) = selection.case else {
            let reason = selection.cut.map(|cut| cut.to_string());
            return Ok(reason.or(Some("no input that is safe to send leads to the purpose from here".to_owned())));
        };
        let Some((first, _)) = case.states[0].transitions.first() else { return Ok(None) };
        match first.template().filter(|_| first.is_input()).and_then(|input| input.message()).zip(runs.iter().next()) {
            Some((message, run)) => {
                let input = session.event_for(run, &message);
                session.send(input)?;
            }
            None => listen_again(session)?,
        }
    }
    Ok(Some(format!("the purpose was not reached in {MOST_INPUTS} inputs")))
}

/// `runs` after the test's events from the position `first` on.
fn after_events(session: &mut Session, view: &mut View, mut runs: Runs, first: usize) -> Result<Runs> {
    for event in &session.test.events[first..] {
        if let Some(observation) = session.monitor.preview(event)? {
            runs = view.tracker.after(&runs, &observation)?;
        }
    }
    runs.sort();
    Ok(runs)
}

fn listen_again(session: &mut Session) -> Result<()> {
    let outputs = session.system.outputs(Wait::Briefly)?;
    session.note_late(outputs)?;
    session.note(Event::quiet())
}
