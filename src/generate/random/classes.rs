//! The weighted classes of steps that a walk chooses between.

use super::profile::Profile;
use crate::base::Set;
use crate::base::budget::Budget;
use crate::engines::sat::paths;
use crate::model::EdgeId;
use crate::model::behaviours::{Behaviours, Split};
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::Semantics;

/// Classes that share a weight: a walk picks a group, and then one of its classes that has a step.
pub struct Group {
    pub weight: f64,
    pub classes: Vec<Class>,
}

pub struct Class {
    pub input: Option<ActionId>,
    pub weight: f64,
    pub members: Members,
}

/// Which of the steps with the class's input belong to it.
pub enum Members {
    /// All of them, which are few enough to list.
    Listed,
    All,
    /// Those along the behaviour at this position.
    Behaviour(usize),
    Where(Expr),
}

/// The inputs, or the lack of one, that have an edge with too many values to list.
fn wide_inputs(semantics: &Semantics) -> Set<Option<ActionId>> {
    semantics.sampled_edges().map(|edge| semantics.model.edges[edge].input).collect()
}

/// Evenly drawn wide values would nearly always take an edge's error branch, so its behaviours stand in for classes.
pub fn wide_behaviours(semantics: &Semantics, budget: &Budget) -> Behaviours {
    let (model, wide) = (&semantics.model, wide_inputs(semantics));
    let edges: Vec<EdgeId> =
        model.edges.iter_enumerated().filter(|(_, edge)| wide.contains(&edge.input)).map(|(id, _)| id).collect();
    // Past the limit on behaviours, each input is one class.
    paths::behaviours(model, &edges, &[Split::Paths], budget).unwrap_or_default()
}

/// The group of the steps without an input, and the groups of the others.
pub fn groups(semantics: &Semantics, profile: &Profile) -> (Group, Vec<Group>) {
    let wide = wide_inputs(semantics);
    let classes = |input: Option<ActionId>| {
        let mut classes = written_classes(profile, input);
        if classes.is_empty() {
            let members = if wide.contains(&input) { behaviours(semantics, input) } else { vec![Members::Listed] };
            classes.extend(members.into_iter().map(|members| Class { input, weight: 1.0, members }));
        }
        classes
    };

    let mut groups = Vec::new();
    let actions = semantics.model.program().actions.iter_enumerated();
    for (input, _) in actions.filter(|(_, action)| action.direction == Direction::Input) {
        let classes = classes(Some(input));
        if profile.weights.is_empty() {
            groups.extend(classes.into_iter().map(|class| Group { weight: class.weight, classes: vec![class] }));
        } else {
            groups.push(Group { weight: profile.weights.get(&input).copied().unwrap_or(1.0), classes });
        }
    }
    (Group { weight: 1.0, classes: classes(None) }, groups)
}

fn written_classes(profile: &Profile, input: Option<ActionId>) -> Vec<Class> {
    let own = profile.classes.iter().filter(|class| Some(class.input) == input);
    let members = |when: &Option<Expr>| when.clone().map_or(Members::All, Members::Where);
    own.map(|class| Class { input, weight: class.weight, members: members(&class.when) }).collect()
}

fn behaviours(semantics: &Semantics, input: Option<ActionId>) -> Vec<Members> {
    let all = &semantics.behaviours.all;
    let own = (0..all.len()).filter(|&position| semantics.model.edges[all[position].edge].input == input);
    if all.is_empty() { vec![Members::All] } else { own.map(Members::Behaviour).collect() }
}
