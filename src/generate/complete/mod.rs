//! Complete suites: tests that no wrong deterministic system of at most `m` states passes.
//!
//! `unfold` turns the model into a Mealy `machine`, which is then minimised. `shorten` has `construct` build suites for
//! it and keeps the cheapest, and `check` makes sure of the result.
//!
//! # The conditions
//!
//! They are those of the SPY method of Simão, Petrenko and Yevtushenko, with state counting for partial machines. The
//! tests form a prefix tree. Two nodes are *apart* if some word is below both and gives different outputs there. A
//! *clique* is a set of pairwise separable states. In a machine that takes every input, all states form one.
//!
//! 1. The *basis* has one node for each state. Those whose states share a clique are apart.
//! 2. Each other transition is *verified* in turn. Let `u` be the node after it, and `t` the node of its target in the
//!    basis. Follow each word from both, until for some clique its size plus the word's visits to it exceed `m`. With
//!    one clique of all states, these are the words of `K` inputs, for `K` extra states. The nodes on the way must be
//!    in the tree, and be apart from each other and from the basis wherever their states share a clique.
//! 3. Then `u` is merged with `t`, so what is below either serves as evidence for both from there on.
//!
//! # Why they suffice
//!
//! Suppose that a system passes, but that `u` and `t` lead it to states which differ on a word that the model takes
//! there. Let `w` be a shortest such word. It is longer than the words of step 2, as the tests have those below both.
//! After `i` inputs of `w`, the two states agree on all words shorter than `|w| - i`, and differ on one of that length.
//! Now group the basis and the nodes along `w`, as far as their states are in the clique that ended the word, by their
//! states in the model. Refine the groups by the system's answers to words of length 1, 2 and so on. Each visit to the
//! clique splits a group at a length of its own, so there are more than `m` groups in the end. Nodes in different
//! groups are apart or have been split, so the system has more than `m` states.
//!
//! Once all transitions are verified, the tree has become the model, and so the system agrees with it on every word.

pub mod check;
mod construct;
mod counting;
mod identify;
pub mod machine;
mod routes;
mod separation;
pub mod shorten;
pub mod task;
mod tree;
#[cfg(test)]
mod twin;
pub mod unfold;
