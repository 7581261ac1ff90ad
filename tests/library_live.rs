//! The library's live jobs: systems in process, the owned monitor, and watching.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use obscov::{
    Alert, Coverage, Error, ErrorKind, Event, LiveReport, LogSettings, Model, Options, Report, Result, RunOptions,
    System, Verdict, Wait, WatchOptions,
};

const COUNTER: &str = r#"
variables.count = "0..3"
inputs = { up = {}, down = {}, read = {} }
outputs.value = { n = "0..3" }
edge = [
    { name = "up", input = "up", guard = "count < 3", update = "count++" },
    { name = "down", input = "down", guard = "count > 0", update = "count--" },
    { name = "read", input = "read", guard = "count < 3", output = "value(count)" },
    { name = "read_full", input = "read", guard = "count == 3", output = "value(count)" },
]"#;

fn coverage(model: &str, options: &Options) -> Coverage {
    Model::parse("m.toml", model).unwrap().coverage(options).unwrap()
}

fn verdicts(report: &Report) -> Vec<(&str, Verdict)> {
    report.tests().iter().map(|test| (&*test.name, test.verdict)).collect()
}

/// Answers `read` with what its function makes of the count.
struct Counter(u8, fn(u8) -> Result<Event>);

impl System for Counter {
    fn reset(&mut self) -> Result<Vec<Event>> {
        self.0 = 0;
        Ok(vec![])
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        match input.input.as_deref() {
            Some("up") => self.0 += 1,
            Some("down") => self.0 -= 1,
            _ => return Ok(vec![self.1(self.0)?]),
        }
        Ok(vec![])
    }
}

fn value(count: u8) -> Result<Event> {
    Ok(Event::output("value").arg("n", count))
}

/// A run that waited for any timeout would not end.
fn run_counter(on_read: fn(u8) -> Result<Event>, options: RunOptions) -> LiveReport {
    let options = RunOptions { quiet_after: Some(Duration::MAX), ..options };
    coverage(COUNTER, &Options::default()).run(&mut Counter(0, on_read), &options).unwrap()
}

#[test]
fn a_right_system_is_covered_and_its_record_measures_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let (record, covered) = (folder.path().join("run.jsonl"), Arc::new(Mutex::new(Vec::new())));
    let seen = covered.clone();
    let options = RunOptions {
        record: Some(record.clone()),
        on_live_progress: Some(Arc::new(move |progress, _| seen.lock().unwrap().push(progress.criteria[0].covered))),
        ..RunOptions::default()
    };
    let ran = run_counter(value, options).report;
    let measured = coverage(COUNTER, &Options::default()).measure(&[record]).unwrap();
    for report in [ran, measured] {
        assert!(report.passed());
        assert_eq!(report.criteria[0].percent(), Some(100));
    }
    covered.lock().unwrap().dedup();
    assert_eq!(*covered.lock().unwrap(), [0, 1, 2, 3, 4]);
}

#[test]
fn a_failing_test_is_shrunk_and_never_recorded_over_its_suite() {
    let folder = tempfile::tempdir().unwrap();
    let suite = folder.path().join("suite.jsonl");
    let inputs = ["up", "down", "up", "up", "down", "up", "up", "read"];
    std::fs::write(&suite, inputs.map(|name| Event::input(name).to_json() + "\n").concat()).unwrap();
    let options = RunOptions { suite: Some(suite.clone()), ..RunOptions::default() };

    let report = run_counter(|count| value(count.min(2)), options.clone()).report;
    assert_eq!(verdicts(&report), [("t1", Verdict::Fail)]);
    let shrunk = report.tests()[0].shrunk.as_ref().unwrap().events.iter().map(|event| &*event.event);
    assert_eq!(Vec::from_iter(shrunk.filter(|&event| event != "quiet")), ["up?", "up?", "up?", "read?", "value(2)!"]);

    let again = RunOptions { replay: report.tests()[0].replay.clone(), ..RunOptions::default() };
    assert_eq!(verdicts(&run_counter(|count| value(count.min(2)), again.clone()).report), [("replay", Verdict::Fail)]);
    assert_eq!(verdicts(&run_counter(value, again).report), [("replay", Verdict::Pass)]);

    let over_the_suite = RunOptions { record: Some(suite), ..options };
    let refused = coverage(COUNTER, &Options::default()).run(&mut Counter(0, value), &over_the_suite);
    assert!(refused.err().unwrap().message().contains("is an input"));
}

#[test]
fn outputs_get_the_checks_of_an_adapters_lines() {
    let refuses = |on_read, message: &str| {
        let LiveReport { report, error, .. } = run_counter(on_read, RunOptions::default());
        assert_eq!(error.as_ref().map(|error| (error.kind(), error.message())), Some((ErrorKind::System, message)));
        assert_eq!(verdicts(&report), [("t1", Verdict::Inconclusive)]);
        assert_eq!(report.errors, [message]);
    };
    refuses(|_| Ok(Event::output("value")), "the system's output `value` lacks the argument `n`");
    refuses(|_| Ok(Event::input("up")), "the system gave an event that is no output");
    refuses(|_| Err(Error::of_kind(ErrorKind::System, "no connection")), "no connection");

    let wordy = run_counter(|count| Ok(value(count)?.arg("unit", "m").in_test("mine")), RunOptions::default()).report;
    assert!(wordy.passed());
    assert_eq!(wordy.notes, ["not checked in the system's outputs: `test`, `unit`"]);
}

#[test]
fn a_crash_fails_one_test_and_jobs_go_on_with_the_others() {
    let suite = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    write!(&suite, "test,input\na,read\nb,up\nb,down\nb,up\nb,read\nc,up\n").unwrap();
    let options = RunOptions { suite: Some(suite.path().into()), jobs: 2, ..RunOptions::default() };
    let fragile = |_job| Ok(Counter(0, |count| if count == 1 { Ok(Event::crash("no")) } else { value(count) }));
    let report = coverage(COUNTER, &Options::default()).run_jobs(fragile, &options).unwrap().report;
    assert_eq!(verdicts(&report), [("a", Verdict::Pass), ("b", Verdict::Fail), ("c", Verdict::Pass)]);
    assert_eq!(report.tests()[1].replay.as_deref(), Some(r#"{"input":"up"} {"input":"read"}"#));
}

#[test]
fn a_purpose_is_pursued() {
    let folder = tempfile::tempdir().unwrap();
    let purpose = folder.path().join("full.aut");
    std::fs::write(&purpose, "des (0, 2, 2)\n(0, \"value(3)!\", 1)\n(1, ACCEPT, 1)\n").unwrap();
    let model = Model::parse("m.toml", COUNTER).unwrap();
    let options = RunOptions { pursue: true, ..RunOptions::default() };
    let for_purpose = Coverage::for_purpose(&model, &Options::default(), &purpose).unwrap();
    let report = for_purpose.run(&mut Counter(0, value), &options).unwrap().report;
    assert_eq!((verdicts(&report), report.criteria[0].percent()), (vec![("t1", Verdict::Pass)], Some(100)));

    let without_one = coverage(COUNTER, &Options::default()).run(&mut Counter(0, value), &options);
    assert_eq!(without_one.err().unwrap().kind(), ErrorKind::Usage);
}

/// Opens at once, and closes by itself after this time, if it has one.
struct Door(Option<Duration>, Option<Instant>);

impl System for Door {
    fn reset(&mut self) -> Result<Vec<Event>> {
        self.1 = None;
        Ok(vec![])
    }

    fn input(&mut self, _: &Event) -> Result<Vec<Event>> {
        self.1 = self.0.map(|delay| Instant::now() + delay);
        Ok(vec![Event::output("opened")])
    }

    fn outputs(&mut self, _: Wait) -> Result<Vec<Event>> {
        Ok(Vec::from_iter(self.1.take_if(|due| *due <= Instant::now()).map(|_| Event::output("closed"))))
    }
}

/// A busy machine can only delay the door. That changes neither verdict, as the right one has an hour.
#[test]
fn with_clocks_a_right_system_passes_and_one_that_misses_a_deadline_fails() {
    let run = |deadline_ms: u32, closes_after| {
        let model = format!(
            r#"
            initial = "shut"
            variables.x = "clock"
            inputs.push = {{}}
            outputs = {{ opened = {{}}, closed = {{}} }}
            location.open.invariant = "x <= {deadline_ms}"
            edge = [
                {{ from = "shut", to = "open", input = "push", update = "x = 0", output = "opened" }},
                {{ from = "open", to = "shut", guard = "x >= 100", output = "closed" }},
            ]"#
        );
        let log = LogSettings { time_unit: Some(Duration::from_millis(1)), ..LogSettings::default() };
        let options = Options { log, tolerance: obscov::Time::from_units(1000.0), ..Options::default() };
        coverage(&model, &options).run(&mut Door(closes_after, None), &RunOptions::default()).unwrap().report
    };
    let right = run(3_600_000, Some(Duration::from_millis(150)));
    assert_eq!((right.passed(), right.criteria[0].percent()), (true, Some(100)));
    let stuck = run(200, None);
    assert_eq!(verdicts(&stuck), [("t1", Verdict::Fail)]);
    assert!(stuck.tests()[0].story.as_ref().unwrap().reason.starts_with("the model must act by time"));
}

#[test]
fn a_monitor_outlives_its_coverage_and_takes_several_traces_on_another_thread() {
    let mut monitor = coverage(COUNTER, &Options::default()).monitor().unwrap();
    let fed = std::thread::spawn(move || {
        monitor.push("a.csv", b"input,output,n\nup,,\nread,val").unwrap();
        monitor.push("b.jsonl", b"{\"input\":\"read\",\"output\":\"value\",\"n\":2}\n").unwrap();
        assert!(matches!(&monitor.take_alerts()[..], [Alert::Verdict { test, .. }] if test == "b.jsonl"));
        monitor.push("a.csv", b"ue,1").unwrap();
        monitor.end_trace("a.csv").unwrap();
        assert_eq!(monitor.observe(&Event::input("down")).unwrap(), Some(Verdict::Inconclusive));
        monitor
    });
    let monitor = fed.join().unwrap();
    let progress = monitor.progress();
    assert_eq!((progress.events, progress.tests, progress.failed, progress.criteria[0].total), (6, 3, 1, Some(4)));
    let expected = [("a.csv", Verdict::Pass), ("b.jsonl", Verdict::Fail), ("events", Verdict::Inconclusive)];
    assert_eq!(verdicts(&monitor.finish().unwrap()), expected);
}

#[test]
fn a_watch_that_is_interrupted_early_still_reads_its_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    writeln!(&file, "{}", Event::input("up").in_test("early").to_json()).unwrap();
    let options = Options::default();
    options.interrupt.raise();
    let watched =
        coverage(COUNTER, &options).watch(&WatchOptions { follow: Some(file.path().into()), ..Default::default() });
    assert_eq!(verdicts(&watched.unwrap().report), [("early", Verdict::Pass)]);
}

#[test]
fn a_watch_hears_clients_and_then_frees_its_address() {
    let (options, bound) = (Options::default(), Arc::new(Mutex::new(None)));
    let (interrupt, told) = (options.interrupt.clone(), bound.clone());
    let on_alert = move |alert: &Alert| match alert {
        Alert::Listening(address) => {
            writeln!(TcpStream::connect(address).unwrap(), r#"{{"output":"value","n":0}}"#).unwrap();
            *told.lock().unwrap() = Some(*address);
        }
        _ => _ = interrupt.raise(),
    };
    let watch = WatchOptions {
        listen: Some("0".into()),
        on_live_progress: Some(Arc::new(move |_, alerts| alerts.iter().for_each(&on_alert))),
        ..WatchOptions::default()
    };
    assert_eq!(verdicts(&coverage(COUNTER, &options).watch(&watch).unwrap().report), [("client-1", Verdict::Fail)]);

    let address = bound.lock().unwrap().unwrap();
    let mut retries = std::iter::repeat_with(|| std::thread::sleep(Duration::from_millis(10))).take(6_000);
    assert!(retries.any(|()| TcpListener::bind(address).is_ok()));
}
