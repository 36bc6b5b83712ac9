//! Converts library errors to Python exceptions.

use std::fmt::Display;

use lyricknn::Error;
use pyo3::exceptions::PyOSError;
use pyo3::{PyErr, import_exception};

import_exception!(lyricknn.errors, ModelFileError);
import_exception!(lyricknn.errors, SettingError);
import_exception!(lyricknn.errors, UnusableError);

pub fn to_python_error(error: Error) -> PyErr {
    match &error {
        // Python selects the `OSError` subclass, such as `FileNotFoundError`, from `errno`.
        Error::Io { path, cause } => match cause.raw_os_error().filter(|_| cfg!(unix)) {
            Some(errno) => PyOSError::new_err((errno, cause.kind().to_string(), path.clone().into_os_string())),
            None => std::io::Error::new(cause.kind(), error.to_string()).into(),
        },
        Error::ModelFile { .. } => ModelFileError::new_err(error.to_string()),
        _ => UnusableError::new_err(error.to_string()),
    }
}

pub fn make_setting_error(message: impl Display) -> PyErr {
    SettingError::new_err(message.to_string())
}
