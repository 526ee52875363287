//! `nearcast map`, and how every command finds and reads map files.

mod command;
mod files;
mod info;
mod picture;
mod portals;
mod reading;

pub(super) use self::command::{Args, run};
pub(super) use self::files::load_all;
pub(super) use self::portals::{Trouble, broken_portals};
pub(super) use self::reading::Reading;
