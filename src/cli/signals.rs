//! Removes partially written files on SIGHUP, SIGINT and SIGTERM.

use std::ffi::c_int;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::base::files::discard_pending_files;

/// On each signal, removes the pending files and then runs the default handler, so that the shell sees the process
/// terminated by that signal.
pub fn install_signal_handlers() {
    let handled_signals = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| !is_signal_ignored(signal));
    let Ok(mut signals) = Signals::new(None::<c_int>) else { return };
    let handle = signals.handle();
    let handle_signals =
        move || signals.forever().for_each(|signal| discard_pending_files(|| _ = emulate_default_handler(signal)));
    // Register the signals only if the handler thread started; otherwise they would be caught and lost.
    if std::thread::Builder::new().spawn(handle_signals).is_ok() {
        handled_signals.for_each(|signal| _ = handle.add_signal(signal));
    }
}

/// Whether the disposition of `signal` is `SIG_IGN`, as it is under `nohup` or a script's `&`.
fn is_signal_ignored(signal: c_int) -> bool {
    // SAFETY: an all-zero `sigaction` is valid, and with a null new action the call only writes the current one to
    // `action`.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
