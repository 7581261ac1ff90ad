//! `run --purpose` on a model with clocks, against a lamp on a simulated clock.

mod common;

use common::Folder;
use obscov::{ClockReading, Coverage, Event, Model, Options, Report, Result, RunOptions, System, Verdict, Wait};

/// The lamp of `efsm/lamp.toml`. One unit is a second.
#[derive(Default)]
struct Lamp {
    /// How long it stays on, each time in turn. The last one holds from then on.
    stays: Vec<f64>,
    now: f64,
    /// Its level, and when it was last pressed.
    lit: Option<(&'static str, f64)>,
    presses: Vec<f64>,
}

fn light(level: &str) -> Vec<Event> {
    vec![Event::output("light").arg("level", level)]
}

impl System for Lamp {
    fn reset(&mut self) -> Result<Vec<Event>> {
        (self.now, self.lit) = (0.0, None);
        Ok(Vec::new())
    }

    fn input(&mut self, _: &Event) -> Result<Vec<Event>> {
        self.presses.push(self.now);
        let (before, level) = match self.lit {
            None => ("dark", "dim"),
            Some(("dim", since)) if self.now - since > 2.0 => ("dim", "dark"),
            Some((before, _)) => (before, "bright"),
        };
        self.lit = (level != "dark").then_some((level, self.now));
        Ok(if before == level { Vec::new() } else { light(level) })
    }

    fn outputs(&mut self, wait: Wait) -> Result<Vec<Event>> {
        let until = self.now + if let Wait::AtMost(time) = wait { time.as_secs_f64() } else { 0.0 };
        let end = self.lit.map(|(_, since)| since + self.stays[0]).filter(|&end| end <= until);
        self.now = end.unwrap_or(until);
        if end.is_none() {
            return Ok(Vec::new());
        }
        self.lit = None;
        self.stays.drain(..usize::from(self.stays.len() > 1));
        Ok(light("dark"))
    }

    fn clock(&mut self) -> Result<Option<ClockReading>> {
        Ok(Some(ClockReading { now: self.now, tolerance: 0.0 }))
    }
}

/// Gives the result and the times of the presses.
fn pursue(when: &str, stays: &[f64], postamble: bool) -> (Report, Vec<f64>) {
    let rules = "{ from = 'start', to = 'on', when = 'output(light)', reset = ['age'] }, { from = 'on', to = 'done', when = 'WHEN' }";
    let purpose =
        format!("kind = 'purpose'\nclocks = ['age']\naccepting = ['done']\nrule = [{}]", rules.replace("WHEN", when));
    let folder = Folder::with("p.toml", purpose);
    let (model, options) =
        (Model::load(folder.path("efsm/lamp.toml")).unwrap(), Options { postamble, ..Options::default() });
    let coverage = Coverage::for_purpose(&model, &options, &folder.path("p.toml")).unwrap();
    let mut lamp = Lamp { stays: stays.to_vec(), ..Lamp::default() };
    let ran = coverage.run(&mut lamp, &RunOptions { pursue: true, shrink: false, ..RunOptions::default() }).unwrap();
    (ran.report, lamp.presses)
}

fn verdicts(report: &Report) -> Vec<Verdict> {
    report.tests().iter().map(|test| test.verdict).collect()
}

#[test]
fn a_run_goes_on_from_where_the_system_has_taken_it() {
    let (report, presses) = pursue("edge(fade) && since_press == 12", &[10.0, 11.5, 12.0], false);
    assert_eq!((verdicts(&report), presses), (vec![Verdict::Pass], vec![0.0, 10.0, 21.5]));
}

#[test]
fn an_input_comes_when_the_purpose_wants_it() {
    let (report, presses) = pursue("input(press) && age == 5", &[10.0], false);
    assert_eq!((verdicts(&report), presses), (vec![Verdict::Pass], vec![0.0, 5.0]));
}

#[test]
fn an_early_or_a_late_output_fails() {
    for stay in [9.0, 13.0] {
        assert_eq!(verdicts(&pursue("edge(fade)", &[stay], false).0), [Verdict::Fail]);
    }
}

#[test]
fn a_run_waits_for_the_silence_that_the_purpose_names() {
    assert_eq!(verdicts(&pursue("quiet && age > 20", &[10.0], false).0), [Verdict::Pass]);
}

#[test]
fn a_late_output_in_the_postamble_fails() {
    let bright = |stay, postamble| pursue("edge(brighten)", &[stay], postamble).0;
    assert_eq!(verdicts(&bright(13.0, false)), [Verdict::Pass]);
    assert_eq!(verdicts(&bright(13.0, true)), [Verdict::Fail]);
    let report = bright(11.0, true);
    assert!(report.passed() && !report.tests()[0].provisional);
}
