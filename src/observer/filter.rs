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

    pub fn keeps_all(&self) -> bool {
        self.only.is_empty() && self.exclude.is_empty()
    }

    pub fn keeps(&self, arguments: &[String]) -> bool {
        let matches =
            |patterns: &[WildMatch]| patterns.iter().any(|pattern| arguments.iter().any(|text| pattern.matches(text)));
        (self.only.is_empty() || matches(&self.only)) && !matches(&self.exclude)
    }
}
