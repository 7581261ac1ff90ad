//! Finds an event that a branch of a written test case accepts, though the model forbids it.

use super::{Auditor, Flaw, Meanings, Visit, meaning};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{Set, grouped, limits};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::case::{Argument, Event, Label, Template};
use crate::conform::purpose::formula::Variable;
use crate::conform::purpose::view::{Closed, Move};
use crate::conform::purpose::window::Window;
use crate::conform::purpose::written::Branch;
use crate::engines::animation::Animator;
use crate::model::Model;
use crate::semantics::step::{Message, Values};
use crate::semantics::symbolic::Term;

/// So many of the solver's answers may be no values, because a list or a set in them is not laid out as it should be.
const MAX_NON_CANONICAL: usize = 256;

/// A branch at some moments, throughout which the same other branches and the same events of the model stand beside it.
struct Question<'q> {
    branch: &'q Branch,
    /// The labels of the branches that come first.
    earlier: Vec<&'q Label>,
    allowed: Vec<&'q Label>,
}

impl Auditor<'_> {
    /// `excuses_silence` says that the model forbids it, but that the system is not to blame.
    pub(super) fn report_lax_branches(
        &mut self,
        visit: &Visit,
        closed: &Closed,
        listening: Window,
        allowed: &[Move],
        excuses_silence: bool,
    ) -> Result<()> {
        let states = &self.written.states;
        let written = &states[visit.state];
        for branch in written.branches.iter().filter(|own| !own.label.is_input() && !states[own.target].fails()) {
            let target = &states[branch.target];
            let gives_up = target.branches.is_empty()
                && (target.standing == visit.standing || target.standing.verdict() == Some(Verdict::Inconclusive));
            if branch.label.is_quiet() && excuses_silence && gives_up {
                continue;
            }

            let action = |label: &Label| label.template().map(|template| template.action);
            let allowed =
                Vec::from_iter(allowed.iter().map(|own| &own.label).filter(|own| action(own) == action(&branch.label)));
            let earlier = written.branches_like(&branch.label).take_while(|own| !std::ptr::eq(*own, branch));
            let earlier = Vec::from_iter(earlier.map(|own| &own.label));
            let reached =
                if branch.label.is_quiet() { Some(branch.label.window) } else { branch.label.window.meet(listening) };
            let cuts = || allowed.iter().chain(&earlier).map(|label| label.window);

            for window in reached.into_iter().flat_map(|reached| reached.cut_by(cuts())) {
                let [earlier, allowed] = [&earlier, &allowed]
                    .map(|all| all.iter().copied().filter(|own| own.window.includes(window)).collect());
                if let Some(event) = self.forbidden_event(visit, closed, &Question { branch, earlier, allowed })? {
                    let event = Label::new(event, window).format(self.model);
                    self.report(Flaw::Lax, visit.state, event, "is accepted, but the model forbids it", &branch.span);
                }
            }
        }
        Ok(())
    }

    fn forbidden_event(&mut self, visit: &Visit, closed: &Closed, question: &Question) -> Result<Option<Event>> {
        let Question { branch, earlier, allowed } = question;
        let has_conditions =
            earlier.iter().chain(allowed).chain([&&branch.label]).any(|label| label.condition.is_some());
        let is_listed = allowed.iter().flat_map(|label| label.arguments()).all(|argument| argument.value().is_some());
        let arguments = match branch.label.template() {
            _ if has_conditions || !is_listed => self.solve_for_arguments(visit, closed, question)?,
            Some(template) => try_arguments(self.model, template, question)?,
            None => allowed.is_empty().then(Values::new),
        };
        Ok(arguments.map(|arguments| match branch.label.template() {
            Some(template) => Event::Output(Template::of(&Message { action: template.action, arguments })),
            None => Event::Quiet(Box::default()),
        }))
    }

    fn solve_for_arguments(&mut self, visit: &Visit, closed: &Closed, question: &Question) -> Result<Option<Values>> {
        let (program, known) = (self.model.program(), self.view.knowledge(closed));
        let parameters =
            question.branch.label.template().map_or(&[][..], |own| &program.actions[own.action].parameters);
        let animator = self.view.animator();
        let arguments = Vec::from_iter(parameters.iter().map(|&cell| animator.any_argument(cell)));
        let shown = Vec::from_iter(arguments.iter().copied().map(Some));

        let mut conditions = vec![known, condition_to_take(animator, &question.branch.label, &shown, &visit.meanings)];
        for label in &question.earlier {
            let takes = condition_to_take(animator, label, &shown, &visit.meanings);
            conditions.push(animator.terms.not(takes));
        }
        for label in &question.allowed {
            let is_allowed = fits(animator, label, &shown, &|animator, variable| animator.variable(variable.0));
            conditions.push(animator.terms.not(is_allowed));
        }

        for _ in 0..MAX_NON_CANONICAL {
            let Some(solution) = animator.solve(&conditions)? else { return Ok(None) };
            let mut solution = animator.decider.simplify(&mut animator.terms, &conditions, &arguments, solution);
            let values: Values = arguments.iter().map(|&argument| solution.value(&animator.terms, argument)).collect();
            if program.is_canonical(parameters, &values) {
                return Ok(Some(values));
            }
            let is_the_same = solution.as_condition(&mut animator.terms, &arguments);
            conditions.push(animator.terms.not(is_the_same));
        }
        Err(too_open(question.branch, MAX_NON_CANONICAL))
    }
}

/// The condition under which an event with the arguments `shown` fits the written `label`.
pub(super) fn condition_to_take(
    animator: &mut Animator,
    label: &Label,
    shown: &[Option<Term>],
    meanings: &Meanings,
) -> Term {
    fits(animator, label, shown, &|animator, variable| meaning(meanings, variable).term(animator))
}

/// `earlier` gives the term for a variable that `label` does not bind. An argument that is `None` may fit any value.
fn fits(
    animator: &mut Animator,
    label: &Label,
    shown: &[Option<Term>],
    earlier: &dyn Fn(&mut Animator, Variable) -> Term,
) -> Term {
    let pairs = || label.arguments().iter().zip(shown).filter_map(|(own, shown)| Some((own, (*shown)?)));
    let mut parts = Vec::from_iter(pairs().filter_map(|(own, shown)| Some(animator.terms.equals(shown, own.value()?))));
    if let Some(condition) = &label.condition {
        let value = condition.term_with(animator, &|animator, variable| {
            let bound = pairs().find(|(own, _)| **own == Argument::Bound(variable));
            bound.map_or_else(|| earlier(animator, variable), |(_, shown)| shown)
        });
        let fails = animator.terms.equals(value, 0);
        parts.push(animator.terms.not(fails));
    }
    animator.terms.all(parts)
}

/// Where the model's outputs are listed and nothing has a condition, a few values of each argument stand for all.
fn try_arguments(model: &Model, template: &Template, question: &Question) -> Result<Option<Values>> {
    let representatives = |position| representative_values(model, template, position, question);
    let choices: Vec<Vec<i64>> = (0..template.arguments.len()).map(representatives).collect();
    let count = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let allowed = Set::from_iter(question.allowed.iter().filter_map(|label| label.template()).map(Template::values));

    let program = model.program();
    for number in 0..count.min(limits::PATTERN_VALUES) {
        let output = Message { action: template.action, arguments: combination(&choices, number) };
        let is_taken = question.earlier.iter().filter_map(|label| label.template()).any(|own| own.fits(&output));
        let exists = program.is_canonical(&program.actions[output.action].parameters, &output.arguments);
        if !is_taken && exists && !allowed.contains(&output.arguments) {
            return Ok(Some(output.arguments));
        }
    }
    if count > limits::PATTERN_VALUES { Err(too_open(question.branch, limits::PATTERN_VALUES)) } else { Ok(None) }
}

fn too_open(branch: &Branch, limit: usize) -> Error {
    let message = format!("this output leaves more than {} cases open, which is the limit", grouped(limit));
    Error::at(&branch.span, message).with_kind(ErrorKind::Limit)
}

/// The values to try for one argument. One that neither the model nor the test case mentions here is enough: with it an
/// output is forbidden, and it takes another branch only if every value does.
fn representative_values(model: &Model, template: &Template, position: usize, question: &Question) -> Vec<i64> {
    if let Some(known) = template.arguments[position].value() {
        return vec![known];
    }
    let labels = question.allowed.iter().chain(&question.earlier);
    let mentioned: Set<i64> = labels.filter_map(|label| label.arguments()[position].value()).collect();

    let ty = &model.cells()[model.program().actions[template.action].parameters[position]].ty;
    let values = || (0..ty.count()).map(|number| ty.nth(number));
    values().find(|value| !mentioned.contains(value)).map_or_else(|| values().collect(), |fresh| vec![fresh])
}

/// The one with this `number` among all ways to take a value from each of `choices`.
fn combination(choices: &[Vec<i64>], mut number: usize) -> Values {
    let mut values = Values::from_elem(0, choices.len());
    for (value, choice) in values.iter_mut().zip(choices).rev() {
        *value = choice[number % choice.len()];
        number /= choice.len();
    }
    values
}
