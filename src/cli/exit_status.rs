//! The process exit status.

/// The process exit code, ordered by severity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    Success = 0,
    InputError = 1,
    FatalError = 2,
}

impl ExitStatus {
    pub fn from_failure_count(failure_count: usize) -> Self {
        if failure_count == 0 { Self::Success } else { Self::InputError }
    }
}
