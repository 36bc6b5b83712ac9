//! The weight of each component of the score. The weights were fitted to rank songs by the same artist highly, then
//! adjusted towards genre, using training artists unseen by the built-in model.

/// The cosine similarity of words and bigrams. It is small for any two different songs, so its weight is large.
pub const TERMS: f32 = 1.4;
/// The cosine similarity of mean word vectors.
pub const TOPIC: f32 = 0.075;
/// The cosine similarity of style features, projected onto the axes that discriminate between artists.
pub const STYLE: f32 = 0.1;
/// The Bhattacharyya coefficient of the genre probabilities.
pub const GENRE_OVERLAP: f32 = 0.3;
/// The probability that both songs have the same genre.
pub const SAME_GENRE: f32 = 0.1;
/// The penalty for a song that is close to many others, which would otherwise appear in most results.
pub const HUBNESS: f32 = 0.4;
