//! The `System` that a Python class stands for. `obscov/_host.py` has the other side.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use obscov::{ClockReading, Coverage, Error, ErrorKind, Event, Interrupt, Result, System, Wait};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde_json::{Map, Value};

use crate::cli::job::Job;
use crate::results::json;
use crate::waiting::Caller;

/// The outputs as JSON, a crash's message, and whether the system has `receive`.
type Answer = (String, Option<String>, bool);

pub struct PythonSystem<'s> {
    link: Arc<Py<PyAny>>,
    /// Without it, this is one of several jobs, whose links each have a thread of their own.
    caller: Option<&'s Caller>,
    /// The first exception that was no crash of the system.
    raised: &'s Mutex<Option<PyErr>>,
    interrupt: &'s Interrupt,
    /// For a model with clocks.
    time_unit: Option<Duration>,
    has_later_outputs: bool,
}

impl<'s> PythonSystem<'s> {
    pub fn new(
        host: &Arc<Py<PyAny>>,
        caller: &'s Caller,
        job: &'s Job,
        coverage: &Coverage,
        is_parallel: bool,
        raised: &'s Mutex<Option<PyErr>>,
    ) -> Result<Self> {
        let mut system = PythonSystem {
            link: host.clone(),
            caller: (!is_parallel).then_some(caller),
            raised,
            interrupt: &job.options.interrupt,
            time_unit: job.model.is_timed().then(|| coverage.time_unit()),
            has_later_outputs: false,
        };
        system.link = system.call(move |host| Ok(host.call_method1("link", (is_parallel,))?.unbind()))?.into();
        Ok(system)
    }

    fn call<T: Send + 'static>(&self, work: impl FnOnce(&Bound<PyAny>) -> PyResult<T> + Send + 'static) -> Result<T> {
        let (link, interrupt) = (self.link.clone(), self.interrupt.clone());
        let work = move |py: Python| {
            work(link.bind(py)).map_err(|error| {
                // After Ctrl-C nobody waits for a diagnosis.
                if !error.is_instance_of::<PyException>(py) {
                    interrupt.raise();
                }
                (error.to_string(), error)
            })
        };
        let result = if let Some(caller) = self.caller { caller.call(work) } else { Python::attach(work) };
        result.map_err(|(message, error)| {
            if let Ok(mut raised) = self.raised.lock() {
                raised.get_or_insert(error);
            }
            Error::of_kind(ErrorKind::System, message)
        })
    }

    fn events(&mut self, (outputs, crash, has_later_outputs): Answer) -> Result<Vec<Event>> {
        self.has_later_outputs = has_later_outputs;
        let unreadable = |cause| Error::of_kind(ErrorKind::System, format!("an output cannot be read: {cause}"));
        let outputs: Vec<(String, Map<String, Value>)> = serde_json::from_str(&outputs).map_err(unreadable)?;
        let outputs = outputs.into_iter().map(|(name, args)| Event { args, ..Event::output(&name) });
        Ok(outputs.chain(crash.map(Event::crash)).collect())
    }
}

impl System for PythonSystem<'_> {
    fn reset(&mut self) -> Result<Vec<Event>> {
        let answer = self.call(|link| link.call_method0("reset")?.extract())?;
        self.events(answer)
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        let arguments = (input.input.clone(), json(&input.args));
        let answer = self.call(|link| link.call_method1("send", arguments)?.extract())?;
        self.events(answer)
    }

    fn outputs(&mut self, wait: Wait) -> Result<Vec<Event>> {
        // Without clocks, a `receive` that waits has done so for the last answer already.
        if !self.has_later_outputs || (self.time_unit.is_none() && wait == Wait::Never) {
            return Ok(Vec::new());
        }
        let time = if let Wait::AtMost(time) = wait { time } else { Duration::ZERO };
        let timeout = self.time_unit.map(|unit| time.div_duration_f64(unit));
        let answer = self.call(move |link| link.call_method1("receive", (timeout,))?.extract())?;
        self.events(answer)
    }

    fn clock(&mut self) -> Result<Option<ClockReading>> {
        let reading: Option<(f64, f64)> = self.call(|link| link.call_method0("clock")?.extract())?;
        Ok(reading.map(|(now, tolerance)| ClockReading { now, tolerance }))
    }

    fn finish(&mut self) -> Result<Vec<Event>> {
        self.call(|link| link.call_method0("close").map(|_| Vec::new()))
    }
}
