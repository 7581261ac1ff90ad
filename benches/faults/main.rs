//! The benchmark behind `docs/criteria.md`: which faults each criterion's suite detects, beside random walks, and how
//! long suites with a guarantee take. It needs `python3`. Each argument is a Mealy machine to time a complete suite on.

mod mutants;
mod suites;

use std::time::Instant;

use obscov::{CompleteOptions, Coverage, Model, RunOptions, Status, Verdict};
use serde::Deserialize;

use self::suites::{CRITERIA, Test, WALK_FACTORS, as_file, options};

const WALLET: &str = "examples/wallet/wallet.toml";
const ORDERS: &str = "benches/faults/orders/model.toml";
const MODELS: [&str; 5] =
    ["templates/init/model.toml", "efsm/scheduler.toml", "examples/mqtt/mqtt.toml", WALLET, ORDERS];
/// A model, the Python service that it describes, and the bugs for that.
const SERVICES: [[&str; 3]; 2] = [
    [WALLET, include_str!("../../examples/wallet/service.py"), include_str!("wallet-bugs.toml")],
    [ORDERS, include_str!("orders/service.py"), include_str!("orders/bugs.toml")],
];
const KINDS: [&str; 5] = ["Single slips", "Two slips", "Wrong variable", "Wallet's bugs", "Order service's bugs"];

/// For one kind of fault: how many each suite detects, and how many can be detected.
#[derive(Default)]
struct Column {
    detected: [usize; CRITERIA.len() + WALK_FACTORS.len()],
    detectable: usize,
}

impl Column {
    /// Adds a fault, with whether each suite detects it. One that none detects may be harmless, and is left out.
    fn add(&mut self, by_suite: Vec<bool>) {
        self.detectable += usize::from(by_suite.contains(&true));
        self.detected.iter_mut().zip(by_suite).for_each(|(count, detects)| *count += usize::from(detects));
    }
}

/// The criterion tells which faults can be detected, and `measure` which of them each suite detects.
fn add_single_slips(model: &Model, suites: &[Vec<Test>], column: &mut Column) {
    let coverage = model.coverage(&options(&["faults"])).unwrap();
    let count =
        |suite: &Vec<Test>, status| coverage.measure(&[as_file(suite).path()]).unwrap().criteria[0].count(status);
    column.detected.iter_mut().zip(suites).for_each(|(detected, suite)| *detected += count(suite, Status::Covered));
    column.detectable += count(&suites[0], Status::Covered) + count(&suites[0], Status::Uncovered);
}

/// Whether `mutant` cannot take these inputs and give these outputs, or has a model error on the way.
fn refuses(mutant: &Coverage, tests: &[Test]) -> bool {
    let Ok(mut monitor) = mutant.monitor() else { return true };
    tests.iter().flatten().any(|event| !matches!(monitor.observe(event), Ok(None)))
}

fn add_mutants(texts: Vec<String>, suites: &[Vec<Test>], column: &mut Column) {
    let valid = texts.iter().filter_map(|text| Model::parse("mutant.toml", text).ok()?.coverage(&options(&[])).ok());
    valid.for_each(|mutant| column.add(suites.iter().map(|suite| refuses(&mutant, suite)).collect()));
}

#[derive(Deserialize)]
struct Bugs {
    bug: Vec<Bug>,
}

#[derive(Deserialize)]
struct Bug {
    name: String,
    right: String,
    wrong: String,
}

/// Plays each suite on the service with each bug. All of these bugs can be detected.
fn add_bugs(model: &Model, service: &str, bugs: &str, suites: &[Vec<Test>], column: &mut Column) {
    let coverage = model.coverage(&options(&[])).unwrap();
    let files = Vec::from_iter(suites.iter().map(|suite| as_file(suite)));
    let failing = |code: &str| {
        let fails = |file: &tempfile::NamedTempFile| {
            let run = RunOptions { suite: Some(file.path().into()), shrink: false, ..RunOptions::default() };
            let report = coverage.run(&mut coverage.adapter(["python3", "-c", code], &run), &run).unwrap().report;
            report.count(Verdict::Fail) > 0
        };
        Vec::from_iter(files.iter().map(fails))
    };
    assert!(!failing(service).contains(&true), "the service itself must pass");

    let Bugs { bug: bugs } = toml::from_str(bugs).unwrap();
    for Bug { name, right, wrong } in &bugs {
        assert_eq!(service.matches(right).count(), 1, "{name}");
        let by_suite = failing(&service.replace(right, wrong));
        if !by_suite[CRITERIA.len() - 1] {
            println!("`faults` misses the bug: {name}");
        }
        column.add(by_suite);
    }
    column.detectable = bugs.len();
}

fn print_detection() {
    let (mut columns, mut steps) = (KINDS.map(|_| Column::default()), Column::default().detected);
    for path in MODELS {
        let (model, text) = (Model::load(path).unwrap(), std::fs::read_to_string(path).unwrap().parse().unwrap());
        let suites = suites::all(&model);
        let own = model.coverage(&options(&[])).unwrap();
        assert!(!suites.iter().any(|suite| refuses(&own, suite)), "the model itself must pass");
        steps.iter_mut().zip(&suites).for_each(|(sum, suite)| *sum += suites::steps(suite));
        add_single_slips(&model, &suites, &mut columns[0]);
        add_mutants(mutants::two_at_once(&text), &suites, &mut columns[1]);
        add_mutants(mutants::wrong_variables(&text), &suites, &mut columns[2]);
        for ([described, service, bugs], column) in SERVICES.into_iter().zip(&mut columns[3..]) {
            if described == path {
                add_bugs(&model, service, bugs, &suites, column);
            }
        }
    }

    let headings = KINDS.iter().zip(&columns).map(|(kind, column)| format!("{kind} ({})", column.detectable));
    println!(
        "\n| Suite | Inputs | {} |\n|---|{}",
        Vec::from_iter(headings).join(" | "),
        "--:|".repeat(KINDS.len() + 1)
    );
    let walks = WALK_FACTORS.map(|factor| format!("Random walks, {factor}×"));
    for (row, name) in CRITERIA.iter().map(|(name, _)| name.to_string()).chain(walks).enumerate() {
        // Shares are rounded down, so that 100% means all.
        let share =
            |column: &Column| format!("{:.1}%", (1_000 * column.detected[row] / column.detectable) as f64 / 10.0);
        println!("| {name} | {} | {} |", steps[row], columns.each_ref().map(share).join(" | "));
    }
}

fn print_time(what: &str, generate: impl FnOnce() -> obscov::Suite) {
    let began = Instant::now();
    let report = generate().report;
    let (seconds, cost, unknown) =
        (began.elapsed().as_secs_f64(), report.suite.unwrap().cost, report.criteria[0].count(Status::Unknown));
    let (items, states) = (report.criteria[0].items.len(), report.states);
    println!("{what}: {seconds:.1} s, {states} states, {items} items of which {unknown} unknown, cost {cost}");
}

fn main() {
    let coverage = |path: &str, criterion| Model::load(path).unwrap().coverage(&options(&[criterion])).unwrap();
    print_time("-c faults on lift.toml", || coverage("benches/faults/lift.toml", "faults").generate().unwrap());
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        print_time(&format!("-c faults on {path}"), || coverage(&path, "faults").generate().unwrap());
        let complete =
            || coverage(&path, "edges").generate_complete(&CompleteOptions { extra_states: Some(1) }).unwrap();
        print_time(&format!("--extra-states 1 on {path}"), complete);
    }
    print_detection();
}
