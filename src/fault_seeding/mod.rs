//! The benchmark behind `docs/criteria.md`: which seeded faults each criterion's suite detects, beside random walks.

mod mutants;

use rand::SeedableRng;
use rand::seq::IndexedRandom;

use self::mutants::Kind;
use crate::base::Random;
use crate::formats::trace::write;
use crate::semantics::Semantics;
use crate::semantics::step::Step;
use crate::semantics::stepper::Stepper;
use crate::{Coverage, Event, Model, Options};

const MODELS: [&str; 4] =
    ["efsm/drinks.toml", "efsm/scheduler.toml", "examples/mqtt/mqtt.toml", "templates/init/model.toml"];
const CRITERIA: [&str; 6] = ["locations", "edges", "behaviours", "mcdc", "def-use", "edge-pairs"];
const KINDS: [Kind; 4] = [Kind::Guard, Kind::Target, Kind::Update, Kind::Output];
const WALK_SEEDS: u64 = 5;

type Tests = Vec<Vec<Step>>;

/// One criterion's totals over all models.
#[derive(Default)]
struct Row {
    steps: usize,
    detected: Vec<Kind>,
    /// Summed over the seeds.
    detected_by_walks: usize,
}

/// What a tester sees of a test: no edges and no selected values.
fn visible_events(semantics: &Semantics, test: &[Step]) -> Vec<Event> {
    test.iter().flat_map(|step| &step.messages).map(|message| write::message_event(&semantics.model, message)).collect()
}

/// Whether `mutant` cannot take these inputs and give these outputs, or has a model error on the way.
fn refuses(mutant: &Coverage, events: &[Event]) -> bool {
    let Ok(mut monitor) = mutant.monitor() else { return true };
    events.iter().any(|event| !matches!(monitor.observe(event), Ok(None)))
}

fn detected(semantics: &Semantics, tests: &Tests, mutants: &[(Kind, Coverage)]) -> Vec<Kind> {
    let logs: Vec<Vec<Event>> = tests.iter().map(|test| visible_events(semantics, test)).collect();
    let caught = mutants.iter().filter(|(_, mutant)| logs.iter().any(|log| refuses(mutant, log)));
    caught.map(|&(kind, _)| kind).collect()
}

/// As many walks as `tests`, each as long as its test. Every enabled step is as likely as any other.
fn walks_like(semantics: &Semantics, tests: &Tests, seed: u64) -> Tests {
    let (mut stepper, mut random) = (Stepper::new(semantics), Random::seed_from_u64(seed));
    let walk = |test: &Vec<Step>| {
        let mut state = semantics.initial_state();
        let next = || {
            let step = stepper.steps(&state).unwrap().choose(&mut random)?.clone();
            state = step.target.clone();
            Some(step)
        };
        std::iter::from_fn(next).take(test.len()).collect()
    };
    tests.iter().map(walk).collect()
}

fn judge(text: &str) -> Option<Coverage> {
    Model::parse("model.toml", text).ok()?.coverage(&Options { criteria: Vec::new(), ..Options::default() }).ok()
}

/// Adds one model's results to `rows`, and gives the kind of each of its mutants.
fn add_model(path: &str, rows: &mut [Row]) -> Vec<Kind> {
    let text = std::fs::read_to_string(path).unwrap();
    let model = Model::parse(path, &text).unwrap();
    let mutants: Vec<_> =
        mutants::all(&text).into_iter().filter_map(|(kind, text)| Some((kind, judge(&text)?))).collect();
    let original = [(Kind::Guard, judge(&text).unwrap())];
    for (criterion, row) in CRITERIA.iter().zip(rows) {
        let options = Options { criteria: vec![criterion.to_string()], ..Options::default() };
        let coverage = model.coverage(&options).unwrap();
        let generated = coverage.generate().unwrap();
        assert!(generated.report.complete, "a limit cut the search, so the figures would depend on the machine");
        let (semantics, tests) = (coverage.semantics(), generated.tests.into_iter().map(|test| test.steps).collect());
        assert_eq!(detected(semantics, &tests, &original), [], "the model itself must pass");

        row.steps += tests.iter().map(Vec::len).sum::<usize>();
        row.detected.extend(detected(semantics, &tests, &mutants));
        for seed in 0..WALK_SEEDS {
            row.detected_by_walks += detected(semantics, &walks_like(semantics, &tests, seed), &mutants).len();
        }
    }
    mutants.iter().map(|&(kind, _)| kind).collect()
}

#[test]
#[ignore = "a benchmark: cargo test --lib fault_seeding -- --ignored --nocapture"]
fn share_of_seeded_faults_that_each_criterion_detects() {
    let mut rows = CRITERIA.map(|_| Row::default());
    let seeded: Vec<Kind> = MODELS.iter().flat_map(|path| add_model(path, &mut rows)).collect();
    let count = |kinds: &[Kind], wanted: Kind| kinds.iter().filter(|&&kind| kind == wanted).count();

    let headings = KINDS.map(|kind| format!("{kind:?}s ({})", count(&seeded, kind))).join(" | ");
    println!("| Criterion | Steps | {headings} | All ({}) | Random walks |", seeded.len());
    println!("|---|{}", "--:|".repeat(KINDS.len() + 3));
    for (criterion, row) in CRITERIA.iter().zip(&rows) {
        let shares = KINDS.map(|kind| format!("{}%", 100 * count(&row.detected, kind) / count(&seeded, kind)));
        let of_suite = 100 * row.detected.len() / seeded.len();
        let of_walks = 100 * row.detected_by_walks / (seeded.len() * WALK_SEEDS as usize);
        println!("| `{criterion}` | {} | {} | {of_suite}% | {of_walks}% |", row.steps, shares.join(" | "));
    }
}
