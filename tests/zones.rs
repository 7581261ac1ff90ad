//! Zones against a plain twin. Where all bounds are closed, whole-number delays reach whatever real ones do, so a model
//! whose clocks are counters, ticked by one more process, has the same dead edges and locations.

mod common;

use common::Folder;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const CASES: u64 = 80;
const LOCATIONS: usize = 3;
const GREATEST_BOUND: u32 = 4;

/// The words in capitals are for `with_clocks` and `with_counters` to spell.
fn edge(random: &mut ChaCha8Rng, has_differences: bool) -> String {
    let mut guard = vec!["true".to_owned()];
    for _ in 0..random.random_range(0..3) {
        let sides: &[&str] = if has_differences { &["x", "y", "X - Y"] } else { &["x", "y"] };
        let (side, relation) = (sides.choose(random).unwrap(), ["<=", ">=", "=="].choose(random).unwrap());
        let bound =
            if random.random_ratio(1, 6) { "n".into() } else { random.random_range(0..=GREATEST_BOUND).to_string() };
        guard.push(format!("{side} {relation} {bound}"));
    }
    let sync = ["", "", "", "", "sync c!;", "sync c?;", "sync all!;", "sync all?;"].choose(random).unwrap();
    // A receiver stays out where its guard is false, and between two alternatives that may be at no whole number.
    if guard.len() == 3 && !sync.contains("all?") && random.random_bool(0.5) {
        guard = vec![guard[1..].join(" || ")];
    }
    let updates =
        ["n = n", "RESET_X", "RESET_Y", "RESET_X, RESET_Y", "n = (n + 1) % 3", "x = y", "COPY_Y", "x = y, y = 0"];
    let update = updates[..if has_differences { 5 } else { 8 }].choose(random).unwrap();
    let (from, to) = (random.random_range(0..LOCATIONS), random.random_range(0..LOCATIONS));
    format!("l{from} -> l{to} {{ guard {}; {sync} assign {update}; }}", guard.join(" && "))
}

fn process(random: &mut ChaCha8Rng, name: &str, has_differences: bool) -> String {
    let location = |number| match random.random_range(0..4) {
        0 => format!("l{number} {{ x <= {} }}", random.random_range(0..=GREATEST_BOUND)),
        1 => format!("l{number} {{ y <= {} }}", random.random_range(0..=GREATEST_BOUND)),
        _ => format!("l{number}"),
    };
    let locations = (0..LOCATIONS).map(location).collect::<Vec<_>>().join(", ");
    let committed = if random.random_ratio(1, 4) { "commit l1;" } else { "" };
    let edges = (0..7).map(|_| edge(random, has_differences)).collect::<Vec<_>>().join(",\n");
    format!("process {name}() {{ state {locations}; {committed} init l0; trans\n{edges}; }}\n")
}

const SHARED: &str = "int[0,2] n; chan c; broadcast chan all;\n";

fn with_clocks(processes: &str) -> String {
    let processes = processes.replace("X - Y", "x - y").replace("RESET_X", "x = 0").replace("RESET_Y", "y = 0");
    let processes = processes.replace("COPY_Y", "y = x + n");
    format!("{SHARED}clock x, y;\n{processes}system P, Q;")
}

/// The counters stop one past the greatest bound, and `gap` remembers their difference as far as a guard can tell.
fn with_counters(processes: &str) -> String {
    let top = GREATEST_BOUND + 1;
    let processes =
        processes.replace("X - Y", "gap").replace("RESET_X", "x = 0, gap = -y").replace("RESET_Y", "y = 0, gap = x");
    let processes = processes.replace("COPY_Y", &format!("y = (x + n) <? {top}"));
    let ticking = format!("t -> t {{ assign x = (x + 1) <? {top}, y = (y + 1) <? {top}; }}");
    format!(
        "{SHARED}int x, y, gap;\n{processes}process Time() {{ state t; init t; trans {ticking}; }}\nsystem P, Q, Time;"
    )
}

#[test]
fn zones_reach_what_whole_number_delays_reach() {
    let (folder, mut dead_edges) = (Folder::new(), 0);
    for seed in 0..std::env::var("OBSCOV_CASES").map_or(CASES, |count| count.parse().unwrap()) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let processes = process(random, "P", seed % 3 == 0) + &process(random, "Q", seed % 3 == 0);
        folder.write("zones.xta", with_clocks(&processes)).write("twin.xta", with_counters(&processes));
        let zones = folder.run("check zones.xta --json").exits(0).json();
        let mut twin = folder.run("check twin.xta --json").exits(0).json();
        twin["dead_edges"].as_array_mut().unwrap().retain(|name| !name.as_str().unwrap().starts_with("Time"));
        for key in ["dead_edges", "dead_locations"] {
            assert_eq!(zones[key], twin[key], "seed {seed}\n{processes}");
        }
        let dead = zones["dead_edges"].as_array().unwrap().len();
        // Each test gets times and is replayed before it counts. Planning is slow in a debug build, so few cases do this.
        if seed % 20 == 0 {
            let generated = folder.run("generate zones.xta --json -o suite.jsonl").exits(0);
            assert_eq!(generated.items("covered").len(), 14 - dead, "seed {seed}\n{processes}");
        }
        dead_edges += dead as u64;
    }
    assert!(dead_edges > CASES, "the models are too permissive to tell anything");
}

/// The two stopwatches always add up to `wall`, which no zone can say. So zones reach `unreal`, and no run does.
fn with_stopwatches(update: &str, more_edges: &str) -> String {
    format!(
        "clock wall, a, b; int[0,1] n;
        process P() {{ state first {{ b' == 0 }}, second {{ a' == 0 }}, unreal, done; init first; trans
            first -> second {{}}, second -> done {{ guard a >= 1; }},
            second -> unreal {{ guard a >= 2 && b >= 2 && wall <= 3; assign {update}; }} {more_edges}; }}
        system P;"
    )
}

const FAULTY_GUARD: &str = ", unreal -> done { guard 1 / n == 1; }";

#[test]
fn an_error_that_only_zones_reach_is_not_reported() {
    for model in [with_stopwatches("n = 2", ""), with_stopwatches("n = 0", FAULTY_GUARD)] {
        let folder = Folder::with("m.xta", model);
        for (options, covered) in [("", 2), ("--engine symbolic", 2), ("-c boundary", 3)] {
            let ran = folder.run(&format!("generate m.xta --json {options}")).exits(0);
            assert_eq!(ran.items("covered").len(), covered, "{options}");
        }
    }
}

#[test]
fn an_error_that_zones_reach_before_a_run_does_is_not_proved_away() {
    let model = with_stopwatches("n = 0", &format!("{FAULTY_GUARD}, done -> unreal {{}}"));
    let ran = Folder::with("m.xta", model).run("check m.xta").exits(0);
    assert!(!ran.stdout.contains("no model errors"), "{}", ran.stdout);
}

#[test]
fn a_copied_clock_keeps_the_time_of_its_source() {
    let model = r#"
variables = { x = "clock", y = "clock", z = "clock" }
inputs = { copy = {}, late = {}, early = {} }
initial = "a"
edge = [
    { from = "a", to = "b", input = "copy", guard = "y >= 4", update = "x = y + 3; y = 0; z = x; z += 1" },
    { name = "late", from = "b", input = "late", guard = "z == 10 && (y < 1 || y == 2)" },
    { name = "early", from = "b", input = "early", guard = "x < 7 || z < 8" },
]"#;
    let log = |copy: f64, late: f64| {
        format!(
            "{{\"test\":\"{copy}-{late}\",\"time\":{copy},\"input\":\"copy\"}}\n{{\"time\":{late},\"input\":\"late\"}}\n"
        )
    };
    let logs = [log(4.0, 6.0), log(5.5, 6.0), log(4.5, 6.0), log(4.0, 4.5)].concat();
    let folder = Folder::with_files(&[("m.toml", model), ("log.jsonl", &logs)]);
    assert_eq!(folder.run("generate m.toml --json").exits(0).items("infeasible"), ["edge(early)"]);
    assert_eq!(
        folder.run("measure m.toml log.jsonl --json").verdicts(),
        ["pass", "pass", "inconclusive", "inconclusive"]
    );
}

#[test]
fn what_zones_cannot_follow_is_refused() {
    for (invariant, update, cause) in [
        ("x < 1 || y < 1", "x = 0", "more than one alternative"),
        ("true", "x = y - 1", "a clock can only be set"),
        ("true", "x = y + y", "a clock can only be set"),
        ("true", "x = y = x", "a clock can only be set"),
    ] {
        let edge = format!("a -> a {{ guard x > 1 && y > 1; assign {update}; }}");
        let model = format!("clock x, y; process P() {{ state a {{ {invariant} }}; init a; trans {edge}; }} system P;");
        Folder::with("m.xta", model).run("check m.xta").exits(2).says(cause);
    }
}
