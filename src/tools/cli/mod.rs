//! The `nearcast` command. Each subcommand is a file with a clap `Args` and a `run`.

mod bench;
mod bots;
mod check;
mod cluster;
mod command;
mod completions;
mod config;
mod crashes;
mod data;
mod demo;
mod drive;
mod etcd;
mod failure;
mod gateway;
mod host;
mod lag;
mod listen;
mod log;
mod map;
mod memory;
mod process;
mod progress;
mod record;
mod replay;
mod report;
mod save;
mod secrets;
mod serve;
mod sim;
mod soak;
mod stress;

pub use command::main;
use failure::{Context, Failure};
use memory::{heap_mb, memory_mb};
use progress::Progress;
use report::print_rows;
