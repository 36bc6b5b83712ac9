//! The output of `lyricknn similar`.

pub mod matches;
pub mod playlist;
