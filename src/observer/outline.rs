//! Every fact that the model's text allows some step to have.

use std::collections::BTreeSet;

use super::facts::{Fact, Facts, Predicate};
use super::vocabulary::Vocabulary;
use crate::base::ids::numbered;
use crate::base::{Map, limits};
use crate::lang::analysis::{Accesses, Node};
use crate::lang::code::ExprKind;
use crate::lang::program::{CellId, Role, TagId};
use crate::model::{Edge, EdgeId, Model};
use crate::semantics::effects::{Detail, Effect};

/// `None` if there are too many to list.
pub fn possible_facts(vocabulary: &Vocabulary, detail: Detail) -> Option<Facts> {
    let model = &*vocabulary.model;
    let mut effects: Vec<Effect> = numbered(&model.edges).map(|(edge, _)| Effect::Edge(edge)).collect();
    effects.extend(numbered(&model.program().actions).map(|(action, _)| Effect::Action(action)));
    effects.extend((0..model.program().tags.len()).map(|tag| Effect::Tag(TagId::from(tag))));
    if detail.data_flow {
        data_flow(model, &mut effects)?;
    }
    if detail.affects {
        affects(model, &mut effects)?;
    }
    let mut facts = vec![Fact::new(Predicate::Begins, &[])];
    effects.into_iter().for_each(|effect| vocabulary.translate(effect, &mut facts));
    facts.extend(model.visible_edges().flat_map(|(edge, _)| vocabulary.ways(edge)).map(|(fact, _)| fact));
    facts.extend((0..model.locations.len()).map(|location| Fact::new(Predicate::At, &[location as i64])));
    for (variable, numbers) in &vocabulary.small_values {
        facts.extend(numbers.values().map(|&number| Fact::new(Predicate::Has, &[*variable, number])));
    }
    Some(Facts::new(facts, Vec::new()))
}

fn has_room<T>(list: &[T]) -> Option<()> {
    (list.len() <= 4 * limits::TOKENS).then_some(())
}

fn data_flow(model: &Model, effects: &mut Vec<Effect>) -> Option<()> {
    let is_variable = |cell: &&CellId| model.cells()[**cell].role == Role::Variable;
    let mut synchronised_writers: Map<CellId, Vec<EdgeId>> = Map::default();
    for (id, edge) in numbered(&model.edges) {
        let Accesses { reads, writes } = model.accesses(id);
        effects.extend(reads.iter().filter(is_variable).map(|&cell| Effect::Use(cell, id)));
        effects.extend(writes.iter().filter(is_variable).map(|&cell| Effect::Def(cell, id)));
        for &cell in writes.iter().filter(is_variable).filter(|_| edge.sync.is_some()) {
            synchronised_writers.entry(cell).or_default().push(id);
        }
        has_room(effects)?;
    }
    for (reader, edge) in numbered(&model.edges).filter(|(_, edge)| edge.receives()) {
        for cell in Accesses::of(edge.update.iter().map(Node::Stmt), model.cells()).reads {
            let writers = synchronised_writers.get(&cell).into_iter().flatten();
            let earlier = writers.filter(|&&writer| can_run_before(model, &model.edges[writer], edge));
            effects.extend(earlier.map(|&writer| Effect::Passes(cell, writer, reader)));
        }
        has_room(effects)?;
    }
    Some(())
}

/// Whether one step can run the update of `first` and then that of `receiver`.
fn can_run_before(model: &Model, first: &Edge, receiver: &Edge) -> bool {
    let (Some(ours), Some(theirs)) = (&first.sync, &receiver.sync) else { return false };
    let in_order =
        if ours.sends { first.process != receiver.process } else { ours.broadcast && first.process < receiver.process };
    let share_a_channel = || {
        let channels = theirs.channel.candidates(model.cells());
        ours.channel.candidates(model.cells()).iter().any(|channel| channels.binary_search(channel).is_ok())
    };
    in_order && !theirs.sends && share_a_channel()
}

/// For each cell that an edge assigns, the cells that it reads to do so.
type Sources = Map<CellId, BTreeSet<CellId>>;

fn sources(model: &Model, edge: &Edge) -> Option<Sources> {
    let (mut sources, mut size) = (Sources::default(), 0);
    let mut note = |node: Node| {
        if let Node::Expr(expr) = node
            && let ExprKind::Assign(place, value) = &expr.kind
        {
            let (targets, reads) =
                (place.candidates(model.cells()), Accesses::of([Node::Expr(value)], model.cells()).reads);
            size += targets.len() * reads.len();
            for target in targets.into_iter().filter(|_| size <= limits::TOKENS) {
                sources.entry(target).or_default().extend(&reads);
            }
        }
    };
    edge.code().for_each(|node| node.walk(&mut note));
    (size <= limits::TOKENS).then_some(sources)
}

fn affects(model: &Model, effects: &mut Vec<Effect>) -> Option<()> {
    let is_variable = |cell: &CellId| model.cells()[*cell].role == Role::Variable;
    let all_sources: Vec<Sources> = model.edges.iter().map(|edge| sources(model, edge)).collect::<Option<_>>()?;
    let synchronised: Vec<_> = model
        .edges
        .iter()
        .zip(&all_sources)
        .filter(|(edge, sources)| edge.sync.is_some() && !sources.is_empty())
        .collect();
    for ((id, edge), own) in numbered(&model.edges).zip(&all_sources).filter(|(_, own)| !own.is_empty()) {
        let partners = synchronised.iter().filter(|(first, _)| can_run_before(model, first, edge));
        let in_step: Vec<&Sources> = partners.map(|&(_, sources)| sources).chain([own]).collect();
        for (&target, direct) in own.iter().filter(|(target, _)| is_variable(target)) {
            let mut origins = direct.clone();
            let mut unexpanded: Vec<CellId> = direct.iter().copied().collect();
            while let Some(cell) = unexpanded.pop() {
                let earlier = in_step.iter().filter_map(|sources| sources.get(&cell)).flatten();
                unexpanded.extend(earlier.filter(|&&source| origins.insert(source)));
            }
            effects.extend(origins.into_iter().filter(is_variable).map(|origin| Effect::Affects(origin, target, id)));
            has_room(effects)?;
        }
    }
    Some(())
}
