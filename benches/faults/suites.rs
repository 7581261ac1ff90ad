//! The suites that are compared, as a tester sees them: with no edges and no selected values.

use obscov::{Event, Model, Options, RandomOptions, Suite};

pub type Test = Vec<Event>;

/// Each row's name, and its criteria.
pub const CRITERIA: [(&str, &[&str]); 6] = [
    ("`edges`", &["edges"]),
    ("`edges` and `branches`", &["edges", "branches"]),
    ("`mcdc`", &["mcdc"]),
    ("`def-use`", &["def-use"]),
    ("`edge-pairs`", &["edge-pairs"]),
    ("`faults`", &["faults"]),
];
/// The random walks have this many times the steps of the suite for `faults`.
pub const WALK_FACTORS: [usize; 3] = [1, 10, 100];
const STEPS_OF_A_WALK: usize = 50;

pub fn options(criteria: &[&str]) -> Options {
    Options { criteria: criteria.iter().map(|name| name.to_string()).collect(), ..Options::default() }
}

pub fn steps(tests: &[Test]) -> usize {
    tests.iter().flatten().filter(|event| event.input.is_some()).count()
}

/// Each test ends with a silence, as `run` waits for one.
fn visible(suite: &Suite) -> Vec<Test> {
    let test = |events: &[Event]| {
        let messages = events.iter().filter(|event| event.input.is_some() || event.output.is_some());
        let unpinned = messages.map(|event| Event { edges: Vec::new(), select: Vec::new(), ..event.clone() });
        unpinned.chain([Event { test: events[0].test.clone(), ..Event::quiet() }]).collect()
    };
    suite.events.chunk_by(|earlier, later| earlier.test == later.test).map(test).collect()
}

/// One suite for each of `CRITERIA`, and then one for each of `WALK_FACTORS`.
pub fn all(model: &Model) -> Vec<Vec<Test>> {
    let generated = |(_, criteria): &(_, &[&str])| {
        let suite = model.coverage(&options(criteria)).unwrap().generate().unwrap();
        assert!(suite.report.stopped.is_none_or(|cut| cut == obscov::Cut::EffortLimit), "it depends on the machine");
        visible(&suite)
    };
    let mut suites = Vec::from_iter(CRITERIA.iter().map(generated));
    let of_faults = steps(suites.last().unwrap());
    suites.extend(WALK_FACTORS.map(|factor| walks(model, factor * of_faults)));
    suites
}

/// Random walks of at least this many steps in all.
fn walks(model: &Model, wanted: usize) -> Vec<Test> {
    let profile = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&profile, format!("steps = {}", STEPS_OF_A_WALK.min(wanted))).unwrap();
    let options = RandomOptions { profile: Some(profile.path().into()), failure_rate: 0.002, ..Default::default() };
    let mut walks = visible(&model.coverage(&Options::default()).unwrap().generate_random(&options).unwrap());
    let enough = (1..=walks.len()).find(|&count| steps(&walks[..count]) >= wanted).expect("there are enough walks");
    walks.truncate(enough);
    walks
}

pub fn as_file(tests: &[Test]) -> tempfile::NamedTempFile {
    let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    std::fs::write(&file, String::from_iter(tests.iter().flatten().map(|event| event.to_json() + "\n"))).unwrap();
    file
}
