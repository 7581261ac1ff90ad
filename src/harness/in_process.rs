//! The [`System`] that an [`Implementation`] stands for.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::implementation::{Implementation, variant};
use super::{outputs, panics};
use crate::api::coverage::Coverage;
use crate::base::error::{Error, Result};
use crate::conform::drive::system::{self, ClockReading, System, Wait};
use crate::formats::trace::write::Event;

/// Drives the implementations that `F` makes. [`Coverage::in_process`] gives one.
pub struct InProcess<S, F> {
    make: F,
    /// There is none before the first test, and after a panic.
    current: Option<S>,
    /// Whether no test has begun on the current one. Its clock is read before the first test.
    is_fresh: bool,
    coverage: Coverage,
    last_reading: Option<ClockReading>,
}

impl Coverage {
    /// A system for [`run`](Self::run), which calls `make` for each test.
    pub fn in_process<S: Implementation, F: FnMut() -> S>(&self, make: F) -> InProcess<S, F> {
        InProcess { make, current: None, is_fresh: false, coverage: self.clone(), last_reading: None }
    }
}

/// A panic outside a step ends the run with an error, so that the failures before it are still reported.
fn outside_a_step<T>(what: &str, work: impl FnOnce() -> T) -> Result<T> {
    panics::catch(work).map_err(|message| system::error(format!("{what}, {message}")))
}

impl<S, F> InProcess<S, F> {
    fn drop_current(&mut self) -> Result<()> {
        outside_a_step("as the system was dropped", || drop(self.current.take()))
    }
}

impl<S, F> Drop for InProcess<S, F> {
    /// A system is left only if an error has ended the run, and that error is the one to show.
    fn drop(&mut self) {
        _ = self.drop_current();
    }
}

impl<S: Implementation<Output: Serialize>, F: FnMut() -> S> InProcess<S, F> {
    fn renew(&mut self) -> Result<()> {
        // The old one goes first, as it may hold a port or a file that the new one needs.
        self.drop_current()?;
        self.current = Some(outside_a_step("as the system was made", &mut self.make)?);
        Ok(())
    }

    fn call(&mut self, method: impl FnOnce(&mut S) -> Vec<S::Output>) -> Result<Vec<Event>> {
        let Some(current) = &mut self.current else { return Ok(Vec::new()) };
        match panics::catch(|| method(current)) {
            Ok(given) => given.iter().map(|output| outputs::event(self.coverage.model(), output)).collect(),
            Err(message) => {
                // Whatever goes wrong in dropping it follows from that panic.
                _ = self.drop_current();
                Ok(vec![Event::crash(message)])
            }
        }
    }
}

/// Why `input` is no `I`.
fn misfit<I: DeserializeOwned>(input: &Event, cause: &serde_json::Error) -> Error {
    let takes_the_bare_name = serde_json::from_value::<I>(input.input.clone().into()).is_ok();
    let help = if takes_the_bare_name {
        Some("an input with parameters needs an enum's variant with named fields, or `serde_json::Value`")
    } else {
        let is_misnamed = cause.to_string().starts_with("unknown variant");
        is_misnamed.then_some(r#"variants need the model's names, as from `#[serde(rename_all = "snake_case")]`"#)
    };
    let message = format!("the input {} is no `{}`: {cause}", input.formatted(), std::any::type_name::<I>());
    system::error(message).maybe_help(help.map(String::from))
}

impl<S, F> System for InProcess<S, F>
where
    S: Implementation<Input: DeserializeOwned, Output: Serialize>,
    F: FnMut() -> S,
{
    fn reset(&mut self) -> Result<Vec<Event>> {
        if !std::mem::take(&mut self.is_fresh) {
            self.renew()?;
        }
        Ok(Vec::new())
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        let variant = variant(input.input.as_deref().unwrap_or_default(), input.args.clone());
        let typed = serde_json::from_value(variant).map_err(|cause| misfit::<S::Input>(input, &cause))?;
        self.call(|current| current.step(typed))
    }

    fn outputs(&mut self, wait: Wait) -> Result<Vec<Event>> {
        let unit = self.coverage.time_unit();
        let timeout = if let Wait::AtMost(time) = wait { time.div_duration_f64(unit) } else { 0.0 };
        self.call(|current| Vec::from_iter(current.receive(timeout)))
    }

    fn is_told_the_time(&mut self) -> Result<bool> {
        self.renew()?;
        // Only a method that the system has written can panic.
        let has_method = |own: &mut S| panics::catch(|| own.advance_to(0.0).is_some()).unwrap_or(true);
        let is_told = self.current.as_mut().is_some_and(has_method);
        // The call may have taken outputs that belong to the first test.
        self.is_fresh = !is_told;
        Ok(is_told)
    }

    fn advance_to(&mut self, now: f64) -> Result<Vec<Event>> {
        self.call(|current| current.advance_to(now).into_iter().flatten().chain(current.receive(0.0)).collect())
    }

    fn next_due(&mut self) -> Result<Option<f64>> {
        outside_a_step("as the system's next timer was read", || self.current.as_ref().and_then(S::next_due))
    }

    fn clock(&mut self) -> Result<Option<ClockReading>> {
        if self.current.is_none() && self.last_reading.is_none() {
            self.renew()?;
            self.is_fresh = true;
        }
        if let Some(current) = &self.current {
            let read = || current.now().map(|now| ClockReading { now, tolerance: current.tolerance() });
            self.last_reading = outside_a_step("as the system's clock was read", read)?;
        }
        Ok(self.last_reading)
    }

    fn finish(&mut self) -> Result<Vec<Event>> {
        self.drop_current().map(|()| Vec::new())
    }
}
