//! The model that a random program lowers to, against an interpreter of its streams.

mod programs;
mod streams;

use rand::Rng;

use self::programs::{INPUTS, Node};
use self::streams::{Streams, Value};
use crate::api::options::Options;
use crate::base::{Random, Set};
use crate::criteria::replay::{Path, Replayer};
use crate::engines::portfolio::Engine;
use crate::model::{EdgeId, Model};
use crate::semantics::step::Part;
use crate::testing::{cases, coverage_of};

const ATTEMPTED_STEPS: usize = 8;

#[derive(Debug, Default)]
struct Compared {
    outputs: usize,
    refused_steps: usize,
    broken_properties: usize,
}

/// The hidden step that chooses nil, if the model has one.
fn any_nil(model: &Model, random: &mut Random) -> Path {
    let mut choose = |edge| {
        let small = model.bound_types(edge).into_iter().map(|ty| ty.bounds());
        let values = small.map(|bounds| random.random_range(bounds.low.max(-3)..=bounds.high.min(3))).collect();
        [Part::new(edge, values)].into()
    };
    model.edges.iter_enumerated().filter(|(_, edge)| edge.hidden).map(|(id, _)| choose(id)).collect()
}

fn compare_a_run(nodes: &[Node], replayer: &mut Replayer, random: &mut Random, compared: &mut Compared) {
    let (mut streams, mut path) = (Streams::new(nodes), any_nil(&replayer.semantics.model, random));
    let (mut broken, mut perhaps_broken) = (Set::default(), Set::default());
    for _ in 0..ATTEMPTED_STEPS {
        let types = nodes.last().unwrap().types[..INPUTS].iter();
        let inputs: Vec<Value> =
            types.map(|ty| ty.scalars().into_iter().map(|scalar| Some(scalar.value(random))).collect()).collect();
        println!("{inputs:?}");
        path.push([Part::new(EdgeId(0), inputs.iter().flatten().flatten().copied().collect())].into());
        streams.inputs.push(inputs);

        let (outputs, conditions) = streams.last_step();
        if conditions.are_vague {
            return;
        }
        let Some(replay) = replayer.replay(&path).unwrap() else {
            assert!(conditions.assertions.iter().any(|&holds| holds != Some(1)), "the model lacks a step");
            compared.refused_steps += 1;
            path.pop();
            streams.inputs.pop();
            continue;
        };
        assert!(!conditions.assertions.contains(&Some(0)), "the model has a step that breaks an assertion");

        let emitted = &replay.steps.last().unwrap().messages[1].arguments;
        let where_known = Vec::from_iter(outputs.iter().zip(emitted).map(|(known, &value)| known.and(Some(value))));
        assert_eq!(where_known, outputs);
        compared.outputs += outputs.iter().flatten().count();

        for (instance, holds) in conditions.properties {
            broken.extend((holds == Some(0)).then(|| instance.clone()));
            perhaps_broken.extend((holds != Some(1)).then_some(instance));
        }
        let covered: Set<_> = replay.items.iter().map(|&(item, _)| item).collect();
        assert!((broken.len()..=perhaps_broken.len()).contains(&covered.len()), "{} are broken", covered.len());
        compared.broken_properties += broken.len();
    }
}

#[test]
fn the_model_has_the_steps_and_the_verdicts_of_the_streams() {
    let (options, mut compared) = (Options { engine: Engine::Explicit, ..Options::default() }, Compared::default());
    for mut random in cases(60) {
        let nodes = programs::program(&mut random);
        let coverage = coverage_of("random.lus", &programs::text(&nodes, &mut random), "queries", &options);
        let mut replayer = Replayer::new(coverage.semantics(), coverage.observer()).unwrap();
        for _ in 0..3 {
            compare_a_run(&nodes, &mut replayer, &mut random, &mut compared);
        }
    }
    println!("{compared:?}");
    assert!(compared.outputs > 0 && compared.refused_steps > 0 && compared.broken_properties > 0);
}
