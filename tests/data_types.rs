//! Lists, optional values, listed integers, wide sets, arguments of any type, and `break` and `continue`.

mod common;

use std::collections::BTreeSet;

use common::{Folder, items};
use obscov::{Event, Model, Options, Result, System};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

/// Every operation, each as an input that answers with all variables.
const STORE: &str = r#"
functions = "void show() { emit all(q, o, pairs, status); }"
inputs.add = { it = "Pair" }
inputs.drop = { at = "0..2" }
inputs.join = { more = "list[2] of Pair", first = "bool" }
inputs.keep = { it = "optional Pair" }
inputs.move = {}
inputs.ask = { it = "Pair", more = "list[1] of Pair" }
outputs.all = { q = "list[3] of Pair", o = "optional Pair", pairs = "set of Pair", status = [404, 200] }
outputs.answers = { listed = "bool", member = "bool", same = "bool", kept = "bool", total = "0..99" }
types.Pair = "struct { int[1, 3] n; optional bool flag; }"
variables = { q = "list[3] of Pair", o = "optional Pair", pairs = "set of Pair", status = [404, 200] }
edge = [
    { input = "add", update = "if (len(q) < 3) push(q, it); else q[1] = it; pairs |= {it}; show()" },
    { input = "drop", update = "if (at < len(q)) { pairs = pairs - {q[at]}; remove(q, at); } show()" },
    { input = "join", update = "if (len(q + more) <= 3) q = first ? more + q : q + more; show()" },
    { input = "keep", update = "o = it; status = it == null ? 404 : 200; show()" },
    { input = "move", update = "if (o != null && status < 400) { o.n = 1; q = [o]; } o = q == [] ? null : q[0]; show()" },
    { input = "ask", update = """
        int total = card(pairs);
        for (own : q) { if (own.flag == null) continue; if (!own.flag) break; total += own.n; }
        for (own : pairs) total += own.n;
        emit answers(it in q, it in pairs, q == more, o == it, total)""" },
]"#;

type Pair = (i64, Option<bool>);

/// The plain twin of `STORE`.
#[derive(Default)]
struct Store {
    q: Vec<Pair>,
    o: Option<Pair>,
    pairs: BTreeSet<Pair>,
    is_found: bool,
}

fn pair(json: &Value) -> Pair {
    (json["n"].as_i64().unwrap(), json["flag"].as_bool())
}

fn to_json((n, flag): Pair) -> Value {
    json!({ "n": n, "flag": flag })
}

impl System for Store {
    fn reset(&mut self) -> Result<Vec<Event>> {
        *self = Store::default();
        Ok(Vec::new())
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        let (args, Store { q, o, pairs, is_found }) = (&input.args, self);
        let more = || Vec::from_iter(args["more"].as_array().unwrap().iter().map(pair));
        match input.input.as_deref().unwrap() {
            "add" => {
                if q.len() < 3 {
                    q.push(pair(&args["it"]))
                } else {
                    q[1] = pair(&args["it"])
                }
                pairs.insert(pair(&args["it"]));
            }
            "drop" if args["at"].as_u64() < Some(q.len() as u64) => {
                pairs.remove(&q.remove(args["at"].as_u64().unwrap() as usize));
            }
            "join" if q.len() + more().len() <= 3 => {
                let at = if args["first"] == true { 0 } else { q.len() };
                q.splice(at..at, more());
            }
            "keep" => (*o, *is_found) = ((!args["it"].is_null()).then(|| pair(&args["it"])), !args["it"].is_null()),
            "move" => {
                if let Some((_, flag)) = o.filter(|_| *is_found) {
                    *q = vec![(1, flag)];
                }
                *o = q.first().copied();
            }
            "ask" => {
                let counted = q.iter().filter(|own| own.1.is_some()).take_while(|own| own.1 == Some(true));
                let total = pairs.len() as i64 + counted.chain(&*pairs).map(|own| own.0).sum::<i64>();
                let it = pair(&args["it"]);
                let answers =
                    Event::output("answers").arg("listed", q.contains(&it)).arg("member", pairs.contains(&it));
                return Ok(vec![answers.arg("same", *q == more()).arg("kept", *o == Some(it)).arg("total", total)]);
            }
            _ => {}
        }
        let all = Event::output("all").arg("q", Value::from_iter(q.iter().copied().map(to_json)));
        let all = all.arg("o", o.map(to_json)).arg("pairs", Value::from_iter(pairs.iter().rev().copied().map(to_json)));
        Ok(vec![all.arg("status", if *is_found { 200 } else { 404 })])
    }
}

#[test]
fn the_operations_agree_with_those_of_rust() {
    let coverage = Model::parse("store.toml", STORE).unwrap().coverage(&Options::default()).unwrap();
    let (mut monitor, mut store) = (coverage.monitor().unwrap(), Store::default());
    let random = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for _ in 0..1_000 {
        let pairs = Vec::from_iter(
            (0..3).map(|_| (random.random_range(1..=3), *[None, Some(true), Some(false)].choose(random).unwrap())),
        );
        let some = |count: usize| Value::from_iter(pairs[1..][..count].iter().copied().map(to_json));
        let input = match random.random_range(0..7) {
            0 => Event::input("add").arg("it", to_json(pairs[0])),
            1 | 2 => Event::input("drop").arg("at", pairs[0].0 - 1),
            3 => {
                Event::input("join").arg("more", some(random.random_range(0..=2))).arg("first", random.random_bool(0.5))
            }
            4 => Event::input("keep").arg("it", random.random_bool(0.7).then(|| to_json(pairs[0]))),
            5 => Event::input("move"),
            _ => Event::input("ask").arg("it", to_json(pairs[0])).arg("more", some(random.random_range(0..=1))),
        };
        for event in [vec![input.clone()], store.input(&input).unwrap()].concat() {
            let failure = monitor.observe(&event).unwrap();
            assert!(failure.is_none(), "{failure:?}");
        }
    }
}

const QUEUE: &str = r#"
variables.jobs = "list[3] of 0..1"
inputs = { load = { batch = "list[2] of 0..1" }, take = {}, show = {} }
outputs = { got = { job = "optional 0..1" }, all = { jobs = "list[3] of 0..1" } }
edge = [
    { name = "load", input = "load", guard = "len(jobs) + len(batch) <= 3", update = "jobs += batch" },
    { name = "take", input = "take", update = "if (jobs == []) emit got(null); else { emit got(jobs[0]); remove(jobs, 0); }" },
    { name = "show", input = "show", output = "all(jobs)" },
    { name = "never", guard = "jobs == [1, 0] && !(0 in jobs)" },
]"#;

#[test]
fn padding_makes_no_states_and_no_steps() {
    let result = Folder::with("m.toml", QUEUE).json("check m.toml");
    // Lists of 0, 1, 2 and 3 jobs take 7, 7, 3 and 1 batches.
    assert_eq!((&result["states"], &result["transitions"]), (&15.into(), &(7 + 2 * 7 + 4 * 3 + 8 + 2 * 15).into()));
}

#[test]
fn suites_measure_as_they_were_planned_with_each_engine_and_format() {
    let folder = Folder::with("m.toml", QUEUE);
    for (options, file) in [("-c faults", "s.csv"), ("-c def-use -c mcdc", "s.jsonl"), ("--engine symbolic", "s.tsv")] {
        let planned = folder.json(&format!("generate m.toml {options} -o {file}"));
        assert!(items(&planned, "unknown").is_empty() && items(&planned, "uncovered").is_empty(), "{options}");
        let measured = folder.json(&format!("measure m.toml {file} {options}"));
        assert_eq!(
            (items(&measured, "covered"), &measured["unchecked_arguments"]),
            (items(&planned, "covered"), &json!({}))
        );
    }
    let complete = folder.json("generate m.toml --extra-states 0");
    assert_eq!(complete["suite"]["complete_up_to"], 15);
}

#[test]
fn logs_spell_values_in_several_ways() {
    let verdict = |name: &str, text: &str| {
        Folder::with_files(&[("m.toml", QUEUE), (name, text)])
            .run(&format!("measure m.toml {name} --json"))
            .verdicts()
            .concat()
    };
    for (answer, expected) in [
        ("[1,0]", "pass"),
        ("\"1, 0\"", "pass"),
        ("1", "fail"),
        ("[0,1]", "fail"),
        ("[1]", "fail"),
        ("[1,0,0,0]", "fail"),
    ] {
        let log = format!(
            "{{\"input\":\"load\",\"batch\":[1,0]}}\n{{\"input\":\"show\",\"output\":\"all\",\"jobs\":{answer}}}"
        );
        assert_eq!(verdict("l.jsonl", &log), expected, "{answer}");
    }
    // `null` is a value here, and not an argument that was left out.
    for answer in [r#""job":null"#, r#""args":{"job":null}"#] {
        let take = format!(r#"{{"input":"take","output":"got",{answer}}}"#);
        assert_eq!(verdict("l.jsonl", &take), "pass");
        assert_eq!(verdict("l.jsonl", &format!("{{\"input\":\"load\",\"batch\":[1]}}\n{take}")), "fail");
    }
    for (job, expected) in [("1", "pass"), ("", "pass"), ("null", "fail"), ("None", "fail")] {
        assert_eq!(
            verdict("l.csv", &format!("input,output,batch,job\nload,,1,\ntake,got,,{job}\n")),
            expected,
            "{job}"
        );
    }
}

#[test]
fn stories_and_animate_show_whole_values() {
    let folder =
        Folder::with_files(&[("m.toml", QUEUE), ("l.csv", "input,output,batch,jobs\nload,,[1],\nshow,all,,[]\n")]);
    folder.run("measure m.toml l.csv").exits(1).says("jobs=[1]").says("it allowed: all([1])!");
    folder.write("script", "load([1, 0])\ntake\n");
    let script = std::fs::File::open(folder.path("script")).unwrap();
    common::Ran::from(folder.command("animate m.toml").stdin(script).output().unwrap())
        .exits(0)
        .says("got(1)!")
        .says("jobs=[0]");
}

#[test]
fn observers_and_purposes_read_arguments_of_any_type() {
    let observer = "accepting = ['seen']\nparameters.N = '0..1'
        rule = [{ from = 'start', to = 'seen(N)', when = 'output(all) && len(all.jobs) == 3 && all.jobs[2] == N' }]";
    let purpose = "des (0, 2, 2)\n(0, \"all([1, 0])!\", 1)\n(1, \"ACCEPT\", 1)\n";
    let folder = Folder::with_files(&[("m.toml", QUEUE), ("o.toml", observer), ("p.aut", purpose)]);
    for engine in ["explicit", "symbolic"] {
        assert_eq!(
            items(&folder.json(&format!("generate m.toml -c o.toml --engine {engine}")), "covered"),
            ["seen(0)", "seen(1)"]
        );
    }
    folder.run("generate m.toml -c p.aut --format text").exits(0).says("load([1, 0])");
}

#[test]
fn only_the_names_in_a_list_hold_their_slots() {
    let model = "types.Id = 'id[2]'\nvariables.line = 'list[2] of Id'\ninputs = { join = { who = 'Id' }, serve = {} }
        outputs.next = { all = 'list[2] of Id' }
        edge = [
            { input = 'join', guard = '!(who in line) && len(line) < 2', update = 'push(line, who)' },
            { input = 'serve', guard = 'line != []', update = 'remove(line, 0)', output = 'next(line)' },
        ]";
    for (last, verdict) in [("d", "pass"), ("c", "fail")] {
        let log = format!("input,output,who,all\njoin,,a,\nserve,next,,[]\njoin,,c,\njoin,,d,\nserve,next,,[{last}]\n");
        assert_eq!(
            Folder::with_files(&[("m.toml", model), ("l.csv", &log)]).run("measure m.toml l.csv --json").verdicts(),
            [verdict]
        );
    }
}

#[test]
fn names_in_lists_keep_their_digits_and_their_spelling() {
    let model = "types.Id = 'id[2]'\ninputs.put.all = 'list[1] of Id'\noutputs.got.one = 'optional Id'
        edge = [{ input = 'put', guard = 'all != []', output = 'got(all[0])' }]";
    let long = "12345678901234567890123";
    for (given, answer, verdict) in
        [(long, long, "pass"), (long, "12345678901234567890124", "fail"), ("\"nil\"", "\"nil\"", "pass")]
    {
        let log = format!(r#"{{"input":"put","output":"got","args":{{"all":[{given}],"one":{answer}}}}}"#);
        let folder = Folder::with_files(&[("m.toml", model), ("l.jsonl", &log)]);
        assert_eq!(folder.run("measure m.toml l.jsonl --json").verdicts(), [verdict], "{answer}");
    }
}

#[test]
fn a_struct_with_a_doubtful_field_is_wrong() {
    let model = "outputs.got.it = 'struct { bool a; optional bool quantity; }'\nedge = [{ to = 'end', output = 'got({true, null})' }]";
    for (fields, verdict) in
        [(r#""A":true,"id":7"#, "pass"), (r#""a":true,"A":false"#, "fail"), (r#""a":true,"quantiyt":true"#, "fail")]
    {
        let folder =
            Folder::with_files(&[("m.toml", model), ("l.jsonl", &format!(r#"{{"output":"got","it":{{{fields}}}}}"#))]);
        assert_eq!(folder.run("measure m.toml l.jsonl --json").verdicts(), [verdict], "{fields}");
    }
}

#[test]
fn padding_is_no_part_of_a_boundary_a_value_or_a_walk() {
    let model = "variables.kept = 'optional 1..2'\ninputs = { put.all = 'list[2] of -9..-5', ask.code = [500, 200, 404], give.n = 'optional 0..999999' }
        edge = [{ input = 'put' }, { input = 'ask', guard = 'code >= 300' }, { input = 'give' }]";
    let folder = Folder::with("m.toml", model);
    let suite = folder.run("generate m.toml -c boundary --format text").exits(0);
    suite.says("put([-9, -9])").says("put([])").says("ask(404)").says("ask(500)").says("give(999999)");
    assert_eq!(items(&folder.json("generate m.toml -c values"), "covered"), ["value(kept?, false)"]);
    folder.run("generate m.toml --random --failure-rate 0.1 -o walks.jsonl").exits(0);
    assert!(folder.json("measure m.toml walks.jsonl")["reliability"][0]["claim"]["failure_rate"].is_number());
}

/// The result of `check` on a model with this one update.
fn checked(update: &str) -> common::Ran {
    let model = format!(
        "types = {{ Status = [200, 404], Pair = 'struct {{ bool a; int[0, 9] b; }}' }}
        functions = \"\"\"int find(list[2] of 0..9 all, int it) {{
            for (int i = 0; i < 9; i++) {{ if (i >= len(all)) break; while (true) {{ if (all[i] != it) break; return i; }} }}
            return -1; }}
            int pop(list[2] of 0..9 &all) {{ int first = all[0]; remove(all, 0); return first; }}
            void after_pop(list[2] of 0..9 &all, int[0, 9] &it) {{ pop(all); it = 1; }}\"\"\"
        edge = [{{ to = 'end', update = '{update}' }}]
        [variables]
        q = {{ type = 'list[2] of 0..9', init = [7] }}\no = 'optional 0..9'\ns = 'Status'\nbig = 'set of 0..4999'
        sets = 'set of set of 1..2'\np = {{ type = 'optional Pair', init = {{ b = 3, a = true }} }}\nby = 'array[Status] of list[1] of bool'"
    );
    Folder::with("m.toml", model).run("check m.toml")
}

#[test]
fn expressions_have_their_values() {
    for update in [
        "assert(q == [7] && q != [] && q != [7, 0] && q + q == [7, 7] && 7 in q && !(0 in q) && !(99 in q))",
        "assert(o == null && o != 0 && p == {true, 3} && p.b == 3); o = 2; o++; assert(o == 3 && o in {1, 3})",
        "assert(s == 200); s = s + 204; by[s] = [true]; assert(by[404] == [true] && by[200] == [] && s >= 400)",
        "big = {31, 32, 4999} - {32}; assert(card(big) == 2 && 4999 in big && !(5000 in big) && {31} <= big)",
        "sets = {{}, {1, 2}}; assert({1, 2} in sets && !({2} in sets) && (sum (own : sets) card(own)) == 2)",
        "assert(q == [pop(q)]); int row[2] = q == [] ? [1, 2] : {3, 4}; assert(row == [1, 2])",
        "push(q, 4); assert(find(q, 4) == 1 && find(q, 5) == -1 && find([], 0) == -1)",
        "int n = 0; for (int i = 0; i < 5; i++) { if (i == 1) continue; if (i == 3) break; n += 10 + i; } assert(n == 22)",
        "int n = 0; do { n++; if (n < 3) continue; break; } while (n < 9); for (i : 0..9) if (i > 1) break; else n++; assert(n == 5)",
        "assert((sum (own : Pair) 1) == 20 && (sum (own : Status) own) == 604 && (sum (own : list[2] of bool) 1) == 7)",
    ] {
        checked(update).exits(0).says("no model errors");
    }
}

#[test]
fn misuse_is_a_model_error_or_refused() {
    for (update, message) in [
        ("push(q, 1); push(q, 2)", "`q` is full"),
        ("q = q + q + q", "too many values"),
        ("o = q[1]", "`q` has no value at the index `1`"),
        ("remove(q, -1)", "has no value at the index"),
        ("push(q, 10)", "out of its range"),
        ("o = o + 1", "`o` is null"),
        ("p = null; p.b = 1", "`p` is null"),
        ("push(q, o)", "`o` is null"),
        ("s = 500", "`500` is not in [200, 404]"),
        ("s++", "is not in [200, 404]"),
        ("q[0] = pop(q)", "has no value at the index"),
        ("after_pop(q, q[0])", "has no value at the index"),
        ("big = {q[0] * 1000}", "cannot be a member"),
        ("s = null", "`null` is no value here"),
        ("q = {1}", "a list stands in brackets"),
        ("q.append(1)", "`push(q, x)`"),
        ("o = q.length", "`len(q)`"),
        ("break", "belongs in a loop"),
    ] {
        checked(update).exits(2).says(message);
    }
}

#[test]
fn a_familiar_type_gets_advice() {
    for (ty, advice) in [
        ("map<Key, bool>", "array[Key] of optional Value"),
        ("map[0..1] of bool", "array[Key] of optional Value"),
        ("string", "`id[N]`"),
        ("queue[3] of bool", "list[N] of T"),
        ("list of bool", "list[N] of T"),
        ("bool?", "optional T"),
        ("set of 0..99999", "at most 65,536"),
    ] {
        Folder::with("m.toml", format!("variables.x = '{ty}'")).run("check m.toml").exits(2).says(advice);
    }
}

#[test]
fn names_of_the_new_forms_keep_their_old_meanings() {
    let model = "variables = { len = '0..1', list = 'bool', kind = ['null', 'push'] }
        edge = [{ guard = 'kind == null && !list', update = 'len = 1; kind = push' }]";
    assert_eq!(Folder::with("m.toml", model).json("check m.toml")["states"], 2);
}
