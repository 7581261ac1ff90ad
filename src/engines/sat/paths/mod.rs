//! Enumerates each edge's behaviours, which are the paths through its code, and the argument values at their
//! boundaries. Each edge is analysed on its own, from an arbitrary state.

mod explorer;
mod values;

use std::sync::Arc;

use self::explorer::Explorer;
pub use self::values::boundary_values;
use crate::base::Map;
use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::engines::sat::decider::Decider;
use crate::model::behaviours::{self, Behaviour, Behaviours, Split};
use crate::model::lang::program::DecisionId;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::Offers;

/// The behaviours of `edges` under each of `splits`.
pub fn behaviours(model: &Arc<Model>, edges: &[EdgeId], splits: &[Split], budget: &Budget) -> Result<Behaviours> {
    let mut found = Behaviours::default();
    for &edge in edges {
        found.add_decisions(model, edge, splits)?;
    }

    let semantics = Semantics::new(model.clone(), Detail::default(), found.clone().into(), Offers::new());
    let mut explorer = Explorer::new(&semantics, Decider::new(budget));
    for &edge in edges {
        let run = explorer.run(edge);
        for &split in splits {
            let paths = explorer.paths(&run, split).ok_or_else(|| behaviours::too_many_paths(model, edge))?;
            let mut uses = Map::default();
            for path in paths {
                let text = made_unique(describe(&found, &path.cases), &mut uses);
                found.all.push(Behaviour { edge, split, measured: explorer.measured(&path), cases: path.cases, text });
            }
        }
    }
    Ok(found)
}

/// Names a path by its conditions and the line of the last. An `else` that the next condition implies is left out.
fn describe(known: &Behaviours, cases: &[(DecisionId, u32)]) -> String {
    let mut texts = Vec::new();
    for (position, (id, case)) in cases.iter().enumerate() {
        let decision = &known.decisions[id];
        let case = &decision.cases[*case as usize];
        let alike = decision.cases.iter().filter(|other| (other.split, other.outcome) == (case.split, case.outcome));
        let is_implied = !case.outcome && position + 1 < cases.len() && alike.count() == 1;
        if !is_implied && !case.text.is_empty() {
            texts.push(case.text.as_str());
        }
    }

    let conditions = if texts.is_empty() { "always".to_owned() } else { texts.join(" && ") };
    let line = cases.last().map_or(0, |(id, _)| known.decisions[id].span.line());
    format!("{conditions} at line {line}")
}

/// Appends a number to a text that has been used before.
fn made_unique(text: String, uses: &mut Map<String, usize>) -> String {
    let count = uses.entry(text.clone()).or_default();
    *count += 1;
    if *count == 1 { text } else { format!("{text} #{count}") }
}
