//! Says why a suite has no step, and what to do next.

use super::coverage::Coverage;
use super::result::{Report, Status};

/// `follows_earlier_tests` tells whether the suite was to add to some.
pub(super) fn why_no_step(coverage: &Coverage, report: &Report, follows_earlier_tests: bool) -> String {
    let count = |status| report.criteria.iter().map(|criterion| criterion.count(status)).sum::<usize>();
    let (reason, next_step) = if count(Status::Unknown) > 0 {
        ("no way to an item was found within the limits", "raise `--time-limit`, or narrow the model's ranges")
    } else if count(Status::Uncovered) > 0 && coverage.options.preamble.is_some() {
        ("no item can be reached after the preamble", "shorten the preamble, or leave it out")
    } else if count(Status::Uncovered) > 0 {
        ("a limit was reached before a test was built", "raise `--time-limit` or `--memory-limit`")
    } else if count(Status::Covered) > 0 && follows_earlier_tests {
        (
            "the earlier tests cover all that is feasible",
            "ask for more with a stronger criterion, such as `-c edge-pairs`",
        )
    } else if count(Status::Covered) > 0 {
        ("all that is feasible is covered before the first step", "`obscov check` says why edges cannot be taken")
    } else if count(Status::Infeasible) > 0 && coverage.model().syntax.iter().any(|own| own.template.is_equational) {
        (
            "every item is infeasible",
            "for `queries`, each property is proved; assertions that allow no step would prove any, and `obscov check` \
             then calls `cycle` dead",
        )
    } else if count(Status::Infeasible) > 0 {
        ("every item is infeasible", advice_on_dead_edges(coverage))
    } else if coverage.model().visible_edges().next().is_none() {
        ("the model has no edge", "add one, or check that this is the right file")
    } else {
        ("the criteria have no item in this model", "choose another with `-c`; `obscov criteria` lists them")
    };
    format!("the suite has no step because {reason}: {next_step}")
}

fn advice_on_dead_edges(coverage: &Coverage) -> &'static str {
    let model = coverage.model();
    let first_edges = model.processes.iter().flat_map(|process| &model.locations[process.initial].leaving);
    let waits_on_a_channel = first_edges.clone().any(|&edge| model.edges[edge].sync.is_some());
    if first_edges.count() == 0 {
        "no edge leaves the initial location, so check that it is the right one"
    } else if waits_on_a_channel && model.allows_open_channels {
        "`--system` opens a channel of the named processes to the outside, if the model has only one end of it"
    } else {
        "look at the guards of the first edges and the invariants of their targets; `obscov animate` steps through the model"
    }
}
