//! On random models, a synthesised test case never fails the model itself. The models are run here, not by obscov.

mod common;

use std::collections::{BTreeSet, HashSet};

use common::Folder;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

const MODELS: u64 = 80;
const LOCATIONS: usize = 4;
const INPUTS: [&str; 2] = ["a", "b"];
const OUTPUTS: [&str; 3] = ["x", "y", "z"];

struct Edge {
    from: usize,
    to: usize,
    /// Its input, if it has one, and then its outputs.
    actions: Vec<&'static str>,
}

/// A location, and the actions that the step which leads there has yet to show.
type State = (usize, Vec<&'static str>);

const INITIAL: State = (0, Vec::new());

struct Machine(Vec<Edge>);

impl Machine {
    fn random(random: &mut ChaCha8Rng) -> Machine {
        let edge = |number: usize| {
            let input = random.random_bool(0.6).then(|| INPUTS[random.random_range(0..INPUTS.len())]);
            let outputs = (0..random.random_range(0..3)).map(|_| OUTPUTS[random.random_range(0..OUTPUTS.len())]);
            let actions = input.into_iter().chain(outputs).collect();
            Edge { from: number % LOCATIONS, to: random.random_range(0..=LOCATIONS), actions }
        };
        Machine((0..9).map(edge).collect())
    }

    fn toml(&self) -> String {
        let mut text = "initial = 'l0'\ninputs = { a = {}, b = {} }\noutputs = { x = {}, y = {}, z = {} }\n".to_owned();
        for Edge { from, to, actions } in &self.0 {
            let (inputs, outputs): (Vec<&str>, Vec<&str>) = actions.iter().partition(|action| INPUTS.contains(action));
            let update: String = outputs.iter().map(|output| format!("emit {output};")).collect();
            text += &format!("[[edge]]\nfrom = 'l{from}'\nto = 'l{to}'\nupdate = '{update}'\n");
            text.extend(inputs.iter().map(|input| format!("input = '{input}'\n")));
        }
        text
    }

    /// Each next action, or `None` for an internal step, with the state after it.
    fn moves(&self, (location, owed): &State) -> Vec<(Option<&'static str>, State)> {
        let show = |to: usize, actions: &[&'static str]| {
            (actions.first().copied(), (to, actions.iter().skip(1).copied().collect()))
        };
        if !owed.is_empty() {
            return vec![show(*location, owed)];
        }
        self.0.iter().filter(|edge| edge.from == *location).map(|edge| show(edge.to, &edge.actions)).collect()
    }

    /// The states after one or more internal steps.
    fn drift(&self, state: &State) -> BTreeSet<State> {
        let mut reached = BTreeSet::new();
        let mut waiting = vec![state.clone()];
        while let Some(state) = waiting.pop() {
            for (action, next) in self.moves(&state) {
                if action.is_none() && reached.insert(next.clone()) {
                    waiting.push(next);
                }
            }
        }
        reached
    }

    fn can_be_quiet(&self, state: &State) -> bool {
        let needs_input = |(action, _): &(Option<&str>, State)| action.is_some_and(|action| INPUTS.contains(&action));
        self.moves(state).iter().all(needs_input) || self.drift(state).contains(state)
    }

    /// Whether some run shows `first` and later `second`, and no `refused` before that.
    fn reaches(&self, [first, second, refused]: [&str; 3]) -> bool {
        let mut seen = HashSet::new();
        let mut waiting = vec![(INITIAL, false)];
        while let Some((state, has_first)) = waiting.pop() {
            for (action, next) in self.moves(&state).into_iter().filter(|(action, _)| *action != Some(refused)) {
                if has_first && action == Some(second) {
                    return true;
                }
                let place = (next, has_first || action == Some(first));
                if seen.insert(place.clone()) {
                    waiting.push(place);
                }
            }
        }
        false
    }

    /// Plays `case` against every behaviour of the machine, and tells whether one passes.
    fn never_fails(&self, case: &Value, is_controllable: bool) -> bool {
        let mut passes = false;
        let mut seen = HashSet::new();
        let mut waiting = vec![(case["initial"].as_u64().unwrap(), INITIAL)];
        while let Some((node, state)) = waiting.pop() {
            if let Some(verdict) = case["verdicts"][node.to_string()].as_str() {
                assert_ne!(verdict, "fail");
                passes |= verdict == "pass";
            } else if seen.insert((node, state.clone())) {
                waiting.extend(self.play_one_step(case, is_controllable, node, state));
            }
        }
        passes
    }

    /// Where the case and the machine can be next. Panics if the case misjudges the machine on the way.
    fn play_one_step(&self, case: &Value, is_controllable: bool, node: u64, state: State) -> Vec<(u64, State)> {
        let transitions = case["transitions"].as_array().unwrap();
        let leaving: Vec<&Value> = transitions.iter().filter(|own| own["from"] == node).collect();
        let target = |key: &str, value: Value| {
            leaving.iter().find(|own| own[key] == value).map(|own| own["to"].as_u64().unwrap())
        };

        let sent: Vec<&str> = leaving.iter().filter_map(|own| own["input"].as_str()).collect();
        let listens = !is_controllable || sent.is_empty();
        assert!(listens || leaving.len() == 1, "state {node} has a choice");
        let soon: Vec<_> = self.drift(&state).iter().chain([&state]).flat_map(|own| self.moves(own)).collect();
        for input in &sent {
            assert!(soon.iter().any(|(action, _)| *action == Some(input)), "{state:?} cannot take {input}");
        }

        let mut successors = Vec::new();
        for (action, next) in self.moves(&state) {
            let to = match action {
                None => Some(node),
                Some(input) if INPUTS.contains(&input) => target("input", input.into()),
                Some(output) if listens => Some(target("output", output.into()).expect("an output fails")),
                Some(_) => None,
            };
            successors.extend(to.map(|to| (to, next)));
        }
        if listens && self.can_be_quiet(&state) {
            successors.push((target("quiet", true.into()).expect("silence fails"), state));
        }
        successors
    }
}

#[test]
fn a_synthesised_test_case_never_fails_its_model() {
    let (folder, mut cases) = (Folder::new(), 0);
    for seed in 0..MODELS {
        println!("seed {seed}");
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let machine = Machine::random(&mut random);
        let actions @ [first, second, refused] =
            [["a", "b", "x"][random.random_range(0..3)], OUTPUTS[random.random_range(0..2)], "z"];
        let moves = format!("(0, {first}, 1)\n(1, {second}, 2)\n(0, {refused}, 3)\n(1, {refused}, 3)");
        folder
            .write("m.toml", machine.toml())
            .write("p.aut", format!("des (0, 6, 4)\n{moves}\n(2, ACCEPT, 2)\n(3, REFUSE, 3)"));

        for flags in ["", "--complete"] {
            let case = folder.run(&format!("synthesize m.toml p.aut --json -o case.aut --threads 1 {flags}")).json();
            assert_eq!(case["purpose"] != "unreachable", machine.reaches(actions));
            if case["purpose"] == "reachable" {
                assert!(machine.never_fails(&case, flags.is_empty()), "no behaviour passes");
                folder.run("audit m.toml case.aut").exits(0);
                cases += 1;
            }
        }
    }
    println!("{cases} cases");
    assert!(cases >= MODELS / 2, "too few of the purposes have a test case to show anything");
}
