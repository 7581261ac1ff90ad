//! What the text of a model says about its control flow, without running it.

use crate::base::ids::numbered;
use crate::lang::analysis::Node;
use crate::lang::code::Stmt;
use crate::model::{EdgeId, Model};

/// For each location, the edges that end there.
pub fn entering_edges(model: &Model) -> Vec<Vec<EdgeId>> {
    let mut entering = vec![Vec::new(); model.locations.len()];
    for (id, edge) in numbered(&model.edges) {
        entering[edge.target].push(id);
    }
    entering
}

/// Whether there is a `return` anywhere within `statement`.
pub fn may_return(statement: &Stmt) -> bool {
    let mut is_found = false;
    Node::Stmt(statement).walk(&mut |node| is_found |= matches!(node, Node::Stmt(Stmt::Return)));
    is_found
}
