//! Collects the evidence for each album of a library, and decides which tracks get which genre and which need lyrics.

use rayon::prelude::*;

use super::album_grouping::{AlbumGroup, group_individually, group_into_albums};
use super::evidence::{Evidence, combine_evidence};
use super::genre_index::{GenreId, GenreIndex, GenreKind, TagId};
use super::genre_weights::{GenreChoice, GenreWeights};
use super::lyrics_evidence::collect_lyrics_evidence;
use super::name_evidence::{GenreDirectories, find_name_hints};
use super::proposal::{Album, Basis, EvidenceSummary, Plan, Policy, Proposal, Replace, Verdict};
use super::tag_evidence::{SharedTags, TagCounts, collect_tag_evidence};
use super::track::{Track, UserDecision};
use crate::Reason;
use crate::genre::model::Model;
use crate::metadata::taxonomy::is_track_role;

/// The likelihood ratio of an existing tag when it is checked against the lyrics.
const CHECKED_TAG_LIKELIHOOD_RATIO: f32 = 8.0;
/// A source is confident if it alone gives a genre this probability.
const MIN_SOURCE_PROBABILITY: f32 = 0.5;
const MAX_ALTERNATIVE_COUNT: usize = 3;
const MIN_ALTERNATIVE_PROBABILITY: f32 = 0.01;
/// The number of songs with lyrics that an album needs before its confidence is checked.
const MIN_SAMPLED_SONG_COUNT: usize = 3;
/// No more lyrics are requested for an album with this confidence.
const EARLY_STOPPING_CONFIDENCE: f32 = 0.8;
/// An album's request budget is this fraction of its track count, within `REQUEST_BUDGET_RANGE`.
const MAX_REQUESTS_PER_TRACK: f32 = 0.75;
const REQUEST_BUDGET_RANGE: (usize, usize) = (MIN_SAMPLED_SONG_COUNT, 10);
/// A miss costs a lookup and a search.
const REQUESTS_PER_MISS: usize = 2;
/// No more lyrics are requested once an album has this many more misses than hits.
const MAX_EXCESS_MISS_COUNT: usize = 3;

/// Groups `tracks` into albums and proposes a genre for each. Pass the entire library, because other albums are used as
/// evidence.
pub fn plan(tracks: &[Track], model: &Model, policy: &Policy) -> Plan {
    let groups = group_tracks(tracks, policy);
    let planner = Planner::new(tracks, &groups, model, policy);
    let decisions: Vec<_> = (0..groups.len()).into_par_iter().map(|album| planner.decide_album(album)).collect();
    let mut verdicts = vec![Verdict::Leave; tracks.len()];
    let albums = groups.into_iter().zip(decisions).map(|(group, (proposal, album_verdicts))| {
        group.tracks.iter().zip(album_verdicts).for_each(|(&track, verdict)| verdicts[track] = verdict);
        Album { artist: group.artist, title: group.title, tracks: group.tracks, proposal }
    });
    Plan { albums: albums.collect(), verdicts }
}

/// Returns, grouped by album, the tracks whose lyrics should be looked up next, chosen from those for which `is_requestable` is true.
/// `is_miss` is true for the tracks whose lookup gave no usable lyrics. Call it again after each batch of lookups, until
/// the result is empty.
pub fn list_lyrics_requests(
    tracks: &[Track],
    is_requestable: &[bool],
    is_miss: &[bool],
    model: &Model,
    policy: &Policy,
) -> Vec<Vec<usize>> {
    let groups = group_tracks(tracks, policy);
    let planner = Planner::new(tracks, &groups, model, policy);
    let list_album_requests = |(album, group): (usize, &AlbumGroup)| {
        let mut candidates: Vec<usize> = group.tracks.iter().copied().filter(|&track| is_requestable[track]).collect();
        let song_count = group.tracks.iter().filter(|&&track| tracks[track].get_prediction().is_ok()).count();
        let miss_count = group.tracks.iter().filter(|&&track| is_miss[track]).count();
        let budget = (MAX_REQUESTS_PER_TRACK * group.tracks.len() as f32).ceil() as usize;
        if candidates.is_empty()
            || song_count + REQUESTS_PER_MISS * miss_count
                >= budget.clamp(REQUEST_BUDGET_RANGE.0, REQUEST_BUDGET_RANGE.1)
            || miss_count >= song_count + MAX_EXCESS_MISS_COUNT
            || !planner.needs_lyrics(album, song_count)
        {
            return None;
        }
        candidates.sort_by_cached_key(|&track| tracks[track].title.as_deref().is_some_and(is_track_role));
        candidates.truncate(MIN_SAMPLED_SONG_COUNT.saturating_sub(song_count + miss_count).max(1));
        Some(candidates)
    };
    groups.par_iter().enumerate().filter_map(list_album_requests).collect()
}

fn group_tracks(tracks: &[Track], policy: &Policy) -> Vec<AlbumGroup> {
    if policy.by_album { group_into_albums(tracks) } else { group_individually(tracks) }
}

/// The role of a track's current genre.
#[derive(Clone, Copy, PartialEq)]
enum TagStatus {
    Blank,
    /// The user chose this genre in a review. The track may be blank.
    Chosen(TagId),
    /// The user's tag, which is evidence.
    Trusted(TagId),
    /// The user's tag, which the lyrics contradict under [`Replace::Disagreeing`].
    Contradicted,
    /// Written by lyricknn.
    Predicted,
    EncoderDefault,
    /// The user's tag, which is neither evidence nor replaceable, such as `Intro`.
    Ignored,
}

struct Planner<'a> {
    tracks: &'a [Track],
    albums: &'a [AlbumGroup],
    policy: &'a Policy,
    index: GenreIndex<'a>,
    /// Indexed by track.
    tag_statuses: Vec<TagStatus>,
    /// The other fields are indexed by album. `local_evidence` is from the album's own tags, files and names.
    local_evidence: Vec<Vec<Evidence>>,
    lyrics_evidence: Vec<Result<Evidence, Reason>>,
    is_typical_of_artist: Vec<bool>,
    shared_tags: Option<SharedTags<'a>>,
}

impl<'a> Planner<'a> {
    fn new(tracks: &'a [Track], albums: &'a [AlbumGroup], model: &Model, policy: &'a Policy) -> Self {
        let mut index = GenreIndex::new(tracks, model, &policy.label_rules);
        let tag_statuses = (0..tracks.len()).map(|track| get_tag_status(tracks, track, &mut index)).collect();
        let local_evidence = if policy.by_album {
            collect_metadata_evidence(tracks, albums, policy, &mut index)
        } else {
            vec![Vec::new(); albums.len()]
        };
        let is_occasion = |source: &Evidence| {
            source.tag.is_some_and(|tag| index.entries[index.tags[tag].genre].kind == GenreKind::Occasion)
        };
        let is_typical_of_artist: Vec<bool> =
            local_evidence.iter().map(|sources| !sources.iter().any(is_occasion)).collect();
        let lyrics_evidence = collect_lyrics_evidence(tracks, albums, &is_typical_of_artist, model, &index);
        let song_counts = model.genres.iter().map(|genre| genre.song_count as f32);
        let class_sizes: GenreWeights = index.model_genre_ids.iter().copied().zip(song_counts).collect();
        let mut planner = Self {
            tracks,
            albums,
            policy,
            index,
            tag_statuses,
            local_evidence,
            lyrics_evidence,
            is_typical_of_artist,
            shared_tags: None,
        };
        for album in 0..albums.len() {
            if policy.replace == Replace::Disagreeing {
                planner.mark_contradicted_tags(album, &class_sizes);
            }
            planner.add_tag_evidence(album);
        }
        let album_tags = (0..albums.len()).into_par_iter().map(|album| planner.compute_tag_posteriors(album)).collect();
        planner.shared_tags = Some(SharedTags::new(albums, album_tags, &planner.index));
        planner
    }

    /// If most of the album's tags are contradicted, the others are not evidence either.
    fn mark_contradicted_tags(&mut self, album: usize, class_sizes: &GenreWeights) {
        let Some((choice, posterior)) = self.predict_from_lyrics(album).filter(|(choice, _)| choice.meets_threshold)
        else {
            return;
        };
        let (index, tracks) = (&self.index, &self.albums[album].tracks);
        // Dividing by the class prior protects rare genres, whose probability is low even when they are correct.
        let compute_likelihood = |genre: GenreId| {
            let is_in_family = |other_genre| index.has_common_family(other_genre, genre);
            posterior.sum_where(is_in_family) / class_sizes.sum_where(is_in_family).max(1.0)
        };
        let predicted_likelihood = compute_likelihood(choice.genre);
        let (mut trusted_tracks, mut contradicted_count) = (Vec::new(), 0);
        for &track in tracks {
            let TagStatus::Trusted(tag) = self.tag_statuses[track] else { continue };
            let tag_likelihood = CHECKED_TAG_LIKELIHOOD_RATIO * compute_likelihood(index.tags[tag].genre);
            let confidence = predicted_likelihood / (predicted_likelihood + tag_likelihood);
            if index.is_predictable(tag)
                && !index.is_within(index.tags[tag].genre, choice.genre)
                && confidence >= self.policy.min_confidence
            {
                self.tag_statuses[track] = TagStatus::Contradicted;
                contradicted_count += 1;
            } else {
                trusted_tracks.push(track);
            }
        }
        if contradicted_count > trusted_tracks.len() {
            trusted_tracks.into_iter().for_each(|track| self.tag_statuses[track] = TagStatus::Ignored);
        }
    }

    fn add_tag_evidence(&mut self, album: usize) {
        let statuses = self.albums[album].tracks.iter().map(|&track| self.tag_statuses[track]);
        let chosen =
            statuses.clone().filter_map(|status| if let TagStatus::Chosen(tag) = status { Some(tag) } else { None });
        let trusted = statuses.filter_map(|status| if let TagStatus::Trusted(tag) = status { Some(tag) } else { None });
        self.local_evidence[album].extend(collect_tag_evidence(Basis::Owner, chosen, &self.index));
        self.local_evidence[album].extend(collect_tag_evidence(Basis::AlbumTags, trusted, &self.index));
    }

    /// Returns the probability of each of the album's tags given its other evidence, so that a doubtful tag has little
    /// effect on other albums.
    fn compute_tag_posteriors(&self, album: usize) -> TagCounts {
        let own_tags = self.local_evidence[album].iter().filter(|source| source.basis <= Basis::AlbumTags);
        let tags: Vec<TagId> = own_tags.filter_map(|source| source.tag).collect();
        if tags.is_empty() {
            return TagCounts::default();
        }
        let posterior = combine_evidence(&self.collect_sources(album), &self.index);
        let mut genres: Vec<(GenreId, TagId)> = tags.into_iter().map(|tag| (self.index.tags[tag].genre, tag)).collect();
        genres.sort_by_key(|&(genre, _)| genre);
        genres.dedup_by_key(|&mut (genre, _)| genre);
        TagCounts::new(genres.into_iter().map(|(genre, tag)| (tag, posterior.get(genre).unwrap_or(0.0))), &self.index)
    }

    /// Returns the album's evidence, sorted by basis. It includes other albums' tags once `shared_tags` is set.
    fn collect_sources(&self, album: usize) -> Vec<Evidence> {
        let mut sources = self.local_evidence[album].clone();
        if let Some(shared_tags) = &self.shared_tags {
            sources.extend(shared_tags.get_compilation_evidence(album, &self.index));
            if self.is_typical_of_artist[album] {
                sources.extend(shared_tags.collect_artist_evidence(album, &self.index));
            }
        }
        sources.extend(self.lyrics_evidence[album].iter().cloned());
        sources.sort_by_key(|source| source.basis);
        sources
    }

    fn predict_from_lyrics(&self, album: usize) -> Option<(GenreChoice, GenreWeights)> {
        let posterior = combine_evidence(std::slice::from_ref(self.lyrics_evidence[album].as_ref().ok()?), &self.index);
        Some((posterior.choose_genre(self.policy.min_confidence, &self.index)?, posterior))
    }

    fn build_proposal(&self, album: usize) -> Result<(GenreId, Proposal), Reason> {
        let (index, sources) = (&self.index, self.collect_sources(album));
        let posterior = combine_evidence(&sources, index);
        let Some(mut choice) = posterior.choose_genre(self.policy.min_confidence, index) else {
            return Err(self.lyrics_evidence[album].as_ref().err().copied().unwrap_or(Reason::Unsure));
        };
        let is_supporting =
            |source: &&Evidence| source.weights.iter().any(|(genre, _)| index.is_within(genre, choice.genre));
        let basis = sources.iter().find(is_supporting).unwrap_or(&sources[0]).basis;
        if basis.is_lyrics() {
            choice = posterior.generalise_if_split(choice, index);
        }
        // The nearest source that names the genre gives its surface form.
        let get_names = |genre: GenreId| {
            let tag_sources = sources
                .iter()
                .filter(|source| matches!(source.basis, Basis::Owner | Basis::AlbumTags | Basis::ArtistTags));
            let tag = tag_sources.filter_map(|source| Some(&index.tags[source.tag?])).find(|tag| tag.genre == genre);
            tag.map_or(&index.entries[genre].display_names, |tag| &tag.names).clone()
        };
        let alternatives = (posterior.rank_genres().into_iter())
            .take_while(|&(_, probability)| probability >= MIN_ALTERNATIVE_PROBABILITY)
            .filter(|&(genre, _)| genre != choice.genre && index.entries[genre].is_writable)
            .map(|(genre, probability)| (get_names(genre), probability));
        let proposal = Proposal {
            genres: get_names(choice.genre),
            confidence: choice.confidence,
            is_sure: choice.meets_threshold,
            basis,
            alternatives: alternatives.take(MAX_ALTERNATIVE_COUNT).collect(),
            evidence: sources.iter().filter_map(|source| self.summarise_source(source, choice.genre)).collect(),
        };
        Ok((choice.genre, proposal))
    }

    fn summarise_source(&self, source: &Evidence, proposed_genre: GenreId) -> Option<EvidenceSummary> {
        let index = &self.index;
        let (genres, genre, weight) = match source.tag {
            Some(tag) => (&index.tags[tag].names, index.tags[tag].genre, 1.0),
            None => {
                let choice = source.weights.choose_genre(MIN_SOURCE_PROBABILITY, index)?;
                (&index.entries[choice.genre].display_names, choice.genre, choice.confidence)
            }
        };
        let probability = weight * source.get_reliability();
        // Lyrics in any genre are compatible with an occasion.
        let is_compatible = index.has_common_family(genre, proposed_genre)
            || source.basis.is_lyrics() && index.entries[proposed_genre].kind == GenreKind::Occasion;
        let is_conflicting = probability >= MIN_SOURCE_PROBABILITY && !is_compatible;
        Some(EvidenceSummary { basis: source.basis, genres: genres.clone(), probability, is_conflicting })
    }

    /// Returns the album's proposal and a verdict for each of its tracks.
    fn decide_album(&self, album: usize) -> (Result<Proposal, Reason>, Vec<Verdict>) {
        let (tracks, prediction) = (&self.albums[album].tracks, self.build_proposal(album));
        let is_rejected = tracks.iter().any(|&track| match (&self.tracks[track].user_decision, &prediction) {
            (Some(UserDecision::Rejected(genres)), Ok((_, proposal))) => {
                proposal.basis > Basis::AlbumTags || has_same_values(genres, &proposal.genres)
            }
            (decision, _) => matches!(decision, Some(UserDecision::Rejected(_))),
        });
        let decide_track = |&track: &usize| {
            let (status, track_tag) = (self.tag_statuses[track], self.index.track_tags[track]);
            let is_replaceable = match (status, self.policy.replace) {
                (TagStatus::Chosen(_), _) => track_tag.is_blank,
                (TagStatus::Blank, _) | (TagStatus::Predicted, Replace::Guesses) | (_, Replace::Disagreeing) => true,
                _ => false,
            };
            let is_tagged_within =
                |genre| track_tag.tag.is_some_and(|tag| self.index.is_within(self.index.tags[tag].genre, genre));
            match &prediction {
                _ if !is_replaceable => Verdict::Leave,
                _ if is_rejected && !matches!(status, TagStatus::Chosen(_)) => Verdict::NoAnswer(Reason::Rejected),
                Err(reason) => Verdict::NoAnswer(*reason),
                Ok((_, proposal)) if !proposal.is_sure => Verdict::NoAnswer(Reason::Unsure),
                Ok((genre, _)) if self.policy.replace == Replace::Disagreeing && is_tagged_within(*genre) => {
                    Verdict::Agrees
                }
                Ok((_, proposal)) if has_same_values(&proposal.genres, &self.tracks[track].genres) => Verdict::Agrees,
                Ok(_) if matches!(status, TagStatus::Trusted(_) | TagStatus::Ignored) => Verdict::Leave,
                Ok(_) => Verdict::Write,
            }
        };
        let verdicts = tracks.iter().map(decide_track).collect();
        (prediction.map(|(_, proposal)| proposal), verdicts)
    }

    /// Whether more lyrics could change a verdict of `album`, which has lyrics for `song_count` tracks.
    fn needs_lyrics(&self, album: usize, song_count: usize) -> bool {
        let (proposal, verdicts) = self.decide_album(album);
        let is_open = |verdict: &Verdict| {
            !matches!(verdict, Verdict::Leave | Verdict::Agrees | Verdict::NoAnswer(Reason::Rejected))
        };
        let is_checked_by_lyrics = |&track: &usize| match self.tag_statuses[track] {
            TagStatus::Trusted(tag) => self.policy.replace == Replace::Disagreeing && self.index.is_predictable(tag),
            status => status == TagStatus::Contradicted,
        };
        let is_decided_by_metadata = proposal.is_ok_and(|proposal| proposal.is_sure && !proposal.basis.is_lyrics());
        let uses_lyrics = verdicts.iter().any(is_open) && !is_decided_by_metadata
            || self.albums[album].tracks.iter().any(is_checked_by_lyrics);
        let is_settled = |(choice, posterior): (GenreChoice, GenreWeights)| {
            let family_probability = posterior.sum_where(|genre| self.index.has_common_family(genre, choice.genre));
            choice.meets_threshold && family_probability >= EARLY_STOPPING_CONFIDENCE
        };
        uses_lyrics && (song_count < MIN_SAMPLED_SONG_COUNT || !self.predict_from_lyrics(album).is_some_and(is_settled))
    }
}

/// ID3v2.3 stores several genres as one value, joined by `/`.
fn has_same_values(left: &[String], right: &[String]) -> bool {
    let join_values = |values: &[String]| values.join("/").replace("; ", "/");
    left.len() * right.len() > 0 && join_values(left) == join_values(right)
}

fn get_tag_status(tracks: &[Track], track_index: usize, index: &mut GenreIndex) -> TagStatus {
    let (track, track_tag) = (&tracks[track_index], index.track_tags[track_index]);
    // A tag that the user edited after the review supersedes the decision.
    if let Some(UserDecision::Corrected(genres)) = &track.user_decision
        && (track_tag.is_blank || track.is_guess || has_same_values(genres, &track.genres))
        && let Some(tag) = index.parse_tag(genres).tag
    {
        return TagStatus::Chosen(tag);
    }
    match track_tag.tag {
        _ if track_tag.is_blank => TagStatus::Blank,
        _ if track.is_guess => TagStatus::Predicted,
        _ if track.is_default_genre => TagStatus::EncoderDefault,
        Some(tag) => TagStatus::Trusted(tag),
        None => TagStatus::Ignored,
    }
}

/// Returns each album's evidence from its cue sheet or NFO file, style tags, titles and path.
fn collect_metadata_evidence(
    tracks: &[Track],
    albums: &[AlbumGroup],
    policy: &Policy,
    index: &mut GenreIndex,
) -> Vec<Vec<Evidence>> {
    let genre_directories = GenreDirectories::new(albums, tracks, &policy.label_rules.tree);
    let name_hints: Vec<_> =
        albums.par_iter().map(|album| find_name_hints(album, tracks, &genre_directories)).collect();
    let mut evidence = vec![Vec::new(); albums.len()];
    for ((album, hints), sources) in albums.iter().zip(name_hints).zip(&mut evidence) {
        for basis in [Basis::AlbumFile, Basis::StyleTags] {
            let album_tracks = album.tracks.iter().map(|&track| &tracks[track]);
            let values = album_tracks
                .map(|track| if basis == Basis::AlbumFile { &track.album_file_genres } else { &track.styles });
            let tags: Vec<TagId> =
                values.filter(|values| !values.is_empty()).filter_map(|values| index.parse_tag(values).tag).collect();
            sources.extend(collect_tag_evidence(basis, tags.into_iter(), index));
        }
        for hint in hints {
            let tag = index.parse_tag(&[hint.genre]).tag;
            sources.extend(tag.map(|tag| Evidence::from_tag(hint.basis, tag, hint.odds, index)));
        }
    }
    evidence
}
