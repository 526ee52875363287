//! What a long-running command asks of its process: signals and the descriptor limit.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::{Context, Failure};

/// Enough for ten thousand clients and the server's reserve.
const DESCRIPTORS_WANTED: u64 = 12_288;

/// Each client takes a descriptor, and many systems start a process with 1,024.
pub(super) fn raise_descriptor_limit() {
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(limit) if limit < DESCRIPTORS_WANTED => tracing::warn!(
            "the descriptor limit of {limit} allows fewer clients than that; raise it with \
             `ulimit -n` or systemd's LimitNOFILE"
        ),
        Ok(_) => {}
        Err(error) => tracing::warn!("cannot raise the descriptor limit: {error}"),
    }
}

/// A write past `ulimit -f` then fails as one to a full disk does, and does not end the process.
pub(super) fn survive_file_size_limit() -> Result<(), Failure> {
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())
        .context("cannot handle signals")?;
    Ok(())
}

/// SIGHUP, from a terminal that was closed or a supervisor that asks for a reload. It ends nothing.
pub(super) struct ReloadSignal(Arc<AtomicBool>);

impl ReloadSignal {
    pub(super) fn install() -> Result<ReloadSignal, Failure> {
        let flag = Arc::new(AtomicBool::new(false));
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::clone(&flag))
            .context("cannot handle signals")?;
        Ok(ReloadSignal(flag))
    }

    /// Has `reload` answer a signal that has come since the last call, and logs how that went.
    pub(super) fn answer(&self, reload: impl FnOnce() -> Result<(), Failure>) {
        if self.0.swap(false, Ordering::Relaxed) {
            match reload() {
                Ok(()) => tracing::info!("reloaded the settings"),
                Err(failure) => tracing::error!("the reload has changed nothing: {failure}"),
            }
        }
    }
}

/// Whether SIGTERM or Ctrl-C has come. A second one ends the process at once, with status 1.
pub(super) struct StopSignal(Arc<AtomicBool>);

impl StopSignal {
    pub(super) fn install() -> Result<StopSignal, Failure> {
        StopSignal::cut_short_by(&[SIGINT, SIGTERM])
    }

    /// For a process that has a last save to write. Only a second Ctrl-C ends it at once: `timeout`, and
    /// any wrapper that passes on a signal to its group, send SIGTERM twice.
    pub(super) fn install_for_saving() -> Result<StopSignal, Failure> {
        StopSignal::cut_short_by(&[SIGINT])
    }

    fn cut_short_by(signals: &[c_int]) -> Result<StopSignal, Failure> {
        let flag = Arc::new(AtomicBool::new(false));
        for &signal in signals {
            signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&flag))
                .context("cannot handle signals")?;
        }
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&flag))
                .context("cannot handle signals")?;
        }
        Ok(StopSignal(flag))
    }

    /// For a command with nothing to reload. SIGHUP counts too if it prints to a terminal, which has then
    /// been closed. Otherwise, as under `nohup`, it ends nothing.
    pub(super) fn or_closed_terminal(self) -> Result<StopSignal, Failure> {
        #[cfg(unix)]
        {
            let is_on_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
            let flag = if is_on_terminal { Arc::clone(&self.0) } else { Arc::default() };
            signal_hook::flag::register(signal_hook::consts::SIGHUP, flag)
                .context("cannot handle signals")?;
        }
        Ok(self)
    }

    pub(super) fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
