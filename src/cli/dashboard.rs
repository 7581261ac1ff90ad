//! What `monitor` and `run` show while they work: a bar for each criterion, and each alert as it comes.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use indicatif::ProgressBar;

use super::console::{self, BARS, SearchBar};
use crate::report::{self, counted, grouped, printable};
use crate::{Alert, LiveProgress, OnLiveProgress, Story, Verdict};

const REDRAW_TIME: Duration = Duration::from_millis(100);

/// The bars replace `search_bar` at the first call, and go when the callback is dropped.
pub fn show(search_bar: SearchBar) -> OnLiveProgress {
    show_with(search_bar, print)
}

/// Like `show`, but a failure that looks like an earlier one gets a single line. The summary has all causes.
pub fn show_each_symptom_once(search_bar: SearchBar) -> OnLiveProgress {
    let symptoms = Mutex::new(HashSet::new());
    let is_new = move |story: &Story| symptoms.lock().is_ok_and(|mut symptoms| symptoms.insert(story.symptom()));
    show_with(search_bar, move |alert| match alert {
        Alert::Verdict { test, verdict: Verdict::Fail, story } if !is_new(story) => console::remark(
            format!("{:#}", report::story(test, Verdict::Fail, story)).lines().next().unwrap_or_default(),
        ),
        _ => print(alert),
    })
}

fn show_with(search_bar: SearchBar, print: impl Fn(&Alert) + Send + Sync + 'static) -> OnLiveProgress {
    let bars = OnceLock::new();
    Arc::new(move |progress, alerts| {
        let bars = bars.get_or_init(|| {
            search_bar.clear();
            Bars::new(progress)
        });
        alerts.iter().for_each(&print);
        if !bars.totals.is_hidden() {
            bars.draw(progress);
        }
    })
}

fn print(alert: &Alert) {
    match alert {
        Alert::Verdict { test, verdict, story } => {
            console::remark(format!("{:#}\n", report::story(test, *verdict, story)))
        }
        Alert::Malformed(error) => console::error(error),
        Alert::Listening(address) => console::remark(format!("listening on {address}")),
        Alert::AwaitingFile(path) => console::remark(format!("waiting for {} to appear", path.display())),
        _ => {}
    }
}

struct Bars {
    criteria: Vec<ProgressBar>,
    totals: ProgressBar,
}

impl Bars {
    fn new(LiveProgress { criteria, .. }: &LiveProgress) -> Self {
        let width = criteria.iter().map(|criterion| criterion.name.chars().count()).max().unwrap_or(0);
        let bar = |name: &str| {
            let style = console::bar_style("{prefix} {bar:30.green/dim} {msg}");
            BARS.add(ProgressBar::new(1).with_style(style).with_prefix(format!("{:width$}", printable(name))))
        };
        let criteria = criteria.iter().map(|criterion| bar(&criterion.name)).collect();
        let totals = BARS.add(ProgressBar::no_length().with_style(console::bar_style("{msg}")));
        // Updates that come too fast are not drawn, so the last one must be drawn later.
        totals.enable_steady_tick(REDRAW_TIME);
        Bars { criteria, totals }
    }

    fn draw(&self, progress: &LiveProgress) {
        for (bar, criterion) in self.criteria.iter().zip(&progress.criteria) {
            let covered = criterion.covered;
            let Some(total) = criterion.total.map(|total| total.max(covered)) else {
                bar.set_message(format!("   ?  {} of an unknown number", grouped(covered)));
                continue;
            };
            bar.set_length(total.max(1) as u64);
            bar.set_position(covered as u64);
            bar.set_message(format!(
                "{:>3}%  {} of {}",
                100 * covered / total.max(1),
                grouped(covered),
                grouped(total)
            ));
        }
        let (events, tests) = (counted(progress.events, "event"), counted(progress.tests, "test"));
        self.totals.set_message(format!("{events}, {tests}, {} failed", grouped(progress.failed)));
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.criteria.iter().chain([&self.totals]).for_each(ProgressBar::finish_and_clear);
    }
}
