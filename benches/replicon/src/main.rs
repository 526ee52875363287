//! `nearcast-bench-replicon WORKLOAD SCALE` prints the median milliseconds and the mean bytes of a
//! tick of a headless `bevy_replicon` server with distance visibility.
//!
//! Working out who came into and left each view is not timed, which favours replicon. Telling it,
//! its update, and the copy of its messages are.

use std::hint::black_box;
use std::time::Instant;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::backend::channels::{ClientChannel, ServerChannel};
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use serde::{Deserialize, Serialize};

#[allow(dead_code)]
#[path = "../../../src/tools/workload/walk.rs"]
mod walk;
use walk::{Walkers, Workload, in_view, median};

const WARM_TICKS: usize = 4;
const TIMED_TICKS: usize = 12;

#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize)]
struct Pos {
    x: i32,
    y: i32,
}

fn start_server() -> (App, FilterBit) {
    let plugins = RepliconPlugins
        .set(ServerPlugin::new(PostUpdate))
        .set(RepliconSharedPlugin { auth_method: AuthMethod::None });
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, plugins)).replicate::<Pos>().finish();
    let world = app.world_mut();
    world.resource_mut::<NextState<ServerState>>().set(ServerState::Running);
    let in_range = world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
        world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
            filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
        })
    });
    app.update();
    (app, in_range)
}

/// Copies each message as a socket write would, and acknowledges mutations, which would otherwise
/// be sent again. Gives the bytes sent.
fn deliver(world: &mut World, buffer: &mut Vec<u8>) -> usize {
    let mut messages = world.resource_mut::<ServerMessages>();
    let (mut bytes, mut acks) = (0, Vec::new());
    for (client, channel, message) in messages.drain_sent() {
        buffer.clear();
        buffer.extend_from_slice(&message);
        bytes += black_box(&*buffer).len();
        if channel == usize::from(ServerChannel::Mutations) {
            // One byte of flags, then the two of the index that an acknowledgement repeats.
            acks.push((client, message.slice(1..3)));
        }
    }
    for (client, index) in acks {
        messages.insert_received(client, ClientChannel::MutationAcks, index);
    }
    bytes
}

fn main() -> Result {
    const USAGE: &str = "usage: nearcast-bench-replicon WORKLOAD SCALE";
    let mut args = std::env::args().skip(1);
    let workload = args.next().and_then(|name| Workload::named(&name)).ok_or(USAGE)?;
    let workload = workload.scaled(args.next().ok_or(USAGE)?.parse()?);
    let mut walkers = Walkers::new(workload);

    let (mut app, in_range) = start_server();
    let world = app.world_mut();
    let clients: Vec<Entity> = (0..workload.players)
        .map(|_| world.spawn(ConnectedClient { max_size: 1200 }).id())
        .collect();
    let entities: Vec<Entity> =
        walkers.positions().iter().map(|&pos| world.spawn((Replicated, pos)).id()).collect();

    let mut seen = vec![vec![true; entities.len()]; clients.len()];
    let (mut times, mut bytes, mut buffer) = (Vec::new(), 0, Vec::new());
    for tick in 0..WARM_TICKS + TIMED_TICKS {
        walkers.advance();
        let mut changes = Vec::new();
        for ((seen, &client), &eye) in seen.iter_mut().zip(&clients).zip(walkers.positions()) {
            for ((seen, &entity), &pos) in seen.iter_mut().zip(&entities).zip(walkers.positions()) {
                if *seen != in_view(eye, pos) {
                    *seen = !*seen;
                    changes.push((client, entity, *seen));
                }
            }
        }

        let start = Instant::now();
        let world = app.world_mut();
        for &(id, to) in walkers.steps() {
            *world.get_mut::<Pos>(entities[id as usize]).ok_or("an entity is lost")? = to;
        }
        for (client, entity, visible) in changes {
            let mut view = world.get_mut::<ClientVisibility>(client).ok_or("a client is lost")?;
            view.set(entity, in_range, visible);
        }
        app.update();
        let sent = deliver(app.world_mut(), &mut buffer);
        if tick >= WARM_TICKS {
            times.push(start.elapsed().as_secs_f64() * 1e3);
            bytes += sent;
        }
    }
    println!("{:.3} {}", median(times), bytes / TIMED_TICKS);
    Ok(())
}
