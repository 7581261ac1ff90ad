use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use clap::Args;
use crossbeam::channel::{Receiver, RecvTimeoutError};

use super::live::Dashboard;
use super::loading::ModelArguments;
use super::outputs::{Outputs, ReportArguments};
use super::shared::{CoverageArguments, Job, SearchArguments, TraceArguments};
use super::sources::{self, Delivery};
use super::{Exit, console};
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, counted, threads};
use crate::campaign::Campaign;
use crate::campaign::options::DENOMINATOR_TIME;
use crate::campaign::survey::Survey;
use crate::monitor::Monitor;
use crate::monitor::feed::Feed;

const EXAMPLES: &str = "\
Examples:
  ./run-tests | obscov monitor model.toml
  obscov monitor model.toml --follow events.jsonl --html report.html
  obscov monitor model.toml --listen 7300";

/// Judge and measure events as they happen; Ctrl-C or SIGTERM gives the reports
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Read this file as it grows, through truncation and rotation
    #[arg(long, value_name = "FILE", conflicts_with = "listen")]
    follow: Option<PathBuf>,
    /// Accept TCP clients at HOST:PORT; a bare port is on the loopback interface
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    #[command(flatten)]
    coverage: CoverageArguments,
    #[command(flatten)]
    traces: TraceArguments,
    #[command(flatten)]
    search: SearchArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut job = Job::new(&arguments.model)?
        .searching(&arguments.search)
        .covering(&arguments.coverage)
        .reading(&arguments.traces);
    job.inputs.extend(arguments.follow.clone());
    job.search_bar.clear();
    let mut outputs = Outputs::new(arguments.reports, &job.config, None, &job.inputs)?;
    outputs.tells_stories = false;
    let campaign = job.campaign()?;
    let deliveries = open(arguments.follow, arguments.listen.as_deref())?;

    // The search for the denominator runs beside the monitor, so that it delays no failure.
    let survey = OnceLock::new();
    let watched = std::thread::scope(|scope| {
        scope.spawn(|| {
            survey
                .set(threads::with_deep_stack(|| campaign.survey(&job.options.allowance(DENOMINATOR_TIME), &[])))
                .is_ok()
        });
        let mut watch = Watch { campaign: &campaign, monitor: campaign.monitor()?, feeds: OrderedMap::default() };
        let ended = watch.until_the_end(&deliveries, &survey);
        watch.finish(ended)
    });
    let (outcomes, trouble) = watched?;
    let report = campaign.measured(&survey.into_inner().expect("the search has ended")?, outcomes);
    let exit = outputs.deliver(&report, Some(&job.model))?;
    trouble.map_or(Ok(exit), Err)
}

fn open(follow: Option<PathBuf>, listen: Option<&str>) -> Result<Receiver<Delivery>> {
    if let Some(address) = listen {
        let (deliveries, bound) = sources::listen(address)?;
        console::remark(&format!("listening on {bound}"));
        return Ok(deliveries);
    }
    let Some(path) = follow else { return Ok(sources::standard_input()) };
    if !path.exists() {
        console::remark(&format!("waiting for {} to appear", path.display()));
    }
    Ok(sources::follow(path))
}

struct Watch<'a> {
    campaign: &'a Campaign,
    monitor: Monitor<'a>,
    feeds: OrderedMap<Arc<str>, Feed<'a>>,
}

impl<'a> Watch<'a> {
    fn until_the_end(&mut self, deliveries: &Receiver<Delivery>, survey: &OnceLock<Result<Survey>>) -> Result<()> {
        const GLANCE: Duration = Duration::from_millis(100);
        /// After a signal, what has been written already is still read, but not for longer than this.
        const DRAINING: Duration = Duration::from_secs(2);
        let mut dashboard = Dashboard::new(&self.campaign.observer);
        let (mut interrupted, mut has_denominator): (Option<Instant>, bool) = (None, false);
        loop {
            if self.campaign.options.interrupt.is_raised() {
                interrupted.get_or_insert_with(Instant::now);
            }
            let taken = match deliveries.recv_timeout(GLANCE) {
                Ok(delivery) => {
                    self.take(delivery).map(|()| interrupted.is_none_or(|since| since.elapsed() < DRAINING))
                }
                Err(RecvTimeoutError::Timeout) => Ok(interrupted.is_none()),
                Err(RecvTimeoutError::Disconnected) => Ok(false),
            };
            if let Some(survey) = survey.get().filter(|_| !has_denominator) {
                dashboard.feasible = survey.as_ref().map_err(Error::clone)?.denominators();
                has_denominator = true;
            }
            dashboard.update(&mut self.monitor);
            if !taken? {
                // A line that is only half written when the user stops us is no fault of the log.
                self.feeds.values_mut().try_for_each(|feed| self.monitor.close(&mut feed.stream))?;
                dashboard.update(&mut self.monitor);
                return Ok(());
            }
        }
    }

    fn take(&mut self, delivery: Delivery) -> Result<()> {
        let settings = &self.campaign.options.log;
        match delivery {
            Delivery::Bytes(name, bytes) => self
                .feeds
                .entry(name.clone())
                .or_insert_with(|| Feed::new(&name, settings))
                .push(&mut self.monitor, &bytes),
            Delivery::Restart(name) => self.feeds.get_mut(&name).map_or(Ok(()), |feed| feed.restart(&mut self.monitor)),
            Delivery::End(name) => self.feeds.swap_remove(&name).map_or(Ok(()), |mut feed| {
                feed.flush(&mut self.monitor)?;
                self.monitor.close(&mut feed.stream)
            }),
            Delivery::Trouble(error) => Err(error),
        }
    }

    /// Hours of monitoring are not thrown away for an error at the end: it is reported after the results.
    fn finish(mut self, ended: Result<()>) -> Result<(Vec<crate::monitor::outcome::Outcome>, Option<Error>)> {
        let closed = self.feeds.values_mut().try_for_each(|feed| self.monitor.close(&mut feed.stream));
        let malformed = self.monitor.malformed_lines;
        let trouble = ended.and(closed).err().or_else(|| {
            (malformed > 0).then(|| Error::new(format!("{} could not be read", counted(malformed, "line"))))
        });
        if self.monitor.tests_begun() == 0 {
            return Err(trouble
                .unwrap_or_else(|| Error::new("no test was seen").help("an event has an `input` or an `output`")));
        }
        Ok((self.monitor.into_outcomes(), trouble))
    }
}
