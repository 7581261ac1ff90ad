//! Running work on other threads.

use crossbeam::queue::SegQueue;

/// Enough for the deepest nesting that the limits allow, in a debug build too.
const STACK_BYTES: usize = 128 << 20;

/// Runs `work` where recursion over users' expressions cannot overflow the stack.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let outcome = crossbeam::scope(|scope| {
        let thread = scope.builder().stack_size(STACK_BYTES).spawn(|_| work());
        thread.expect("a thread can be started").join()
    });
    outcome.and_then(|joined| joined).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Does every job, each with whichever of `workers` is free. The caller's thread serves the first worker.
pub fn share<W: Send, J: Send>(workers: &mut [W], jobs: impl Iterator<Item = J>, work: impl Fn(&mut W, J) + Sync) {
    let (first, others) = workers.split_first_mut().expect("there is a worker");
    if others.is_empty() {
        for job in jobs {
            work(first, job);
        }
        return;
    }
    let queue = SegQueue::new();
    for job in jobs {
        queue.push(job);
    }
    let drain = |worker: &mut W| {
        while let Some(job) = queue.pop() {
            work(worker, job);
        }
    };
    let outcome = crossbeam::scope(|scope| {
        for worker in others {
            // Where the system refuses a thread, the remaining workers drain the queue.
            let _ = scope.builder().stack_size(STACK_BYTES / 8).spawn(|_| drain(worker));
        }
        drain(first);
    });
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The number of threads to search on: as many as were `asked` for, or else one for each core.
pub fn count(asked: Option<usize>) -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    asked.unwrap_or_else(cores).clamp(1, super::limits::THREADS)
}
