//! Selection of the first items of a ranking, without sorting the rest.

use std::cmp::Ordering;

/// Keeps the `count` items that `compare` orders first, in unspecified order.
pub fn retain_top_k<T>(items: &mut Vec<T>, count: usize, compare: impl Fn(&T, &T) -> Ordering) {
    if items.len() > count {
        items.select_nth_unstable_by(count, compare);
        items.truncate(count);
    }
}

/// Keeps the `count` items that `compare` orders first, and sorts them.
pub fn sort_top_k<T>(items: &mut Vec<T>, count: usize, compare: impl Fn(&T, &T) -> Ordering) {
    retain_top_k(items, count, &compare);
    items.sort_unstable_by(compare);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sort_top_k_equals_a_truncated_sort() {
        for count in 0..=6 {
            let mut items = vec![4, 1, 5, 1, 3];
            sort_top_k(&mut items, count, i32::cmp);
            assert_eq!(items, [1, 1, 3, 4, 5][..count.min(5)]);
        }
    }
}
