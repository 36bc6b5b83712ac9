//! Flag value parsers, and `ValueEnum` for the library's enums. Names, aliases and help text come from each enum's
//! definition.

use std::num::NonZeroUsize;
use std::ops::RangeBounds;

use clap::ValueEnum;
use clap::builder::{PossibleValue, RangedU64ValueParser};
use strum::{EnumMessage, VariantArray};

fn build_possible_value<T: Copy + EnumMessage + Into<&'static str>>(value: T) -> PossibleValue {
    let name: &str = value.into();
    let aliases = value.get_serializations().iter().filter(|&&alias| alias != name);
    PossibleValue::new(name).aliases(aliases).help(value.get_documentation())
}

macro_rules! impl_value_enum {
    ($($choice:ty),* $(,)?) => {$(
        impl ValueEnum for $choice {
            fn value_variants<'a>() -> &'a [Self] {
                Self::VARIANTS
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(build_possible_value(*self))
            }
        }
    )*};
}

impl_value_enum!(
    crate::metadata::SongGrouping,
    crate::genre::linear_model::FeatureGroup,
    crate::genre::methods::Method,
    crate::genre::methods::han::Variant,
    crate::mood::MoodMethod,
    crate::report::records::OutputFormat,
    crate::text::vectors::word2vec::Word2VecMode,
);
#[cfg(feature = "melody")]
impl_value_enum!(crate::melody::cluster::ClusteringMethod, crate::melody::measure::DistanceMeasure);

/// Parses an integer of at least 1.
pub fn parse_positive_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected an integer of 1 or more")
}

/// Returns a parser of the integers in `range`.
pub fn build_count_parser(range: impl RangeBounds<u64>) -> RangedU64ValueParser<usize> {
    range.into()
}
