//! Running work on other threads.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, Builder};
use std::time::Duration;

/// Enough for the deepest nesting that the limits allow, in a debug build too.
const STACK_BYTES: usize = 128 << 20;
const POLL_TIME: Duration = Duration::from_millis(20);

type Poll = Option<Rc<dyn Fn()>>;

thread_local! {
    static HAS_DEEP_STACK: Cell<bool> = const { Cell::new(false) };
    static POLL: RefCell<Poll> = const { RefCell::new(None) };
}

/// Runs `work` on a stack so deep that recursion over the most deeply nested model cannot overflow it.
///
/// Each job of the library does this itself, at the cost of starting a thread. Jobs within `work` share its thread.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if HAS_DEEP_STACK.get() {
        return work();
    }
    let (mut work, mut result) = (Some(work), None);
    run_on_new_thread(&mut || result = work.take().map(|work| work()));
    result.expect("the work has run")
}

/// Runs `work` on this thread, and calls `poll` here every 20 ms while that waits for [`with_deep_stack`].
///
/// It is for a host that hears of Ctrl-C only on this thread, and must then raise an [`Interrupt`](crate::Interrupt).
pub fn with_polling<T>(poll: impl Fn() + 'static, work: impl FnOnce() -> T) -> T {
    struct Outer(Poll);

    impl Drop for Outer {
        fn drop(&mut self) {
            POLL.set(self.0.take());
        }
    }

    let _outer = Outer(POLL.replace(Some(Rc::new(poll))));
    work()
}

/// This takes `dyn` so that the code that starts a thread is compiled once, and not for each caller.
fn run_on_new_thread(work: &mut (dyn FnMut() + Send)) {
    let (running, end) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let thread = Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
            let _running = running;
            HAS_DEEP_STACK.set(true);
            work();
        });
        if let Some(poll) = POLL.with_borrow(Poll::clone) {
            while end.recv_timeout(POLL_TIME) == Err(RecvTimeoutError::Timeout) {
                poll();
            }
        }
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

/// Does every job, each with whichever of `workers` is free. The first worker runs on the caller's thread.
pub fn share<W: Send, J: Send>(workers: &mut [W], jobs: impl Iterator<Item = J>, work: impl Fn(&mut W, J) + Sync) {
    let (first, others) = workers.split_first_mut().expect("there is a worker");
    if others.is_empty() {
        return jobs.for_each(|job| work(first, job));
    }
    let queue = Mutex::new(Vec::from_iter(jobs).into_iter());
    let next_job = || queue.lock().expect("taking a job cannot panic").next();
    let drain = |worker: &mut W| std::iter::from_fn(next_job).for_each(|job| work(worker, job));
    thread::scope(|scope| {
        for worker in others {
            // Where the system refuses a thread, the remaining workers drain the queue.
            let _ = Builder::new().stack_size(STACK_BYTES / 8).spawn_scoped(scope, || drain(worker));
        }
        drain(first);
    });
}

/// The number of threads to search on: as many as were `asked` for, or else one for each core.
pub fn count(asked: Option<usize>) -> usize {
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    asked.unwrap_or_else(cores).clamp(1, super::limits::THREADS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_waiting_thread_polls_until_the_work_ends_and_never_after_it() {
        let (sender, polls) = mpsc::channel();
        let poll = move || _ = sender.send(thread::current().id());
        let poller = with_polling(poll, || with_deep_stack(move || polls.recv()));
        assert_eq!(poller, Ok(thread::current().id()));
        assert!(POLL.with_borrow(Option::is_none));
    }
}
