//! Chooses the genres of a music library, album by album, without any file I/O.
//!
//! Each source of evidence, such as the album's tags, the artist's tags or the lyrics, gives genre weights and a
//! reliability. They are combined by Bayes' rule into one probability per genre.
//!
//! ```
//! use lyricknn::Model;
//! use lyricknn::albums::{Basis, Policy, Track, Verdict, plan};
//!
//! let model = Model::builtin();
//! let mut tracks = vec![Track::default(); 2];
//! for track in &mut tracks {
//!     track.artist = Some("Ada Vale".into());
//!     track.album = Some("Roads".into());
//! }
//! tracks[0].genres = vec!["Southern Rock".into()];
//! tracks[1].set_lyrics(&mut model.classifier(), "Dust on the tailgate, rain on the road");
//!
//! let plan = plan(&tracks, model, &Policy::default());
//! assert_eq!(plan.verdicts, [Verdict::Leave, Verdict::Write]);
//! let proposal = plan.albums[0].proposal.as_ref().unwrap();
//! assert_eq!((&proposal.genres[0][..], proposal.basis), ("Southern Rock", Basis::AlbumTags));
//! ```

mod album_grouping;
mod evidence;
mod genre_index;
mod genre_weights;
mod lyrics_evidence;
mod name_evidence;
mod planner;
mod proposal;
mod tag_evidence;
mod track;

pub(crate) use album_grouping::aggregate_album_scores;
pub(crate) use planner::list_lyrics_requests;
pub use planner::plan;
pub use proposal::{Album, Basis, EvidenceSummary, MIN_CONFIDENCE, Plan, Policy, Proposal, Replace, Verdict};
pub use track::{Track, UserDecision};
