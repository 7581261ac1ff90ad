//! The library's side of `benches/all`. It takes the command line of one job, with each option as `--key=value`, does
//! that job through the library, and prints its summary and its time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs, io};

use clap::ValueEnum;
use obscov::report::{self, CaseFormat, CaseOptions, DrawingFormat, Export, ExportOptions, SuiteFormat};
use obscov::{CompleteOptions, Config, Coverage, Criterion, Implementation, Model, Options, RandomOptions, Report};
use obscov::{RunOptions, Start, SynthesisOptions};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Flags<'a> = HashMap<&'a str, &'a str>;
/// The reply and the target for each state and input, and how long some states wait.
type Table = (HashMap<String, (String, u32)>, HashMap<u32, f64>);

/// The twin of `wide/system.py`.
struct Device<'a> {
    table: &'a Table,
    state: u32,
    time: f64,
    since: f64,
}

impl Implementation for Device<'_> {
    type Input = String;
    type Output = String;

    fn step(&mut self, input: String) -> Vec<String> {
        let (reply, target) = &self.table.0[&format!("{} {input}", self.state)];
        (self.state, self.since) = (*target, self.time);
        vec![reply.clone()]
    }

    fn next_due(&self) -> Option<f64> {
        self.table.1.get(&self.state).map(|wait| ((self.since + wait) * 1e6).round() / 1e6)
    }

    fn advance_to(&mut self, now: f64) -> Option<Vec<String>> {
        self.time = now;
        if self.next_due().is_none_or(|due| now < due) {
            return Some(Vec::new());
        }
        self.state = 0;
        Some(vec!["expired".to_owned()])
    }
}

fn generate(model: &Model, coverage: &Coverage, flags: &Flags) -> Result<Report> {
    let suite = if let Some(path) = flags.get("update") {
        let updated = coverage.update(path)?;
        updated.write()?;
        return Ok(updated.report);
    } else if let Some(rate) = flags.get("failure-rate") {
        coverage.generate_random(&RandomOptions { failure_rate: rate.parse()?, ..Default::default() })?
    } else if let Some(count) = flags.get("extra-states") {
        coverage.generate_complete(&CompleteOptions { extra_states: Some(count.parse()?) })?
    } else if let Some(log) = flags.get("after") {
        coverage.generate_after(&[log])?
    } else {
        coverage.generate()?
    };
    if let Some(output) = flags.get("output") {
        let format = flags.get("format").map(|name| SuiteFormat::from_str(name, false)).transpose()?;
        let template = flags.get("template").map(PathBuf::from);
        Export::new(model, &ExportOptions { output: Some(output.into()), format, template })?.write(&suite, &[])?;
    }
    Ok(suite.report)
}

fn run(model: &Model, options: &Options, files: &[&str], flags: &Flags) -> Result<Report> {
    let (table, suite) = files.split_last().ok_or("a run needs the table of its system")?;
    let table: Table = serde_json::from_slice(&fs::read(table)?)?;
    let purpose = flags.get("purpose").map(Path::new);
    let coverage =
        purpose.map_or_else(|| model.coverage(options), |path| Coverage::for_purpose(model, options, path))?;
    let (suite, jobs) = (suite.first().map(PathBuf::from), flags.get("jobs").unwrap_or(&"1").parse()?);
    let options = RunOptions { suite, jobs, pursue: purpose.is_some(), ..Default::default() };
    let system = || coverage.in_process(|| Device { table: &table, state: 0, time: 0.0, since: 0.0 });
    let live =
        if jobs > 1 { coverage.run_jobs(|_| Ok(system()), &options) } else { coverage.run(&mut system(), &options) }?;
    live.error.map_or(Ok(live.report), |error| Err(error.into()))
}

/// Prints the job's summary, and tells whether all its tests passed.
fn job(command: &str, files: &[&str], flags: &Flags) -> Result<bool> {
    let show = |text: &dyn std::fmt::Display| {
        anstream::println!("{text}");
        Ok(true)
    };
    let write = |text: String| Ok(fs::write(flags["output"], text).map(|()| true)?);
    match command {
        "criteria" => return show(&Vec::from_iter(Criterion::built_in().into_iter().map(|own| own.name)).join(" ")),
        "init" => return show(&obscov::init(".")?.map(|path| path.display().to_string()).join(" ")),
        "convert" => return write(obscov::convert(files[0], &Default::default())?),
        "merge" => {
            let mut merged = Report::read(files[0])?;
            merged.merge(Report::read(files[1])?)?;
            return show(&report::summary(&merged));
        }
        _ => {}
    }
    let (model, files) = (Model::load(files[0])?, &files[1..]);
    let mut options = Options {
        criteria: vec![flags.get("criterion").unwrap_or(&"edges").to_string()],
        join: flags.contains_key("join"),
        postamble: flags.contains_key("postamble"),
        details: flags.contains_key("html"),
        ..Default::default()
    };
    if let Some(config) = flags.get("config").map(Config::read).transpose()? {
        if config.entries.iter().any(|entry| entry.key == "start" && entry.value.as_str() == Some("any")) {
            options.start = Start::Any;
        }
        options.log = config.log;
    }
    let result = match command {
        "check" => return show(&report::check_summary(&model.check(&options)?, &model)),
        "audit" => return show(&report::audit_summary(&model.audit(files[0], &options)?)),
        "draw" if flags["output"].ends_with(".svg") => return write(report::draw(&model, DrawingFormat::Svg)),
        "draw" => return write(report::draw(&model, DrawingFormat::Dot)),
        "synthesize" => {
            let coverage = Coverage::for_purpose(&model, &options, Path::new(files[0]))?;
            let synthesis = coverage.synthesize(&SynthesisOptions { complete: flags.contains_key("complete") })?;
            let format = Some(CaseFormat::from_str(flags["format"], false)?);
            write(report::test_case(&synthesis.case, &CaseOptions { format, quiet_after: None }))?;
            return show(&report::synthesis_summary(&synthesis, false));
        }
        "animate" => {
            let mut animation = model.animate(&options)?;
            for line in io::stdin().lines() {
                let steps = animation.enabled(Some(&line?))?;
                animation.take(steps.first().ok_or("no step is enabled")?)?;
                show(&format!("{:?}", animation.state()))?;
            }
            return Ok(true);
        }
        "monitor" => model.coverage(&options)?.watch(&Default::default())?.report,
        "measure" => model.coverage(&options)?.measure(files)?,
        "generate" => generate(&model, &model.coverage(&options)?, flags)?,
        "run" => run(&model, &options, files, flags)?,
        _ => return Err(format!("there is no job `{command}`").into()),
    };
    flags.get("html").map(|path| fs::write(path, report::html(&result, Some(&model)))).transpose()?;
    flags.get("junit").map(|path| fs::write(path, report::junit(&result, None))).transpose()?;
    show(&report::summary_with_stories(&result))?;
    Ok(result.passed())
}

fn main() -> Result<ExitCode> {
    let words = Vec::from_iter(env::args().skip(1));
    let (flags, names): (Vec<_>, Vec<_>) = words.iter().map(String::as_str).partition(|word| word.starts_with("--"));
    let flags = flags.iter().map(|flag| flag[2..].split_once('=').unwrap_or((&flag[2..], ""))).collect();
    // A plain `cargo bench` names no job.
    let Some((command, files)) = names.split_first() else { return Ok(ExitCode::SUCCESS) };
    let start = Instant::now();
    let passed = job(command, files, &flags)?;
    println!("seconds {}", start.elapsed().as_secs_f64());
    Ok(ExitCode::from(u8::from(!passed)))
}
