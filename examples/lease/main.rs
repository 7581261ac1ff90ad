//! The adapter of `lease.rs`, for `obscov run --virtual-clock`. Its argument is the term of a lease, in seconds.

mod lease;

use std::time::{Duration, Instant};

use lease::{Lock, Notice};
use serde_json::{Value, json};

fn main() {
    let term = Duration::from_secs(std::env::args().nth(1).map_or(3600, |text| text.parse().expect("it is a number")));
    let (start, mut time, mut lock) = (Instant::now(), 0.0, Lock::new(term));
    let instant = |time: f64| start + Duration::from_secs_f64(time);
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let event: Value = serde_json::from_str(&line).expect("obscov writes JSON");
        if let Some(now) = event["advance_to"].as_f64() {
            time = now;
            while let Some(notice) = lock.poll(instant(time)) {
                let (output, client) = match notice {
                    Notice::Expiring(client) => ("expiring", client),
                    Notice::Expired(client) => ("expired", client),
                };
                println!("{}", json!({ "output": output, "args": { "client": client } }));
            }
        } else if let Some((input, client)) = event["input"].as_str().zip(event["args"]["client"].as_u64()) {
            let output = match input {
                "acquire" if lock.acquire(client, instant(time)) => "granted",
                "renew" if lock.renew(client, instant(time)) => "granted",
                "release" if lock.release(client) => "released",
                _ => "refused",
            };
            println!("{}", json!({ "output": output }));
        } else {
            (time, lock) = (0.0, Lock::new(term));
        }
        let next_due = lock.wake_at().map(|due| (due - start).as_secs_f64());
        println!("{}", json!({ "quiet": true, "time": time, "next_due": next_due }));
    }
}
