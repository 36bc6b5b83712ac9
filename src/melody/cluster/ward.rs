//! Hierarchical clustering with Ward's linkage.

use crate::melody::distance_matrix::DistanceMatrix;

/// Node ids cover the leaves first, followed by one node per merge.
pub struct Dendrogram {
    /// Each merge as (left node, right node, height), in ascending order of height.
    pub merges: Vec<(usize, usize, f64)>,
}

impl Dendrogram {
    pub fn from_ward_linkage(matrix: &DistanceMatrix, uses_squared_distances: bool) -> Self {
        // kodama always squares its input. To reproduce R's ward.D, pass square roots and square the resulting heights.
        let transform_distance = |distance: &f64| if uses_squared_distances { *distance } else { distance.sqrt() };
        let mut distances: Vec<f64> = matrix.condensed().iter().map(transform_distance).collect();
        let linkage = kodama::linkage(&mut distances, matrix.size(), kodama::Method::Ward);
        let transform_height = |height: f64| if uses_squared_distances { height } else { height * height };
        Self {
            merges: linkage
                .steps()
                .iter()
                .map(|step| (step.cluster1, step.cluster2, transform_height(step.dissimilarity)))
                .collect(),
        }
    }

    pub fn get_leaf_count(&self) -> usize {
        self.merges.len() + 1
    }

    /// Cuts the dendrogram into `cluster_count` clusters. Returns the id of each leaf's cluster node.
    pub fn cut_into_clusters(&self, cluster_count: usize) -> Vec<usize> {
        let leaf_count = self.get_leaf_count();
        let mut cluster_nodes: Vec<usize> = (0..leaf_count + self.merges.len()).collect();
        for (step, &(left, right, _)) in self.merges[..leaf_count - cluster_count].iter().enumerate().rev() {
            (cluster_nodes[left], cluster_nodes[right]) =
                (cluster_nodes[leaf_count + step], cluster_nodes[leaf_count + step]);
        }
        cluster_nodes.truncate(leaf_count);
        cluster_nodes
    }

    /// Returns the leaves in top-to-bottom drawing order.
    pub fn get_leaf_order(&self) -> Vec<usize> {
        let (mut order, mut stack) = (Vec::new(), vec![2 * self.merges.len()]);
        while let Some(node) = stack.pop() {
            match node.checked_sub(self.get_leaf_count()) {
                Some(step) => stack.extend([self.merges[step].1, self.merges[step].0]),
                None => order.push(node),
            }
        }
        order
    }

    /// Returns the top of the dendrogram with at most `max_leaf_count` leaves, and the tune indices under each leaf.
    pub fn truncate_leaves(&self, max_leaf_count: usize) -> (Self, Vec<Vec<usize>>) {
        let cluster_count = max_leaf_count.min(self.get_leaf_count());
        let mut new_node_ids = vec![usize::MAX; 2 * self.get_leaf_count()];
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (tune_index, cluster_node) in self.cut_into_clusters(cluster_count).into_iter().enumerate() {
            if new_node_ids[cluster_node] == usize::MAX {
                new_node_ids[cluster_node] = groups.len();
                groups.push(Vec::new());
            }
            groups[new_node_ids[cluster_node]].push(tune_index);
        }
        let mut merges = Vec::new();
        for (step, &(left, right, height)) in self.merges.iter().enumerate().skip(self.get_leaf_count() - cluster_count)
        {
            new_node_ids[self.get_leaf_count() + step] = cluster_count + merges.len();
            merges.push((new_node_ids[left], new_node_ids[right], height));
        }
        (Self { merges }, groups)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncation_keeps_the_top_merges() {
        let dendrogram = Dendrogram { merges: vec![(0, 2, 1.0), (1, 3, 2.0), (4, 5, 3.0)] };
        assert_eq!(dendrogram.get_leaf_order(), [0, 2, 1, 3]);
        let cases = [
            (1, vec![], vec![vec![0, 1, 2, 3]]),
            (2, vec![(0, 1, 3.0)], vec![vec![0, 2], vec![1, 3]]),
            (3, vec![(1, 2, 2.0), (0, 3, 3.0)], vec![vec![0, 2], vec![1], vec![3]]),
        ];
        for (max_leaf_count, expected_merges, expected_groups) in cases {
            let (truncated, groups) = dendrogram.truncate_leaves(max_leaf_count);
            assert_eq!((truncated.merges, groups), (expected_merges, expected_groups));
        }
    }
}
