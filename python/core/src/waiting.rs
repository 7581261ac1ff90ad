//! Does a job without the GIL, while the caller's thread heeds Ctrl-C.

use std::cell::OnceCell;
use std::rc::Rc;

use obscov::{Interrupt, Result, with_deep_stack, with_polling};
use pyo3::prelude::*;

use crate::exception;

/// Does `job` on a thread of its own. It must heed `interrupt`. If a signal's handler raises an exception, that is the
/// result.
pub fn wait<T: Send>(py: Python, interrupt: &Interrupt, job: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    on_this_thread(py, interrupt, || with_deep_stack(job))
}

/// Like `wait`, but only the searches of `job` leave this thread. So a system's methods run on the thread that made its
/// fixtures, as a connection of `sqlite3` needs, and no step has to wake another thread.
pub fn on_this_thread<T: Send>(
    py: Python,
    interrupt: &Interrupt,
    job: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    let (result, raised) = py.detach(|| {
        let raised = Rc::new(OnceCell::new());
        let (first_error, interrupt) = (raised.clone(), interrupt.clone());
        let poll = move || {
            if let Err(error) = Python::attach(check_for_a_stop) {
                interrupt.raise();
                _ = first_error.set(error);
            }
        };
        (with_polling(poll, job), Rc::into_inner(raised).and_then(OnceCell::into_inner))
    });
    interrupt.lower();
    raised.map_or_else(|| result.map_err(exception), Err)
}

pub fn check_for_a_stop(py: Python) -> PyResult<()> {
    py.check_signals()?;
    py.import("obscov._errors")?.call_method0("raise_if_cancelled").map(drop)
}

/// Whether `error` stands for Ctrl-C or a cancellation.
pub fn is_a_stop(py: Python, error: &PyErr) -> bool {
    let answer = || py.import("obscov._errors")?.call_method1("is_a_stop", (error.value(py),))?.is_truthy();
    // Only a further signal can keep that function from answering.
    answer().unwrap_or(true)
}
