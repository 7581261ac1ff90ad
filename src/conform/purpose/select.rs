//! Builds the product of the model with a purpose, and picks from it what leads to the purpose: all of it, or one
//! choice for the tester in each state. A postamble is picked in the same way, with the initial state as its goal.

use super::case::{Standing, TestCase};
use super::product::{Product, UntilVerdict};
use super::routes::Routes;
pub use super::routes::Shape;
use super::view::View;
use super::window::Window;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{Map, limits};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::Runs;
use crate::engines::search::sequential::START;
use crate::engines::symbolic;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::{self, Step};

/// Up to this many transitions are explored before any choice is made, so that small models get the best one.
const FIRST_TRANSITIONS: usize = 2_000;
/// How often the product is built again with more hints, while it has no way to its goal.
const MOST_RETRIES: usize = 4;
/// As a last resort, the timer's range is divided into at most so many equal parts.
const GRID_PARTS: i64 = 32;
/// From so many states, the solver looks for the wide arguments that lead back.
const MOST_SOLVED_RETURNS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    Purpose,
    PurposeAndHome,
    Home,
}

pub struct Request<'r> {
    pub name: &'r str,
    pub aim: Aim,
    pub shape: Shape,
    /// A path to the purpose, with times if the model has clocks. The product is first explored along it, because in a
    /// large model a breadth-first search might never get so deep.
    pub witness: &'r [Step],
    /// Whether the tester listens until silence before each input but the first.
    pub hears_out: bool,
}

pub struct Selection {
    /// `None` if no way to the goal was found.
    pub case: Option<TestCase>,
    /// Whether the test case fails all that the model forbids on its way.
    pub is_exact: bool,
    /// Whether the product was explored far enough to show that no `inconclusive` could have gone on.
    pub is_settled: bool,
    /// Whether some input was left out because it was not safe.
    pub has_withheld: bool,
    /// The limit of the budget that kept it from being settled, if one did.
    pub cut: Option<Cut>,
}

/// A test case that begins at the runs `start`. The one criterion of the view's observer is the purpose.
pub fn synthesize(view: &mut View, start: &Runs, request: &Request, budget: &Budget) -> Result<Selection> {
    hint_at_delays(view, request.witness);
    let mut selection = select(view, start, request, budget)?;
    for _ in 0..MOST_RETRIES {
        if selection.case.is_some() || selection.cut.is_some() || !add_hints(view) {
            break;
        }
        selection = select(view, start, request, budget)?;
    }
    Ok(selection)
}

/// Lets each input wait as long as it does in the `witness`, which may be for a reason that shows only later.
fn hint_at_delays(view: &mut View, witness: &[Step]) {
    let mut last = Time::default();
    for step in witness.iter().filter(|step| !step.messages.is_empty()) {
        let Some(time) = step.timing.at else { return };
        let delay = Time((time.0 - last.0) % view.patience.0);
        view.hints.delays.extend(step::input(&view.semantics.model, &step.choice).map(|own| (Some(own.action), delay)));
        last = time;
    }
}

/// Gives the tester more to try, and tells whether there was any.
fn add_hints(view: &mut View) -> bool {
    let (before, is_timed, patience) = (view.hints.clone(), view.is_timed(), view.patience.0);
    let hints = &mut view.hints;
    hints.solves = view.semantics.sampled_edges().next().is_some();
    hints.cuts.extend(&view.wishes.cuts);
    hints.conditions.extend(&view.wishes.conditions);
    if *hints == before && is_timed {
        let step = (patience / Time::TICKS_PER_UNIT + GRID_PARTS - 1) / GRID_PARTS * Time::TICKS_PER_UNIT;
        for time in (0..=patience / step).map(|count| Time(count * step)) {
            hints.delays.insert((None, time));
            hints.cuts.insert(Window::at(time));
        }
    }
    *hints != before
}

fn select(view: &mut View, start: &Runs, request: &Request, budget: &Budget) -> Result<Selection> {
    let home = (request.aim != Aim::Purpose).then(|| view.home()).transpose()?;
    let system = UntilVerdict { view, home, hears_out: request.hears_out };
    let (first, standing) = match request.aim {
        Aim::Home => (system.returning(start.clone(), true), Standing::Provisional(Verdict::Pass)),
        _ => (system.pursuing(start.clone(), true), Standing::Open),
    };
    let mut product = Product::new(system, first, budget);
    if request.aim == Aim::Home {
        hint_at_ways_home(&mut product, &[START], budget);
    }
    product.follow(request.witness)?;
    let mut is_settled = grow(&mut product, &[START], request.shape)?;

    let routes = Routes::new(&product, request.shape);
    let (has_case, mut returns) = (routes.leads_on(START), Map::default());
    if has_case && request.aim == Aim::PurposeAndHome {
        let ends = routes.ends();
        returns.extend(ends.iter().filter_map(|&end| Some((end, product.add_return(end)?))));
        let firsts = Vec::from_iter(ends.iter().filter_map(|end| returns.get(end)).copied());
        hint_at_ways_home(&mut product, &firsts, budget);
        is_settled &= grow(&mut product, &firsts, Shape::Controllable)?;
    }

    let (case, is_exact) = Routes::new(&product, request.shape).case(request.name, standing, &returns);
    let cut = product.cut().filter(|_| !is_settled);
    Ok(Selection {
        case: has_case.then_some(case),
        is_exact,
        is_settled,
        has_withheld: product.system.view.has_withheld,
        cut,
    })
}

/// The way back seldom has one of the sampled values as its argument.
fn hint_at_ways_home(product: &mut Product, firsts: &[usize], budget: &Budget) {
    let semantics = product.system.view.semantics;
    if semantics.sampled_edges().next().is_none() {
        return;
    }
    let runs = firsts.iter().filter_map(|&node| product.node(node).runs()).flat_map(Runs::iter);
    let states = runs.filter(|run| run.store.cells.is_empty()).map(|run| &run.state).take(MOST_SOLVED_RETURNS);
    let ways = states.filter_map(|state| symbolic::path_to_state(semantics, state, &semantics.initial_state(), budget));
    let inputs = Vec::from_iter(ways.flatten().filter_map(|choice| step::input(&semantics.model, &choice)));
    product.system.view.hints.inputs.extend(inputs);
}

/// Grows the product from `starts` as far as a test case of this `shape` needs, and tells whether that was all explored.
/// A controllable one needs more only where it would give up.
fn grow(product: &mut Product, starts: &[usize], shape: Shape) -> Result<bool> {
    let before = product.arc_count();
    if shape == Shape::Complete {
        return product.grow(starts, limits::TEST_GRAPH_TRANSITIONS);
    }
    product.grow(starts, before + FIRST_TRANSITIONS)?;
    loop {
        let dead_ends = Routes::new(product, shape).dead_ends(starts);
        let known = product.arc_count();
        let is_whole = product.grow(&dead_ends, (2 * known).min(before + limits::TEST_CASE_TRANSITIONS))?;
        if product.arc_count() == known {
            return Ok(is_whole);
        }
    }
}
