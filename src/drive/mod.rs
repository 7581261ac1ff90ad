//! Driving a system under test through an adapter process.

pub mod adapter;
pub mod pursue;
pub mod real_time;
pub mod script;
pub mod session;
pub mod shrink;
pub mod steer;
