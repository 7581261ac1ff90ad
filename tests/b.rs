//! Machines in classical B, through the binary.

mod common;

use common::{Folder, Ran, items};
use serde_json::{Value, json};

fn folder(clauses: &str) -> Folder {
    Folder::with("m.mch", format!("MACHINE m\n{clauses}\nEND\n"))
}

#[track_caller]
fn states(folder: &Folder, options: &str) -> Value {
    let report = folder.json(&format!("check m.mch {options}"));
    assert_eq!(report["exhaustive"], true, "{report}");
    report["states"].clone()
}

const SUBSETS: &str = "SETS S; T VARIABLES s, n INVARIANT s <: S & n : INT INITIALISATION s := {} || n :: INT
    OPERATIONS add(x) = PRE x : S THEN s := s \\/ {x} END";

#[test]
fn the_purse_has_the_figures_of_its_toml_twin() {
    let folder = Folder::new();
    let [ours, theirs] = ["mch", "toml"].map(|format| {
        folder.json(&format!("generate efsm/purse.{format} -c mcdc -c boundary --time-limit 600 -o s.jsonl"))
    });
    let stored = items(&ours, "covered").into_iter().filter(|name| name.starts_with("mcdc(store_data"));
    assert_eq!(stored.count(), 8);

    let sums = |name: &str| name.split_once("; ").map(|parts| parts.1.to_owned());
    let outline = |result, status| {
        let without_conditions = |name: &str| (name.split(',').next().unwrap().to_owned(), sums(name));
        Vec::from_iter(items(result, status).into_iter().map(without_conditions))
    };
    for status in ["covered", "infeasible", "unknown"] {
        assert_eq!(outline(&ours, status), outline(&theirs, status));
    }
}

#[test]
fn every_operator_has_its_meaning() {
    let laws = [
        "7 / -2 = -3 & 7 mod 3 = 1 & 2 ** 3 ** 2 = 512 & succ(1) = pred(3) & NAT1 = 1..3 & MININT = -1",
        "(1 = 2 & 1 = 2 or 1 = 1) & not(1 = 1 or 1 = 1 & 1 = 2) & bool(1 > 2) = FALSE",
        "card(POW1(1..3)) = 7 & union({{1}, {2}}) = 1..2 & inter({1..3, 2..4}) = {2, 3} & {1} <<: NATURAL",
        "card(1..2 --> 1..3) = 9 & card(1..2 >-> 1..3) = 6 & card(1..3 -->> 1..2) = 6 & card(perm(1..3)) = 6",
        "({1 |-> 2} ; {2 |-> 3}) = {1 |-> 3} & {1 |-> 2} >< {1 |-> 3} = {1 |-> (2 |-> 3)}",
        "({1 |-> 2} || {3 |-> 4}) = {(1 |-> 3) |-> (2 |-> 4)} & prj2(INTEGER, INTEGER)(5, 6) = 6",
        "closure({1 |-> 2, 2 |-> 3})[{1}] = 1..3 & iterate({1 |-> 2, 2 |-> 3}, 2) = {1 |-> 3}",
        "fnc({1 |-> 2, 1 |-> 3}) = {1 |-> {2, 3}} & rel({1 |-> {2}}) = {1 |-> 2}",
        "conc([[1], [], [2, 3]]) = rev([3, 2, 1]) & [4, 5] = {1 |-> 4, 2 |-> 5} & <> = [1] \\|/ 1",
        "PI(x).(x : 1..4 | x) = 24 & INTER(x).(x : 1..2 | x..3) = 2..3 & %x.(x : NATURAL | x + 1)(99) = 100",
        "{y | #x.(x : 1..2 & y = x * x)} = {1, 4} & !x.(x : INTEGER => (x : 1..2 => x < 3))",
        "rec(a : 1, b : TRUE)'a = 1 & card(struct(a : 1..2, b : BOOL)) = 4 & \"a\" /= \"b\" & 1 ∈ ℕ - {0}",
    ];
    for law in laws {
        assert_eq!(states(&folder(&format!("INVARIANT {law}")), ""), 1, "{law}");
        folder(&format!("INVARIANT not({law})")).run("check m.mch").exits(2).says("the invariant is broken");
    }
}

#[test]
fn sizes_come_from_options_then_from_the_machine_and_then_from_the_defaults() {
    let plain = folder(SUBSETS);
    assert_eq!(states(&plain, ""), 4 * 5);
    plain.run("check m.mch").says("read with card(S) = 2, card(T) = 2, MININT = -1, MAXINT = 3");
    assert_eq!(states(&plain, "--set-size 3 --minint -2"), 8 * 6);
    plain.run("check m.mch --set-size U=3").exits(2).says("no deferred set");
    plain.run("check efsm/lamp.toml --maxint 3").exits(2).says("--maxint is for B models");
    plain.write("sizes.toml", "set-size = ['S=1']\nminint = -3\nmaxint = 0\n");
    assert_eq!(states(&plain, "--config sizes.toml"), 2 * 4);

    let stated = folder(&format!("DEFINITIONS scope_S == 1..4; SET_PREF_MAXINT == 1 {SUBSETS}"));
    assert_eq!(states(&stated, ""), 16 * 3);
    assert_eq!(states(&stated, "--set-size S=1 --maxint 0"), 2 * 2);
    assert_eq!(
        states(&folder("SETS S CONSTANTS d, a, b, c PROPERTIES a : S & a /= b & b /= c & a /= c & a /= d"), ""),
        12
    );
}

#[test]
fn constants_and_the_initialisation_are_chosen_before_anything_is_counted() {
    let clauses = "CONSTANTS top PROPERTIES top : 1..2 VARIABLES n INVARIANT n : 0..top INITIALISATION n :: 0..1
        OPERATIONS up = SELECT n < top THEN n := n + 1 END";
    let report = folder(clauses).json("check m.mch");
    assert_eq!([&report["states"], &report["transitions"], &report["deadlocks"]], [5, 3, 2]);

    assert_eq!(items(&folder(clauses).json("generate m.mch -c states -o s.jsonl"), "covered").len(), 5);

    let broken = folder(&clauses.replace("n < top", "n <= top")).run("check m.mch").exits(2);
    broken.says("m.mch:2:").says("a shortest trace of 1 step:").says("from top=1, n=1").says("there: top=1, n=2");
    folder("CONSTANTS c PROPERTIES c : NAT & c = 9").run("check m.mch").exits(2).says("no values of the constants");
}

#[test]
fn the_invariant_disables_nothing() {
    let function = "VARIABLES f INVARIANT\nf : BOOL +-> 0..1\nINITIALISATION f := {}
        OPERATIONS add(x, y) = PRE x : BOOL & y : 0..1 THEN f := f \\/ {x |-> y} END";
    for engine in ["auto", "symbolic"] {
        let ran = folder(function).run(&format!("check m.mch --engine {engine}")).exits(2);
        ran.says("the invariant is broken").says("m.mch:3:1").says("f={(");
    }
}

#[test]
fn nothing_is_clipped_in_silence() {
    let counter =
        "VARIABLES n INVARIANT n : NATURAL INITIALISATION n := 1 OPERATIONS grow = SELECT n < 100 THEN n := 2 * n END";
    assert_eq!(states(&folder(counter), ""), 8);
    folder(&counter.replace("n < 100", "n > 0")).run("check m.mch").exits(2).says("overflow");

    let queue = folder(
        "VARIABLES q INVARIANT q : seq({1}) INITIALISATION q := [] OPERATIONS put = IF size(q) < 20 THEN q := q <- 1 END",
    );
    queue.run("check m.mch").exits(2).says("`q` would have over 16 members; --max-members allows more");
    assert_eq!(states(&queue, "--max-members 20"), 21);

    let open = folder("OPERATIONS long(q) = PRE q : seq(BOOL) & not(size(q) <= 17) THEN skip END");
    let result =
        open.run("generate m.mch -o s.jsonl --json").says("only values of at most 16 members are tried for `q`");
    assert_eq!(result.items("infeasible"), [""; 0]);
}

#[test]
fn wide_parameters_go_to_the_solver_unless_the_state_gives_them() {
    let account = folder(
        "VARIABLES sum INVARIANT sum : NAT INITIALISATION sum := 0
         OPERATIONS pay(x) = PRE x : NAT1 & sum + x <= MAXINT THEN sum := sum + x END;
             prize = SELECT sum = 1234567 THEN skip END",
    );
    assert_eq!(items(&account.json("generate m.mch --maxint 2147483647 -o s.jsonl"), "covered").len(), 2);

    let ticket = "VARIABLES n INVARIANT n : NATURAL INITIALISATION n := 0 OPERATIONS next(x) = PRE x = n + 7 & n < 70 THEN n := x END";
    assert_eq!(states(&folder(ticket), ""), 11);
}

#[test]
fn machines_are_seen_included_and_renamed() {
    let folder = folder(
        "SEES Colours INCLUDES left.Lamp(1), right.Lamp(2) PROMOTES left.press
         OPERATIONS both = SELECT left.presses = 0 & right.presses < 2 THEN left.press || right.press END",
    );
    folder.write("Colours.mch", "MACHINE Colours SETS COLOUR = {red, green} END");
    folder.write("limits.def", "DEFINITIONS below(n) == n < most");
    let lamp = "MACHINE Lamp(most) CONSTRAINTS most : NAT1 SEES Colours DEFINITIONS \"limits.def\" VARIABLES presses
        INVARIANT presses : 0..most INITIALISATION presses := 0
        OPERATIONS press = PRE below(presses) THEN presses := presses + 1 END END";
    folder.write("Lamp.mch", lamp);
    assert_eq!(states(&folder, ""), 3);
    assert_eq!(items(&folder.json("generate m.mch -o s.jsonl"), "covered"), ["edge(left.press)", "edge(both)"]);

    folder.write("r.json", folder.json("generate m.mch -o s.jsonl").to_string());
    for command in [
        "generate m.mch -o s.jsonl --junit Lamp.mch",
        "merge r.json --junit Lamp.mch",
        "merge r.json --html limits.def",
        "draw m.mch --format dot -o Lamp.mch",
    ] {
        folder.run(command).exits(2).says("is an input, and writing to it would lose it");
    }
    assert_eq!(folder.read("Lamp.mch"), lamp);
    folder.write("Colours.mch", "MACHINE Colours SEES m END").run("check m.mch").exits(2).says("refers to itself");
}

const STACK: &str =
    "SETS ANSWER = {done, full} VARIABLES s INVARIANT s : seq(0..1) & size(s) <= 2 INITIALISATION s := []
OPERATIONS
r <-- push(x) = PRE x : 0..1 THEN IF size(s) < 2 THEN s := s <- x || r := done ELSE r := full END END;
r <-- pop = PRE s /= [] THEN r := last(s) || s := front(s) END";

#[test]
fn items_and_faults_are_named_in_b() {
    let result = folder(STACK).json("generate m.mch -c branches -c faults -o s.jsonl");
    let covered = items(&result, "covered");
    let expected = [
        "branch(push, not(size(s) < 2) at line 4)",
        "push: size(s) < 2 becomes size(s) <= 2",
        "push: r := done becomes r := full",
        "pop: last(s) becomes first(s)",
        "pop: s := front(s) dropped",
    ];
    for name in expected {
        assert!(covered.contains(&name), "no {name} in {covered:#?}");
    }
    assert_eq!(items(&result, "unknown"), [""; 0]);
}

#[test]
fn the_monitor_checks_results_and_follows_any_choice_of_constants() {
    let log = |events: &[Value]| Vec::from_iter(events.iter().map(Value::to_string)).join("\n");
    let push = [json!({"input": "push", "args": {"x": 1}}), json!({"output": "push", "args": {"r": "done"}})];
    let pop = |r| [json!({"input": "pop"}), json!({"output": "pop", "args": {"r": r}})];
    let stack = folder(STACK);
    stack.write("good.jsonl", log(&[push.clone(), pop(1)].concat())).write("bad.jsonl", log(&[push, pop(0)].concat()));
    stack.run("measure m.mch good.jsonl").exits(0);
    stack.run("measure m.mch bad.jsonl").exits(1).says("it allowed: pop(1)!");

    let secret = folder("CONSTANTS c PROPERTIES c : 0..1 OPERATIONS r <-- pop = r := c");
    secret.write("good.jsonl", log(&[pop(1), pop(1)].concat())).write("bad.jsonl", log(&[pop(1), pop(0)].concat()));
    secret.run("measure m.mch good.jsonl").exits(0);
    secret.run("measure m.mch bad.jsonl").exits(1);
}

#[test]
fn what_is_wrong_or_lies_outside_is_named_with_its_line() {
    let cases = [
        ("REFINES other", "`REFINES` is not supported"),
        ("CONSTANTS c PROPERTIES c = 1.5", "real numbers are not supported"),
        ("DEFINITIONS \"LibraryMath.def\"", "external functions are not supported"),
        ("DEFINITIONS EXTERNAL_FUNCTION_F == INTEGER; F == 0 INVARIANT F = 0", "external functions are not supported"),
        ("CONSTANTS f PROPERTIES f = %x.(x : NATURAL | f(x) + 1)", "a recursive definition is not supported"),
        ("DEFINITIONS A == A INVARIANT A", "uses itself"),
        ("SEES Absent", "there is no file Absent.mch"),
        ("VARIABLES x INVARIANT x : BOOL INITIALISATION x := 1", "expected BOOL, found INTEGER"),
        ("VARIABLES x INVARIANT x : BOOL", "`x` is not initialised"),
        ("INVARIANT !x.(x : NATURAL => x * x >= x)", "each member of a set that is infinite"),
        ("INVARIANT {1 |-> 2}(3) = 2", "outside the function's domain"),
        ("OPERATIONS go = ASSERT 1 = 2 THEN skip END", "this assertion is false"),
    ];
    for (clauses, message) in cases {
        folder(clauses).run("check m.mch").exits(2).says(message).says("m.mch:2:");
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    let doubling = (1..40).map(|level| format!("D{level} == D{0} + D{0};", level - 1));
    let cases = [
        (format!("INVARIANT {}1{} = 1", "(".repeat(5_000), ")".repeat(5_000)), "nested too deeply"),
        (format!("INVARIANT {}1 = 1", "1 + ".repeat(5_000)), "nested too deeply"),
        (format!("DEFINITIONS {} D0 == 1 INVARIANT D39 = 0", String::from_iter(doubling)), "too large"),
        ("INVARIANT card(POW(1..40) - {{}}) > 0".to_owned(), "over 200,000 members"),
        ("OPERATIONS go = WHILE 1 = 1 DO skip INVARIANT 1 = 1 VARIANT 0 END".to_owned(), "still running"),
    ];
    for (clauses, message) in cases {
        folder(&clauses).run("check m.mch").exits(2).says(message);
    }
}

/// A machine in which `x` is 0 and `q` is empty, with this operation.
fn at_zero(operation: &str) -> Folder {
    folder(&format!(
        "VARIABLES x, q INVARIANT x : 0..3 & q : seq(0..3) & size(q) <= 1 INITIALISATION x := 0 || q := []
         OPERATIONS {operation}"
    ))
}

#[test]
fn a_guard_hides_no_failure_before_it_or_beside_it() {
    let failing = [
        "o = ASSERT x > 0 THEN x :: 1..x END",
        "o = ASSERT x > 0 THEN SELECT x = 1 THEN skip END END",
        "o = BEGIN ASSERT x > 0 THEN skip END; ANY y WHERE y : ran(q) THEN x := y END END",
        "o = BEGIN ASSERT x > 0 THEN skip END; BEGIN q := [] || x :: 1..x END END",
        "o = ASSERT x > 0 THEN skip END || x :: 1..x",
        "o = x :: 1..x || ASSERT x > 0 THEN skip END",
        "o(p) = PRE p : 0..5 THEN SELECT p < 3 THEN skip END || ASSERT p < 5 THEN skip END END",
    ];
    for operation in failing {
        for engine in ["auto", "symbolic"] {
            at_zero(operation).run(&format!("check m.mch --engine {engine}")).exits(2).says("this assertion is false");
        }
    }
    for operation in [
        "o = SELECT x > 0 THEN ASSERT x > 0 THEN x :: 1..x END END",
        "o = SELECT x > 0 THEN ASSERT x > 0 THEN skip END END || q :: {[]}",
    ] {
        at_zero(operation).run("check m.mch").exits(0).says("no model errors: proved");
    }

    let client = folder("INCLUDES Pool OPERATIONS get = take");
    let pool = "MACHINE Pool VARIABLES free INVARIANT free <: 1..2 INITIALISATION free := 1..2
        OPERATIONS take = PRE free /= {} THEN ANY y WHERE y : free THEN free := free - {y} END END END";
    client.write("Pool.mch", pool).run("check m.mch").exits(2).says("this precondition is false");
}

#[test]
fn what_is_ill_defined_outside_a_guard_is_a_model_error() {
    let failing = [
        "r <-- o = LET y BE y = first(q) IN r := y END",
        "o = LET y, z BE y = x & z = 1 / y IN x := z END",
        "o = x :: {1 / x}",
        "o = x :: {y | y : 0..3 & y = 1 / x}",
        "r <-- o = r :: {y | y : 0..999 & y = 1 / x}",
        "o(p) = PRE p : 1..2 THEN x :: {1 |-> {0}}(p) END",
        "o = IF 1 / x = 1 THEN SELECT x = 1 THEN skip END ELSE SELECT x = 2 THEN skip END END",
        "o(p) = PRE p : 0..2 THEN LET y BE y = 2 / p IN SELECT p > 0 THEN x := y END END END",
    ];
    for operation in failing {
        at_zero(operation).run("check m.mch").exits(2).says("this is ill-defined");
    }
    for operation in [
        "o = ANY y WHERE y = first(q) THEN x := y END",
        "o = x : (x = 1 / x$0)",
        "o = IF x > 0 THEN LET y BE y = 1 / x IN x :: {y / x} END END",
    ] {
        at_zero(operation).run("check m.mch").exits(0).says("no model errors: proved");
    }
    let nested = at_zero("o = IF x = 0 THEN SELECT x = 1 THEN skip END END");
    nested.run("check m.mch").exits(0).says("the guard is false, and no edge changes `x`");
}

#[test]
fn values_beyond_max_members_leave_proofs_and_verdicts_open() {
    const NOTE: &str = "only values of at most 2 members are tried for `s`; --max-members allows more";
    for guard in ["s : seq(0..1) & size(s) > 2", "s <: NATURAL & card(s) > 2"] {
        let machine = at_zero(&format!("o(s) = PRE {guard} THEN x := 4 END"));
        for engine in ["auto", "symbolic"] {
            let report = machine.json(&format!("check m.mch --max-members 2 --engine {engine}"));
            assert_eq!(report["exhaustive"], false);
            assert_eq!([&report["invariant_proof"], &report["errors_proof"], &report["deadlocks"]], [&Value::Null; 3]);
        }
        machine.run("check m.mch --max-members 3").exits(2).says("the invariant is broken");
    }
    let initial = folder("VARIABLES s INVARIANT s : seq(0..0) INITIALISATION s :: seq(0..0)");
    initial.run("generate m.mch -c states --max-members 2 -o s.jsonl").says("the model may have more").says(NOTE);

    let machine = folder(
        "OPERATIONS s <-- any = s :: seq(0..1); n <-- length = ANY s WHERE s : seq(0..1) THEN n := size(s) END;
             n <-- zero(s) = PRE s : seq(0..1) THEN n := 0 END",
    );
    let measure = |name: &str, arguments: Value, results: Value| {
        let [input, output] = [json!({"input": name, "args": arguments}), json!({"output": name, "args": results})];
        machine.write("log.jsonl", format!("{input}\n{output}\n")).run("measure m.mch log.jsonl --max-members 2")
    };
    measure("any", json!({}), json!({"s": [1, 1, 1]})).says("1 inconclusive").says(&format!("but {NOTE}"));
    measure("length", json!({}), json!({"n": 3})).says("1 inconclusive").says(&format!("but {NOTE}"));
    measure("zero", json!({"s": [1, 1, 1]}), json!({"n": 0})).says("1 inconclusive").says(&format!("but {NOTE}"));
    measure("zero", json!({"s": [1]}), json!({"n": 1})).exits(1).says("1 failed");
}

#[test]
fn unicode_operators_mean_what_their_ascii_forms_do() {
    let laws = [
        "∅ ⊂ 1..2 ∧ ∅ ≠ {TRUE} ∧ [1] ≠ ∅ ∧ 0 ∉ ℕ₁ ∧ 9 ∈ ℕ₁ ∧ card(ℙ₁(1..2)) = 3",
        "{1 ↦ 2}∼ = {2 ↦ 1} ∧ {1 ↦ 2}⁻¹ = {2 ↦ 1} ∧ {2 ↦ TRUE} ∘ {1 ↦ 2} = {1 ↦ TRUE}",
        "{1 ↦ 2} ⊗ {1 ↦ 3} = {1 ↦ (2 ↦ 3)} ∧ {x ∣ x ∈ 1..2} ∖ {1} = {1 ∗ 2}",
    ];
    for law in laws {
        assert_eq!(states(&folder(&format!("INVARIANT {law}")), ""), 1, "{law}");
    }
    let clauses = "SETS A VARIABLES s, a INVARIANT s ⊆ A ∧ a ∈ A INITIALISATION s ≔ ∅ ∥ a :∈ A";
    assert_eq!(states(&folder(clauses), ""), 2);
}

#[test]
fn no_infinite_set_is_in_fin() {
    let law = "NATURAL /: FIN(NATURAL) & INTEGER /: FIN1(INTEGER) & NATURAL : POW(NATURAL) & STRING /: FIN(STRING)
        & 1..1000000 : FIN(NATURAL) & {y | y : 1..3} : FIN1(INTEGER) & {} /: FIN1(NATURAL) & card(FIN(1..2)) = 4";
    assert_eq!(states(&folder(&format!("INVARIANT {law}")), ""), 1);
    folder("INVARIANT NATURAL : FIN(NATURAL)").run("check m.mch").exits(2).says("the invariant is broken");
    for set in ["{y | y > 0}", "NATURAL - {1}"] {
        folder(&format!("INVARIANT {set} : FIN(INTEGER)")).run("check m.mch").exits(2).says("a set that is infinite");
    }
}

#[test]
fn the_slots_of_a_chosen_sequence_are_not_tried_together() {
    let report = folder("OPERATIONS r <-- any = r :: seq(0..1)").json("check m.mch --engine explicit");
    assert_eq!([&report["unspecified"], &report["maybe_unspecified"]], [&json!([]), &Value::Null]);
}

#[test]
fn the_name_of_a_fault_tells_an_old_value_from_the_new_one() {
    let result =
        at_zero("o = x : (x : 0..3 & x = x$0 / 2 + 2); r <-- get = r := x").json("generate m.mch -c faults -o s.jsonl");
    assert!(items(&result, "covered").contains(&"o: x$0 / 2 + 2 becomes x$0 / 2 + 3"), "{result}");
}

#[test]
fn a_broken_invariant_is_shown_in_its_own_line() {
    let line = "VARIABLES s INVARIANT s:seq(0..0)&size(s)<=2 INITIALISATION s := [] OPERATIONS o = s := s <- 0";
    folder(line).run("check m.mch").exits(2).says("m.mch:2:23").says(line);
}

#[test]
fn a_seen_machine_is_only_read() {
    let counter = "MACHINE Counter VARIABLES n INVARIANT n : 0..2 INITIALISATION n := 0
        OPERATIONS up = PRE n < 2 THEN n := n + 1 END; r <-- get = r := n END";
    let check = |clauses| folder(clauses).write("Counter.mch", counter).run("check m.mch");
    check("SEES Counter OPERATIONS r <-- ask = r <-- get").exits(0);
    check("SEES Counter OPERATIONS go = IF n < 2 THEN up END")
        .exits(2)
        .says("it changes `n`, whose machine is only seen");
}

#[test]
fn results_for_other_sizes_are_refused_by_those_sizes() {
    let folder = folder(SUBSETS);
    for size in [1, 2] {
        let result = folder.json(&format!("generate m.mch --set-size S={size} -o s.jsonl"));
        folder.write(&format!("{size}.json"), result.to_string());
    }
    folder.run("merge 1.json 2.json").exits(2).says("card(S) = 1").says("card(S) = 2");
}

#[test]
fn a_comprehension_must_be_well_defined_for_the_members_that_are_looked_up() {
    let bodies = [
        "s := s /\\ {y | 2 / y > 0}",
        "s := {y | 2 / y > 0} /\\ s",
        "s := s - {y | 2 / y > 0}",
        "IF s <: {y | 2 / y > 0} THEN skip END",
    ];
    for body in bodies {
        let with =
            |set| folder(&format!("VARIABLES s INVARIANT s <: 0..3 INITIALISATION s := {set} OPERATIONS o = {body}"));
        with("{0, 1}").run("check m.mch").exits(2).says("division by zero");
        with("{1}").run("check m.mch").exits(0).says("no model errors: proved");
    }
}

#[test]
fn no_observer_sees_the_state_before_the_initialisation() {
    // The second machine has too many initial states to list.
    for wide in ["{1}", "NATURAL1"] {
        let machine = folder(&format!(
            "VARIABLES n, big INVARIANT n : 0..2 & big : NATURAL INITIALISATION n :: 1..2 || big :: {wide}
             OPERATIONS r <-- get = r := n"
        ));
        machine.write("log.jsonl", "{\"input\":\"get\"}\n{\"output\":\"get\",\"args\":{\"r\":2}}\n");
        machine.write("o.toml", "accepting = ['low']\nrule = [{ from = 'start', to = 'low', when = 'n < 2' }]");
        let result = machine.json("measure m.mch log.jsonl -c values -c o.toml");
        let covered = Vec::from_iter(items(&result, "covered").into_iter().filter(|name| !name.contains("big")));
        assert_eq!(covered, ["value(n, 2)"]);
        assert!(items(&machine.json("generate m.mch -c values -o s.jsonl"), "infeasible").contains(&"value(n, 0)"));
    }
}

#[test]
fn reading_ends_at_the_time_limit() {
    let count = "VAR i IN i := 0; WHILE i < 99999 DO i := i + 1 INVARIANT 1 = 1 VARIANT 0 END END";
    let operations = Vec::from_iter((0..2_000).map(|number| format!("o{number} = {count}")));
    let machine = folder(&format!("OPERATIONS {}", operations.join(";")));
    machine.run("check m.mch --time-limit 0.001").exits(2).says("stopped at the time limit while reading m.mch");

    let options = obscov::LoadOptions::default();
    options.interrupt.raise();
    let error = obscov::Model::load_with(machine.path("m.mch"), &options).err().unwrap();
    assert!(error.message().starts_with("interrupted while reading"), "{error}");
}

const SHOP: &str = "SETS ITEM VARIABLES stock, queue, open
    INVARIANT stock : ITEM +-> 0..1 & queue : seq(ITEM) & size(queue) <= 1 & open : BOOL
    INITIALISATION stock := {} || queue := [] || open := FALSE
    OPERATIONS
    add(i, n) = PRE i : ITEM & n : 0..1 & i /: dom(stock) THEN stock(i) := n || open := bool(n /= 0 & queue = []) END;
    order(i) = PRE i : dom(stock) & queue = [] THEN queue := [i] END;
    ship = PRE queue /= [] & stock(first(queue)) > 0 THEN queue := [] END";

#[test]
fn the_parts_of_a_variable_are_named_in_b() {
    let machine = folder(SHOP);
    let result = machine.json("generate m.mch -c def-use -c values -o s.jsonl");
    let expected = [
        "du(stock(ITEM1), add, ship)",
        "du(queue(1), order, ship)",
        "value(size(queue), 1)",
        "value(bool(ITEM2 : dom(stock)), TRUE)",
        "value(open, FALSE)",
    ];
    for name in expected {
        assert!(items(&result, "covered").contains(&name), "no {name} in {result}");
    }
    machine.write("o.toml", "accepting = ['a']\nrule = [{ from = 'start', to = 'a', when = \"def('size(queue)')\" }]");
    assert_eq!(items(&machine.json("generate m.mch -c o.toml -o s.jsonl"), "covered"), ["a"]);

    let steps = std::fs::File::open(machine.write("steps", "add\n").path("steps")).unwrap();
    let animated = Ran::from(machine.command("animate m.mch").stdin(steps).output().unwrap()).exits(0);
    animated.says("bool(ITEM1 : dom(stock))=i#1 = ITEM1").says("queue=[], open=n#1 /= 0").says("FALSE..TRUE");
}

#[test]
fn a_value_that_breaks_the_invariant_is_shown() {
    let cases = [
        (
            "s <: 0..1",
            "s := {0}",
            "o(p) = PRE p : 5..6 THEN ANY k WHERE k : 1..2 & k + p = 8 THEN s := s \\/ {k * p} END END",
            "s={0, 12}",
        ),
        ("s : BOOL +-> 0..1", "s := {TRUE |-> 0}", "o = s := s \\/ {TRUE |-> 1}", "s={(TRUE|->0), (TRUE|->1)}"),
        ("s <: 0..1", "s := {1, 7}", "o = skip", "s={1, 7}"),
        ("s <: 0..1", "ANY k WHERE k : 1..2 THEN s := {k * k} END", "o = skip", "s={4}"),
    ];
    for (invariant, initialisation, operation, value) in cases {
        let clauses =
            format!("VARIABLES s INVARIANT {invariant} INITIALISATION {initialisation} OPERATIONS {operation}");
        folder(&clauses).run("check m.mch").exits(2).says(&format!("The state there: {value}"));
    }
}

#[cfg(unix)]
#[test]
fn a_run_plays_no_empty_tests_for_items_that_no_input_leads_to() {
    let machine =
        folder("VARIABLES n INVARIANT n : 1..2 INITIALISATION n :: 1..2 OPERATIONS o = PRE n = 3 THEN skip END");
    machine.write("a.sh", "while read -r line; do echo '{\"quiet\":true}'; done");
    let ran = machine.run("run m.mch -c values --json --quiet-after 60 -- sh a.sh");
    assert_eq!(ran.verdicts(), ["inconclusive"]);
}
