//! The `System` that a Python class stands for. `obscov/_host.py` has the other side.

use std::sync::Mutex;
use std::time::Duration;

use obscov::{ClockReading, Coverage, Error, ErrorKind, Event, Interrupt, Result, System, Wait};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::{depythonize, pythonize};

use crate::cli::job::Job;
use crate::waiting::{check_for_a_stop, is_a_stop};

pub struct PythonSystem<'s> {
    link: Py<PyAny>,
    /// The first exception that was no crash of the system.
    raised: &'s Mutex<Option<PyErr>>,
    interrupt: &'s Interrupt,
    /// For a model with clocks.
    time_unit: Option<Duration>,
    has_later_outputs: bool,
}

impl<'s> PythonSystem<'s> {
    pub fn new(
        host: &Py<PyAny>,
        job: &'s Job,
        coverage: &Coverage,
        is_parallel: bool,
        raised: &'s Mutex<Option<PyErr>>,
    ) -> Result<Self> {
        let mut system = PythonSystem {
            link: Python::attach(|py| host.clone_ref(py)),
            raised,
            interrupt: &job.options.interrupt,
            time_unit: job.model.is_timed().then(|| coverage.time_unit()),
            has_later_outputs: false,
        };
        system.link = system.call(|host| Ok(host.call_method1("link", (is_parallel,))?.unbind()))?;
        Ok(system)
    }

    fn call<T>(&self, work: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| {
            work(self.link.bind(py)).map_err(|error| {
                // After Ctrl-C nobody waits for a diagnosis.
                if is_a_stop(py, &error) {
                    self.interrupt.raise();
                }
                let message = error.to_string();
                if let Ok(mut raised) = self.raised.lock() {
                    raised.get_or_insert(error);
                }
                Error::of_kind(ErrorKind::System, message)
            })
        })
    }

    /// Makes a call that gives an answer.
    fn ask(
        &mut self,
        question: impl for<'py> FnOnce(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
    ) -> Result<Vec<Event>> {
        let answer = self.call(|link| question(link).map(|answer| read(&answer).map_err(|cause| cause.to_string())))?;
        let unreadable = |cause| Error::of_kind(ErrorKind::System, format!("an output cannot be read: {cause}"));
        let (events, has_later_outputs) = answer.map_err(unreadable)?;
        self.has_later_outputs = has_later_outputs;
        Ok(events)
    }
}

/// An output's name and arguments.
type Output<'py> = (String, Bound<'py, PyDict>);

/// The events of an answer, and whether the system has `receive`.
fn read(answer: &Bound<PyAny>) -> PyResult<(Vec<Event>, bool)> {
    let (outputs, crash, has_later_outputs): (Vec<Output>, Option<String>, bool) = answer.extract()?;
    let mut events = Vec::with_capacity(outputs.len());
    for (name, args) in outputs {
        let args = args.iter().map(|(name, value)| Ok((name.extract()?, depythonize(&value)?)));
        events.push(Event { output: Some(name), args: args.collect::<PyResult<_>>()?, ..Event::default() });
    }
    events.extend(crash.map(Event::crash));
    Ok((events, has_later_outputs))
}

impl System for PythonSystem<'_> {
    fn reset(&mut self) -> Result<Vec<Event>> {
        self.ask(|link| link.call_method0("reset"))
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        let Event { input: name, args, .. } = input;
        self.ask(|link| link.call_method1(intern!(link.py(), "send"), (name, pythonize(link.py(), args)?)))
    }

    fn outputs(&mut self, wait: Wait) -> Result<Vec<Event>> {
        if !self.has_later_outputs && self.time_unit.is_some() {
            // The run sleeps between these calls, and no Python code would see Ctrl-C.
            return self.call(|link| check_for_a_stop(link.py()).map(|()| Vec::new()));
        }
        // Without clocks, a `receive` that waits has done so for the last answer already.
        if !self.has_later_outputs || (self.time_unit.is_none() && wait == Wait::Never) {
            return Ok(Vec::new());
        }
        let time = if let Wait::AtMost(time) = wait { time } else { Duration::ZERO };
        let timeout = self.time_unit.map(|unit| time.div_duration_f64(unit));
        self.ask(|link| link.call_method1("receive", (timeout,)))
    }

    fn is_told_the_time(&mut self) -> Result<bool> {
        self.call(|link| link.call_method0("is_told_the_time")?.extract())
    }

    fn advance_to(&mut self, now: f64) -> Result<Vec<Event>> {
        self.ask(|link| link.call_method1(intern!(link.py(), "advance_to"), (now,)))
    }

    fn next_due(&mut self) -> Result<Option<f64>> {
        self.call(|link| link.call_method0(intern!(link.py(), "next_due"))?.extract())
    }

    fn clock(&mut self) -> Result<Option<ClockReading>> {
        let reading: Option<(f64, f64)> = self.call(|link| link.call_method0("clock")?.extract())?;
        Ok(reading.map(|(now, tolerance)| ClockReading { now, tolerance }))
    }

    fn finish(&mut self) -> Result<Vec<Event>> {
        self.call(|link| link.call_method0("close").map(|_| Vec::new()))
    }
}
