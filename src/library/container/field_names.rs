//! The names of equivalent fields in each tag format. A field's common name is the property name that TagLib gives it.

/// The common name, the ID3v2.3 or 2.4 frame id, and the ID3v2.2 frame id if readers agree on one.
#[rustfmt::skip]
const FRAME_IDS: [(&str, &str, &str); 40] = [
    ("TITLE", "TIT2", "TT2"), ("ARTIST", "TPE1", "TP1"), ("ALBUM", "TALB", "TAL"), ("ALBUMARTIST", "TPE2", "TP2"),
    ("DATE", "TYER", "TYE"), ("TRACKNUMBER", "TRCK", "TRK"), ("DISCNUMBER", "TPOS", "TPA"), ("COMPOSER", "TCOM", "TCM"),
    ("COMMENT", "COMM", "COM"), ("LYRICS", "USLT", "ULT"), ("COPYRIGHT", "TCOP", "TCR"), ("BPM", "TBPM", "TBP"),
    ("ISRC", "TSRC", "TRC"), ("LABEL", "TPUB", "TPB"), ("LYRICIST", "TEXT", ""), ("CONDUCTOR", "TPE3", "TP3"),
    ("REMIXER", "TPE4", "TP4"), ("WORK", "TIT1", "TT1"), ("SUBTITLE", "TIT3", "TT3"), ("INITIALKEY", "TKEY", "TKE"),
    ("LANGUAGE", "TLAN", "TLA"), ("MEDIA", "TMED", "TMT"), ("ENCODEDBY", "TENC", "TEN"), ("ENCODING", "TSSE", "TSS"),
    ("COMPILATION", "TCMP", "TCP"), ("LENGTH", "TLEN", "TLE"), ("FILETYPE", "TFLT", "TFT"),
    ("ORIGINALALBUM", "TOAL", "TOT"), ("ORIGINALARTIST", "TOPE", "TOA"), ("ORIGINALFILENAME", "TOFN", "TOF"),
    ("ORIGINALLYRICIST", "TOLY", "TOL"), ("PLAYLISTDELAY", "TDLY", "TDY"), ("ALBUMSORT", "TSOA", "TSA"),
    ("ARTISTSORT", "TSOP", "TSP"), ("TITLESORT", "TSOT", "TST"), ("ALBUMARTISTSORT", "TSO2", "TS2"),
    ("COMPOSERSORT", "TSOC", "TSC"), ("OWNER", "TOWN", ""), ("RADIOSTATION", "TRSN", ""),
    ("RADIOSTATIONOWNER", "TRSO", ""),
];

/// Frames that not every reader accepts in ID3v2.3. A copy of such a field is stored in a `TXXX` frame.
#[rustfmt::skip]
const READ_ONLY_FRAME_IDS: [(&str, &str); 20] = [
    ("DATE", "TDRC"), ("ORIGINALDATE", "TDOR"), ("RELEASEDATE", "TDRL"), ("ENCODINGTIME", "TDEN"),
    ("TAGGINGDATE", "TDTG"), ("MOOD", "TMOO"), ("DISCSUBTITLE", "TSST"), ("PRODUCEDNOTICE", "TPRO"),
    ("GROUPING", "GRP1"), ("MOVEMENTNAME", "MVNM"), ("MOVEMENTNUMBER", "MVIN"), ("COPYRIGHTURL", "WCOP"),
    ("FILEWEBPAGE", "WOAF"), ("ARTISTWEBPAGE", "WOAR"), ("AUDIOSOURCEWEBPAGE", "WOAS"), ("RADIOSTATIONWEBPAGE", "WORS"),
    ("PAYMENTWEBPAGE", "WPAY"), ("PUBLISHERWEBPAGE", "WPUB"), ("URL", "WXXX"), ("GENRE", "TCON"),
];

/// The common name and the description of a `TXXX` frame, where they differ by more than case.
const USER_TEXT_DESCRIPTIONS: [(&str, &str); 12] = [
    ("MUSICBRAINZ_ALBUMID", "MusicBrainz Album Id"),
    ("MUSICBRAINZ_ARTISTID", "MusicBrainz Artist Id"),
    ("MUSICBRAINZ_ALBUMARTISTID", "MusicBrainz Album Artist Id"),
    ("MUSICBRAINZ_RELEASEGROUPID", "MusicBrainz Release Group Id"),
    ("MUSICBRAINZ_RELEASETRACKID", "MusicBrainz Release Track Id"),
    ("MUSICBRAINZ_WORKID", "MusicBrainz Work Id"),
    ("RELEASECOUNTRY", "MusicBrainz Album Release Country"),
    ("RELEASESTATUS", "MusicBrainz Album Status"),
    ("RELEASETYPE", "MusicBrainz Album Type"),
    ("ACOUSTID_ID", "Acoustid Id"),
    ("ACOUSTID_FINGERPRINT", "Acoustid Fingerprint"),
    ("MUSICIP_PUID", "MusicIP PUID"),
];

const APE_KEYS: [(&str, &str); 7] = [
    ("TRACKNUMBER", "Track"),
    ("DATE", "Year"),
    ("ALBUMARTIST", "Album Artist"),
    ("DISCNUMBER", "Disc"),
    ("REMIXER", "MixArtist"),
    ("RELEASESTATUS", "MUSICBRAINZ_ALBUMSTATUS"),
    ("RELEASETYPE", "MUSICBRAINZ_ALBUMTYPE"),
];

#[rustfmt::skip]
const INFO_IDS: [(&str, &str); 24] = [
    ("TITLE", "INAM"), ("ARTIST", "IART"), ("ALBUM", "IPRD"), ("DATE", "ICRD"), ("TRACKNUMBER", "IPRT"),
    ("TRACKNUMBER", "ITRK"), ("COMPOSER", "IMUS"), ("COPYRIGHT", "ICOP"), ("COMMENT", "ICMT"), ("GENRE", "IGNR"),
    ("ARRANGER", "IENG"), ("ARTISTWEBPAGE", "IBSU"), ("BPM", "IBPM"), ("DISCSUBTITLE", "PRT1"), ("ENCODEDBY", "ITCH"),
    ("ENCODING", "ISFT"), ("ENCODINGTIME", "IDIT"), ("LABEL", "IPUB"), ("LANGUAGE", "ILNG"), ("LYRICIST", "IWRI"),
    ("MEDIA", "IMED"), ("PERFORMER", "ISTR"), ("RELEASECOUNTRY", "ICNT"), ("REMIXER", "IEDT"),
];

/// Returns the common name of `key` in `table`, or else `key` in upper case.
fn to_common_name<'a>(table: impl IntoIterator<Item = (&'a str, &'a str)>, key: &str) -> String {
    let entry = table.into_iter().find(|(_, table_key)| table_key.eq_ignore_ascii_case(key));
    entry.map_or(key, |(name, _)| name).to_ascii_uppercase()
}

pub fn convert_frame_id(id: &str) -> String {
    to_common_name(FRAME_IDS.map(|(name, id, _)| (name, id)).into_iter().chain(READ_ONLY_FRAME_IDS), id)
}

pub fn convert_user_text_description(description: &str) -> String {
    to_common_name(USER_TEXT_DESCRIPTIONS, description)
}

pub fn convert_ape_key(key: &str) -> String {
    to_common_name(APE_KEYS, key)
}

pub fn convert_info_id(id: &str) -> String {
    to_common_name(INFO_IDS, id)
}

/// Returns the id of the frame that stores the field `name`, or `None` if a `TXXX` frame stores it.
pub fn find_frame_id(name: &str, id3_version: u8) -> Option<&'static str> {
    let &(_, id, short_id) = FRAME_IDS.iter().find(|entry| entry.0 == name)?;
    match (id3_version, id) {
        (2, _) => Some(short_id).filter(|id| !id.is_empty()),
        (4, "TYER") => Some("TDRC"),
        _ => Some(id),
    }
}

pub fn get_user_text_description(name: &str) -> &str {
    USER_TEXT_DESCRIPTIONS.iter().find(|entry| entry.0 == name).map_or(name, |entry| entry.1)
}
