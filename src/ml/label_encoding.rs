//! Encoding of arbitrary values as consecutive integer ids.

use std::hash::Hash;

use foldhash::HashMap;

/// Maps `values` to ids from 0 in order of first appearance. Returns the ids and the number of distinct values.
pub fn encode_labels(values: impl IntoIterator<Item: Eq + Hash>) -> (Vec<usize>, usize) {
    let mut ids = HashMap::default();
    let get_id = |value| {
        let next_id = ids.len();
        *ids.entry(value).or_insert(next_id)
    };
    (values.into_iter().map(get_id).collect(), ids.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_follow_the_order_of_first_appearance() {
        for (text, ids, count) in [("", vec![], 0), ("zz", vec![0, 0], 1), ("cacb", vec![0, 1, 0, 2], 3)] {
            assert_eq!(encode_labels(text.chars()), (ids, count), "{text}");
        }
    }
}
