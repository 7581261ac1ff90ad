//! Drives a system under test, while the monitor judges what it does.
//!
//! Start at `system`, which has the trait that a system implements, and `session`, which exchanges events with one.
//! `follow` plays a test of a suite through a `player`. With clocks, `timed` picks that: `real_time` or `virtual_time`.
//! `steer` and `pursue` test on the fly, and `shrink` shortens a failing test. They all know only the trait. `adapter`
//! implements it for a program that speaks the line protocol.

pub mod adapter;
pub mod branching;
pub mod clock;
mod detour;
pub mod follow;
mod guide;
mod knowledge;
mod outputs;
mod player;
mod process;
pub mod pursue;
mod real_time;
pub mod redraw;
mod route;
pub mod script;
pub mod session;
pub mod shrink;
pub mod steer;
pub mod suite_file;
pub mod system;
pub mod timed;
mod told;
mod virtual_clock;
mod virtual_time;
