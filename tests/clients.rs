//! Logs of clients that call a system at the same time.

mod common;

use common::{Folder, Ran};
use rand::{Rng, SeedableRng};

const REGISTER: &str = r#"
variables.held = "0..4"
inputs = { read = {}, write.n = "0..4", post.n = "0..4", clear = {} }
outputs = { ok = {}, value.n = "0..4" }
edge = [
    { name = "read", input = "read", output = "value(held)" },
    { name = "write", input = "write", update = "held = n", output = "ok" },
    { name = "post", input = "post", update = "held = n" },
    { name = "clear", input = "clear", update = "emit value(held); held = 0; emit ok" },
]"#;

/// Each row is a port, an input, an output and the argument `n`.
fn measure(model: &str, rows: &str) -> Ran {
    let log = format!("port,input,output,n\n{}\n", rows.replace(' ', "\n"));
    Folder::with("m.toml", model).write("log.csv", log).run("measure m.toml log.csv --json")
}

/// At each moment a random client sends a call, has it carried out, or gets its answer. Nobody writes 4.
fn busy(clients: usize, calls: usize) -> String {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let (mut rows, mut held, mut left) = (String::new(), 0, calls);
    let mut under_way: Vec<Option<Result<String, Option<u8>>>> = vec![None; clients];
    while left > 0 || under_way.iter().any(Option::is_some) {
        let port = random.random_range(0..clients);
        under_way[port] = match under_way[port].take() {
            None if left == 0 => None,
            None => {
                let written = random.random_bool(0.5).then(|| random.random_range(0..4));
                rows += &written.map_or(format!("{port},read,, "), |n| format!("{port},write,,{n} "));
                left -= 1;
                Some(Err(written))
            }
            Some(Err(written)) => {
                held = written.unwrap_or(held);
                Some(Ok(written.map_or(format!("{port},,value,{held} "), |_| format!("{port},,ok, "))))
            }
            Some(Ok(answer)) => {
                rows += &answer;
                None
            }
        };
    }
    rows
}

#[test]
fn a_long_log_passes_and_one_wrong_answer_at_its_end_fails() {
    let rows = busy(4, 5_000);
    assert_eq!(measure(REGISTER, &rows).exits(0).items("covered"), ["edge(read)", "edge(write)"]);
    let ran = measure(REGISTER, &format!("{rows}0,read,, 0,,value,4")).says("the output value(4)");
    assert_eq!((ran.verdicts(), &ran.json()["tests"][0]["story"]["line"]), (vec!["fail".into()], &10_003.into()));
}

#[test]
fn many_clients_pass_and_cover_what_each_call_must_have_covered() {
    let ran = measure(REGISTER, &format!("p,post,,2 {}", busy(40, 150)));
    assert_eq!(ran.verdicts(), ["pass"]);
    assert_eq!(ran.items("covered"), ["edge(post)", "edge(read)", "edge(write)"]);
}

#[test]
fn a_client_does_not_get_the_answer_to_the_call_of_another() {
    let stale_read = "slow,read,, a,write,,1 a,,ok, b,read,, b,,value,0 slow,,value,1";
    let after_an_answer = format!("a,read,, a,,value,0 {stale_read}");
    assert_eq!(measure(REGISTER, &after_an_answer).says("value(1)!").verdicts(), ["fail"]);
    assert_eq!(measure(REGISTER, stale_read).says("an input on another port").verdicts(), ["inconclusive"]);
}

#[test]
fn messages_that_cross_never_fail_and_pass_once_one_comes_unasked() {
    let chat = "inputs = { join = {}, say.n = '0..4' }\noutputs = { ok = {}, hear.n = '0..4' }\n\
                edge = [{ input = 'join', output = 'ok' }, { input = 'say', output = 'hear(n)' }]";
    let crossed = "a,join,, a,,ok, b,join,, b,,ok, a,say,,1 b,say,,2 a,,hear,2 b,,hear,1";
    assert_eq!(measure(chat, crossed).says("an input on another port").verdicts(), ["inconclusive"]);
    assert_eq!(measure(chat, &format!("{crossed} a,say,,3 b,,hear,3")).verdicts(), ["pass"]);
    assert_eq!(measure(chat, &format!("{crossed} a,say,,3 b,,hear,4")).verdicts(), ["fail"]);
}

#[test]
fn a_call_with_no_answer_takes_effect_once_at_any_later_moment() {
    let late = format!("p,post,,4 {}a,read,, a,,value,4 ", busy(3, 2_500));
    assert_eq!(measure(REGISTER, &late).verdicts(), ["pass"]);
    assert_eq!(measure(REGISTER, &format!("{late}a,write,,1 a,,ok, a,read,, a,,value,4")).verdicts(), ["fail"]);
}

#[test]
fn a_lost_answer_passes_no_test_and_hides_no_failure() {
    let lost = "slow,write,,1 a,read,, a,,value,1";
    assert_eq!(measure(REGISTER, lost).says("still has an output to give").verdicts(), ["inconclusive"]);
    assert_eq!(measure(REGISTER, &format!("{lost} a,read,, a,,value,0")).verdicts(), ["fail"]);
}

#[test]
fn an_answer_that_comes_too_late_to_be_checked_passes_no_test() {
    let rows = format!("slow,read,, {}slow,,value,4", busy(2, 2_500));
    assert_eq!(measure(REGISTER, &rows).says("limit").verdicts(), ["inconclusive"]);
}

#[test]
fn calls_with_two_outputs_pass_in_a_long_log() {
    let rows = format!("a,clear,, a,,value,0 a,,ok, {}", busy(4, 400));
    assert_eq!(measure(REGISTER, &rows).verdicts(), ["pass"]);
}

#[test]
fn an_output_may_go_to_a_client_that_has_not_asked() {
    let chat = "inputs = { join = {}, ping = {}, say.n = '0..4' }\noutputs = { pong = {}, hear.n = '0..4' }\n\
                edge = [{ input = 'join' }, { input = 'ping', output = 'pong' }, { input = 'say', output = 'hear(n)' }]";
    let pings = "a,ping,, a,,pong, ".repeat(3_000);
    for before in ["", "b,join,, ", &pings] {
        assert_eq!(measure(chat, &format!("{before}a,say,,1 b,,hear,1")).verdicts(), ["pass"]);
        assert_eq!(measure(chat, &format!("{before}a,say,,1 b,,hear,2")).verdicts(), ["fail"]);
    }
}

#[test]
fn calls_that_cross_get_the_names_that_the_system_issues() {
    let model = "variables.open = 'set of Token'\ntypes.Token = 'id[2]'\n\
                 inputs = { login = {}, logout.n = 'Token' }\noutputs = { token.n = 'Token', ok = {}, no = {} }\n\
                 edge = [{ input = 'login', select = { t = 'Token' }, guard = '!(t in open)', \
                           update = 'open |= {t}', output = 'token(t)' },\n\
                         { input = 'logout', guard = 'n in open', update = 'open -= {n}', output = 'ok' },\n\
                         { input = 'logout', guard = '!(n in open)', output = 'no' }]";
    let log = |second| format!("a,login,, b,login,, b,,token,x b,logout,,x a,,token,y c,logout,,x b,,ok, c,,{second},");
    assert_eq!(measure(model, &log("no")).verdicts(), ["pass"]);
    assert_eq!(measure(model, &log("ok")).verdicts(), ["fail"]);
}

#[test]
fn no_test_fails_after_an_input_that_some_order_does_not_allow() {
    let model = "variables.full = 'bool'\ninputs = { put = {}, take = {} }\noutputs = { ok = {}, item = {}, error = {} }\n\
                 edge = [{ input = 'put', update = 'full = true', output = 'ok' },\n\
                         { input = 'take', guard = 'full', update = 'full = false', output = 'item' }]";
    let ran = measure(model, "b,take,, a,put,, a,,ok, b,,error,");
    assert_eq!(ran.says("in some order").verdicts(), ["inconclusive"]);
    assert_eq!(measure(model, "b,take,, a,put,, a,,ok, c,,item, b,,error,").verdicts(), ["inconclusive"]);
    assert_eq!(measure(model, "a,put,, a,,ok, b,take,, b,,error,").verdicts(), ["fail"]);

    let timed = "initial = 'idle'\nvariables.x = 'clock'\ninputs.ask = {}\noutputs.tell = {}\nlocation.busy.invariant = 'x <= 2'\n\
                 edge = [{ to = 'busy', input = 'ask', update = 'x = 0' }, { from = 'busy', to = 'idle', output = 'tell' }]";
    let verdicts = |rows: &str| {
        let log = format!("port,input,output,time\n{}\n", rows.replace(' ', "\n"));
        Folder::with("m.toml", timed).write("log.csv", log).run("measure m.toml log.csv --json").verdicts()
    };
    assert_eq!(verdicts("a,ask,,0 b,ask,,0.5 a,,tell,1 b,,tell,2.5"), ["inconclusive"]);
    assert_eq!(verdicts("a,ask,,0 a,,tell,1 b,ask,,1.5 b,,tell,4"), ["fail"]);
}

#[test]
fn a_name_may_be_used_before_the_answer_that_issues_it_is_logged() {
    let model = "types.Key = 'id[2]'\nvariables.held = 'optional Key'\n\
                 inputs = { open = {}, use.n = 'Key' }\noutputs = { key.n = 'Key', ok = {}, no = {} }\n\
                 edge = [{ input = 'open', select = { k = 'Key' }, update = 'held = k', output = 'key(k)' },\n\
                         { input = 'use', guard = 'held != null && held == n', output = 'ok' },\n\
                         { input = 'use', guard = 'else', output = 'no' }]";
    let early_use = "a,open,, b,use,,x b,,ok,";
    assert_eq!(measure(model, &format!("{early_use} a,,key,x")).verdicts(), ["pass"]);
    assert_eq!(measure(model, &format!("{early_use} a,,key,y")).verdicts(), ["fail"]);
    assert_eq!(measure(model, early_use).says("has issued a name").verdicts(), ["inconclusive"]);
}

#[test]
fn an_open_call_without_a_port_fails_no_test() {
    let ran = measure(REGISTER, ",read,, b,write,,1 b,,ok, ,,value,1");
    assert_eq!(ran.says("without a port").verdicts(), ["inconclusive"]);
}

#[test]
fn a_burst_of_calls_passes_and_a_wrong_answer_among_many_fails() {
    let calls = String::from_iter((0..300).map(|port| format!("{port},write,,1 ")));
    let answers = String::from_iter((0..300).map(|port| format!("{port},,ok, ")));
    assert_eq!(measure(REGISTER, &format!("{calls}{answers}")).verdicts(), ["pass"]);

    let reads = String::from_iter((0..100).map(|port| format!("{port},read,, ")));
    let answers = String::from_iter((0..100).map(|port| format!("{port},,value,{} ", u8::from(port == 3))));
    let ran = measure(REGISTER, &format!("{reads}{answers}"));
    assert_eq!((ran.verdicts(), &ran.json()["tests"][0]["story"]["line"]), (vec!["fail".into()], &105.into()));
}

#[test]
fn an_input_that_only_waits_for_a_missing_output_is_not_blamed() {
    let ran = measure(REGISTER, "a,write,,1 b,read,, c,read,, a,,value,0");
    assert!(ran.verdicts() == ["inconclusive"] && !ran.stdout.contains("does not allow the input"), "{}", ran.stdout);
}
