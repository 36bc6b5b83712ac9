//! Text that is not sung: track lists, and descriptions above the first section.

use super::{assert_cleans_to, assert_cleans_to_song, expand_template, get_reasons};

const TITLES: [&str; 8] = [
    "Tin Moon",
    "Row Me Home",
    "Leave the Lantern On",
    "Stuck on Last July",
    "Hay in My Hair",
    "A Little More Rain",
    "Porch Light",
    "Go On Alone",
];
const DURATIONS: [u32; 8] = [195, 242, 178, 310, 287, 201, 229, 164];

/// Expands `template` for each line: `{N}` is its number, `{R}` a Roman numeral, `{T}` its text, `{D}` its duration and
/// `{S}` its start time.
fn format_list(template: &str, lines: &[&str], durations: &[u32]) -> String {
    let format_time = |seconds: u32| format!("{}:{:02}", seconds / 60, seconds % 60);
    let format_line = |(index, line): (usize, &&str)| {
        template
            .replace("{N}", &(index + 1).to_string())
            .replace("{R}", ["I", "II", "III", "IV", "V", "VI", "VII", "VIII"][index])
            .replace("{D}", &format_time(durations[index]))
            .replace("{S}", &format_time(durations[..index].iter().sum()))
            .replace("{T}", line)
    };
    lines.iter().enumerate().map(format_line).collect()
}

#[test]
fn track_lists_are_not_lyrics() {
    let templates = [
        "{N}. {T}\n",
        "0{N} {T}\r\n",
        "{N}) {T}\n\n",
        "A{N} {T}\n",
        "0{N} - Ada Quill - {T}\n",
        "1-0{N} {T}\n",
        "#{N} {T}\n",
        "[{N}] {T}\n",
        "Track {N}: {T}\n",
        "{N}.{T}\n",
        "{N}\t{T}\t{D}\n",
        "{R}. {T}\n",
        "{T} {D}\n",
        "{T} ({D})\n",
        "{T} - {D}\n",
        "{T} [{D}]\n",
        "{T}\n{D}\n",
        "{S} {T}\n",
        "[{S}] {T}\n",
        "[{S}.00]{T}\n",
        "({S}) - {T}\n",
        "{S}\n{T}\n",
        "{T} {S}\n",
        "{N}. {T} ",
        "{N}. {T}, ",
        "{N}. {T}<br>",
        "{N}. {T}\\n",
    ];
    let lists = templates.map(|template| format_list(template, &TITLES, &DURATIONS));
    let mut texts =
        [lists.to_vec(), lists.iter().map(|list| list.to_lowercase()).filter(|list| !list.starts_with("i.")).collect()]
            .concat();
    texts.push(format!("Tracklist:\n{}", TITLES.join("\n")));
    texts.push(format!(
        "Ada Quill - Tide (1999)\n\nSide A\n{}Side B\n{}",
        lists[3],
        lists[3].replace("\nA", "\nB").replace(' ', " The ")
    ));
    for (reason, text) in get_reasons(&texts).iter().zip(&texts) {
        assert_eq!(reason.as_deref(), Some("not lyrics"), "{text}");
    }
}

#[test]
fn numbered_and_timed_lyrics_are_not_track_lists() {
    let song = expand_template("{V}{C}{V}{C}");
    let lines: Vec<&str> = song.lines().collect();
    let mut texts = ["{N}. {T}\n", "{N}\n{T}\n", "{N}. {T}\nRow\nRow\n"]
        .map(|template| format_list(template, &lines, &[4; 8]))
        .to_vec();
    texts.extend(
        ["{S} {T}\n", "[{S}.00]{T}\n", "{T} {S}\n"]
            .map(|template| format_list(template, &TITLES, &[4, 9, 70, 5, 6, 4, 3, 5])),
    );
    texts.push("4 Gulls Calling\n3 Tin Moons\n2 Ferries\n1 Harbour Dog\n".to_owned());
    assert_eq!(get_reasons(&texts), vec![None; texts.len()]);
}

#[test]
fn description_above_the_first_section_is_removed() {
    let description = "Ada Quill wrote the song on a night crossing.\n\nShe told a radio station\n\nI never took that ferry again\n\n";
    assert_cleans_to_song([
        format!("7 ContributorsHarbour Dog Lyrics{description}[Verse 1]\n{{V}}{{C}}3Embed"),
        format!("7 ContributorsHarbour Dog Lyrics{description}It was her last[Verse 1]\n{{V}}{{C}}"),
        format!("{description}[Verse 1]\n{{V}}{{C}}"),
        expand_template(&format!("{description}[Verse 1]\n{{V}}{{C}}")).replace('\n', "\r"),
        format!("Ada Quill - Harbour Dog\n\n{description}Verse 1:\n{{V}}{{C}}").replace('\n', "\r\n"),
    ]);
    let sung_introductions =
        ["This song is for you.\n", "The song is over.\nThe tide is out.\n", "Yeah, yeah\n\nAll aboard\n"];
    assert_cleans_to(sung_introductions.map(|lines| (format!("{lines}\n[Chorus]\n{{C}}"), format!("{lines}{{C}}"))));
}
