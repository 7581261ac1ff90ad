//! An adapter with its own system: a counter from 0 to 3. The argument names a fault, for `tests/live.rs`.

use serde_json::{Value, json};

fn main() {
    let fault = std::env::args().nth(1).unwrap_or_default();
    let quiet = json!({ "quiet": true });
    if fault == "greets" {
        println!("{quiet}");
    }
    let mut count = 0;
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let event: Value = serde_json::from_str(&line).expect("obscov writes JSON");
        match (event["input"].as_str(), fault.as_str()) {
            (None, _) => count = 0,
            (Some("up"), "sticks") => count = (count + 1).min(2),
            (Some("up"), _) => count += 1,
            (Some("down"), _) => count -= 1,
            (Some(_), "crashes") => std::process::exit(3),
            (Some(_), "chats") => println!("reading the counter"),
            (Some(_), "rambles") => loop {
                print!("and so on, ");
            },
            (Some(_), "forgets") => {}
            (Some(_), _) => println!("{}", json!({ "output": "value", "args": { "n": count } })),
        }
        println!("{quiet}");
    }
}
