//! M4A files, whose tag items are in `moov/udta/meta/ilst`. Resizing the items shifts the offsets of later audio
//! chunks.

use std::ops::Range;

use super::audio_container::AudioContainer;
use super::genre_fields::{ATOM_HEADER_BYTES, TagFormat, encode_atom};
use super::raw_bytes::{CORRUPT_TAG, ContainerError, TAG_TOO_LARGE, TRUNCATED_FILE, read_big_endian};

const ITEM_LIST_PATH: [&[u8; 4]; 4] = [b"moov", b"udta", b"meta", b"ilst"];
/// The `hdlr` payload that declares iTunes items in a `meta` atom.
const ITUNES_HANDLER: &[u8] = b"\0\0\0\0\0\0\0\0mdirappl\0\0\0\0\0\0\0\0\0";

/// An atom's name and byte offsets in the file.
#[derive(Clone)]
struct Mp4Atom {
    start: usize,
    name: [u8; 4],
    content: Range<usize>,
}

fn parse_child_atoms(file: &[u8], mut range: Range<usize>) -> Result<Vec<Mp4Atom>, ContainerError> {
    let mut atoms = Vec::new();
    while let Some(&[a, b, c, d, ref name @ ..]) = file[range.clone()].first_chunk::<ATOM_HEADER_BYTES>() {
        let start = range.start;
        let (header_length, size) = match read_big_endian(&[a, b, c, d]) {
            0 => (ATOM_HEADER_BYTES, range.len()),
            1 => (
                2 * ATOM_HEADER_BYTES,
                read_big_endian(file.get(start + ATOM_HEADER_BYTES..start + 2 * ATOM_HEADER_BYTES).ok_or(CORRUPT_TAG)?),
            ),
            size => (ATOM_HEADER_BYTES, size),
        };
        if !(header_length..=range.len()).contains(&size) {
            return Err(TRUNCATED_FILE);
        }
        range.start += size;
        // In an MP4 file, though not in QuickTime's, `meta` starts with a version and flags.
        let version_length =
            if name == b"meta" && file[start + header_length..range.start].starts_with(&[0; 4]) { 4 } else { 0 };
        atoms.push(Mp4Atom { start, name: *name, content: start + header_length + version_length..range.start });
    }
    Ok(atoms)
}

/// Returns every atom at `path` within `range`.
fn find_atoms(file: &[u8], range: Range<usize>, path: &[&[u8; 4]]) -> Result<Vec<Mp4Atom>, ContainerError> {
    let mut matching_atoms = Vec::new();
    for atom in parse_child_atoms(file, range)?.into_iter().filter(|atom| atom.name == *path[0]) {
        if path.len() == 1 {
            matching_atoms.push(atom)
        } else {
            matching_atoms.extend(find_atoms(file, atom.content, &path[1..])?)
        }
    }
    Ok(matching_atoms)
}

/// Returns the byte range of each `stco` and `co64` entry, which stores the offset of an audio chunk.
fn find_chunk_offset_fields(file: &[u8]) -> Result<Vec<Range<usize>>, ContainerError> {
    let mut field_ranges = Vec::new();
    for (name, field_length) in [(b"stco", 4), (b"co64", 8)] {
        for table in find_atoms(file, 0..file.len(), &[b"moov", b"trak", b"mdia", b"minf", b"stbl", name])? {
            let entry_count = read_big_endian(file[table.content.clone()].get(4..8).ok_or(CORRUPT_TAG)?);
            let starts =
                (table.content.start + 8..=table.content.end - field_length).step_by(field_length).take(entry_count);
            field_ranges.extend(starts.map(|start| start..start + field_length));
        }
    }
    Ok(field_ranges)
}

pub fn parse_container(file: &[u8]) -> Result<AudioContainer<'_>, ContainerError> {
    let top_level_atoms = parse_child_atoms(file, 0..file.len())?;
    if top_level_atoms.iter().any(|atom| atom.name == *b"moof") {
        return Err("fragmented MP4 files are not supported");
    }
    if !find_atoms(file, 0..file.len(), &[b"moov", b"udta", b"meta", b"keys"])?.is_empty() {
        return Err("its tags are QuickTime keys, not iTunes items");
    }
    let audio_payload =
        top_level_atoms.iter().filter(|atom| atom.name == *b"mdat").map(|atom| &file[atom.content.clone()]).collect();
    let mut preserved_slices = Vec::new();
    let mut parents: Vec<Mp4Atom> = Vec::new();
    let mut atoms = top_level_atoms;
    for name in ITEM_LIST_PATH {
        let path_atom = atoms.iter().position(|atom| atom.name == *name).map(|index| atoms.remove(index));
        // `trak` atoms are added below, without their chunk offsets. `hdlr` is skipped because a new `meta` atom adds
        // one.
        let other_atoms = atoms.iter().filter(|atom| !matches!(&atom.name, b"trak" | b"hdlr"));
        preserved_slices.extend(other_atoms.map(|atom| &file[atom.start..atom.content.end]));
        let Some(path_atom) = path_atom else { break };
        atoms = parse_child_atoms(file, path_atom.content.clone())?;
        parents.push(path_atom);
    }
    let parent = parents.last().ok_or(CORRUPT_TAG)?.content.clone();
    let end = parse_child_atoms(file, parent.clone())?.last().map_or(parent.start, |atom| atom.content.end);
    let (items, replaced_range) =
        if parents.len() == ITEM_LIST_PATH.len() { (atoms, parent.start..end) } else { (Vec::new(), end..end) };
    let fields = items.iter().map(|item| file[item.start..item.content.end].to_vec()).collect();
    let offset_fields = find_chunk_offset_fields(file)?;
    for field_range in &offset_fields {
        let chunk = file.get(read_big_endian(&file[field_range.clone()])..).ok_or(TRUNCATED_FILE)?;
        preserved_slices.push(&chunk[..chunk.len().min(4)]);
    }
    for track in find_atoms(file, 0..file.len(), &[b"moov", b"trak"])? {
        let mut start = track.start;
        for field_range in offset_fields.iter().filter(|field_range| track.content.contains(&field_range.start)) {
            preserved_slices.extend(file.get(start..field_range.start));
            start = field_range.end;
        }
        preserved_slices.push(&file[start..track.content.end]);
    }
    let serialise = move |fields: &[&[u8]]| {
        let mut items = fields.concat();
        for name in ITEM_LIST_PATH[parents.len()..].iter().rev() {
            let prefix = if *name == b"meta" {
                [&[0; 4], &encode_atom(b"hdlr", ITUNES_HANDLER)[..]].concat()
            } else {
                Vec::new()
            };
            items = encode_atom(name, &[prefix, items].concat());
        }
        let mut output = file.to_vec();
        let mut add_size_delta = |field_range: Range<usize>| {
            let value = read_big_endian(&file[field_range.clone()]) + items.len() - replaced_range.len();
            let bytes = (value as u64).to_be_bytes();
            let (overflow, bytes) = bytes.split_at(8 - field_range.len());
            output[field_range].copy_from_slice(bytes);
            if read_big_endian(overflow) == 0 { Ok(()) } else { Err(TAG_TOO_LARGE) }
        };
        for &Mp4Atom { start, .. } in &parents {
            match read_big_endian(&file[start..start + 4]) {
                0 => {}
                1 => add_size_delta(start + ATOM_HEADER_BYTES..start + 2 * ATOM_HEADER_BYTES)?,
                _ => add_size_delta(start..start + 4)?,
            }
        }
        for field_range in offset_fields
            .iter()
            .filter(|&field_range| read_big_endian(&file[field_range.clone()]) >= replaced_range.end)
        {
            add_size_delta(field_range.clone())?;
        }
        output.splice(replaced_range.clone(), items);
        Ok(output)
    };
    Ok(AudioContainer::new(TagFormat::Mp4, fields, preserved_slices, audio_payload, serialise))
}
