//! Top-k selection of neighbours, and their majority vote.

/// A training song near a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NearestNeighbour {
    /// The song's index in the `NeighbourMetadata`.
    pub song_index: u32,
    pub genre: u32,
    /// Includes `penalty`.
    pub distance: f64,
    pub penalty: f64,
}

/// Returns the most frequent genre among `neighbours`, which are sorted by ascending distance. Ties are broken by the
/// nearest neighbour.
pub fn find_majority_genre(neighbours: &[NearestNeighbour]) -> usize {
    let mut vote_counts: Vec<(u32, u32)> = Vec::with_capacity(8);
    for neighbour in neighbours {
        match vote_counts.iter_mut().find(|(genre, _)| *genre == neighbour.genre) {
            Some((_, vote_count)) => *vote_count += 1,
            None => vote_counts.push((neighbour.genre, 1)),
        }
    }
    vote_counts.iter().rev().max_by_key(|(_, vote_count)| vote_count).map_or(0, |&(genre, _)| genre as usize)
}

/// The `k` nearest candidates so far, sorted by distance and then by song index.
pub struct TopKCollector<'a> {
    k: usize,
    neighbours: &'a mut Vec<NearestNeighbour>,
}

impl<'a> TopKCollector<'a> {
    pub fn new(k: usize, neighbours: &'a mut Vec<NearestNeighbour>) -> Self {
        neighbours.clear();
        Self { k, neighbours }
    }

    /// Returns the distance of the k-th neighbour, or infinity if there are fewer than `k`.
    #[inline(always)]
    pub fn get_radius(&self) -> f64 {
        self.neighbours.get(self.k - 1).map_or(f64::INFINITY, |last| last.distance)
    }

    /// Returns the maximum squared Euclidean distance of a candidate with `penalty`. It is rounded up, so that no
    /// neighbour is missed.
    #[inline(always)]
    pub fn get_squared_radius(&self, penalty: f64) -> f32 {
        let remaining_radius = self.get_radius() * (1.0 + 1e-12) - penalty;
        (remaining_radius * remaining_radius.abs() * (1.0 + 1e-6)) as f32
    }

    pub fn insert_candidate(&mut self, song_index: usize, genre: usize, base_distance: f64, penalty: f64) {
        let (song_index, distance) = (song_index as u32, base_distance + penalty);
        let is_further =
            |neighbour: &&NearestNeighbour| (neighbour.distance, neighbour.song_index) > (distance, song_index);
        let insert_index = self.neighbours.len() - self.neighbours.iter().rev().take_while(is_further).count();
        if insert_index < self.k {
            self.neighbours.truncate(self.k - 1);
            self.neighbours
                .insert(insert_index, NearestNeighbour { song_index, genre: genre as u32, distance, penalty });
        }
    }
}
