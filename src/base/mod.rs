//! Domain-independent infrastructure: decoding, atomic writes, parallelism and the model file container.

pub mod decode;
pub mod files;
pub mod literal;
pub mod memory;
pub mod ordered_parallel_map;
pub mod output_file;
pub mod progress;
pub mod store;
