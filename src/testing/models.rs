//! Random networks that have no model errors, and criteria that fit all of them.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::base::Random;

const DECLARATIONS: &str = r#"
functions = "int next(int n) { if (n == 2) return 0; return n + 1; }"

[inputs]
put = { n = "0..2" }
poke = {}

[outputs]
show = { n = "0..2" }

[channels]
pair = {}
all = { broadcast = true }

[types]
Small = "0..2"

[variables]
x = "Small"
"#;

/// Pushes the later variables into other words of the state.
const PADDING: &str = "padding = \"array[0..2] of 0..2000000000\"\n";

const LATER_VARIABLES: &str = r#"y = "-1..1"
flags = "array[0..1] of bool"
seen = "set of Small"
queue = "list[2] of bool"
last = "optional 0..1"
"#;

const GUARDS: &[&str] = &[
    "x < 2",
    "x != y",
    "y <= 0 || flags[0]",
    "!flags[x % 2]",
    "!(x in seen)",
    "card(seen) < 2 && y >= 0",
    "queue != [true] && last != x",
];

const UPDATES: &[&str] = &[
    "x = next(x)",
    "x = abs(y)",
    "y = x - 1",
    "y = -y; x = y + 1",
    "flags[x % 2] = !flags[0]",
    "seen = seen | {x}",
    "if (flags[1] || x == 1) { y = 1; tag high; } else emit show(x);",
    "for (i : Small) if (i in seen) x = i;",
    "if (len(queue) < 2) push(queue, x > 0); else remove(queue, 0);",
    "last = queue == [] ? null : x % 2; for (own : queue) { if (!own) break; y = 0; }",
];

const TRIGGERS: &[&str] = &["input = 'poke'", "input = 'put'", "select = { n = '0..1' }", "output = 'show(x)'"];
const SYNCS: &[&str] = &["pair!", "pair?", "all!", "all?"];

/// Has literals, values that are computed, `old`, a rule out of an accepting location, and more than 64 tokens.
const CUSTOM: &str = r#"
accepting = ["changed", "shown", "again"]
parameters = { E = "edge", V = "Small", W = "Small", L = "location" }
rule = [
    { from = "start", to = "holds(E, V, W)", when = "edge(E) && V == x && W != V" },
    { from = "holds(E, V, W)", to = "holds(E, V, W)", when = "x == old(x) || input(poke)" },
    { from = "holds(E, V, W)", to = "changed(V, W)", when = "W == x && !edge(E)" },
    { from = "holds(E, 0, W)", to = "shown(W)", when = "output(show) && show.n == W" },
    { from = "changed(V, W)", to = "again(L)", when = "at(L) && x == V" },
]
"#;

pub const CRITERIA: &[&str] = &[
    "edges",
    "locations",
    "edge-pairs",
    "def-use",
    "all-defs",
    "affect-pairs",
    "actions",
    "values",
    "behaviours",
    CUSTOM,
];

pub fn criterion(random: &mut Random) -> &'static str {
    pick(random, CRITERIA)
}

/// The TOML text of one or two processes, with `edges` edges in all.
pub fn model(random: &mut Random, edges: usize) -> String {
    let padding = if random.random_bool(0.3) { PADDING } else { "" };
    let mut text = format!("{DECLARATIONS}{padding}{LATER_VARIABLES}");
    let processes = random.random_range(1..=2);
    for process in 0..processes {
        text += &format!("[process.P{process}]\ninitial = 'l0'\n");
        if random.random_bool(0.2) {
            text += "location.l1.committed = true\n";
        }
        for number in 0..edges / processes {
            text += &format!("[[process.P{process}.edge]]\n{}\n", edge(random, number, processes > 1).join("\n"));
        }
    }
    text
}

/// The lines of an edge. The first two of a process make a cycle, so that few models are stuck at once.
fn edge(random: &mut Random, number: usize, may_sync: bool) -> Vec<String> {
    let is_in_cycle = number < 2;
    let (from, to) =
        if is_in_cycle { (number, 1 - number) } else { (random.random_range(0..3), random.random_range(0..3)) };
    let mut lines = vec![format!("from = 'l{from}'\nto = 'l{to}'")];
    if !is_in_cycle && random.random_bool(0.6) {
        lines.push(format!("guard = '{}'", pick(random, GUARDS)));
    }
    let mut update = pick(random, UPDATES);
    if may_sync && random.random_bool(0.4) {
        lines.push(format!("sync = '{}'", pick(random, SYNCS)));
    } else {
        let trigger = pick(random, TRIGGERS);
        if trigger.ends_with("'put'") || trigger.starts_with("select") {
            update = pick(random, &["x = n", "y = n - 1", "if (n > x) seen = {n};"]);
        }
        lines.push(trigger.to_owned());
    }
    lines.push(format!("update = '{update}'"));
    lines
}

pub fn pick(random: &mut Random, choices: &[&'static str]) -> &'static str {
    choices.choose(random).unwrap()
}
