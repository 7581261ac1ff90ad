//! The solver alone against the exhaustive search, on random code that uses the whole language and may have errors.

mod common;

use common::{Folder, items};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

const DECLARATIONS: &str = r#"
types.Small = "0..2"
inputs = { put = { n = "0..3" }, poke = {}, load = { more = "optional list[1] of Small" } }
outputs.show = { v = "0..3" }
channels = { pair = {}, all = { broadcast = true } }
variables = { a = "0..3", b = "-2..2", far = "0..50", flag = "bool", row = "array[Small] of Small", seen = "set of Small", q = "list[2] of Small", o = "optional Small", code = [4, 9], pairs = "set of Pair" }
types.Pair = "struct { Small x; bool y; }"
"#;

const CRITERIA: [&str; 9] =
    ["edges", "edge-pairs", "def-use", "affect-pairs", "behaviours", "conditions", "mcdc", "boundary", "branches"];

struct Writer {
    random: ChaCha8Rng,
    /// The chance that a range, an index or a divisor is left unguarded.
    recklessness: f64,
    /// The integers in scope.
    names: Vec<&'static str>,
    is_in_function: bool,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.random).unwrap()
    }

    fn with_name(&mut self, name: &'static str, write: impl FnOnce(&mut Self) -> String) -> String {
        self.names.push(name);
        let text = write(self);
        self.names.pop();
        text
    }

    fn within(&mut self, low: i32, high: i32, depth: u32) -> String {
        let value = self.integer(depth);
        if self.random.random_bool(self.recklessness) { value } else { format!("min(max({value}, {low}), {high})") }
    }

    fn integer(&mut self, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else {
            let name = self.names.choose(&mut self.random).unwrap();
            return if self.random.random_bool(0.7) { name } else { self.pick(&["0", "1", "2", "45"]) }.to_string();
        };
        match self.random.random_range(0..12) {
            0..3 => format!("({} {} {})", self.integer(below), self.pick(&["+", "-", "*", "&", "^"]), self.integer(0)),
            3 => format!("({} {} {})", self.integer(below), self.pick(&["/", "%"]), self.within(1, 3, 0)),
            4 => format!("({} {} {})", self.integer(below), self.pick(&["<<", ">>", "**"]), self.within(0, 2, 0)),
            5 => format!("row[{}]", self.within(0, 2, below)),
            6 => format!("({} ? {} : {})", self.condition(below), self.integer(below), self.integer(0)),
            7 if !self.is_in_function => format!("pure({})", self.integer(below)),
            8 => format!("(sum (k : Small) {})", self.with_name("k", |writer| writer.integer(below))),
            9 => self.pick(&["card(seen)", "len(q)", "code", "card(pairs)", "(sum (k : q) k)"]).to_owned(),
            10 => {
                let (is_there, value) = *[("o != null", "o"), ("q != []", "q[0]")].choose(&mut self.random).unwrap();
                if self.random.random_bool(self.recklessness) {
                    value.into()
                } else {
                    format!("({is_there} ? {value} : 1)")
                }
            }
            _ => self.integer(0),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let below = depth.saturating_sub(1);
        match self.random.random_range(if depth == 0 { 3 } else { 0 }..10) {
            0 | 1 => format!("({} {} {})", self.condition(below), self.pick(&["&&", "||"]), self.condition(below)),
            2 => {
                let quantifier = self.pick(&["forall", "exists"]);
                format!("({quantifier} (k : Small) {})", self.with_name("k", |writer| writer.condition(below)))
            }
            3 => self.pick(&["flag", "!flag", "(q == [1])", "(o == a)", "(a in q)", "({a, flag} in pairs)"]).to_owned(),
            4 => format!("({} in seen)", self.within(0, 2, 0)),
            _ => format!("({} {} {})", self.integer(depth), self.pick(&["==", "!=", "<", ">="]), self.integer(0)),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let below = depth.saturating_sub(1);
        match self.random.random_range(if depth == 0 { 4 } else { 0 }..16) {
            0 | 1 => {
                format!("if ({}) {{ {} }} else {{ {} }}", self.condition(1), self.statement(below), self.statement(0))
            }
            2 => format!("for (i : Small) {{ {} }}", self.with_name("i", |writer| writer.statement(below))),
            3 => format!("{{ int t = {}; while (t > 0) {{ t--; {} }} }}", self.pick(&["a", "far"]), self.statement(0)),
            4 | 5 => format!("a = {};", self.within(0, 3, 2)),
            6 => format!("b = {};", self.within(-2, 2, 2)),
            7 => format!("far = {} ? 45 : 2;", self.condition(0)),
            8 => format!("flag = {};", self.condition(1)),
            9 => format!("row[{}] = {};", self.within(0, 2, 1), self.within(0, 2, 1)),
            10 => format!("seen = seen {} {{{}}};", self.pick(&["|", "-"]), self.within(0, 2, 0)),
            11 => format!("bump(row[{}]);", self.within(0, 2, 0)),
            12 => {
                format!("if (len(q) < 2) push(q, {}); else remove(q, {});", self.within(0, 2, 1), self.within(0, 1, 0))
            }
            13 => format!("o = {} ? null : {}; code = flag ? 9 : 4;", self.condition(0), self.within(0, 2, 0)),
            14 => self.pick(&["pairs = {{row[0], flag}};", "for (k : q) { if (k == a) break; o = k; }"]).to_owned(),
            _ => format!("emit show({});", self.within(0, 3, 1)),
        }
    }

    /// Its loop may run for longer than the solver follows one, and may be left early.
    fn pure_function(&mut self) -> String {
        self.is_in_function = true;
        let text = self.with_name("j", |writer| {
            let (leaves, early) = (writer.condition(1), writer.integer(1));
            format!(
                "int pure(int m) {{ for (int j = 0; j < min(m, 50); j++) if ({leaves}) return {early}; return 1; }}"
            )
        });
        self.is_in_function = false;
        text
    }

    /// The first two edges of a process make a cycle, so that few models are stuck at once.
    fn edge(&mut self, number: usize) -> String {
        let (from, to) = match number {
            0 => ("p", "q"),
            1 => ("q", "p"),
            _ => (self.pick(&["p", "q"]), self.pick(&["p", "q"])),
        };
        let trigger = if number < 2 || self.random.random_bool(0.4) {
            self.pick(&["input = 'put'", "select.n = '0..3'", "input = 'poke'", "input = 'load'"])
        } else {
            self.pick(&["sync = 'pair!'", "sync = 'pair?'", "sync = 'all!'", "sync = 'all?'"])
        };
        let has_argument = trigger.ends_with("'put'") || trigger.contains("select");
        let code = self.with_name(if has_argument { "n" } else { "a" }, |writer| {
            let guard =
                if number > 0 && writer.random.random_bool(0.6) { writer.condition(2) } else { "true".to_owned() };
            let load = if trigger.ends_with("'load'") { "q = more == null ? [] : more + [1];" } else { "" };
            format!("guard = '{guard}'\nupdate = '{load}{} {}'", writer.statement(2), writer.statement(0))
        });
        format!("from = '{from}'\nto = '{to}'\n{trigger}\n{code}")
    }

    fn model(&mut self) -> String {
        let bump = "void bump(Small &r) { if (r == 2) return; r++; }";
        let mut text = format!("functions = '{bump} {}'{DECLARATIONS}", self.pure_function());
        if self.random.random_bool(self.recklessness * 4.0) {
            text += &format!("invariant = 'a == 0 || {}'\n", self.condition(2));
        }
        for process in ["A", "B"] {
            text += &format!("[process.{process}]\ninitial = 'p'\n");
            text += &format!("location.q.committed = {}\n", self.random.random_bool(0.1));
            for number in 0..3 {
                text += &format!("[[process.{process}.edge]]\n{}\n", self.edge(number));
            }
        }
        text
    }
}

const SEARCH: &str = "m.toml --json --threads 1 --engine explicit";
const SOLVER: &str = "m.toml --json --threads 1 --engine symbolic --time-limit 2";

/// Gives the number of items that the solver has settled. Where an edge has too many paths, it compares the edges.
fn assert_agree_on_items(folder: &Folder, criterion: &str) -> usize {
    let searched = folder.run(&format!("generate {SEARCH} -c {criterion}"));
    if searched.stderr.contains("too many paths") && criterion != "edges" {
        return assert_agree_on_items(folder, "edges");
    }
    let searched = searched.exits(0).json();
    let solved = folder.run(&format!("generate {SOLVER} -c {criterion}")).exits(0).json();
    for (one, other) in [(&searched, &solved), (&solved, &searched)] {
        let covered = items(other, "covered");
        for item in items(one, "infeasible") {
            assert!(!covered.contains(&item), "{item} of {criterion} is both infeasible and covered");
        }
    }
    items(&solved, "covered").len() + items(&solved, "infeasible").len()
}

#[test]
fn the_solver_proves_nothing_that_the_search_refutes() {
    let cases: u64 = std::env::var("OBSCOV_CASES").map_or(6, |count| count.parse().unwrap());
    let first: u64 = std::env::var("OBSCOV_FIRST_CASE").map_or(0, |seed| seed.parse().unwrap());
    let folder = Folder::new();
    let (mut settled_items, mut faulty_models) = (0, 0);
    for seed in first..first + cases {
        let mut writer = Writer {
            random: ChaCha8Rng::seed_from_u64(seed),
            recklessness: if seed % 2 == 0 { 0.0 } else { 0.15 },
            names: vec!["a", "b", "far"],
            is_in_function: false,
        };
        let model = writer.model();
        println!("seed {seed}\n{model}");
        folder.write("m.toml", model);

        let searched = folder.run(&format!("check {SEARCH}"));
        let solved = folder.run(&format!("check {SOLVER}"));
        if searched.status == Some(0) {
            solved.exits(0);
            settled_items += assert_agree_on_items(&folder, writer.pick(&CRITERIA));
            continue;
        }
        // Only a model error comes with a state. Any other error is a slip of the writer.
        let searched = searched.says("state");
        faulty_models += 1;
        if solved.status != Some(2) {
            assert_eq!(solved.exits(0).json()["errors_proof"], Value::Null, "{}", searched.stderr);
        }
    }
    assert!(settled_items > 0 && faulty_models > 0, "{settled_items} items and {faulty_models} errors were compared");
}
