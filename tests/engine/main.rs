//! The engine as a game sees it: held to a brute-force model, and to examples of each behaviour.

mod game;
mod model;

mod api;
mod bodies;
mod chases;
mod crowds;
mod events;
mod gates;
mod hazards;
mod landings;
mod maps;
mod messages;
mod monsters;
mod movement;
mod poses;
mod projectiles;
mod properties;
mod queries;
mod real_time;
mod regions;
#[cfg(feature = "cli")]
mod replay;
mod rules;
mod sleep;
mod slots;
mod spectators;
mod tasks;
mod tile_classes;
mod tiles;
mod walks;
mod wall_rules;
mod walls;
#[cfg(feature = "cli")]
mod workloads;
