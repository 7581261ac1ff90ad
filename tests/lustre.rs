//! Lustre programs: their properties, their items, their logs, and what is refused.

mod common;

use common::{Folder, Ran, items};

const OVERSPEED: &str = "efsm/overspeed.lus";

fn run(program: &str, command: &str) -> Ran {
    Folder::with("m.lus", program).run(&command.replace("{}", "m.lus"))
}

fn node(locals: &str, body: &str) -> String {
    format!("node main(x : int; c : bool) returns (y : int);\n{locals}\nlet\n{body}\ntel\n")
}

/// The status of each property's violation, in the order of the text.
fn statuses(program: &str) -> Vec<String> {
    let result = run(program, "generate {} -c queries --json").exits(0).json();
    let items = result["criteria"][0]["items"].as_array().unwrap();
    items.iter().map(|item| item["status"].as_str().unwrap().to_owned()).collect()
}

/// The verdict on a test whose steps have these values of `x`, `c` and `y`.
fn verdict(program: &str, steps: &[(i64, bool, i64)]) -> String {
    let step = |(x, c, y): &(i64, bool, i64)| {
        format!(
            "{{\"input\":\"cycle\",\"args\":{{\"x\":{x},\"c\":{c}}}}}\n{{\"output\":\"result\",\"args\":{{\"y\":{y}}}}}\n"
        )
    };
    let folder = Folder::with_files(&[("m.lus", program), ("l.jsonl", &String::from_iter(steps.iter().map(step)))]);
    folder.run("measure m.lus l.jsonl --json").verdicts().remove(0)
}

#[test]
fn the_example_has_two_true_properties_and_a_false_one() {
    let result = Folder::new().json(&format!("generate {OVERSPEED} -c queries"));
    assert_eq!(items(&result, "covered"), ["query(brakes only when too fast)"]);
    assert_eq!(items(&result, "infeasible").len(), 2);
    assert_eq!(result["suite"]["steps"], 4);
}

#[test]
fn each_kind_of_criterion_gives_a_suite_that_its_program_passes() {
    let program = "node m(up, stop : bool) returns (n : subrange [0, 3] of int; full : bool); let
        n = 0 -> if stop then 0 else if up and pre n < 3 then pre n + 1 else pre n;
        full = n = 3 and not stop; tel";
    let folder = Folder::with("m.lus", program);
    for criterion in ["branches", "mcdc", "def-use", "faults"] {
        let planned = folder.json(&format!("generate m.lus -c {criterion} -o suite.jsonl"));
        let measured = folder.json(&format!("measure m.lus suite.jsonl -c {criterion}"));
        assert!(!items(&planned, "covered").is_empty(), "{criterion}");
        assert_eq!(items(&measured, "covered"), items(&planned, "covered"), "{criterion}");
    }
}

#[test]
fn items_are_named_in_lustre() {
    let program = node("", "y = if c and x <> 3 then 0 -> pre y else x mod 2;");
    let branches = run(&program, "generate {} -c branches --json").exits(0).items("covered");
    assert_eq!(
        branches,
        ["c and x <> 3 and first step", "c and x <> 3 and later step", "not (c and x <> 3)"]
            .map(|path| format!("branch(main, {path} at line 4)"))
    );
    let narrow = program.replace("x : int", "x : subrange [0, 4] of int");
    run(&narrow, "generate {} -c faults --json").exits(0).says("main: x <> 3 becomes x = 3");
}

#[test]
fn nil_is_any_value_of_its_type() {
    let program = "node main(s : subrange [2, 4] of int) returns (); let
        --%PROPERTY pre s >= 2;
        --%PROPERTY pre s <> 3 -> true;
        tel";
    assert_eq!(statuses(program), ["infeasible", "covered"]);

    let program = node("", "y = pre x;");
    assert_eq!(verdict(&program, &[(1, true, -77), (2, true, 1)]), "pass");
    assert_eq!(verdict(&program, &[(1, true, -77), (2, true, 2)]), "fail");
}

#[test]
fn a_step_that_breaks_an_assertion_does_not_exist() {
    let positive = "node positive(n : int) returns (); let assert n > 0; tel\n";
    let program =
        positive.to_owned() + &node("", "y = x; () = condact(c, positive(x));\ncheck c => y > 0; check y > 0;");
    assert_eq!(statuses(&program), ["infeasible", "covered"]);
    assert_eq!(verdict(&program, &[(0, true, 0)]), "inconclusive");
}

#[test]
fn an_integer_is_never_clipped() {
    let program = node("", "y = x + 1; check y > x;");
    run(&program, "generate {} -c queries").exits(0).says("for runs within 32 bits");
    run(&program, "check {}").exits(0).says("for runs within 32 bits");
    assert_eq!(verdict(&program, &[(i32::MAX.into(), true, 1 << 30)]), "inconclusive");
    run(&node("", "y = 2147483648;"), "check {}").exits(2).says("m.lus:4:5");
}

#[test]
fn leaving_a_subrange_or_dividing_by_zero_is_a_model_error() {
    let counting = node("var n : subrange [0, 2] of int;", "n = 0 -> pre n + 1; y = n;");
    run(&counting, "check {}").exits(2).says("m.lus:4:1").says("3 steps");
    run(&node("", "y = 6 div x;"), "check {}").exits(2).says("m.lus:4:5").says("division by zero");
    run(&node("", "y = 6 div x; assert x <> 0;"), "check {}").exits(0);
}

#[test]
fn a_property_that_needs_several_steps_of_induction_is_proved() {
    let program = node("var a, b, d : int;", "a = 1 -> pre b; b = 20 -> pre d; d = 300 -> pre a; y = x; check a <> 7;");
    assert_eq!(statuses(&program), ["infeasible"]);
}

#[test]
fn k_induction_serves_other_formats_too() {
    let model = "variables = { a = 'int', b = 'int', c = 'int' }\ninputs.put.n = '0..1000000'\nedge = [
        { input = 'put', update = 'c = b; b = a; a = n * 3' },
        { name = 'never', guard = 'c > 3000000 || c + 1 == 2' }]";
    let result = Folder::with("m.toml", model).json("generate m.toml");
    assert_eq!(items(&result, "infeasible"), ["edge(never)"]);
}

#[test]
fn the_main_node_is_the_named_the_marked_or_the_last() {
    let with = |mark| {
        format!("node a() returns (p : bool); let p = true; {mark} tel\nnode b() returns (q : int); let q = 7; tel")
    };
    let suite = |program: &str, option| run(program, &format!("generate {{}} --format text -o - {option}"));
    suite(&with(""), "").says("result(7)");
    suite(&with("--%MAIN\n"), "").says("result(true)");
    suite(&with("--%MAIN;"), "--node b").says("result(7)");
    suite(&with(""), "--node c").exits(2).says("has no node `c`");
    suite(&with("check p;"), "").says("never calls `a`");
}

#[test]
fn what_is_not_read_is_refused_by_name_and_line() {
    for (locals, body, part, line) in [
        ("var r : real;", "y = x;", "reals", 2),
        ("", "y = if 1.5 > 2.0 then 1 else 0;", "reals", 4),
        ("", "y = x / 2;", "reals", 4),
        ("", "y = x when c;", "clocks", 4),
        ("var z : int when c;", "y = x;", "clocks", 2),
        ("", "y = current x;", "clocks", 4),
        ("", "y = current(x);", "clocks", 4),
        ("", "y = merge(c; x when c; 0 when not c);", "clocks", 4),
        ("(*@contract guarantee y > 0; *)", "y = x;", "contracts", 2),
        ("--@guarantee y > 0;", "y = x;", "contracts", 2),
        ("var z : uint8;", "y = x;", "machine integers", 2),
        ("", "y = main(x, c);", "recursive nodes", 4),
        ("", "y = x; (*%PROPERTY y <> 5; *)", "annotations in block comments", 4),
        ("", "y = x; /*%MAIN*/", "annotations in block comments", 4),
        ("(*@guarantee y > 0; *)", "y = x;", "contracts", 2),
        ("con guarantee y > 0; noc", "y = x;", "contracts", 2),
        ("var z : int | z > 0;", "y = x;", "refinement types", 2),
        ("var z : subtype { n : int | n > 0 };", "y = x;", "refinement types", 2),
        ("var z : subrange [0, *] of int;", "y = x;", "subranges with an open end", 2),
        ("", "y = fby(x; 1; 0);", "calls of `fby` with a delay", 4),
        ("", "y = f<<3>>(x);", "static parameters", 4),
        ("", "y = int(x);", "type conversions", 4),
    ] {
        let refusal = format!("{part} are not supported");
        run(&node(locals, body), "check {}").exits(2).says(&refusal).says(&format!("m.lus:{line}:"));
    }
}

#[test]
fn a_wrong_program_is_refused_in_its_own_terms() {
    for (locals, body, message) in [
        ("", "y = c;", "expected `int`, found `bool`"),
        ("", "y = (1, 2);", "expected 1 value, found 2"),
        ("var z : int;", "y = x;", "`z` has no equation"),
        ("", "y = x; y = 0;", "`y` has an equation already"),
        ("", "y = 0; x = 0;", "`x` is an input"),
        ("var z : int;", "y = z + 1; z = 0 -> y;", "`y` depends on itself within a step, through `z`"),
        ("", "y = [1, 2][2];", "the index 2 is outside 0..1"),
        ("", "y = x; --% property c;", "unknown annotation"),
        ("", "y = x; (* c", "never closed"),
    ] {
        run(&node(locals, body), "check {}").exits(2).says(message);
    }
}

#[test]
fn a_program_past_a_limit_is_refused() {
    let deep = format!("y = {}x;", "pre ".repeat(5_000));
    run(&node("", &deep), "check {}").exits(2).says("nested too deeply");
    run(&node("", "y = (x^2000^2000)[0][0];"), "check {}").exits(2).says("2,000,000");
    let level = |n| format!("node n{}(x : int) returns (y : int); let y = n{n}(x) + n{n}(x); tel\n", n + 1);
    let doubling =
        "node n0(x : int) returns (y : int); let y = x; tel\n".to_owned() + &String::from_iter((0..40).map(level));
    run(&doubling, "check {}").exits(2).says("200,000");
}

#[test]
fn a_property_of_sums_is_proved_however_wide_they_are() {
    let total = "node total(n : int) returns (sum : int); let sum = n + (0 -> pre sum); tel\n";
    let body = "y = condact(c, total(x), 0) + condact(not c, total(x), 0); check y = total(x);";
    assert_eq!(statuses(&(total.to_owned() + &node("", body))), ["infeasible"]);
    let only_in_the_property = "y = 0; check condact(c, total(x), 0) + condact(not c, total(x), 0) = total(x);";
    assert_eq!(statuses(&(total.to_owned() + &node("", only_in_the_property))), ["infeasible"]);
}

#[test]
fn the_search_tries_each_value_that_an_assertion_leaves() {
    let body = "assert x > 10 and x < 20; y = 0 -> pre y + 1 div (1 + (x - 14) * (x - 14)); check y < 120;";
    assert_eq!(statuses(&node("", body)), ["covered"]);
}

#[test]
fn the_choices_in_a_property_make_no_behaviours() {
    let program = node("", "y = if c then 1 else 2; check true -> y > 0;");
    assert_eq!(run(&program, "generate {} -c behaviours --json").exits(0).items("covered").len(), 2);
}

#[test]
fn a_behaviour_is_named_by_its_false_conditions_too() {
    let program = "node m(a: bool) returns (y, z: int); let\ny = if a then 1 else 0;\nz = if a then 1 else 0;\ntel";
    let infeasible = Folder::with("m.lus", program).run("generate m.lus -c behaviours --json").items("infeasible");
    assert_eq!(infeasible, ["behaviour(cycle, a and not a at line 3)", "behaviour(cycle, not a and a at line 3)"]);
}

#[test]
fn a_property_never_restricts_the_runs() {
    let sign = "check x > 0 => x * 1000000 > 0;";
    let program = node("", &format!("y = x; check x < 5000; {sign}"));
    assert_eq!(statuses(&program), ["covered", "infeasible"]);
    assert_eq!(verdict(&program, &[(5000, true, 5000)]), "pass");
    assert_eq!(verdict(&program, &[(5000, true, 1)]), "fail");
    run(&program, "generate {} -c queries").says("for runs within 32 bits, which `x * 1000000` may leave");

    let program = node("", &format!("y = if x > 5000 then 1 else 0; {sign}"));
    assert_eq!(run(&program, "generate {} -c branches --json").exits(0).items("covered").len(), 2);

    let same = "node same(n : int) returns (m : int); let m = n; tel\n";
    for property in ["true -> pre (x * 1000000) <> 1", "condact(x * 1000000 > 0, same(x), 1) > 0"] {
        let program = same.to_owned() + &node("", &format!("y = x; check {property};"));
        assert_eq!(verdict(&program, &[(5000, true, 5000), (1, true, 1)]), "pass", "{property}");
        assert!(!statuses(&program).contains(&"covered".to_owned()), "{property}");
    }
}

#[test]
fn a_value_that_is_not_used_cuts_no_run() {
    for (body, y) in [
        ("v = [1, 2, 3][x]; y = if 0 <= x and x < 3 then v else -1;", -1),
        ("v = [1, 2, 3][x := 0][0]; y = 1 + (if x <> 0 then 0 else v);", 1),
        ("v = [1, 2, 3][x]; y = 0 -> if pre x = 1 then pre v else 0;", 0),
        ("v = [0, 0][x]; y = 0;", 0),
        ("v = x * 1000000; y = if x < 10 and x > 0 then v else 0;", 0),
    ] {
        let program = node("var v : int;", &format!("{body} check x < 5000;"));
        assert_eq!(statuses(&program), ["covered"], "{body}");
        assert_eq!(verdict(&program, &[(5000, true, y), (5000, true, y)]), "pass", "{body}");
        assert_eq!(verdict(&program, &[(5000, true, 77)]), "fail", "{body}");
    }
    let doubling = node("var v : int;", "y = 0 -> pre y + 1; v = 1 -> 2 * pre v; check y < 40;");
    assert_eq!(statuses(&doubling), ["covered"]);
}

#[test]
fn an_equation_that_may_be_undefined_keeps_its_items() {
    let program = node("var v, w : int;", "v = x * 1000000; w = if c then v else 1; y = if x = 2 then w else 0;");
    let branches = run(&program, "generate {} -c branches --json").exits(0).json();
    assert_eq!((items(&branches, "covered").len(), items(&branches, "infeasible").len()), (4, 0));
    let behaviours = run(&program, "generate {} -c behaviours --json").exits(0).items("covered");
    assert!(behaviours.len() == 4 && behaviours.iter().all(|name| name.contains("c and x")), "{behaviours:?}");
}

#[test]
fn a_proof_says_that_it_leaves_out_the_runs_in_which_an_index_leaves_its_array() {
    let program = node("var v : int;", "v = [1, 2, 3][x]; y = if c then v else 0; check c => x < 3; check x < 3;");
    assert_eq!(statuses(&program), ["infeasible", "covered"]);
    run(&program, "generate {} -c queries").says("within the bounds of arrays, which `[1, 2, 3][x]` may leave");
    assert_eq!(verdict(&program, &[(3, true, 0)]), "inconclusive");

    for body in [
        "y = [1, 2, 3][x mod 3];",
        "y = if 0 <= x and x < 3 then [1, 2, 3][x] else 1;",
        "y = [1, 2, 3][x - 1]; assert x > 0 and 3 >= x;",
    ] {
        let result = run(&node("", &format!("{body} check y > 0;")), "generate {} -c queries --json").exits(0).json();
        assert!(items(&result, "infeasible").len() == 1 && !result.to_string().contains("arrays"), "{result}");
    }
}

#[test]
fn a_proof_is_qualified_only_if_a_run_can_be_cut() {
    let program = "node m(c : bool; s : subrange [0, 9] of int) returns (y : int); var unused : int;
        let y = if c then s + 1 else 2; unused = 1 -> 2 * pre unused; check y > 0; tel";
    let result = run(program, "generate {} -c queries --json").exits(0).json();
    assert_eq!(items(&result, "infeasible").len(), 1);
    assert!(!result.to_string().contains("32 bits"), "{result}");
}

#[test]
fn the_summary_says_when_proofs_may_be_empty() {
    let summary = |body| run(&node("", body), "generate {} -c queries").exits(0);
    summary("y = x; assert false; check y <> 5;").says("the assertion at line 4 is false at the first step");
    summary("y = x; check y = x;").says("each property is proved; assertions that allow no step would prove any");
    run(&node("", "y = x; assert x > 0 and x < 0;"), "check {}").says("dead edges");
}

/// Plays the program on a system whose `y` is the shell's arithmetic `formula`, in which `p` is `pre x`, and 42 at first.
#[cfg(unix)]
fn played(program: &str, options: &str, formula: &str) -> Ran {
    let adapter = r#"while read -r line; do
        case $line in
        *reset*) p=42 ;;
        *) x=${line#*\"x\":}; x=${x%%[,\}]*}; echo "{\"output\":\"result\",\"args\":{\"y\":$(($1))}}"; p=$x ;;
        esac
        echo '{"quiet":true}'
    done"#;
    let folder = Folder::with_files(&[("m.lus", program), ("a.sh", adapter)]);
    folder.run(&format!("run m.lus {options} --json --quiet-after 60 -- sh a.sh '{formula}'"))
}

#[cfg(unix)]
#[test]
fn a_run_on_the_fly_finds_a_way_that_does_not_rest_on_nil() {
    let ran = played(&node("", "y = pre x; check y <> 500;"), "-c queries", "p").exits(0);
    assert_eq!((ran.items("covered").len(), ran.verdicts()), (1, vec!["pass".to_owned()]));
}

#[cfg(unix)]
#[test]
fn faults_are_detected_whatever_an_unguarded_pre_is_at_first() {
    let program = node("", "y = x - pre x; assert x >= 0 and x <= 100;");
    let planned = run(&program, "generate {} -c faults --json").exits(0);
    assert!(planned.items("covered").contains(&"main: x - pre x becomes x + pre x".to_owned()), "{planned:?}");
    assert!(planned.items("unknown").is_empty(), "{planned:?}");
    assert_eq!(played(&program, "-c faults", "x - p").exits(0).items("covered"), planned.items("covered"));
    played(&program, "-c faults", "x + p").exits(1).says("`x - pre x` were `x + pre x`");

    // A first step fits some nil whatever it gives.
    let log = r#"{"input":"cycle","args":{"x":5,"c":true}}
        {"output":"result","args":{"y":5}}"#;
    let folder = Folder::with_files(&[("m.lus", &program), ("l.jsonl", log)]);
    assert_eq!(folder.run("measure m.lus l.jsonl -c faults --json").exits(0).items("covered"), [""; 0]);
}

#[test]
fn a_fault_that_only_a_value_after_nil_could_show_is_not_called_harmless() {
    let program = "node m(c, d : bool) returns (y : int); let y = if c and d then -pre y else pre y; tel";
    let ran = run(program, "generate {} -c faults --json").exits(0);
    assert_eq!((ran.items("covered").len(), ran.items("infeasible").len()), (0, 0));
    ran.says("`pre y` may have any value at the first step, unless a `->`");
    let after_a_reset = run(&program.replace("else pre y", "else 1"), "generate {} -c faults --json").exits(0);
    assert!(after_a_reset.items("covered").contains(&"m: c and d becomes c or d".to_owned()), "{after_a_reset:?}");
}

#[test]
fn a_suite_shows_the_first_values_that_it_assumes() {
    let program = node("", "y = pre x; check y <> 500 -> true;");
    run(&program, "generate {} -c queries --format text -o -").exits(0).says("assume  pre x=500");
}

#[test]
fn each_equation_has_its_own_cases_of_conditions() {
    let program = "node m(a, b : bool; n : int) returns (p, q : bool); let\np = a and not b;\n\
        q = if a then n > 3 or b else b;\ncheck p or q or not a; assert a or n > 0; tel";
    let ran = run(program, "generate {} -c mcdc --json").exits(0);
    let mut expected = [
        "a and not b at line 2",
        "only (not a) at line 2",
        "only (b) at line 2",
        "a and only (n > 3) at line 3",
        "a and only (b) at line 3",
        "a and n <= 3 and not b at line 3",
        "not a at line 3",
    ]
    .map(|case| format!("mcdc(cycle, {case})"));
    expected.sort();
    assert_eq!((ran.items("covered"), ran.items("infeasible").len()), (expected.to_vec(), 0));
    for criterion in ["behaviours", "branches"] {
        assert_eq!(run(program, &format!("generate {{}} -c {criterion} --json")).items("covered").len(), 2);
    }
}

#[test]
fn an_animation_speaks_lustre() {
    let program = node("", "y = 1 + (if c then x else 1); assert c or x <> 3;");
    let folder = Folder::with_files(&[("m.lus", &program), ("steps", "cycle\n")]);
    let mut animate = folder.command("animate m.lus");
    let ran = Ran::from(animate.stdin(std::fs::File::open(folder.path("steps")).unwrap()).output().unwrap());
    ran.exits(0).says("if c#1 then x#1 else 1").says("not c#1 and (x#1 = 3)");
}

#[test]
fn each_pre_of_one_part_has_the_same_first_value() {
    let program = "type T = struct { a : bool; b : bool[2] };\nnode m(r : T) returns (); let
        check pre r.a = pre r.a; check pre r.b[1] = pre r.b[1]; check pre r.b[0] = pre r.b[1] -> true; tel";
    assert_eq!(statuses(program), ["infeasible", "infeasible", "covered"]);
}
