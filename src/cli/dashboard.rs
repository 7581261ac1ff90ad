//! What `monitor` and `run` show while they work: a bar for each criterion, and each failure as it happens.

use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::console::{self, BARS};
use crate::base::{counted, grouped, printable};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::{Monitor, News};
use crate::criteria::Observer;
use crate::engines::portfolio::Analysis;
use crate::report;

const REFRESH: Duration = Duration::from_millis(100);
/// Up to so many items are counted at every update, so that the bars are right while a slow answer is awaited.
const FEW_ITEMS: usize = 1_000;

pub struct Dashboard<'a> {
    observer: &'a Observer,
    bars: Vec<ProgressBar>,
    totals: ProgressBar,
    /// For each criterion, its items but those known to be infeasible; `None` while they cannot be counted.
    feasible: Vec<Option<usize>>,
    failed: usize,
    drawn: Option<Instant>,
}

impl<'a> Dashboard<'a> {
    pub fn new(observer: &'a Observer) -> Self {
        let width = observer.criteria.iter().map(|criterion| criterion.name.chars().count()).max().unwrap_or(0);
        let bar = |name: &str| {
            let style = console::bar_style("{prefix} {bar:30.green/dim} {msg}");
            BARS.add(ProgressBar::new(1).with_style(style).with_prefix(format!("{:width$}", printable(name))))
        };
        let mut feasible = vec![0; observer.criteria.len()];
        for item in observer.foreseen_items() {
            feasible[observer.criterion_of(item)] += 1;
        }
        Dashboard {
            observer,
            bars: observer.criteria.iter().map(|criterion| bar(&criterion.name)).collect(),
            totals: BARS.add(ProgressBar::no_length().with_style(console::bar_style("{msg}"))),
            feasible: counted_only(observer, feasible, false),
            failed: 0,
            drawn: None,
        }
    }

    pub fn learn_denominators(&mut self, analysis: &Analysis) {
        self.feasible = counted_only(self.observer, analysis.denominators(), analysis.exploration.is_exhaustive());
    }

    pub fn update(&mut self, monitor: &mut Monitor) {
        for news in monitor.news.drain(..) {
            match news {
                News::Malformed(error) => console::error(&error),
                News::Ruling { test, verdict, story } => {
                    self.failed += usize::from(verdict == Verdict::Fail);
                    console::remark(format!("{:#}\n", report::story(&test, verdict, &story)));
                }
            }
        }
        let is_due = |drawn: Instant| monitor.covered().len() <= FEW_ITEMS || drawn.elapsed() >= REFRESH;
        if !self.totals.is_hidden() && self.drawn.is_none_or(is_due) {
            if self.drawn.is_none() {
                self.totals.enable_steady_tick(REFRESH);
            }
            self.draw(monitor);
            self.drawn = Some(Instant::now());
        }
    }

    fn draw(&self, monitor: &Monitor) {
        let mut covered = vec![0; self.bars.len()];
        for item in monitor.covered().iter_ones() {
            covered[self.observer.criterion_of(item.into())] += 1;
        }
        for ((bar, covered), &feasible) in self.bars.iter().zip(covered).zip(&self.feasible) {
            let Some(feasible) = feasible.map(|feasible| feasible.max(covered)) else {
                bar.set_message(format!("   ?  {} of an unknown number", grouped(covered)));
                continue;
            };
            bar.set_length(feasible.max(1) as u64);
            bar.set_position(covered as u64);
            let percent = 100 * covered / feasible.max(1);
            bar.set_message(format!("{percent:>3}%  {} of {}", grouped(covered), grouped(feasible)));
        }
        let (events, tests) = (counted(monitor.events, "event"), counted(monitor.tests_begun(), "test"));
        self.totals.set_message(format!("{events}, {tests}, {} failed", grouped(self.failed)));
    }
}

/// The items of an open criterion turn up during the search, so only an exhaustive one has counted them.
fn counted_only(observer: &Observer, counts: Vec<usize>, is_exhaustive: bool) -> Vec<Option<usize>> {
    let criteria = observer.criteria.iter().zip(counts);
    criteria.map(|(criterion, count)| (is_exhaustive || !criterion.open).then_some(count)).collect()
}

impl Drop for Dashboard<'_> {
    fn drop(&mut self) {
        for bar in &self.bars {
            bar.finish_and_clear();
        }
        self.totals.finish_and_clear();
    }
}
