//! Runs a job on a thread of its own, while the caller's thread serves its calls to Python and heeds Ctrl-C.
//!
//! So a system's methods run on the thread that made its fixtures, as a connection of `sqlite3` needs.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use obscov::{Interrupt, with_deep_stack};
use pyo3::prelude::*;

use crate::exception;

const POLL_TIME: Duration = Duration::from_millis(20);

type Request = Box<dyn FnOnce(Python) + Send>;

/// A job's way to the thread that waits for it.
pub struct Caller(Sender<Request>);

impl Caller {
    pub fn call<T: Send + 'static>(&self, work: impl FnOnce(Python) -> T + Send + 'static) -> T {
        let (answer, answered) = mpsc::sync_channel(1);
        _ = self.0.send(Box::new(move |py| _ = answer.send(work(py))));
        answered.recv().expect("the caller serves requests until the job ends")
    }
}

/// Does `job`, which must heed `interrupt`. If a signal's handler raises an exception, that is the result.
pub fn wait<T: Send>(
    py: Python,
    interrupt: &Interrupt,
    job: impl FnOnce(&Caller) -> obscov::Result<T> + Send,
) -> PyResult<T> {
    let (result, raised) = py.detach(|| {
        let (sender, requests) = mpsc::channel();
        std::thread::scope(|scope| {
            let worker = scope.spawn(|| with_deep_stack(|| job(&Caller(sender))));
            let raised = serve(requests, interrupt);
            (worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), raised)
        })
    });
    interrupt.lower();
    raised.map_or_else(|| result.map_err(exception), Err)
}

fn serve(requests: Receiver<Request>, interrupt: &Interrupt) -> Option<PyErr> {
    let mut raised = None;
    loop {
        match requests.recv_timeout(POLL_TIME) {
            Ok(request) => Python::attach(request),
            Err(RecvTimeoutError::Timeout) => {
                if let Err(error) = Python::attach(check_for_a_stop) {
                    interrupt.raise();
                    raised.get_or_insert(error);
                }
            }
            Err(RecvTimeoutError::Disconnected) => return raised,
        }
    }
}

fn check_for_a_stop(py: Python) -> PyResult<()> {
    py.check_signals()?;
    py.import("obscov._errors")?.call_method0("raise_if_cancelled").map(drop)
}
