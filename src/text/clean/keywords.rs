//! The keywords of section headers, repeat markers and credits. The lookup tables are built at compile time.

use crate::text::unicode::{emit_lowercase, is_alphabetic};
use LabelKeyword::*;
use LyricLikelihood::*;
use SectionKind::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SectionKind {
    Verse,
    Chorus,
    Hook,
    Refrain,
    Bridge,
    Intro,
    Outro,
    Other,
}

/// How often a keyword occurs alone as a lyric line. The more often, the more evidence is required to treat it as a
/// header.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum LyricLikelihood {
    #[default]
    Often,
    Seldom,
    Never,
}

/// The function of a keyword in a label or a credit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LabelKeyword {
    Section(SectionKind, LyricLikelihood),
    /// The "pre" of "pre-chorus".
    PrePrefix,
    PostPrefix,
    /// A pre-chorus written as one word, such as "prechorus".
    PreChorus,
    Ordinal(u8),
    Cardinal(u8),
    Instrument,
    Modifier,
    Repeat,
    /// The "x" of "x2".
    Multiplier,
    /// The "times" of "two times".
    Times,
    /// A repeat count in one word, such as "twice".
    Count(u8),
    Line,
    Filler,
    /// A performance direction, such as "spoken", in any type of bracket.
    Direction,
    /// Indicates that square brackets contain an annotation.
    Annotation,
    /// Starts a credit when names follow.
    Role,
    /// Starts a credit when a colon follows.
    Credit,
}

const KEYWORDS: &[(LabelKeyword, &str)] = &[
    (
        Section(Verse, Never),
        "verse verses strophe strofa strofe estrofa estrofe couplet zwrotka куплет säkeistö 主歌 절",
    ),
    (Section(Verse, Seldom), "verso vers stanza vrs"),
    (
        Section(Chorus, Never),
        "chorus choruses chrous chours chorous chorusx refrão refrao estribillo ritornello refrein",
    ),
    (
        Section(Chorus, Never),
        "refren refrén refräng refreng omkvæd kertosäe nakarat reff припев приспів ρεφρέν ρεφραίν",
    ),
    (Section(Chorus, Never), "副歌 サビ 후렴 코러스 ท่อนฮุก"),
    (Section(Chorus, Seldom), "coro côro rit"),
    (Section(Hook, Seldom), "hook gancho хук"),
    (Section(Refrain, Seldom), "refrain"),
    (Section(Bridge, Never), "бридж"),
    (Section(Bridge, Seldom), "bridge ponte puente pont brücke brug köprü 桥段"),
    (Section(Intro, Never), "intro introdução introducción introduzione интро вступление 前奏"),
    (Section(Intro, Seldom), "introduction prelude"),
    (Section(Outro, Never), "outtro аутро 尾奏"),
    (Section(Outro, Seldom), "outro coda"),
    (
        Section(Other, Never),
        "instrumental inst interlude interludio interlúdio intermezzo strumentale проигрыш 间奏 間奏 간주",
    ),
    (Section(Other, Seldom), "solo vamp skit reprise"),
    (Section(Other, Often), "break breakdown drop rap part parte teil section tag riff ending"),
    (PrePrefix, "pre pré пред"),
    (PostPrefix, "post pós pos пост"),
    (PreChorus, "prechorus prehook precoro предприпев"),
    (Ordinal(1), "first primeira primera premier"),
    (Ordinal(2), "second segunda deuxième"),
    (Ordinal(3), "third terceira tercera troisième"),
    (Ordinal(4), "fourth"),
    (Cardinal(1), "one i"),
    (Cardinal(2), "two ii duas dos deux due"),
    (Cardinal(3), "three iii três tres trois"),
    (Cardinal(4), "four iv"),
    (Cardinal(5), "five"),
    (Cardinal(6), "six"),
    (
        Instrument,
        "guitar piano sax saxophone drum drums bass fiddle violin harmonica organ trumpet keyboard synth banjo",
    ),
    (Instrument, "flute horn steel guitarra musical"),
    (Modifier, "last final half double extended ext alt alternate modified main"),
    (Repeat, "repeat repeats repeated rpt repete repetir repite répéter ripeti wiederholen wiederholung повтор"),
    (Multiplier, "x × х xs"),
    (Times, "times vezes veces fois volte mal раза раз"),
    (Count(2), "twice bis"),
    (Count(3), "thrice"),
    (Line, "line"),
    (Filler, "the and to till til until end out of again then with once st nd rd th s o el le"),
    (
        Direction,
        "spoken fade fades fading laughs laughter laughing applause cheering cheers scatting coughing coughs sighs",
    ),
    (
        Direction,
        "whispered chuckles inaudible unintelligible incomprehensible indistinct vocalizing gunshots falado hablado",
    ),
    (Annotation, "sound sounds noise sample samples sampled scratched scratching scratches talking speaking singing"),
    (
        Annotation,
        "echo echoes background voice voices lib libs adlib adlibs inhales exhales gunshot screaming whistling",
    ),
    (Annotation, "humming crowd feat ft featuring translation romanized censored both songtext песни"),
    (Role, "music vocals paroles testo tekst"),
    (Role, "written words lyrics produced composed arranged performed recorded mixed mastered published transcribed"),
    (Role, "translated submitted typed synced subtitles captions sung prod song title album source label genre year"),
    (Role, "released track key author autor letra música musique musik text texte текст слова музыка 词 曲 詞 op sp"),
    (
        Credit,
        "artist artists writer writers songwriter songwriters composer composers lyricist producer producers publisher",
    ),
    (
        Credit,
        "copyright credits arranger composição compositor compositores autores auteurs compositeurs artista capo tuning",
    ),
    (
        Credit,
        "tempo bpm isrc lrc 作词 作詞 作曲 编曲 編曲 词曲 制作人 製作人 监制 混音 母带 录音 和声 吉他 贝斯 鼓 演唱 歌手",
    ),
    (Credit, "专辑 出品 发行 原唱 작사 작곡 편곡 автор исполнитель"),
];

const SLOT_COUNT: usize = 2048;
const HASH_SEED: u64 = 0xcbf2_9ce4_8422_2325;

const fn update_hash(hash: u64, byte: u8) -> u64 {
    (hash ^ byte as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

const fn get_slot_index(hash: u64) -> usize {
    (hash >> 53) as usize
}

/// A single-hash Bloom filter of line prefixes: it has false positives but no false negatives.
pub struct PrefixFilter([u64; 512]);

impl PrefixFilter {
    pub const EMPTY: Self = Self([0; 512]);

    /// Hashes `prefix` to a bit index, ignoring ASCII case.
    const fn get_bit_index<const N: usize>(prefix: &[u8; N]) -> usize {
        let mut bytes = [0; 8];
        bytes.split_at_mut(N).0.copy_from_slice(prefix);
        ((u64::from_le_bytes(bytes) | 0x2020_2020_2020_2020).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 49) as usize
    }

    pub const fn insert<const N: usize>(&mut self, prefix: &[u8; N]) {
        let bit_index = Self::get_bit_index(prefix);
        self.0[bit_index / 64] |= 1 << (bit_index % 64);
    }

    #[inline(always)]
    pub fn may_contain<const N: usize>(&self, prefix: &[u8; N]) -> bool {
        let bit_index = Self::get_bit_index(prefix);
        self.0[bit_index / 64] >> (bit_index % 64) & 1 != 0
    }
}

struct KeywordTables {
    hashes: [u64; SLOT_COUNT],
    keywords: [Option<LabelKeyword>; SLOT_COUNT],
    prefix_filter: PrefixFilter,
}

static KEYWORD_TABLES: KeywordTables = {
    let mut tables =
        KeywordTables { hashes: [0; SLOT_COUNT], keywords: [None; SLOT_COUNT], prefix_filter: PrefixFilter::EMPTY };
    let mut row = 0;
    while row < KEYWORDS.len() {
        let (keyword, mut rest) = (KEYWORDS[row].0, KEYWORDS[row].1.as_bytes());
        while !rest.is_empty() {
            let (mut length, mut hash) = (0, HASH_SEED);
            while length < rest.len() && rest[length] != b' ' {
                hash = update_hash(hash, rest[length]);
                length += 1;
            }
            let mut index = get_slot_index(hash);
            while tables.keywords[index].is_some() {
                assert!(tables.hashes[index] != hash, "duplicate entry in KEYWORDS");
                index = (index + 1) % SLOT_COUNT;
            }
            (tables.hashes[index], tables.keywords[index]) = (hash, Some(keyword));
            if !matches!(keyword, Cardinal(_) | Multiplier | Times | Line | Filler | Annotation) {
                match *rest {
                    [a, b, c, d, ..] if length >= 4 => tables.prefix_filter.insert(&[a, b, c, d]),
                    [a, b, c, ..] if length == 3 => {
                        tables.prefix_filter.insert(&[a, b, c, b' ']);
                        tables.prefix_filter.insert(&[a, b, c, b'-']);
                        tables.prefix_filter.insert(&[a, b, c, b')']);
                    }
                    _ => {}
                }
            }
            rest = rest.split_at(if length < rest.len() { length + 1 } else { length }).1;
        }
        row += 1;
    }
    tables
};

/// Whether a Latin-script line that starts with `prefix` may be a header or a credit.
#[inline(always)]
pub fn has_label_prefix(prefix: &[u8; 4]) -> bool {
    KEYWORD_TABLES.prefix_filter.may_contain(prefix)
}

/// Looks up `word`, ignoring case.
pub fn find_keyword(word: &str) -> Option<LabelKeyword> {
    if word.is_ascii() {
        return find_ascii_keyword(word.as_bytes());
    }
    let mut hash = HASH_SEED;
    for c in word.chars() {
        emit_lowercase(c, |c| hash = c.encode_utf8(&mut [0; 4]).bytes().fold(hash, update_hash));
    }
    find_by_hash(hash)
}

pub fn find_ascii_keyword(word: &[u8]) -> Option<LabelKeyword> {
    find_by_hash(word.iter().fold(HASH_SEED, |hash, byte| update_hash(hash, byte.to_ascii_lowercase())))
}

fn find_by_hash(hash: u64) -> Option<LabelKeyword> {
    let mut index = get_slot_index(hash);
    while KEYWORD_TABLES.keywords[index].is_some() && KEYWORD_TABLES.hashes[index] != hash {
        index = (index + 1) % SLOT_COUNT;
    }
    KEYWORD_TABLES.keywords[index]
}

/// Splits `text` at its first run of letters or digits. Returns the preceding text, the token and the remainder.
pub fn split_next_token(text: &str) -> Option<(&str, &str, &str)> {
    let mut start = text.bytes().position(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())?;
    if !text.as_bytes()[start].is_ascii() {
        start += text[start..].find(|c: char| is_alphabetic(c) || c.is_ascii_digit() || c == '×')?;
    }
    let (before, rest) = text.split_at(start);
    let length = match rest.as_bytes()[0] {
        b'0'..=b'9' => rest.bytes().position(|byte| !byte.is_ascii_digit()),
        0xc3 if rest.starts_with('×') => Some('×'.len_utf8()),
        _ => match rest.bytes().position(|byte| !byte.is_ascii_alphabetic()) {
            Some(offset) if !rest.as_bytes()[offset].is_ascii() => {
                rest[offset..].find(|c: char| !is_alphabetic(c)).map(|extra_length| offset + extra_length)
            }
            length => length,
        },
    };
    let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
    Some((before, token, after))
}
