//! UPPAAL's language. Each expected value is worked out from the language reference.

mod common;

use common::Folder;

/// The locations that no run of the `.xta` model reaches, sorted.
#[track_caller]
fn dead_locations(model: &str) -> Vec<String> {
    let result = Folder::with("m.xta", model).run("check m.xta --json").exits(0).json();
    assert_eq!(result["exhaustive"], true);
    let mut names: Vec<String> = serde_json::from_value(result["dead_locations"].clone()).unwrap();
    names.sort();
    names
}

/// Runs `update` once, after which `condition` must hold.
#[track_caller]
fn holds_after(declarations: &str, update: &str, condition: &str) {
    let model = format!(
        "{declarations}
        process P() {{ state a, b, yes, no; init a;
            trans a -> b {{ assign {update}; }}, b -> yes {{ guard {condition}; }}, b -> no {{ guard !({condition}); }}; }}
        system P;"
    );
    assert_eq!(dead_locations(&model), ["P.no"]);
}

#[test]
fn functions_loop_branch_and_return() {
    let gcd = "int n; int gcd(int a, int b) { while (b != 0) { int rest = a % b; a = b; b = rest; } return a; }";
    holds_after(gcd, "n = gcd(84, 36)", "n == 12");
    let first = "int n; int v[4] = {3, 8, 5, 8};
        int first(int wanted) { for (i : int[0,3]) { if (v[i] == wanted) return i; } return -1; }";
    holds_after(first, "n = first(8) * 10 + first(9)", "n == 9");
    holds_after("int n; void f() { int i; do { n += i++; } while (i < 4); }", "f()", "n == 6");
    holds_after("int n; void f() { int i; for (i = 3; i > 0; --i) n = n * 10 + i; }", "f()", "n == 321");
}

#[test]
fn quantifiers_and_operators() {
    let values = "int n; int v[3] = {2, 4, 7};";
    holds_after(values, "n = sum (i : int[0,2]) v[i]", "n == 13 && (exists (i : int[0,2]) v[i] % 2 == 1)");
    holds_after(values, "n := (5 <? 3) + (1 >? 2) + (1 << 3)", "n == 13 and (n > 20 imply false)");
    holds_after(values, "n = -7 / 2 * 10 + -7 % 2", "n == -31");
}

#[test]
fn structs_are_copied_and_compared_whole() {
    let declarations = "typedef struct { int key; bool flags[2]; } entry; entry a = {1, {true, false}}; entry b[2];";
    holds_after(declarations, "b[1] = a, a.key = 2", "b[1].key == 1 && b[1].flags[0] && b[1] != a && b[0].key == 0");
}

#[test]
fn reference_parameters_change_their_argument_and_others_do_not() {
    let swap = "int v[2] = {1, 2}; int n = 5; void swap(int &a, int &b, int c) { c = a; a = b; b = c; }";
    holds_after(swap, "swap(v[0], v[1], n)", "v[0] == 2 && v[1] == 1 && n == 5");
    let model = "int left, right;
        process Add(int &total, const int amount) { state a, b; init a; trans a -> b { assign total += amount; }; }
        process See() { state a, both, crossed; init a;
            trans a -> both { guard left == 3 && right == 4; }, a -> crossed { guard left == 4 || right == 3; }; }
        L = Add(left, 3); R = Add(right, 4);
        system L, R, See;";
    assert_eq!(dead_locations(model), ["See.crossed"]);
}

#[test]
fn partial_instantiation_leaves_free_parameters() {
    let model =
        "process T(const int[0,2] id, const int limit) { state a, b; init a; trans a -> b { guard id < limit; }; }
        Q(const int[0,2] i) = T(i, 2);
        system Q;";
    assert_eq!(dead_locations(model), ["Q(2).b"]);
}

#[test]
fn a_sender_updates_before_receivers_in_system_order() {
    let model = "int n = 1; broadcast chan go;
        process S() { state a, b, yes, no; init a;
            trans a -> b { sync go!; assign n += 1; }, b -> yes { guard n == 7; }, b -> no { guard n != 7; }; }
        process Add() { state a, b; init a; trans a -> b { guard n == 1; sync go?; assign n += 1; }; }
        process Triple() { state a, b; init a; trans a -> b { sync go?; assign n *= 3; }; }
        system Triple, Add, S;";
    assert_eq!(dead_locations(model), ["S.no"]);
}

const RACE: &str =
    "bool taken; process T() { state a, won; init a; trans a -> won { guard !taken; assign taken = true; }; }
    A = T(); B = T();";

#[test]
fn a_process_of_higher_priority_goes_first() {
    assert_eq!(dead_locations(&format!("{RACE} system A < B;")), ["A.won"]);
    assert!(dead_locations(&format!("{RACE} system A, B;")).is_empty());
}

#[test]
fn channel_priority_counts_before_process_priority() {
    let model = "broadcast chan low, high; chan priority low < high; bool taken;
        process T(broadcast chan &c) { state a, won; init a; trans a -> won { guard !taken; sync c!; assign taken = true; }; }
        A = T(high); B = T(low);
        system A < B;";
    assert_eq!(dead_locations(model), ["B.won"]);
}

#[test]
fn a_priority_blocks_only_while_its_clock_guard_holds() {
    let model = "clock x; bool taken;
        process High() { state a, b; init a; trans a -> b { guard x >= 2 && x <= 4 && !taken; assign taken = true; }; }
        process Low() { state a, early, during, late; init a; trans
            a -> early { guard x < 2 && !taken; }, a -> during { guard x == 3 && !taken; }, a -> late { guard x > 4 && !taken; }; }
        system Low < High;";
    assert_eq!(dead_locations(model), ["Low.during"]);
}

#[test]
fn clock_differences_outlast_every_bound() {
    let model = "clock x, y, z;
        process P() { state a { x <= 3 }, b, near, far; init a; trans
            a -> b { guard x >= 2; assign y = 0; }, b -> b { guard z > 50; assign z = 0; },
            b -> near { guard x - y <= 2 && y > 100; }, b -> far { guard x - y > 3; }; }
        system P;";
    assert_eq!(dead_locations(model), ["P.far"]);
}

#[test]
fn urgency_stops_time() {
    let model = "clock x; urgent chan now;
        process S() { state a, b, late; init a; trans a -> b { sync now!; }, a -> late { guard x > 0; }; }
        process R() { state a, b, c, late; urgent b; init a; trans a -> b { sync now?; }, b -> c { }, b -> late { guard x > 0; }; }
        system S, R;";
    assert_eq!(dead_locations(model), ["R.late", "S.late"]);
}

const STOPWATCH: &str = "clock wall, work;
    process P() { state busy { wall <= 2 }, paused { wall <= 7 && work' == 0 }, resumed, done, early; init busy; trans
        busy -> paused { guard wall == 2; }, paused -> resumed { guard wall == 7; },
        resumed -> done { guard work >= 3; }, resumed -> early { guard work >= 3 && wall < 8; }; }
    system P;";

#[test]
fn a_stopped_clock_keeps_its_value() {
    assert_eq!(dead_locations(STOPWATCH), ["P.early"]);
    let folder = Folder::with("m.xta", STOPWATCH);
    folder.run("generate m.xta -o suite.jsonl").exits(0);
    assert_eq!(times(&folder.read("suite.jsonl")), [2.0, 7.0, 8.0]);
}

fn times(suite: &str) -> Vec<f64> {
    suite.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["time"].as_f64()).collect()
}

#[test]
fn times_are_the_earliest_that_later_guards_allow() {
    let model = "clock x, y;
        process P() { state a, b, c; init a; trans a -> b { assign y = 0; }, b -> c { guard x > 5 && y <= 1; }; }
        system P;";
    let folder = Folder::with("m.xta", model);
    folder.run("generate m.xta --margin 0.5 -o suite.jsonl").exits(0);
    assert_eq!(times(&folder.read("suite.jsonl")), [4.5, 5.5]);
}

#[test]
fn an_assignment_out_of_range_is_an_error_at_its_line() {
    let model = "int[0,1] n;\nprocess P() { state a; init a;\ntrans a -> a { assign n++; }; }\nsystem P;";
    Folder::with("m.xta", model).run("check m.xta").exits(2).says("m.xta:3");
}

#[test]
fn what_lies_outside_is_refused_by_name() {
    let model = "int n;\ndynamic Child();\nprocess P() { state a; init a; }\nsystem P;";
    Folder::with("m.xta", model).run("check m.xta").exits(2).says("m.xta:2").says("dynamic templates");
}

#[test]
fn every_reachability_query_is_an_item() {
    let ran = Folder::new().run("generate examples/uppaal/kettle.xml -c queries --json -o suite.jsonl").exits(0);
    assert_eq!(ran.items("covered"), ["query(E<> Kettle.boils == 2)", "query(E<> Kettle.heating > 35)"]);
    assert_eq!(ran.items("infeasible"), ["query(E<> Kettle.Dry)", "query(E<> deadlock)"]);
}

#[test]
fn test_code_gets_values_and_delays() {
    let ran = Folder::new().run("generate examples/uppaal/kettle.xml -c queries --format testcode -o -").exits(0);
    ran.says("def test_kettle").says("kettle.wait(30)").says("assert kettle.boils == 2");
}

fn verdict(log: &str, options: &str) -> String {
    let command = format!("measure examples/uppaal/kettle.xml log.jsonl --system Kettle --json {options}");
    Folder::with("log.jsonl", log).run(&command).verdicts().remove(0)
}

#[test]
fn outputs_are_judged_for_their_time() {
    let log = |time: f64| format!("{{\"time\":0,\"input\":\"start\"}}\n{{\"time\":{time},\"output\":\"whistle\"}}\n");
    assert_eq!(verdict(&log(35.0), ""), "pass");
    assert_eq!(verdict(&log(29.5), ""), "fail");
    assert_eq!(verdict(&log(40.5), ""), "fail");
    assert_eq!(verdict(&log(40.5), "--tolerance 1"), "pass");
}

#[test]
fn steered_walks_cover_a_space_too_large_to_enumerate_and_prove_nothing() {
    let model = "int[0,40] owner; typedef int[1,40] id;
        process P(const id me) { clock x; state idle, asking { x <= 2 }, waiting, inside; init idle; trans
            idle -> asking { guard owner == 0; assign x = 0; }, asking -> waiting { assign x = 0, owner = me; },
            waiting -> inside { guard x > 2 && owner == me; }, inside -> idle { assign owner = 0; },
            waiting -> asking { guard owner == 0; assign x = 0; }; }
        system P;";
    let ran = Folder::with("m.xta", model).run("generate m.xta --json --time-limit 3600 -o suite.jsonl").exits(0);
    assert_eq!((ran.items("covered").len(), ran.json()["exhaustive"].as_bool()), (200, Some(false)));
}

#[test]
fn a_log_that_leaves_a_stopwatch_open_does_not_pass() {
    let model = "chan go, done;
        process S() { clock x, z; state idle, a, b { x' == 0 }, c; init idle;
            trans idle -> a { sync go?; assign x = 0; }, a -> b { assign z = 0; }, b -> c { guard x == 2 && z == 3; sync done!; }; }
        process E() { state s; init s; trans s -> s { sync go!; }, s -> s { sync done?; }; }
        system S, E;";
    let folder = Folder::with("m.xta", model);
    folder.write("log.jsonl", "{\"time\":0,\"input\":\"go\"}\n{\"time\":9,\"output\":\"done\"}\n");
    assert_eq!(folder.run("measure m.xta log.jsonl --system S --json").verdicts(), ["inconclusive"]);
    folder.run("generate m.xta --system S -o suite.jsonl").exits(0);
    assert_eq!(folder.run("measure m.xta suite.jsonl --system S --json").verdicts(), ["pass"]);
}

#[test]
fn a_late_environment_is_no_failure_of_the_system() {
    let model = "chan go, done;
        process S() { clock x; state s { x <= 100 }; init s; trans s -> s { sync go?; }, s -> s { sync done!; }; }
        process E() { clock y; state s { y <= 10 }; init s; trans s -> s { sync go!; assign y = 0; }, s -> s { sync done?; }; }
        system S, E;";
    let folder = Folder::with("m.xta", model);
    folder.write("log.jsonl", "{\"time\":11,\"input\":\"go\"}\n");
    assert_eq!(folder.run("measure m.xta log.jsonl --system S --json").verdicts(), ["inconclusive"]);
}

#[test]
fn a_query_goes_on_past_a_comment_and_a_backslash() {
    let folder = Folder::with("m.xta", "int v; process P() { state a, b; init a; trans a -> b { }; } system P;");
    folder.write("m.q", "/* one\nE<> P.a */\nE<> P.b /* both */ and v == 7 // never\nE<> P.b && \\\n v == 0\n");
    let ran = folder.run("generate m.xta -c queries --json -o suite.jsonl").exits(0);
    assert_eq!(ran.items("infeasible"), ["query(E<> P.b and v == 7)"]);
    assert_eq!(ran.items("covered"), ["query(E<> P.b && v == 0)"]);
}

#[test]
fn delays_may_add_up_to_the_size_of_an_epoch_time() {
    let model = "clock x; process P() { state a, b, c; init a;
        trans a -> b { guard x >= 900000000; assign x = 0; }, b -> c { guard x >= 900000000; }; } system P;";
    let folder = Folder::with("m.xta", model);
    folder.run("generate m.xta -o suite.jsonl").exits(0);
    assert_eq!(times(&folder.read("suite.jsonl")), [9e8, 18e8]);
}

#[test]
fn an_unnamed_location_gives_way_to_a_named_one() {
    let model = r#"<nta><template><name>P</name><location id="id0"><name>id1</name></location><location id="id1"/>
        <init ref="id0"/></template><system>system P;</system></nta>"#;
    assert_eq!(Folder::with("m.xml", model).run("check m.xml --json").json()["dead_locations"][0], "P._id1");
}

#[test]
fn stories_quote_xml_as_it_is_meant() {
    let folder = Folder::with("log.jsonl", "{\"time\":0,\"input\":\"start\"}\n{\"time\":50,\"output\":\"whistle\"}\n");
    folder.run("measure examples/uppaal/kettle.xml log.jsonl --system Kettle").exits(1).says("heating <= 40");
}

#[test]
fn what_would_be_lost_is_refused() {
    for (declarations, body, cause) in [
        ("", "init a, b;", "expected `;`"),
        ("", "init a; trans a -> b { guard false; guard true; };", "a second `guard`"),
        ("chan c; int n; chan priority c < n;", "init a;", "expected a channel"),
        ("chan c[2]; int n; chan priority c[n] < default;", "init a;", "a constant index"),
        (
            "process Q(const int a, const int a) { state s; init s; } R = Q(1, 2); system R;",
            "init a;",
            "declared twice",
        ),
    ] {
        let model = format!("{declarations} process P() {{ state a, b; {body} }} system P;");
        Folder::with("m.xta", model).run("check m.xta").exits(2).says(cause);
    }
    let model = r#"<nta><template><name>P</name><location id="a"><label kind="invariant">true</label>
        <label kind="invariant">false</label></location><init ref="a"/></template><system>system P;</system></nta>"#;
    Folder::with("m.xml", model).run("check m.xml").exits(2).says("m.xml:2").says("a second label");
}

#[test]
fn powers_group_from_the_left_and_bind_between_a_sign_and_a_product() {
    holds_after("const int K = 2 ** 3; int v[K]; int n;", "n = 2 * 2 ** 3 ** 2", "n == 128 && v[7] == 0");
    let variables = "int two = 2, zero, last = 31; int32_t n;";
    holds_after(variables, "n = -two ** last", "n == INT32_MIN && zero ** zero == 1 && (two + 1) ** (two + 3) == 243");
    let back_off = "clock x; int[0,3] k = 3;
        process P() { state a { x <= 2 ** k }, last, late; init a; trans a -> last { guard x == 8; }, a -> late { guard x > 8; }; }
        system P;";
    assert_eq!(dead_locations(back_off), ["P.late"]);
}

/// Checks a model that calls `body` for ever.
fn check_function(body: &str) -> common::Ran {
    let model = format!(
        "int[0,3] n;\nvoid f() {{ {body} }}\nprocess P() {{ state a; init a; trans a -> a {{ assign f(); }}; }} system P;"
    );
    Folder::with("m.xta", model).run("check m.xta")
}

#[test]
fn a_false_assertion_and_a_bad_power_are_model_errors() {
    check_function("assert(n < 3); assert !(n > 2); n = (n + 1) % 3;").exits(0);
    check_function("assert n < 2; n++;").exits(2).says("m.xta:2:12").says("this assertion fails").says("2 steps");
    check_function("n = 2 ** (n - 1);").exits(2).says("`the exponent` would be -1");
    check_function("n = (n + 2) ** 31 % 2;").exits(2).says("overflow");
}

#[test]
fn jumps_are_refused_by_name() {
    check_function("while (true) break;").exits(2).says("`break` is not supported");
    check_function("while (true) { continue; }").exits(2).says("`continue` is not supported");
    check_function("switch (n) { case 0: n++; }").exits(2).says("`switch` is not supported");
}

#[test]
fn a_parameter_may_be_assigned_in_a_branch_that_never_runs() {
    let declarations = "const bool DEBUG = false; int n; int f(int a) { if (DEBUG) a = 0; return a; }";
    holds_after(declarations, "n = f(2) + f(n + 1)", "n == 3");
}

#[test]
fn a_local_constant_has_32_bits_and_an_endless_do_loop_may_return() {
    holds_after(
        "int n; int f() { const int big = 100000; do { return big / 1000; } while (true); }",
        "n = f()",
        "n == 100",
    );
}
