//! Converts Python arguments to Rust values.

use std::fmt::Display;
use std::ops::Deref;
use std::str::FromStr;

use lyricknn::Settings;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyString};

use crate::errors::make_setting_error;

/// A Python string that any thread can read without copying. Lone surrogates become replacement characters.
pub struct SharedText(PyBackedStr);

impl FromPyObject<'_, '_> for SharedText {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let text = object.cast::<PyString>()?;
        let convert_lossy = |_| PyString::new(object.py(), &text.to_string_lossy()).try_into();
        PyBackedStr::try_from(text.to_owned()).or_else(convert_lossy).map(Self)
    }
}

impl Deref for SharedText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

pub fn to_optional_string(text: Option<&SharedText>) -> Option<String> {
    text.map(|text| text.to_string())
}

/// Parameters by name, as `get_params` returns them. `None` selects the library's default.
pub struct NamedParameters<'py>(pub Bound<'py, PyDict>);

impl<'py> NamedParameters<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str, expected: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(name)?.filter(|value| !value.is_none()) else { return Ok(None) };
        value
            .extract()
            .map(Some)
            .map_err(|_| make_setting_error(format_args!("`{name}` is {value:?}; expected {expected}")))
    }

    fn get_choice<T: FromStr + Display>(&self, name: &str, variants: &[T]) -> PyResult<Option<T>> {
        let expected = format!("one of {}", variants.iter().map(T::to_string).collect::<Vec<_>>().join(", "));
        let parse = |text: String| {
            text.parse().map_err(|_| make_setting_error(format!("`{name}` is '{text}'; expected {expected}")))
        };
        self.get(name, &expected)?.map(parse).transpose()
    }

    pub fn to_training_settings(&self) -> PyResult<Settings> {
        use strum::VariantArray;
        let mut settings = Settings::default();
        settings.method = self.get_choice("method", lyricknn::Method::VARIANTS)?.unwrap_or(settings.method);
        settings.variant = self.get_choice("variant", lyricknn::Variant::VARIANTS)?.unwrap_or(settings.variant);
        settings.k = self.get_count("k")?.unwrap_or(settings.k);
        settings.epochs = self.get_count("epochs")?.unwrap_or(settings.epochs);
        settings.penalty = self.get("penalty", "a number")?;
        settings.seed = self.get("random_state", "a non-negative integer")?.unwrap_or(settings.seed);
        settings.from_scratch = self.get("from_scratch", "True or False")?.unwrap_or(settings.from_scratch);
        let language: Option<String> = self.get("language", "a language's English name or ISO code")?;
        settings.language = language.map(|name| name.parse()).transpose().map_err(make_setting_error)?;
        Ok(settings)
    }

    fn get_count(&self, name: &str) -> PyResult<Option<usize>> {
        Ok(self.get::<std::num::NonZeroUsize>(name, "a positive integer")?.map(usize::from))
    }
}
