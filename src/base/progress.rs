//! Progress reporting for long-running operations.

/// Receives progress updates from any thread. The implementation for `()` ignores them.
pub trait Progress: Sync {
    /// Starts a stage with the given total number of steps, or 0 if the total is unknown.
    fn start(&self, _stage: &str, _total_steps: u64) {}
    /// Adds completed steps to the current stage.
    fn advance(&self, _step_count: u64) {}
    /// Reports a warning or informational message.
    fn note(&self, _message: &str) {}
}

impl Progress for () {}
