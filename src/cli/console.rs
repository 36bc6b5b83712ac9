//! Standard error output: warnings, errors and the progress bar.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::base::progress::Progress;
use crate::report::terminal::{DIM_STYLE, WARNING_STYLE, apply_style, escape_controls};

pub fn print_warning(message: impl Display) {
    print_message(&apply_style(DIM_STYLE, "note:"), message);
}

pub fn print_error(message: impl Display) {
    print_message(&apply_style(WARNING_STYLE, "error:"), message);
}

fn print_message(prefix: &str, message: impl Display) {
    // A failure to write to standard error cannot be reported, so it is ignored.
    let _ = writeln!(anstream::stderr(), "{prefix} {}", escape_controls(&message.to_string()));
}

/// A progress bar that is drawn only on a terminal and is cleared when dropped.
pub struct TerminalProgress(ProgressBar);

impl TerminalProgress {
    pub fn new() -> Self {
        Self(ProgressBar::no_length().with_finish(ProgressFinish::AndClear))
    }

    /// Hides the bar while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}

impl Progress for TerminalProgress {
    fn start(&self, stage: &str, total: u64) {
        if self.0.is_hidden() {
            return;
        }
        let template = if total == 0 { "{spinner} {msg} {human_pos}" } else { "{msg} {wide_bar} {percent:>3}% {eta}" };
        self.0.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        self.0.reset();
        self.0.set_length(total);
        self.0.set_message(stage.to_owned());
        self.0.enable_steady_tick(Duration::from_millis(200));
    }

    fn advance(&self, step_count: u64) {
        self.0.inc(step_count);
    }

    fn note(&self, message: &str) {
        self.suspend(|| print_warning(message));
    }
}
