//! `--only` and `--exclude`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use wildmatch::WildMatch;

use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, suggest};

/// How many arguments are kept as candidates for "did you mean".
const MAX_SUGGESTION_CANDIDATES: usize = 100_000;

/// Patterns over items' arguments. Only `*` and `?` are special, because names are full of brackets.
///
/// Some items are discovered only during a search, so clones share a record of which patterns have matched.
#[derive(Clone, Default)]
pub struct Filter(Arc<Patterns>);

#[derive(Default)]
struct Patterns {
    only: Vec<Pattern>,
    exclude: Vec<Pattern>,
    /// Arguments whose items are always dropped. It is no error if these match nothing.
    hidden: Vec<WildMatch>,
    /// The arguments that were met while some pattern had matched nothing.
    candidates: Mutex<OrderedSet<String>>,
}

struct Pattern {
    text: String,
    glob: WildMatch,
    has_matched: AtomicBool,
}

impl Pattern {
    fn matches(&self, arguments: &[String]) -> bool {
        let matches = arguments.iter().any(|argument| self.glob.matches(argument));
        if matches && !self.has_matched.load(Relaxed) {
            self.has_matched.store(true, Relaxed);
        }
        matches
    }
}

impl Filter {
    pub fn new(only: &[String], exclude: &[String]) -> Self {
        Filter::hiding(&[], only, exclude)
    }

    /// A filter that also drops the items with an argument among `hidden`.
    pub fn hiding(hidden: &[String], only: &[String], exclude: &[String]) -> Self {
        let pattern =
            |text: &String| Pattern { text: text.clone(), glob: WildMatch::new(text), has_matched: false.into() };
        Filter(Arc::new(Patterns {
            only: only.iter().map(pattern).collect(),
            exclude: exclude.iter().map(pattern).collect(),
            hidden: hidden.iter().map(|name| WildMatch::new(name)).collect(),
            candidates: Mutex::default(),
        }))
    }

    /// Like `keeps`, but `arguments` are formatted only if there are patterns.
    pub fn keeps_lazily(&self, arguments: impl FnOnce() -> Vec<String>) -> bool {
        let Patterns { only, exclude, hidden, .. } = &*self.0;
        (only.is_empty() && exclude.is_empty() && hidden.is_empty()) || self.keeps(&arguments())
    }

    pub fn keeps(&self, arguments: &[String]) -> bool {
        let Patterns { only, exclude, hidden, candidates } = &*self.0;
        if hidden.iter().any(|name| arguments.iter().any(|argument| name.matches(argument))) {
            return false;
        }
        // Every pattern is tried, so that each learns whether it matches.
        let matching = |patterns: &[Pattern]| patterns.iter().filter(|pattern| pattern.matches(arguments)).count();
        let (wanted, unwanted) = (matching(only), matching(exclude));
        if self.first_unmatched().is_some() {
            let mut candidates = candidates.lock().expect("no holder panics");
            let room = MAX_SUGGESTION_CANDIDATES - candidates.len();
            candidates.extend(arguments.iter().take(room).cloned());
        }
        (only.is_empty() || wanted > 0) && unwanted == 0
    }

    /// The first pattern that has matched nothing, after the name of its option.
    fn first_unmatched(&self) -> Option<(&'static str, &str)> {
        [("--only", &self.0.only), ("--exclude", &self.0.exclude)].into_iter().find_map(|(option, patterns)| {
            Some((option, patterns.iter().find(|pattern| !pattern.has_matched.load(Relaxed))?.text.as_str()))
        })
    }

    /// Fails if a pattern has matched nothing so far, since a typo in one would change what a gate asks for.
    pub fn refuse_unmatched(&self, has_seen_all: bool) -> Result<()> {
        let Some((option, pattern)) = self.first_unmatched() else { return Ok(()) };
        let mut candidates = self.0.candidates.lock().expect("no holder panics");
        // Threads meet them in any order.
        candidates.sort_unstable();
        let items = if has_seen_all { "no item" } else { "no item that the search reached" };
        Err(Error::usage(format!("{items} has an argument that matches `{option} {pattern}`"))
            .maybe_help(suggest::hint(pattern, candidates.iter().map(String::as_str)))
            .help("a pattern matches a whole name, such as `pay` or `Worker(0).*`"))
    }
}
