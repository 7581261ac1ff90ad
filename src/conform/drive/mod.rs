//! Driving a system under test through an adapter process.

pub mod adapter;
mod interpreter;
pub mod process;
pub mod pursue;
pub mod real_time;
pub mod reply;
pub mod script;
pub mod session;
pub mod shrink;
pub mod steer;
pub mod suite_file;
