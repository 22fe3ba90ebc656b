//! The daemon, its clients, `watch mcp` and `watch serve`, through the real binary.
//!
//! A test shows that something does not happen by causing something else, which must come next.

mod briefing;
mod budget;
mod claude;
mod codex;
mod commands;
mod cordis;
mod crashes;
mod detached;
mod doctor;
mod edges;
mod exec_agent;
mod globs;
mod hints;
mod history;
mod hooks;
mod mcp;
mod mcp_bounds;
mod mcp_clients;
mod mcp_waiting;
mod messages;
mod news;
mod old_stores;
mod posts;
mod profiles;
mod queue;
mod ready;
mod released_state;
mod replay;
mod rig;
mod running;
mod serve;
mod sessions;
mod setup;
mod signals;
mod socket;
mod standing;
mod stops;
mod store;
mod subjects;
mod surroundings;
mod tail;
mod triage;
mod turns;
mod waiting_agent;
