//! The real binary in throw-away homes. This is one test program, so that the helpers are compiled
//! and linked once.
#![allow(clippy::unwrap_used)]

mod instructions;
mod interface;
mod layers;
mod snapshots;

mod arm;
mod backends;
mod check;
mod common;
mod companions;
mod config;
mod discovery;
mod doctor;
mod episodes;
mod faults;
mod first_minute;
mod formats;
mod hindsight;
mod history;
mod hosts;
mod install;
mod judge;
mod learn;
mod lessons;
mod limits;
mod mcp;
mod mute;
mod notes;
mod providers;
mod reminder;
mod replay;
mod rules;
mod session;
mod slash;
mod status;
mod sync;
mod team;
mod timeline;
mod tips;
mod upkeep;
mod why;
mod writers;
