//! Passes over checked code, which serve every file format alike.
//!
//! A pass that transforms takes a `Model` and gives one; clone the model first to keep the original. It may add
//! processes, locations and edges, but does not renumber them, so the reader's provenance still fits the result.
//! `abstraction` only analyses a model.

pub mod abstraction;
mod boundary;
mod open_channels;
mod refinement;
mod waiting;

pub use self::boundary::draw_boundary;
pub use self::refinement::{QUEUE_PROCESS, refine};
pub use self::waiting::{WAIT, with_wait_edge};

#[cfg(test)]
mod tests {
    use crate::base::source::SourceFile;
    use crate::formats::native;
    use crate::model::lang::analysis;
    use crate::model::lang::code::ExprKind;
    use crate::model::lang::operators::Binary;
    use crate::model::{EdgeId, Model};
    use crate::testing::{networks, reachable_states};

    fn state_count(model: Model) -> usize {
        reachable_states(networks::enumerating(&model.into(), "edges").semantics(), 100).len()
    }

    #[test]
    fn changing_the_code_of_a_clone_leaves_the_original_alone() {
        let text = "variables.n = '0..9'\ninputs.go = {}\nedge = [{ input = 'go', guard = 'n < 3', update = 'n++' }]";
        let original = native::read(&SourceFile::new("counter.toml", text)).unwrap();
        let mut mutant = original.clone();
        analysis::rewrite(&mut mutant.edges[EdgeId(0)].guard, &mut |expr| {
            if let ExprKind::Binary(operator @ Binary::Less, ..) = &mut expr.kind {
                *operator = Binary::LessOrEqual;
            }
        });
        assert_eq!((state_count(original), state_count(mutant)), (4, 5));
    }
}
