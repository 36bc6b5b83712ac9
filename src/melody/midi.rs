//! Melody extraction from a Standard MIDI File.

use std::cmp::Reverse;
use std::collections::VecDeque;

use midly::{EventIter, MetaMessage, MidiMessage, Timing, TrackEvent, TrackEventKind};

use super::tune::{NoteSequence, TuneError};
use crate::error::Setting;

const DRUM_CHANNEL: usize = 10;
/// Times are quantised to this many steps per whole note, which represents 64th notes and their triplets exactly.
const STEPS_PER_WHOLE_NOTE: f64 = 192.0;
const MELODY_KEYWORDS: [&str; 7] = ["melod", "vocal", "voice", "vox", "lead", "soprano", "tune"];
const ACCOMPANIMENT_KEYWORDS: [&str; 5] = ["back", "harmon", "counter", "accomp", "bass"];

/// Restricts the candidate parts for the melody.
#[derive(Default)]
pub struct MidiPartFilter {
    /// A 1-based track number or a track name.
    pub track: Option<String>,
    /// From 1 to 16.
    pub channel: Option<usize>,
}

#[derive(Clone, Copy)]
struct MidiNote {
    start: u64,
    end: u64,
    pitch: u8,
}

/// The notes of one track on one channel.
struct MidiPart {
    track: usize,
    name: String,
    channel: usize,
    note_count: usize,
    top_voice: Vec<MidiNote>,
}

pub fn parse_midi(bytes: &[u8], filter: &MidiPartFilter) -> Result<NoteSequence, TuneError> {
    let make_corrupt_file_error =
        |cause: &str| TuneError::new(format!("corrupt MIDI file ({cause})"), "export it again");
    // midly negates the frame rate byte, which overflows for 0x80.
    if memchr::memmem::find_iter(bytes, b"MThd").any(|offset| bytes.get(offset + 12) == Some(&0x80)) {
        return Err(make_corrupt_file_error("invalid frame rate"));
    }
    let (header, tracks) = midly::parse(bytes).map_err(|error| make_corrupt_file_error(error.kind().message()))?;
    let tracks: Vec<Vec<TrackEvent>> = tracks.flatten().map(read_events).collect();
    // midly stops at corrupt data without an error, so check that no track is missing or truncated.
    let has_end_of_track = |track: &Vec<TrackEvent>| {
        track.iter().rev().any(|event| event.kind == TrackEventKind::Meta(MetaMessage::EndOfTrack))
    };
    if tracks.len() < read_declared_track_count(bytes) || !tracks.iter().all(has_end_of_track) {
        return Err(make_corrupt_file_error("a track is missing or truncated"));
    }
    let ticks_per_whole_note = match header.timing {
        Timing::Metrical(ticks_per_quarter) => 4.0 * f64::from(ticks_per_quarter.as_int()),
        // Timecode timing has no beat length, so assume the default tempo of 120 BPM.
        Timing::Timecode(frames, ticks) => 2.0 * f64::from(frames.as_f32()) * f64::from(ticks),
    };
    if ticks_per_whole_note == 0.0 {
        return Err(make_corrupt_file_error("the time division is 0 ticks per beat"));
    }
    let parts: Vec<MidiPart> = tracks
        .iter()
        .enumerate()
        .flat_map(|(index, track)| extract_parts(index + 1, track, STEPS_PER_WHOLE_NOTE / ticks_per_whole_note))
        .collect();
    let top_voice = &select_melody_part(&parts, filter)?.top_voice;
    let compute_duration = |(index, note): (usize, &MidiNote)| {
        let held_steps = note.end - note.start;
        let onset_interval = top_voice.get(index + 1).map_or(held_steps, |next| next.start - note.start);
        // Treat a gap of up to 1/5 of `onset_interval` as articulation, unless the gap and the note are both multiples
        // of a 16th note (12 steps).
        let gap = onset_interval.saturating_sub(held_steps);
        let is_legato = gap <= onset_interval / 5 + 1 && (gap == 0 || gap % 12 != 0 || held_steps % 12 != 0);
        (if is_legato { onset_interval } else { held_steps }).max(1) as f64 / STEPS_PER_WHOLE_NOTE
    };
    NoteSequence::new(
        top_voice.iter().map(|note| note.pitch).collect(),
        top_voice.iter().enumerate().map(compute_duration).collect(),
    )
}

/// Reads the events of `track`, keeping running status across meta and system events. The standard cancels it there,
/// but karaoke files rely on it and players accept that.
fn read_events(mut track: EventIter<'_>) -> Vec<TrackEvent<'_>> {
    let (mut events, mut status) = (Vec::new(), None);
    while let Some(Ok(event)) = track.next() {
        events.push(event);
        if event.kind == TrackEventKind::Meta(MetaMessage::EndOfTrack) {
            status = None;
        }
        status = track.running_status().or(status);
        *track.running_status_mut() = status;
    }
    events
}

fn read_declared_track_count(bytes: &[u8]) -> usize {
    let count = memchr::memmem::find(bytes, b"MThd").and_then(|header| bytes.get(header + 10..)?.first_chunk());
    count.map_or(0, |count| u16::from_be_bytes(*count).into())
}

fn extract_parts(track: usize, events: &[TrackEvent], steps_per_tick: f64) -> Vec<MidiPart> {
    let mut channels: [Vec<MidiNote>; 16] = Default::default();
    let mut active_notes = foldhash::HashMap::<(usize, u8), VecDeque<usize>>::default();
    let (mut name, mut ticks, mut current_step) = (String::new(), 0, 0);
    for event in events {
        ticks += u64::from(event.delta.as_int());
        current_step = (ticks as f64 * steps_per_tick).round() as u64;
        match event.kind {
            TrackEventKind::Meta(MetaMessage::TrackName(text)) if name.is_empty() => {
                name = String::from_utf8_lossy(text).trim().to_owned();
            }
            TrackEventKind::Midi { channel, message } => {
                let channel = usize::from(channel.as_int());
                let notes = &mut channels[channel];
                match message {
                    MidiMessage::NoteOn { key, vel } if vel > 0 => {
                        active_notes.entry((channel, key.as_int())).or_default().push_back(notes.len());
                        notes.push(MidiNote { start: current_step, end: u64::MAX, pitch: key.as_int() });
                    }
                    MidiMessage::NoteOn { key, .. } | MidiMessage::NoteOff { key, .. } => {
                        if let Some(index) =
                            active_notes.get_mut(&(channel, key.as_int())).and_then(VecDeque::pop_front)
                        {
                            notes[index].end = current_step;
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
    let build_part = |(index, mut notes): (usize, Vec<MidiNote>)| {
        // A note without a note-off event ends at the next onset.
        let mut next_start = current_step;
        for chord in notes.chunk_by_mut(|left, right| left.start == right.start).rev() {
            chord.iter_mut().filter(|note| note.end == u64::MAX).for_each(|note| note.end = next_start);
            next_start = chord[0].start;
        }
        MidiPart {
            track,
            name: name.clone(),
            channel: index + 1,
            note_count: notes.len(),
            top_voice: extract_top_voice(notes),
        }
    };
    channels.into_iter().enumerate().filter(|(_, notes)| !notes.is_empty()).map(build_part).collect()
}

/// Returns the highest note of each chord, dropping notes that mostly overlap a higher sustained note.
fn extract_top_voice(mut notes: Vec<MidiNote>) -> Vec<MidiNote> {
    notes.sort_by_key(|note| (note.start, Reverse(note.pitch)));
    let mut top_voice: Vec<MidiNote> = Vec::new();
    for note in notes {
        match top_voice.last_mut() {
            // Overlapping notes that start within 3 steps belong to one chord.
            Some(last) if note.start == last.start || (note.start <= last.start + 3 && last.end > note.start + 3) => {
                if note.pitch > last.pitch {
                    *last = MidiNote { start: last.start, ..note };
                }
            }
            Some(last) if note.pitch < last.pitch && last.end > note.start.midpoint(note.end) => {}
            _ => top_voice.push(note),
        }
    }
    top_voice
}

fn select_melody_part<'a>(parts: &'a [MidiPart], filter: &MidiPartFilter) -> Result<&'a MidiPart, TuneError> {
    let matches_filter = |part: &&MidiPart| {
        let matches_track = |track: &String| match track.parse::<usize>() {
            Ok(number) => number == part.track,
            Err(_) => part.name.to_lowercase() == track.to_lowercase(),
        };
        filter.track.as_ref().is_none_or(matches_track)
            && filter.channel.map_or(part.channel != DRUM_CHANNEL, |channel| channel == part.channel)
    };
    let max_duration = parts.iter().filter(matches_filter).map(MidiPart::get_total_duration).fold(1.0, f64::max);
    let scored = parts.iter().filter(matches_filter).map(|part| (part.compute_melody_score(max_duration), part));
    scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|best| best.1).ok_or_else(|| {
        let describe_part =
            |part: &MidiPart| format!("track {} `{}` on channel {}", part.track, part.name, part.channel);
        let descriptions: Vec<String> = parts.iter().take(20).map(describe_part).collect();
        if descriptions.is_empty() {
            return TuneError::new("the file has no notes", "export it again");
        }
        TuneError::new(
            "no MIDI part matches the track and channel selection",
            format!("set {} or {} to one of: {}", Setting("track"), Setting("channel"), descriptions.join(", ")),
        )
    })
}

impl MidiPart {
    fn get_total_duration(&self) -> f64 {
        self.top_voice.iter().map(|note| (note.end - note.start) as f64).sum()
    }

    /// Returns a heuristic score, on a semitone scale, that rewards high pitch, monophony, duration, pitch variety and
    /// a melody keyword in the track name.
    fn compute_melody_score(&self, max_duration: f64) -> f64 {
        let top_note_count = self.top_voice.len() as f64;
        let mean_pitch = self.top_voice.iter().map(|note| f64::from(note.pitch)).sum::<f64>() / top_note_count;
        let monophony_ratio = top_note_count / self.note_count as f64;
        let coverage = (2.0 * self.get_total_duration() / max_duration).min(1.0);
        let pitch_classes = self
            .top_voice
            .iter()
            .fold(0_u16, |pitch_classes, note| pitch_classes | 1 << (note.pitch % 12))
            .count_ones();
        let name = self.name.to_lowercase();
        let has_keyword = |keywords: &[&str]| keywords.iter().any(|keyword| name.contains(keyword));
        let name_score = f64::from(u8::from(has_keyword(&MELODY_KEYWORDS) && !has_keyword(&ACCOMPANIMENT_KEYWORDS)));
        mean_pitch.min(76.0)
            + 24.0 * monophony_ratio
            + 36.0 * coverage
            + 6.0 * f64::from(pitch_classes.min(5))
            + 36.0 * name_score
    }
}
