//! An adapter that plays back answers, for `tests/purposes.rs`. Each argument answers one line of `obscov run`, a
//! reset too, with outputs as a JSON array. `$NAME` in it stands for that argument of the input.

use serde_json::{Value, json};

fn main() {
    let mut answers = std::env::args().skip(1);
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let event: Value = serde_json::from_str(&line).expect("obscov writes JSON");
        let mut answer = answers.next().unwrap_or_else(|| "[]".to_owned());
        for (name, value) in event["args"].as_object().into_iter().flatten() {
            answer = answer.replace(&format!("${name}"), &value.to_string());
        }
        let outputs: Vec<Value> = serde_json::from_str(&answer).expect("an answer is an array of events");
        outputs.iter().for_each(|output| println!("{output}"));
        println!("{}", json!({ "quiet": true }));
    }
}
