//! Refined inputs whose step depends on more than a guard: on a partner, a committed location, a clock or an invariant.

use crate::common::{Folder, items};
use crate::{judge, statuses};

const PARAMETERS: &[(&str, &str)] = &[("key", "d"), ("pin", "n")];

const KEYS: &str = "
    [refine.pin]\nfinal = 'typed'\nvariables.n = '0..3'
    edge = [{ to = 'half', input = 'key', update = 'n = 2 * d' }, { from = 'half', to = 'typed', input = 'key', update = 'n += d' }]";

fn plain(processes: &str) -> String {
    let declarations = "channels = { c.index = '0..3', all.broadcast = true }
        inputs = { pin.n = '0..3', key.d = '0..1', poke = {} }\noutputs = { yes = {}, no = {} }";
    format!("{declarations}\n{processes}\n")
}

fn refined(processes: &str) -> String {
    plain(processes) + KEYS
}

const SENDING: &str = "process.Pad.edge = [{ name = 'send', input = 'pin', sync = 'c[n]!' }]
    process.Lock.edge = [{ name = 'open', sync = 'c[2]?', output = 'yes' }]";

#[test]
fn the_input_is_complete_only_if_the_partner_is_ready() {
    let cases = [
        ("key(1)? - key(0)? yes! - key(1)? key(0)? yes!", "pass"),
        ("key(1)? key(0)? -", "fail"),
        ("key(1)? key(1)? -", "inconclusive"),
    ];
    judge(&refined(SENDING), PARAMETERS, &cases);
    assert_eq!(Folder::with("m.toml", refined(SENDING)).json("check m.toml")["deadlocks"], 1);
}

#[test]
fn else_takes_what_no_partner_does_and_the_faults_are_the_same() {
    let processes =
        SENDING.replace("'c[n]!' }", "'c[n]!' }, { name = 'refuse', input = 'pin', guard = 'else', output = 'no' }");
    judge(
        &refined(&processes),
        PARAMETERS,
        &[("key(1)? key(1)? no! key(1)? key(0)? yes!", "pass"), ("key(1)? key(0)? no!", "fail")],
    );

    let folder = Folder::with_files(&[("refined.toml", &refined(&processes)), ("plain.toml", &plain(&processes))]);
    let [ours, theirs] =
        ["refined", "plain"].map(|model| folder.run(&format!("generate {model}.toml -c faults --json")));
    assert_eq!(statuses(&ours), statuses(&theirs));
    folder.run("generate refined.toml --extra-states 1").exits(0);
    assert!(folder.json("generate refined.toml --observe pin")["suite"].get("unobserved").is_none_or(|own| own == 0));
}

#[test]
fn a_sender_waits_for_the_input_of_its_receiver() {
    for (send, receive) in [("c[0]!", "c[0]?"), ("all!", "all?")] {
        let processes = format!(
            "process.Bell.edge = [{{ sync = '{send}', output = 'no' }}]
            process.Lock.edge = [{{ input = 'pin', guard = 'n == 1', sync = '{receive}', output = 'yes' }}]"
        );
        let cases = [
            ("- key(0)? - key(1)? no! yes! -", "pass"),
            ("no!", "fail"),
            ("key(0)? no!", "fail"),
            ("key(0)? key(1)? yes!", "fail"),
        ];
        judge(&refined(&processes), PARAMETERS, &cases);

        // A purpose sees the input before the outputs of the sender.
        let folder = Folder::with("m.toml", refined(&processes));
        folder.write("p.aut", "des (0,5,4)\n(0,\"pin(1)\",1)\n(0,no,3)\n(1,no,2)\n(2,ACCEPT,2)\n(3,REFUSE,3)");
        folder.run("generate m.toml -c p.aut --fail-under 100").exits(0).says("100%");
    }
}

#[test]
fn a_broadcast_that_needs_another_input_waits_while_one_is_typed() {
    let processes = "process.Bell.edge = [{ sync = 'all!', output = 'no' }]
        process.Door.edge = [{ input = 'poke', sync = 'all?' }]\nprocess.Lock.edge = [{ input = 'pin' }]";
    judge(
        &refined(processes),
        PARAMETERS,
        &[("poke? no! key(0)? - key(0)?", "pass"), ("key(0)? no!", "fail"), ("key(0)? poke?", "inconclusive")],
    );
}

#[test]
fn in_a_committed_location_the_concrete_inputs_come_at_once() {
    let processes = "variables.x = 'clock'\ninitial = 'idle'\nlocation.hot.committed = true
        edge = [{ to = 'hot', input = 'poke' }, { from = 'hot', to = 'idle', input = 'pin', guard = 'x > 1', output = 'yes' }]";
    let cases = [("poke?@2 key(0)?@2 key(1)?@2 yes!@2 -@5", "pass"), ("poke?@2 key(0)?@2 key(1)?@3", "inconclusive")];
    judge(&refined(processes), PARAMETERS, &cases);
    Folder::with("m.toml", refined(processes)).run("generate m.toml --fail-under 100").exits(0);
}

#[test]
fn the_last_concrete_input_needs_the_clocks_selects_and_invariants_to_allow_the_step() {
    let timed = "variables.x = 'clock'\nedge = [{ input = 'pin', guard = 'x < 2 || x > 5 + n', output = 'yes' }]";
    let cases = [("key(0)?@3 key(1)?@7 yes!@7", "pass"), ("key(0)?@1 key(1)?@6 -@9", "inconclusive")];
    judge(&refined(timed), PARAMETERS, &cases);

    let selecting = "edge = [{ input = 'pin', select.k = '0..1', guard = 'n == 2 * k', output = 'yes' }]";
    let bounded = "variables.v = '0..3'\nlocation.main.invariant = 'v != 3'\nedge = [{ input = 'pin', update = 'v = n', output = 'yes' }]";
    for processes in [selecting, bounded] {
        judge(
            &refined(processes),
            PARAMETERS,
            &[("key(1)? key(0)? yes!", "pass"), ("key(1)? key(1)? -", "inconclusive")],
        );
    }
}

#[test]
fn a_step_that_may_have_two_inputs_is_refused() {
    let model = refined(&SENDING.replace("name = 'open',", "name = 'open', input = 'poke',"));
    Folder::with("m.toml", model).run("check m.toml").exits(2).says("`Pad.send` may synchronise with `Lock.open`");
}

#[test]
fn an_argument_may_be_a_list() {
    let model = "variables.at = '0..1'\ninputs = { word.w = 'list[2] of 0..1', key.d = '0..1', enter = {} }\noutputs.yes = {}
        edge = [{ name = 'open', input = 'word', guard = 'len(w) == 2 && w[at] == 1', update = 'at = w[1]', output = 'yes' }]
        [refine.word]\nfinal = 'typed'\nvariables.w = 'list[2] of 0..1'
        edge = [{ input = 'key', guard = 'len(w) < 2', update = 'push(w, d)' }, { to = 'typed', input = 'enter' }]";
    judge(model, PARAMETERS, &[("key(1)? key(0)? enter? yes!", "pass"), ("key(0)? key(1)? enter?", "inconclusive")]);
    let folder = Folder::with("m.toml", model);
    assert_eq!(items(&folder.json("generate m.toml"), "covered"), ["edge(open)"]);

    // Only the elements, which the guard reads by an index, decide whether the input is taken.
    let guarded = model.replace("len(w) == 2 && w[at] == 1", "len(w) < 2 || w[at] == 0").replace("at = w[1]", "");
    assert_eq!(folder.write("m.toml", guarded).json("check m.toml")["unspecified"][0]["input"], "word");
}
