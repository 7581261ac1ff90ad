//! A lease on a lock. It knows nothing of obscov: like any program that is easy to test, it is handed the time.

use std::time::{Duration, Instant};

/// How long before its end the holder of a lease is warned.
const NOTICE: Duration = Duration::from_secs(300);

pub type Client = u64;

pub enum Notice {
    Expiring(Client),
    Expired(Client),
}

struct Lease {
    holder: Client,
    ends: Instant,
    is_warned: bool,
}

pub struct Lock {
    term: Duration,
    lease: Option<Lease>,
}

impl Lock {
    pub fn new(term: Duration) -> Lock {
        Lock { term, lease: None }
    }

    pub fn acquire(&mut self, client: Client, now: Instant) -> bool {
        let is_free = self.lease.is_none();
        self.lease.get_or_insert(Lease { holder: client, ends: now + self.term, is_warned: false });
        is_free
    }

    pub fn renew(&mut self, client: Client, now: Instant) -> bool {
        self.release(client) && self.acquire(client, now)
    }

    pub fn release(&mut self, client: Client) -> bool {
        self.lease.take_if(|lease| lease.holder == client).is_some()
    }

    /// When `poll` has something to say next.
    pub fn wake_at(&self) -> Option<Instant> {
        self.lease.as_ref().map(|lease| if lease.is_warned { lease.ends } else { lease.ends - NOTICE })
    }

    pub fn poll(&mut self, now: Instant) -> Option<Notice> {
        self.wake_at().filter(|&due| due <= now)?;
        let lease = self.lease.as_mut()?;
        match std::mem::replace(&mut lease.is_warned, true) {
            false => Some(Notice::Expiring(lease.holder)),
            true => self.lease.take().map(|lease| Notice::Expired(lease.holder)),
        }
    }
}
