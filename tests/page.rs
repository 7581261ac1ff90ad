//! The data of the HTML page, and the drawings. What a browser makes of them is tested in `tests/browser`.

mod common;

use common::{Folder, page_data};
use serde_json::{Value, json};

/// A test's steps as the page has them.
struct Steps {
    /// For each step after the start, the names of its edges. An event with no step has `None`.
    edges: Vec<Option<Vec<String>>>,
    events: usize,
    notes: String,
}

fn page(folder: &Folder, command: &str) -> Value {
    let ran = folder.run(&format!("{command} --html page.html"));
    assert!(matches!(ran.status, Some(0 | 1)), "{}", ran.stderr);
    page_data(&folder.read("page.html"))
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

/// The entry of `table` that `number` refers to.
fn at<'a>(table: &'a Value, number: &Value) -> &'a Value {
    &table[number.as_u64().unwrap() as usize]
}

fn texts<'a>(data: &'a Value, numbers: &'a Value) -> Vec<&'a str> {
    entries(numbers).map(|text| at(&data["texts"], text).as_str().unwrap()).collect()
}

fn steps(data: &Value, trace: &Value) -> Steps {
    let trace: Value = serde_json::from_str(trace.as_str().unwrap()).unwrap();
    let name = |edge| at(&data["model"]["elements"], edge)["name"].as_str().unwrap().to_owned();
    let edges = |step: &Value| Some(entries(at(&data["lists"], step.get(1)?)).map(name).collect());
    Steps {
        edges: entries(&trace["steps"]).skip(1).map(edges).collect(),
        events: entries(&trace["events"]).count(),
        notes: texts(data, &trace["notes"]).join(" "),
    }
}

const MODELS: [&str; 7] = [
    "efsm/drinks.toml",
    "efsm/lamp.toml",
    "efsm/inres.toml",
    "efsm/drinks-change.toml",
    "efsm/drinks-coins.toml",
    "examples/door/door.json",
    "examples/uppaal/kettle.xml --system Kettle",
];

#[test]
fn the_steps_of_a_suite_are_its_own_and_its_events_alone_are_explained_too() {
    for model in MODELS {
        let folder = Folder::new();
        let data = page(&folder, &format!("generate {model} -o suite.jsonl"));
        let mut lines = Vec::from_iter(folder.read("suite.jsonl").lines().map(|line| line.parse::<Value>().unwrap()));
        let shown = entries(&data["tests"]).flat_map(|test| steps(&data, &test["trace"]).edges);
        let written = lines.iter().filter_map(|line| line.get("edges").cloned());
        assert_eq!(Value::from_iter(shown), Value::from_iter(written), "{model}");

        lines.retain(|line| line.get("input").or(line.get("output")).is_some());
        lines
            .iter_mut()
            .for_each(|line| line.as_object_mut().unwrap().retain(|key, _| key != "edges" && key != "select"));
        folder.write("log.jsonl", String::from_iter(lines.iter().map(|line| format!("{line}\n"))));
        let data = page(&folder, &format!("measure {model} log.jsonl"));
        let all = Vec::from_iter(entries(&data["tests"]).map(|test| steps(&data, &test["trace"])));
        assert_eq!(all.iter().map(|steps| steps.events).sum::<usize>(), lines.len(), "{model}");
        assert!(all.iter().flat_map(|steps| &steps.edges).all(Option::is_some), "{model}");
    }
}

#[test]
fn the_run_that_is_shown_heeds_later_events_and_times() {
    let model = r#"
        initial = "idle"
        variables.x = "clock"
        inputs.go = {}
        outputs.done = {}
        edge = [
            { name = "hurry", from = "idle", to = "fast", input = "go", update = "x = 0" },
            { name = "dawdle", from = "idle", to = "slow", input = "go", update = "x = 0" },
            { name = "wake", from = "slow", to = "fast", guard = "x >= 5", update = "x = 0" },
            { name = "finish", from = "fast", to = "idle", guard = "x <= 1", output = "done" },
        ]"#;
    for (time, edges) in [(1, json!([["hurry"], ["finish"]])), (7, json!([["dawdle"], ["wake"], ["finish"]]))] {
        let log = format!("{{\"input\":\"go\",\"time\":0}}\n{{\"output\":\"done\",\"time\":{time}}}");
        let data = page(&Folder::with_files(&[("m.toml", model), ("log.jsonl", &log)]), "measure m.toml log.jsonl");
        let steps = steps(&data, &data["tests"][0]["trace"]);
        assert_eq!(json!(steps.edges), edges);
        assert!(steps.notes.contains("one run that explains"));
    }
}

#[test]
fn a_log_that_may_start_anywhere_is_shown_from_a_state_that_fits() {
    let folder = Folder::with("log.jsonl", r#"{"output":"sold_out"}"#);
    let data = page(&folder, "measure efsm/drinks.toml log.jsonl --start any");
    assert_eq!(json!(steps(&data, &data["tests"][0]["trace"]).edges), json!([["run_out"]]));
}

#[test]
fn each_uncovered_item_has_an_offer_that_covers_it() {
    let log = [r#"{"input":"press","output":"light","time":0}"#, r#"{"quiet":true,"time":1}"#];
    let folder = Folder::with("log.jsonl", log.join("\n"));
    let criteria = "-c edges -c edge-pairs -c faults --time-limit 100";
    let data = page(&folder, &format!("measure efsm/lamp.toml log.jsonl {criteria}"));
    let mut suite = String::new();
    for (number, offer) in entries(&data["offers"]).enumerate() {
        for line in texts(&data, at(&data["lists"], &offer["lines"])) {
            suite += &format!("{}\n", line.replacen('{', &format!(r#"{{"test":"t{number}","#), 1));
        }
    }
    folder.write("offers.jsonl", suite);
    let measured = |logs| folder.json(&format!("measure efsm/lamp.toml {logs} {criteria}"));
    assert!(common::items(&measured("log.jsonl"), "uncovered").len() > 60);
    assert_eq!(common::items(&measured("log.jsonl offers.jsonl"), "uncovered"), [""; 0]);
}

#[test]
fn a_test_that_is_too_long_for_the_page_says_so_and_keeps_its_place_in_the_plot() {
    let model = "inputs = { a = {}, b = {} }\nedge = [{ input = 'a' }, { input = 'b' }]";
    let folder = Folder::with_files(&[("m.toml", model), ("log.csv", &format!("input\n{}b\n", "a\n".repeat(100_005)))]);
    let data = page(&folder, "measure m.toml log.csv");
    assert!(steps(&data, &data["tests"][0]["trace"]).notes.contains("only the first 100,000 events"));
    assert_eq!(data["curves"]["points"], json!([[[1, 1, 0, 1], [100_006, 2, 0, 100_006]]]));
}

#[test]
fn a_faults_diff_has_its_code_and_no_markup() {
    let folder = Folder::with("log.jsonl", r#"{"test":"t","end":true}"#);
    let data = page(&folder, "measure examples/uppaal/kettle.xml log.jsonl --system Kettle -c faults --only *>=*");
    let diffs = Vec::from_iter(entries(&data["items"]["diffs"]).map(|diff| texts(&data, at(&data["lists"], diff))));
    assert!(diffs.iter().any(|diff| diff[..3] == ["heating ", ">=", ">"]), "{diffs:?}");
    assert!(diffs.concat().iter().all(|part| !part.contains("label") && !part.contains("&gt;")), "{diffs:?}");
}

/// The title and the box of each location and edge in a drawing of one sheet.
fn boxes(folder: &Folder, model: &str) -> Vec<(String, [f64; 4])> {
    folder.run(&format!("draw {model} -o drawing.svg")).exits(0);
    let text = folder.read("drawing.svg");
    let drawing = roxmltree::Document::parse(&text).unwrap();
    let elements = drawing.descendants().filter(|node| node.has_attribute("data-elements"));
    let boxed = |element: roxmltree::Node| {
        let [title, outline] =
            ["title", "rect"].map(|tag| element.children().find(|own| own.has_tag_name(tag)).unwrap());
        (
            title.text().unwrap().to_owned(),
            ["x", "y", "width", "height"].map(|key| outline.attribute(key).unwrap().parse().unwrap()),
        )
    };
    elements.map(boxed).collect()
}

fn assert_no_overlap(boxes: &[(String, [f64; 4])]) {
    for (position, (name, one)) in boxes.iter().enumerate() {
        for (other_name, other) in &boxes[..position] {
            let overlaps = |axis: usize| {
                one[axis].max(other[axis]) + 1.0 < (one[axis] + one[axis + 2]).min(other[axis] + other[axis + 2])
            };
            assert!(!(overlaps(0) && overlaps(1)), "{name} lies on {other_name}");
        }
    }
}

/// A cycle through three locations at these positions, in each format that has positions.
fn drawn_cycles(positions: [[&str; 2]; 3]) -> [(&'static str, String); 3] {
    let each = |write: &dyn Fn(usize, &str, &str, usize) -> String, separator| {
        Vec::from_iter((0..).zip(positions).map(|(own, [x, y])| write(own, x, y, (own + 1) % 3))).join(separator)
    };
    let uppaal = each(
        &|own, x, y, next| {
            format!(
                r#"<location id="v{own}" x="{x}" y="{y}"/><transition><source ref="v{own}"/><target ref="v{next}"/></transition>"#
            )
        },
        "",
    );
    let vertices =
        each(&|own, x, y, _| format!(r#"{{"id":"{own}","name":"v{own}","properties":{{"x":"{x}","y":"{y}"}}}}"#), ",");
    let edges = each(
        &|own, _, _, next| format!(r#"{{"name":"e{own}","sourceVertexId":"{own}","targetVertexId":"{next}"}}"#),
        ",",
    );
    let shape = |own, x: &str, y: &str| {
        format!(
            r#"<ShapeNode><Geometry x="{x}" y="{y}" width="9" height="9"/><NodeLabel>v{own}</NodeLabel></ShapeNode>"#
        )
    };
    let yed = each(
        &|own, x, y, next| {
            format!(
                r#"<node id="{own}"><data>{}</data></node><edge source="{own}" target="{next}"/>"#,
                shape(own, x, y)
            )
        },
        "",
    );
    [
        (
            "m.xml",
            format!(
                r#"<nta><template><name>P</name>{uppaal}<init ref="v0"/></template><system>system P;</system></nta>"#
            ),
        ),
        ("m.json", format!(r#"{{"models":[{{"startElementId":"0","vertices":[{vertices}],"edges":[{edges}]}}]}}"#)),
        ("m.graphml --start-at v0", format!("<graphml><graph>{yed}</graph></graphml>")),
    ]
}

fn boxes_of(arguments: &str, text: &str) -> Vec<(String, [f64; 4])> {
    boxes(&Folder::with(arguments.split(' ').next().unwrap(), text), arguments)
}

#[test]
fn locations_stand_as_their_author_has_put_them() {
    for (arguments, text) in drawn_cycles([["300", "200"], ["0", "100"], ["150", "-100"]]) {
        let boxes = boxes_of(arguments, &text);
        let [first, second, third] = [3, 2, 1].map(|from_the_end| boxes[boxes.len() - from_the_end].1);
        let [run, rise] = [0, 1].map(|axis| first[axis] - second[axis]);
        assert!(run > 0.0 && (run / rise - 3.0).abs() < 0.1 && third[1] < second[1], "{arguments}: {boxes:?}");
        assert_no_overlap(&boxes);
    }
}

#[test]
fn positions_that_make_no_sense_give_way_to_a_layout() {
    for positions in [[["0", "0"]; 3], [["NaN", "0"], ["1e300", "9"], ["left", ""]]] {
        for (arguments, text) in drawn_cycles(positions) {
            let boxes = boxes_of(arguments, &text);
            assert_eq!(boxes.len(), 6);
            assert_no_overlap(&boxes);
        }
    }
}

#[test]
fn no_two_boxes_of_a_layout_overlap() {
    for model in ["efsm/drinks.toml", "efsm/inres.toml", "examples/door/door.json", "examples/mqtt/mqtt.toml"] {
        assert_no_overlap(&boxes(&Folder::new(), model));
    }
}

#[test]
fn a_model_that_is_too_large_for_a_layout_is_drawn_in_columns() {
    let edges = String::from_iter((0..3_100).map(|state| format!("({state}, \"a\", {})\n", (state + 1) % 3_100)));
    let boxes = boxes_of("m.aut", &format!("des (0, 3100, 3100)\n{edges}"));
    assert_eq!(boxes.len(), 6_200);
    assert_no_overlap(&boxes[3_100..3_300]);
}
