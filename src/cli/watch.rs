//! Takes what live sources deliver to the monitor, and accounts for all that goes unread when the watch ends.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, RecvTimeoutError};
use serde::de::IgnoredAny;

use super::dashboard::Dashboard;
use super::sources::Delivery;
use crate::api::coverage::Coverage;
use crate::api::measure::READ_BYTES;
use crate::base::error::{Error, Result};
use crate::base::stop::Interrupt;
use crate::base::{OrderedMap, counted, limits};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::feed::Feed;
use crate::conform::monitor::outcome::Outcome;
use crate::engines::portfolio::Analysis;
use crate::formats::trace::unread::Reading;

/// After a signal, what has been written already is still read, but not for longer than this.
pub const LONGEST_DRAINING: Duration = Duration::from_secs(3);
/// After so much of that time, a source that keeps writing is left as soon as the monitor has caught up with it.
const USUAL_DRAINING: Duration = Duration::from_secs(1);
const GLANCE: Duration = Duration::from_millis(100);

pub struct Watched {
    pub outcomes: Vec<Outcome>,
    pub reading: Reading,
    pub notes: Vec<String>,
    /// Hours of monitoring are not thrown away for an error at the end: it is reported after the results.
    pub trouble: Option<Error>,
}

/// Watches until the sources end, or a signal has come and all that they hold has been read.
pub fn until_the_end(
    coverage: &Coverage,
    deliveries: &Receiver<Delivery>,
    analysis: &OnceLock<Result<Analysis>>,
    signalled: &Interrupt,
) -> Result<Watched> {
    let mut dashboard = Dashboard::new(coverage.observer());
    let mut watch = Watch {
        coverage,
        monitor: coverage.new_monitor()?,
        sources: OrderedMap::default(),
        notes: Vec::new(),
        loss: None,
    };
    let ended = watch.read(deliveries, analysis, signalled, &mut dashboard).and_then(|()| watch.read_last_lines());
    let closed = watch.close_streams();
    dashboard.update(&mut watch.monitor);
    let trouble = ended.and(closed).err().or(watch.loss.take());
    watch.finish(trouble)
}

struct Watch<'a> {
    coverage: &'a Coverage,
    monitor: Monitor<'a>,
    sources: OrderedMap<Arc<str>, Source<'a>>,
    notes: Vec<String>,
    /// The first reason why some input was not read. The watch goes on, and ends with this error.
    loss: Option<Error>,
}

struct Source<'a> {
    feed: Feed<'a>,
    /// What has come since the last line end.
    unfinished: Vec<u8>,
    /// The first that is no white space.
    first_byte: Option<u8>,
    is_malformed: bool,
}

impl Source<'_> {
    fn push(&mut self, monitor: &mut Monitor, bytes: &[u8]) -> Result<()> {
        let last_line = memchr::memrchr2(b'\n', b'\r', bytes).map(|end| &bytes[end + 1..]);
        if last_line.is_some() {
            self.unfinished.clear();
        }
        self.unfinished.extend_from_slice(last_line.unwrap_or(bytes));
        self.unfinished.truncate(limits::LINE_BYTES);
        self.first_byte = self.first_byte.or(bytes.trim_ascii_start().first().copied());
        self.feeding(monitor, |feed, monitor| feed.push(monitor, bytes))
    }

    fn feeding(
        &mut self,
        monitor: &mut Monitor,
        work: impl FnOnce(&mut Feed, &mut Monitor) -> Result<()>,
    ) -> Result<()> {
        let malformed_before = monitor.reading().malformed_lines;
        work(&mut self.feed, monitor)?;
        self.is_malformed |= monitor.reading().malformed_lines > malformed_before;
        Ok(())
    }
}

impl Watch<'_> {
    fn read(
        &mut self,
        deliveries: &Receiver<Delivery>,
        analysis: &OnceLock<Result<Analysis>>,
        signalled: &Interrupt,
        dashboard: &mut Dashboard,
    ) -> Result<()> {
        let mut draining_since: Option<Instant> = None;
        // A source that fills a whole buffer has more in store, though its thread may be slow to hand it on.
        let mut may_have_more = true;
        let mut has_denominator = false;
        loop {
            if signalled.is_raised() {
                draining_since.get_or_insert_with(Instant::now);
            }
            let has_drained_long = draining_since.is_some_and(|since| since.elapsed() >= USUAL_DRAINING);
            let patience = if draining_since.is_some() && may_have_more { USUAL_DRAINING } else { GLANCE };
            match deliveries.recv_timeout(patience) {
                Ok(delivery) => {
                    may_have_more = !matches!(&delivery, Delivery::Bytes(_, bytes) if bytes.len() < READ_BYTES);
                    self.take(delivery)?;
                }
                Err(RecvTimeoutError::Timeout) if draining_since.is_none() => {}
                Err(_) => return Ok(()),
            }
            if !has_denominator && let Some(analysis) = analysis.get() {
                dashboard.learn_denominators(analysis.as_ref().map_err(Error::clone)?);
                has_denominator = true;
            }
            dashboard.update(&mut self.monitor);

            if has_drained_long && !may_have_more && deliveries.is_empty() {
                return Ok(());
            }
            if self.coverage.options.interrupt.is_raised() {
                return Err(Error::input("the watch was stopped before it had read all that was written"));
            }
        }
    }

    fn take(&mut self, delivery: Delivery) -> Result<()> {
        let Watch { coverage, monitor, sources, .. } = self;
        match delivery {
            Delivery::Bytes(name, bytes) => {
                let begin = || {
                    let feed = Feed::new(&name, &coverage.loaded, &coverage.options.log);
                    Source { feed, unfinished: Vec::new(), first_byte: None, is_malformed: false }
                };
                sources.entry(name.clone()).or_insert_with(begin).push(monitor, &bytes)
            }
            Delivery::Restart(name) => {
                let Some(source) = sources.get_mut(&name) else { return Ok(()) };
                source.unfinished.clear();
                source.feeding(monitor, |feed, monitor| feed.restart(monitor))
            }
            Delivery::End(name) => self.sources.swap_remove(&name).map_or(Ok(()), |source| self.end(source)),
            Delivery::Lost(error) => {
                self.loss.get_or_insert(error);
                Ok(())
            }
            Delivery::Trouble(error) => Err(error),
        }
    }

    /// The tests of other sources must not hide that this one could not be used.
    fn end(&mut self, mut source: Source) -> Result<()> {
        source.feeding(&mut self.monitor, |feed, monitor| feed.end(monitor))?;
        if source.first_byte.is_some()
            && !source.is_malformed
            && let Err(error) = source.feed.check_whole()
        {
            self.loss.get_or_insert(error);
        }
        Ok(())
    }

    /// A last line with no line end may be whole, or half written. Only JSON shows which.
    fn read_last_lines(&mut self) -> Result<()> {
        for (name, source) in &mut self.sources {
            // A quotation that is never closed swallows the rows after it. An array may well be open still.
            let has_lines = source.feed.stream.tests_begun > 0 && source.first_byte != Some(b'[');
            if has_lines && let Err(error) = source.feed.check_whole() {
                self.loss.get_or_insert(error);
            }
            match source.unfinished.trim_ascii() {
                [] | [b']'] => {}
                line @ [b'{' | b'[', ..] if serde_json::from_slice::<IgnoredAny>(line).is_ok() => {
                    source.feed.end(&mut self.monitor)?;
                }
                [b'{', ..] => self.notes.push(format!("the last line of {name} is half written, and was not read")),
                _ => {
                    let message = format!("the last line of {name} has no line end, so it may be half written");
                    self.loss.get_or_insert(Error::input(message));
                }
            }
        }
        Ok(())
    }

    fn close_streams(&mut self) -> Result<()> {
        self.sources.values_mut().try_for_each(|source| self.monitor.close(&mut source.feed.stream))
    }

    fn finish(self, trouble: Option<Error>) -> Result<Watched> {
        let reading = self.monitor.reading();
        if self.monitor.tests_begun() == 0 {
            return Err(trouble.unwrap_or_else(|| match reading.malformed_lines {
                0 => Error::input("no test was seen").help("an event has an `input` or an `output`"),
                lines => Error::input(format!("{} could not be read", counted(lines, "line"))),
            }));
        }
        Ok(Watched { outcomes: self.monitor.into_outcomes(), reading, notes: self.notes, trouble })
    }
}
