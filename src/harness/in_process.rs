//! The [`System`] that an [`Implementation`] stands for.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::implementation::{Implementation, action, variant};
use super::panics;
use crate::api::coverage::Coverage;
use crate::base::error::Result;
use crate::conform::drive::system::{self, ClockReading, System, Wait};
use crate::formats::trace::write::Event;

/// Drives the implementations that `F` makes. [`Coverage::in_process`] gives one.
pub struct InProcess<S, F> {
    make: F,
    /// There is none before the first test, and after a panic.
    current: Option<S>,
    /// Whether no test has begun on the current one. Its clock is read before the first test.
    is_fresh: bool,
    time_unit: Duration,
    last_reading: Option<ClockReading>,
}

impl Coverage {
    /// A system for [`run`](Self::run), which calls `make` for each test.
    pub fn in_process<S: Implementation, F: FnMut() -> S>(&self, make: F) -> InProcess<S, F> {
        InProcess { make, current: None, is_fresh: false, time_unit: self.time_unit(), last_reading: None }
    }
}

impl<S: Implementation<Output: Serialize>, F: FnMut() -> S> InProcess<S, F> {
    fn renew(&mut self) {
        // The old one goes first, as it may hold a port or a file that the new one needs.
        self.current = None;
        self.current = Some((self.make)());
    }

    fn call(&mut self, method: impl FnOnce(&mut S) -> Vec<S::Output>) -> Result<Vec<Event>> {
        let Some(current) = &mut self.current else { return Ok(Vec::new()) };
        match panics::catch(|| method(current)) {
            Ok(outputs) => outputs.iter().map(event).collect(),
            Err(message) => {
                // Whatever goes wrong in dropping it follows from that panic.
                _ = panics::catch(|| self.current = None);
                Ok(vec![Event::crash(message)])
            }
        }
    }
}

fn event(output: &impl Serialize) -> Result<Event> {
    let variant = serde_json::to_value(output).map_err(|cause| format!("an output cannot be serialised: {cause}"));
    let (name, args) = variant.and_then(action).map_err(system::error)?;
    Ok(Event { args, ..Event::output(&name) })
}

impl<S, F> System for InProcess<S, F>
where
    S: Implementation<Input: DeserializeOwned, Output: Serialize>,
    F: FnMut() -> S,
{
    fn reset(&mut self) -> Result<Vec<Event>> {
        if !std::mem::take(&mut self.is_fresh) {
            self.renew();
        }
        Ok(Vec::new())
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        let variant = variant(input.input.as_deref().unwrap_or_default(), input.args.clone());
        let typed = serde_json::from_value(variant).map_err(|cause| {
            let message =
                format!("the input {} is no `{}`: {cause}", input.formatted(), std::any::type_name::<S::Input>());
            system::error(message)
                .help(r#"variants need the model's names, as from `#[serde(rename_all = "snake_case")]`"#)
        })?;
        self.call(|current| current.step(typed))
    }

    fn outputs(&mut self, wait: Wait) -> Result<Vec<Event>> {
        let timeout = if let Wait::AtMost(time) = wait { time.div_duration_f64(self.time_unit) } else { 0.0 };
        self.call(|current| Vec::from_iter(current.receive(timeout)))
    }

    fn clock(&mut self) -> Result<Option<ClockReading>> {
        if self.current.is_none() && self.last_reading.is_none() {
            self.renew();
            self.is_fresh = true;
        }
        if let Some(current) = &self.current {
            self.last_reading = current.now().map(|now| ClockReading { now, tolerance: current.tolerance() });
        }
        Ok(self.last_reading)
    }

    fn finish(&mut self) -> Result<Vec<Event>> {
        self.current = None;
        Ok(Vec::new())
    }
}
