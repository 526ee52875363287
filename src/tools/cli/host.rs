//! `nearcast serve --cluster`.

use std::io::Write;
use std::process::ExitCode;

use super::config::{Flags, Plan, Reloader, Running};
use super::drive::{drive, finish};
use super::memory::Trimmer;
use super::process::{self, ReloadSignal, StopSignal};
use super::{Failure, listen};
use crate::{Backend, HostBuilder, World};

pub(super) fn serve(
    (flags, plan): (&Flags, &Plan),
    host: HostBuilder,
    mut world: World,
    reload: &ReloadSignal,
) -> Result<ExitCode, Failure> {
    // Once it has joined, a failure would cost the cluster a failover.
    plan.rehearse()?;
    plan.warn_of_portals();
    let mut host = host.start(&mut world)?;
    let admin = plan.admin().map(|admin| admin.start(&world)).transpose()?;
    let server = plan.server(&world, None)?.host(&host).start(&world)?;
    let backend = plan.backend().map(|backend| backend.host(&host).start(&world)).transpose()?;
    if let Some(admin) = &admin {
        admin.watch(&server);
        admin.watch_host(&mut host);
        backend.iter().for_each(|backend| admin.watch_backend(backend));
    }
    process::raise_descriptor_limit();
    host.join(&server, backend.as_ref())?;
    let stop = StopSignal::install_for_saving()?;
    plan.open_maps_in(&host)?;
    listen::announce(server.gateway_address().as_slice(), &[], server.gateway_address());
    if let Some(admin) = &admin {
        let _ = writeln!(
            std::io::stdout(),
            "live map on http://{}/",
            listen::reachable(admin.address())
        );
    }
    let (mut reloader, mut trimmer) = (Reloader::new(flags, plan), Trimmer::new());
    let running = Running {
        server: &server,
        backend: backend.as_ref(),
        admin: admin.as_ref(),
        host: Some(&host),
    };
    let outcome = drive(&mut world, &server, backend.as_ref(), |world, _| {
        reload.answer(|| reloader.reload(world, &running));
        trimmer.trim_if_due();
        !stop.has_come() && host.is_running()
    });
    let left = host.shutdown(&mut world, |tick, events| {
        backend.as_ref().inspect(|backend| backend.forward(tick, events));
    });
    Ok(finish(outcome.and(left).and(backend.map_or(Ok(()), Backend::shutdown)), server, world))
}
