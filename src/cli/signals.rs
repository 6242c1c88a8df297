//! SIGINT and SIGTERM handling, which defers termination until the work is saved.

use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use signal_hook::consts::{SIGINT, SIGTERM};

/// Installs SIGINT and SIGTERM handlers that only store the signal number in `signal`.
pub fn install_handlers(signal: &Arc<AtomicUsize>) -> io::Result<()> {
    // SIGHUP is excluded, since installing a handler would override `nohup`.
    for number in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
    }
    Ok(())
}

/// Returns the exit code for the received `signal`, if any. SIGINT is re-raised instead, since a
/// shell aborts a loop only if the command was terminated by the signal.
pub fn propagate_signal(signal: &AtomicUsize) -> Option<ExitCode> {
    let number = Some(signal.load(Relaxed) as i32).filter(|&number| number != 0)?;
    if number == SIGINT {
        // If re-raising fails, exit code 130 still reports the interrupt.
        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
    }
    Some(ExitCode::from(128 + number as u8))
}
