use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use clap::Args;
use crossbeam::channel::{Receiver, RecvTimeoutError};

use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, counted, threads};
use crate::campaign::Campaign;
use crate::campaign::options::DENOMINATOR_TIME;
use crate::campaign::survey::Survey;
use crate::cli::dashboard::Dashboard;
use crate::cli::job::{Job, MeasuringArguments};
use crate::cli::loading::ModelArguments;
use crate::cli::reports::{ReportArguments, Reports};
use crate::cli::sources::{self, Delivery};
use crate::cli::{Exit, console};
use crate::monitor::Monitor;
use crate::monitor::feed::Feed;
use crate::monitor::outcome::Outcome;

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
    measuring: MeasuringArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut job = Job::new(&arguments.model)?.measuring(&arguments.measuring);
    job.inputs.push(arguments.follow.clone().unwrap_or_else(|| "-".into()));
    job.search_bar.clear();
    let mut reports = Reports::new(arguments.reports, &job.config, None, &job.inputs)?;
    reports.tells_stories = false;
    let campaign = job.campaign()?;
    let deliveries = open(arguments.follow, arguments.listen.as_deref())?;

    // The search for the denominator runs beside the monitor, so that it delays no failure.
    let survey = OnceLock::new();
    let search = || campaign.survey(&job.options.allowance(DENOMINATOR_TIME), &[]);
    let watched = std::thread::scope(|scope| {
        scope.spawn(|| _ = survey.set(threads::with_deep_stack(search)));
        let mut watch = Watch { campaign: &campaign, monitor: campaign.monitor()?, feeds: OrderedMap::default() };
        let ended = watch.until_the_end(&deliveries, &survey);
        watch.finish(ended)
    });
    let (outcomes, trouble) = watched?;
    let report = campaign.measured(&survey.into_inner().expect("the search has ended")?, outcomes);
    let exit = reports.deliver(&report, Some(&job.model))?;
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
        let mut interrupted: Option<Instant> = None;
        let mut has_denominator = false;
        loop {
            if self.campaign.options.interrupt.is_raised() {
                interrupted.get_or_insert_with(Instant::now);
            }
            let (taken, goes_on) = match deliveries.recv_timeout(GLANCE) {
                Ok(delivery) => (self.take(delivery), interrupted.is_none_or(|since| since.elapsed() < DRAINING)),
                Err(RecvTimeoutError::Timeout) => (Ok(()), interrupted.is_none()),
                Err(RecvTimeoutError::Disconnected) => (Ok(()), false),
            };
            if !has_denominator && let Some(survey) = survey.get() {
                dashboard.feasible = survey.as_ref().map_err(Error::clone)?.denominators();
                has_denominator = true;
            }
            // What came before an error is shown before it.
            dashboard.update(&mut self.monitor);
            taken?;
            if !goes_on {
                self.close_streams()?;
                dashboard.update(&mut self.monitor);
                return Ok(());
            }
        }
    }

    fn take(&mut self, delivery: Delivery) -> Result<()> {
        let Watch { campaign, monitor, feeds } = self;
        match delivery {
            Delivery::Bytes(name, bytes) => {
                let begin = || Feed::new(&name, campaign.model(), &campaign.options.log);
                feeds.entry(name.clone()).or_insert_with(begin).push(monitor, &bytes)
            }
            Delivery::Restart(name) => {
                let Some(feed) = feeds.get_mut(&name) else { return Ok(()) };
                feed.restart(monitor)
            }
            Delivery::End(name) => {
                let Some(mut feed) = feeds.swap_remove(&name) else { return Ok(()) };
                feed.end(monitor)
            }
            Delivery::Trouble(error) => Err(error),
        }
    }

    /// Nothing is flushed: a line that is only half written when the user stops us is no fault of the log.
    fn close_streams(&mut self) -> Result<()> {
        for feed in self.feeds.values_mut() {
            self.monitor.close(&mut feed.stream)?;
        }
        Ok(())
    }

    /// Hours of monitoring are not thrown away for an error at the end: it is reported after the results.
    fn finish(mut self, ended: Result<()>) -> Result<(Vec<Outcome>, Option<Error>)> {
        let mut trouble = ended.and(self.close_streams()).err();
        if self.monitor.malformed_lines > 0 {
            let lines = counted(self.monitor.malformed_lines, "line");
            trouble.get_or_insert_with(|| Error::new(format!("{lines} could not be read")));
        }
        if self.monitor.tests_begun() == 0 {
            let no_test = Error::new("no test was seen").help("an event has an `input` or an `output`");
            return Err(trouble.unwrap_or(no_test));
        }
        Ok((self.monitor.into_outcomes(), trouble))
    }
}
