//! `--only` and `--exclude`.

use wildmatch::WildMatch;

/// Patterns over items' arguments. Only `*` and `?` are special, as names are full of brackets.
#[derive(Default)]
pub struct Filter {
    only: Vec<WildMatch>,
    exclude: Vec<WildMatch>,
}

impl Filter {
    pub fn new(only: &[String], exclude: &[String]) -> Self {
        let compile = |patterns: &[String]| patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
        Filter { only: compile(only), exclude: compile(exclude) }
    }

    /// Like `keeps`, but `arguments` are spelt only if there are patterns.
    pub fn keeps_spelt(&self, arguments: impl FnOnce() -> Vec<String>) -> bool {
        (self.only.is_empty() && self.exclude.is_empty()) || self.keeps(&arguments())
    }

    pub fn keeps(&self, arguments: &[String]) -> bool {
        let matches =
            |patterns: &[WildMatch]| patterns.iter().any(|pattern| arguments.iter().any(|text| pattern.matches(text)));
        (self.only.is_empty() || matches(&self.only)) && !matches(&self.exclude)
    }
}
