//! Converts panics to errors, because the Parquet and workbook libraries panic on some corrupt files.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    static IS_CATCHING_PANICS: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside `catch_panic`, in which case the panic hook should print nothing.
pub fn is_catching_panics() -> bool {
    IS_CATCHING_PANICS.get()
}

/// Runs `operation`, and converts its error or panic to a short message.
pub(super) fn catch_panic<T, E: Display>(operation: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    /// Library errors may include the text of a whole cell.
    const MAX_MESSAGE_BYTES: usize = 200;
    let previous = IS_CATCHING_PANICS.replace(true);
    let result = catch_unwind(AssertUnwindSafe(operation));
    IS_CATCHING_PANICS.set(previous);
    result.map_err(|_| "malformed file structure".to_owned())?.map_err(|error| {
        let mut message = error.to_string();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        message
    })
}
