//! Each job of the command line, done through the library. `library_live.rs` has the jobs on running systems.

use std::fs;
use std::path::PathBuf;

use obscov::report::{self, CaseFormat, CaseOptions, DrawingFormat, Export, ExportOptions, Gated, SuiteFormat, output};
use obscov::{
    Config, Coverage, Criterion, ErrorKind, Flaw, LoadOptions, Model, Options, RandomOptions, Reachability, Report,
    Result, Status, Suite, SynthesisOptions, Verdict,
};

const TEA: &str = r#"{"test":"tea","input":"money","args":{"amount":2},"output":"prompt"}
{"test":"tea","input":"choose","args":{"kind":"tea"},"output":"drink"}
"#;
const DOOR: &str = "examples/door/door.json";

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Scratch(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, text: &str) -> PathBuf {
        output::write_text(&self.path(name), text).unwrap();
        self.path(name)
    }
}

fn drinks() -> Model {
    Model::load("efsm/drinks.toml").unwrap()
}

fn edges(model: &Model) -> Coverage {
    model.coverage(&Options::default()).unwrap()
}

fn kind<T>(result: Result<T>) -> ErrorKind {
    result.err().expect("this must fail").kind()
}

#[test]
fn handles_own_their_data_and_can_go_to_another_thread() {
    let coverage = edges(&drinks());
    let suite: Suite = std::thread::spawn(move || coverage.generate()).join().unwrap().unwrap();
    assert_eq!(suite.report.criteria[0].percent(), Some(100));
}

#[test]
fn a_model_is_loaded_with_options_and_converted() {
    let options = LoadOptions { start_at: Some("v_Open".into()), ..LoadOptions::default() };
    let model = Model::load_with(DOOR, &options).unwrap();
    let report = edges(&model).generate().unwrap().report;
    assert!(report.is_about(&model) && !report.is_about(&Model::load(DOOR).unwrap()));

    let converted = Model::parse("door.toml", &obscov::convert(DOOR, &options).unwrap()).unwrap();
    let states = |model: &Model| model.check(&Options::default()).unwrap().states;
    assert_eq!(states(&converted), states(&model));
}

#[test]
fn the_system_is_named_within_a_network() {
    let network = "chan go; process A() { state s; init s; trans s -> s { sync go!; }; }
                   process B() { state s; init s; trans s -> s { sync go?; }; } system A, B;";
    let (scratch, options) = (Scratch::new(), LoadOptions { system: vec!["B".into()], ..LoadOptions::default() });
    let model = Model::load_with(scratch.file("m.xta", network), &options).unwrap();
    assert_eq!(edges(&model).generate().unwrap().events[0].input.as_deref(), Some("go"));
}

#[test]
fn a_model_is_checked_drawn_and_animated() {
    let model = drinks();
    let summary = report::check_summary(&model.check(&Options::default()).unwrap(), &model);
    assert!(summary.to_string().contains("dead edges:\n  serve_free") && !summary.to_string().contains('\x1b'));
    assert!(format!("{summary:#}").contains('\x1b'));
    assert!(report::draw(&model, DrawingFormat::Dot).starts_with("digraph"));
    assert!(report::draw(&model, DrawingFormat::Svg).contains("<title>serve_free"));

    let mut animation = model.animate(&Options::default()).unwrap();
    let step = animation.enabled(Some("money(2)")).unwrap().remove(0);
    animation.take(&step).unwrap();
    assert_eq!(animation.step_count(), 1);
}

#[test]
fn the_starter_files_and_every_built_in_criterion_can_be_used() {
    let scratch = Scratch::new();
    let [model, observer, config] = obscov::init(scratch.path("new")).unwrap();
    assert_eq!(Criterion::named(observer.to_str().unwrap()).unwrap().name, "retry");
    assert_eq!(Config::read(config).unwrap().entries[0].key, "criteria");
    assert_eq!(kind(obscov::init(scratch.path("new"))), ErrorKind::Usage);

    let criteria = Vec::from_iter(Criterion::built_in().into_iter().map(|criterion| criterion.name));
    let coverage = Model::load(model).unwrap().coverage(&Options { criteria, ..Options::default() }).unwrap();
    assert_eq!(coverage.generate().unwrap().report.criteria.len(), 18);
}

#[test]
fn a_suite_is_exported_in_each_form() {
    let scratch = Scratch::new();
    for (model, name, format, template, file, part) in [
        ("efsm/drinks.toml", "s.jsonl", None, None, "s.jsonl", r#""input":"money""#),
        ("efsm/drinks.toml", "s.csv", None, None, "s.csv", "test,input,output"),
        ("efsm/drinks.toml", "s", Some(SuiteFormat::Text), None, "s", "send    money"),
        ("efsm/drinks.toml", "s.py", None, Some("pytest"), "s.py", "def test_t1"),
        ("efsm/lamp.toml", "s.rs", None, Some("rust"), "s.rs", "#[test]"),
        (DOOR, "steps", Some(SuiteFormat::Altwalker), None, "steps/t1.json", "v_Closed"),
        ("examples/uppaal/kettle.xml", "code", Some(SuiteFormat::Testcode), None, "code/.obscov-files", "0."),
    ] {
        let model = Model::load(model).unwrap();
        let options = ExportOptions { output: Some(scratch.path(name)), format, template: template.map(PathBuf::from) };
        Export::new(&model, &options).unwrap().write(&edges(&model).generate().unwrap(), &[]).unwrap();
        assert!(fs::read_to_string(scratch.path(file)).unwrap().contains(part), "{name}");
    }
    assert!(edges(&drinks()).measure(&[scratch.path("s.jsonl"), scratch.path("s.csv")]).unwrap().passed());
}

#[test]
fn results_are_stored_merged_gated_and_reported() {
    let (scratch, model) = (Scratch::new(), drinks());
    let (coverage, tea) = (edges(&model), [scratch.file("tea.jsonl", TEA)]);
    let measured = coverage.measure(&tea).unwrap();
    let gated = Gated { report: &measured, fail_under: Some(100.0) };
    assert!(measured.passed() && !gated.passed());
    assert!(report::junit(gated, None).contains("misses --fail-under 100"));
    assert!(report::html(gated, Some(&model)).contains("<svg"));

    let rest = coverage.generate_after(&tea).unwrap();
    assert!(report::junit(&rest.report, Some(&rest)).contains("planned, and not run"));
    let options = ExportOptions { output: Some(scratch.path("rest.jsonl")), ..ExportOptions::default() };
    Export::new(&model, &options).unwrap().write(&rest, &[]).unwrap();

    let mut merged = Report::read(scratch.file("tea.json", &serde_json::to_string(&measured).unwrap())).unwrap();
    merged.merge(coverage.measure(&[scratch.path("rest.jsonl")]).unwrap()).unwrap();
    assert!(Gated { report: &merged, ..gated }.passed());
    assert_eq!(merged.criteria[0].count(Status::Uncovered), 0);
    assert!(report::summary(&merged).to_string().contains("100%"));
}

#[test]
fn a_result_without_criteria_misses_a_gate() {
    let mut result = edges(&drinks()).generate().unwrap().report;
    result.criteria.clear();
    assert!(!Gated { report: &result, fail_under: Some(1.0) }.passed());
}

#[test]
fn an_export_never_replaces_the_model() {
    let (scratch, text) = (Scratch::new(), fs::read_to_string("efsm/drinks.toml").unwrap());
    let path = scratch.file("m.toml", &text);
    let model = Model::load(&path).unwrap();
    let options = ExportOptions { output: Some(path.clone()), format: Some(SuiteFormat::Text), ..Default::default() };
    let written = Export::new(&model, &options).and_then(|export| export.write(&edges(&model).generate()?, &[]));
    assert!(written.is_err() && fs::read_to_string(path).unwrap() == text);
}

#[test]
fn a_log_is_read_as_a_config_says_and_its_failure_is_told() {
    let scratch = Scratch::new();
    let options = Options { log: Config::read("configs/text-log.toml").unwrap().log, ..Options::default() };
    let log = scratch.file("machine.log", "[s1] money amount=1\n[s1] prompt\n");
    let result = drinks().coverage(&options).unwrap().measure(&[log]).unwrap();
    assert_eq!(result.count(Verdict::Fail), 1);
    assert!(report::summary_with_stories(&result).to_string().starts_with("fail s1:"));
}

#[test]
fn random_walks_are_as_many_as_the_claim_needs() {
    let suite = edges(&drinks()).generate_random(&RandomOptions { failure_rate: 0.5, ..Default::default() }).unwrap();
    // 0.5^5 is the first power below the risk of 0.05.
    assert_eq!(suite.report.suite.unwrap().tests, 5);
}

#[test]
fn a_test_case_is_synthesized_written_and_audited() {
    let (scratch, model, options) = (Scratch::new(), drinks(), Options::default());
    let purpose = scratch.file("coffee.aut", include_str!("samples/purpose.aut/valid"));
    let coverage = Coverage::for_purpose(&model, &options, &purpose).unwrap();
    let synthesis = coverage.synthesize(&SynthesisOptions::default()).unwrap();
    assert_eq!(synthesis.purpose, Reachability::Reachable);
    assert_eq!(serde_json::to_value(&synthesis).unwrap()["purpose"], "reachable");
    let graph = coverage.synthesize(&SynthesisOptions { complete: true }).unwrap().case;
    assert!(graph.transition_count() > synthesis.case.transition_count());

    let text = |format| report::test_case(&synthesis.case, &CaseOptions { format: Some(format), quiet_after: None });
    assert!(text(CaseFormat::Dot).starts_with("digraph") && text(CaseFormat::Ttcn3).contains("module obscov_coffee"));
    for (name, format) in [("case.json", CaseFormat::Json), ("case.aut", CaseFormat::Aut)] {
        assert!(model.audit(scratch.file(name, &text(format)), &options).unwrap().passed());
    }
    let wrong = scratch.file("wrong.json", &text(CaseFormat::Json).replace("prompt", "sold_out"));
    let audit = model.audit(wrong, &options).unwrap();
    assert!(audit.findings.iter().any(|finding| finding.kind == Flaw::Unsound));
    assert!(report::audit_summary(&audit).to_string().contains("unsound: "));
}

#[test]
fn an_error_has_the_kind_that_tells_who_must_act() {
    use ErrorKind::{Input, Io, Limit, Usage};
    let (scratch, model, usual) = (Scratch::new(), drinks(), Options::default());
    let walks = |failure_rate| edges(&model).generate_random(&RandomOptions { failure_rate, ..Default::default() });
    let optimal = model.coverage(&Options { optimal: true, ..Options::default() }).unwrap();
    let test_code = ExportOptions { format: Some(SuiteFormat::Testcode), ..ExportOptions::default() };
    let overflow = Model::parse("m.toml", "variables.n = '0..1'\n[[edge]]\nupdate = 'n = n + 1'").unwrap();
    let planned = |model: &Model| edges(model).generate().unwrap().report;
    let (log, system) = (scratch.file("log", TEA), vec!["Nobody".into()]);

    let cases = [
        (kind(Model::load(scratch.path("none.toml"))), Io),
        (kind(output::write_text(&scratch.path("no/folder"), "")), Io),
        (kind(Model::parse("m.toml", "[[edge]]\nguard = 'lit'")), Input),
        (kind(Report::read(&log)), Input),
        (kind(Config::read(&log)), Input),
        (kind(model.audit(&log, &usual)), Input),
        (kind(overflow.check(&usual)), ErrorKind::Model),
        (kind(walks(1e-9)), Limit),
        (kind(walks(2.0)), Usage),
        (kind(optimal.generate_random(&RandomOptions::default())), Usage),
        (kind(Model::load_with("examples/uppaal/kettle.xml", &LoadOptions { system, ..Default::default() })), Usage),
        (kind(obscov::convert("efsm/drinks.toml", &LoadOptions::default())), Usage),
        (kind(Criterion::named("edgs")), Usage),
        (kind(edges(&model).synthesize(&SynthesisOptions::default())), Usage),
        (kind(Export::new(&model, &test_code)), Usage),
        (kind(DrawingFormat::of_path("model.png".as_ref())), Usage),
        (kind(planned(&model).merge(planned(&Model::load(DOOR).unwrap()))), Usage),
        (kind(output::check([log.as_path()], std::slice::from_ref(&log))), Usage),
    ];
    let wrong = Vec::from_iter(cases.iter().enumerate().filter(|(_, (found, expected))| found != expected));
    assert!(wrong.is_empty(), "{wrong:?}");
}
