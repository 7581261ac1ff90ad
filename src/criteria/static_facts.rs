//! A static over-approximation of the facts that any step of the model can have.

use std::collections::BTreeSet;

use super::facts::{Fact, Facts, Predicate};
use super::vocabulary::Vocabulary;
use crate::base::{Map, limits, reachable};
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::code::ExprKind;
use crate::model::lang::program::{CellId, Role, TagId};
use crate::model::{Edge, EdgeId, Model};
use crate::semantics::effects::{Detail, Effect};

const MAX_EFFECTS: usize = 4 * limits::TOKENS;

/// Like the functions below, this gives `None` if there are too many facts to list.
pub fn possible_facts(vocabulary: &Vocabulary, detail: Detail) -> Option<Facts> {
    let model = &*vocabulary.model;
    let mut effects: Vec<Effect> = model.edges.iter_enumerated().map(|(edge, _)| Effect::Edge(edge)).collect();
    effects.extend(model.program().actions.iter_enumerated().map(|(action, _)| Effect::Action(action)));
    effects.extend((0..model.program().tags.len()).map(|tag| Effect::Tag(TagId::from(tag))));
    if detail.data_flow {
        add_accesses(model, &mut effects)?;
        add_passes(model, &mut effects)?;
    }
    if detail.affects {
        add_affects(model, &mut effects)?;
    }

    let mut facts =
        Vec::from([Predicate::Begins, Predicate::Deadlock, Predicate::Quiet].map(|own| Fact::new(own, &[])));
    for effect in effects {
        vocabulary.translate(effect, &mut facts);
    }
    facts.extend(model.visible_edges().flat_map(|(edge, _)| vocabulary.behaviour_facts(edge)).map(|(fact, _)| fact));
    facts.extend(vocabulary.branch_facts());
    facts.extend((0..model.locations.len()).map(|location| Fact::new(Predicate::At, &[location as i64])));
    for (&variable, numbers) in &vocabulary.small_variables {
        facts.extend(numbers.values().map(|&number| Fact::new(Predicate::Has, &[variable, number])));
    }
    Some(Facts::new(facts, Vec::new()))
}

fn has_room(effects: &[Effect]) -> Option<()> {
    (effects.len() <= MAX_EFFECTS).then_some(())
}

fn variables(model: &Model, cells: impl IntoIterator<Item = CellId>) -> impl Iterator<Item = CellId> {
    cells.into_iter().filter(|&cell| model.cells()[cell].role == Role::Variable)
}

fn add_accesses(model: &Model, effects: &mut Vec<Effect>) -> Option<()> {
    for (edge, _) in model.edges.iter_enumerated() {
        let Accesses { reads, writes } = model.accesses(edge);
        effects.extend(variables(model, reads).map(|cell| Effect::Use(cell, edge)));
        effects.extend(variables(model, writes).map(|cell| Effect::Def(cell, edge)));
        has_room(effects)?;
    }
    Some(())
}

/// `effects` must already hold the definitions.
fn add_passes(model: &Model, effects: &mut Vec<Effect>) -> Option<()> {
    let mut synchronised_writers: Map<CellId, Vec<EdgeId>> = Map::default();
    for effect in effects.iter() {
        if let Effect::Def(cell, writer) = *effect
            && model.edges[writer].sync.is_some()
        {
            synchronised_writers.entry(cell).or_default().push(writer);
        }
    }

    for (reader, edge) in model.edges.iter_enumerated().filter(|(_, edge)| edge.receives()) {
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
    let mut sources = Sources::default();
    let mut size = 0;
    let mut note = |node: Node| {
        let Node::Expr(expr) = node else { return };
        let ExprKind::Assign(place, value) = &expr.kind else { return };
        let targets = place.candidates(model.cells());
        let reads = Accesses::of([Node::Expr(value)], model.cells()).reads;
        size += targets.len() * reads.len();
        if size <= limits::TOKENS {
            for target in targets {
                sources.entry(target).or_default().extend(&reads);
            }
        }
    };
    for code in edge.code() {
        code.walk(&mut note);
    }
    (size <= limits::TOKENS).then_some(sources)
}

fn add_affects(model: &Model, effects: &mut Vec<Effect>) -> Option<()> {
    let all_sources: Vec<Sources> = model.edges.iter().map(|edge| sources(model, edge)).collect::<Option<_>>()?;
    let assigning = || model.edges.iter_enumerated().zip(&all_sources).filter(|(_, sources)| !sources.is_empty());
    let synchronised: Vec<_> = assigning().filter(|((_, edge), _)| edge.sync.is_some()).collect();

    for ((id, edge), own) in assigning() {
        let partners = synchronised.iter().filter(|((_, first), _)| can_run_before(model, first, edge));
        let in_step: Vec<&Sources> = partners.map(|&(_, sources)| sources).chain([own]).collect();
        for target in variables(model, own.keys().copied()) {
            // A value may also come through the other assignments of the same step.
            let sources_of = |cell| in_step.iter().filter_map(move |sources| sources.get(&cell)).flatten().copied();
            let origins = variables(model, reachable(own[&target].iter().copied(), sources_of));
            effects.extend(origins.map(|origin| Effect::Affects(origin, target, id)));
            has_room(effects)?;
        }
    }
    Some(())
}
