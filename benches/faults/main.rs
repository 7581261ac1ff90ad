//! The benchmark behind `docs/criteria.md`: which seeded faults each criterion's suite detects, beside random walks.

mod mutants;

use obscov::{Coverage, Event, Model, Options, RandomOptions, Suite};

use self::mutants::Kind;

const MODELS: [&str; 4] =
    ["efsm/drinks.toml", "efsm/scheduler.toml", "examples/mqtt/mqtt.toml", "templates/init/model.toml"];
const CRITERIA: [&str; 6] = ["locations", "edges", "behaviours", "mcdc", "def-use", "edge-pairs"];
const KINDS: [Kind; 4] = [Kind::Guard, Kind::Target, Kind::Update, Kind::Output];
const WALK_SEEDS: u64 = 5;

/// The events of each step of a test.
type Test = Vec<Vec<Event>>;

/// One criterion's totals over all models.
#[derive(Default)]
struct Row {
    steps: usize,
    detected: Vec<Kind>,
    /// Summed over the seeds.
    detected_by_walks: usize,
}

/// What a tester sees of a suite: no edges and no selected values.
fn visible_tests(suite: &Suite) -> Vec<Test> {
    let visible = |step: &[Event]| {
        let messages = step.iter().filter(|event| event.input.is_some() || event.output.is_some());
        messages.map(|event| Event { edges: Vec::new(), select: Vec::new(), ..event.clone() }).collect()
    };
    let tests = suite.events.chunk_by(|earlier, later| earlier.test == later.test);
    tests.map(|test| test.chunk_by(|_, later| later.edges.is_empty()).map(visible).collect()).collect()
}

/// Whether `mutant` cannot take these inputs and give these outputs, or has a model error on the way.
fn refuses(mutant: &Coverage, test: &Test) -> bool {
    let Ok(mut monitor) = mutant.monitor() else { return true };
    test.iter().flatten().any(|event| !matches!(monitor.observe(event), Ok(None)))
}

fn detected(tests: &[Test], mutants: &[(Kind, Coverage)]) -> Vec<Kind> {
    let caught = mutants.iter().filter(|(_, mutant)| tests.iter().any(|test| refuses(mutant, test)));
    caught.map(|&(kind, _)| kind).collect()
}

/// As many random walks as `tests`, each as long as its test.
fn walks_like(model: &Model, tests: &[Test], seed: u64) -> Vec<Test> {
    let profile = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&profile, format!("steps = {}", tests.iter().map(Vec::len).fold(1, usize::max))).unwrap();
    let options = RandomOptions { profile: Some(profile.path().into()), ..RandomOptions::default() };
    let coverage = model.coverage(&Options { seed, ..Options::default() }).unwrap();
    let walks = visible_tests(&coverage.generate_random(&options).unwrap());
    assert!(walks.len() >= tests.len());
    walks.into_iter().zip(tests).map(|(walk, test)| walk.into_iter().take(test.len()).collect()).collect()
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
        let generated = model.coverage(&options).unwrap().generate().unwrap();
        assert!(generated.report.complete, "a limit cut the search, so the figures would depend on the machine");
        let tests = visible_tests(&generated);
        assert_eq!(detected(&tests, &original), [], "the model itself must pass");

        row.steps += tests.iter().map(Vec::len).sum::<usize>();
        row.detected.extend(detected(&tests, &mutants));
        for seed in 0..WALK_SEEDS {
            row.detected_by_walks += detected(&walks_like(&model, &tests, seed), &mutants).len();
        }
    }
    mutants.iter().map(|&(kind, _)| kind).collect()
}

fn main() {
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
