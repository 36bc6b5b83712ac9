//! Language detection, and genre models in several languages. All lyrics here are model-written.
#![cfg(feature = "cli")]

use std::fs;

use lyricknn::{Model, Reason};
use serde_json::{Value, json};

use crate::common::songs::{GREEK_LYRICS, SPANISH_LYRICS, generate_word, to_f64, to_json_lines};
use crate::common::{Sandbox, get_repo_path};

const ENGLISH_LYRICS: &str = "I left the porch light on for you and the dog is by the door\n\
    There is coffee on the stove and I can't wait here anymore\n";
const RUSSIAN_LYRICS: &str = "Паром уходит в семь часов в туман\nА я считаю чаек над водой\n\
    Перевези меня домой\nНе оставляй меня одну\nИ ты не знаешь как я жду тебя\n";
const KOREAN_LYRICS: &str =
    "새벽 배가 안개 속으로 떠나고\n나는 갈매기를 세며 너를 기다려\n나를 집으로 데려가 줘\n혼자 두지 말아 줘\n";
const CHINESE_LYRICS: &str = "渡轮七点随雾离开\n我数着海鸥等你回来\n划船送我过去\n划船送我回家\n别把水手独自留下\n";
const JAPANESE_LYRICS: &str =
    "七時の船は霧の中へ消えて\n私はかもめを数えて待っている\n家まで連れて帰って\nひとりにしないで\n";

const COVERED_SONGS: [(&str, &str); 15] = [
    ("en", ENGLISH_LYRICS),
    ("es", SPANISH_LYRICS),
    (
        "pt",
        "A balsa parte às sete na neblina\nE eu fico aqui contando as gaivotas\nMe leva pra casa meu amor\nNão me deixa mais sozinha\n",
    ),
    (
        "fr",
        "Le bac s'en va dans la brume à sept heures\nEt je compte les mouettes sur le quai\nRamène-moi chez nous mon amour\nNe me laisse pas toute seule\n",
    ),
    (
        "de",
        "Die Fähre geht um sieben in den Nebel\nUnd ich zähle die Möwen am Kai\nBring mich doch wieder nach Hause\nLass mich nicht mehr allein\n",
    ),
    (
        "it",
        "Il traghetto parte alle sette nella nebbia\nE io conto i gabbiani sul mare\nPortami a casa con te amore\nNon lasciarmi più da sola\n",
    ),
    (
        "nl",
        "De pont gaat om zeven uur de mist in\nEn ik tel de meeuwen op de kade\nBreng me toch weer naar huis\nLaat me niet meer alleen\n",
    ),
    (
        "pl",
        "Prom odpływa o siódmej we mgle\nA ja wciąż liczę mewy nad wodą\nZabierz mnie już do domu\nNie zostawiaj mnie tu samej\n",
    ),
    (
        "tr",
        "Vapur saat yedide sise doğru gider\nBen yine burada martıları sayarım\nBeni de eve götür bu gece\nBir daha beni yalnız bırakma\n",
    ),
    ("ru", RUSSIAN_LYRICS),
    ("ko", KOREAN_LYRICS),
    ("ja", JAPANESE_LYRICS),
    ("zh", CHINESE_LYRICS),
    (
        "ja-Latn",
        "Kimi ga inai yoru wa nagai\nBoku wa mada koko de matte iru yo\nSora wo mite hitori namida\nItsuka kitto mata aeru kara\n",
    ),
    (
        "ko-Latn",
        "Neoreul gidaryeo oneuldo nan\nNae mami apa jakku nunmuri\nDasi naege dorawajwo\nIje neo eobsi nan andwae\nUri hamkke modeun sungan\n",
    ),
];

const UNCOVERED_SONGS: [(&str, &str); 3] = [
    ("el", GREEK_LYRICS),
    (
        "uk",
        "Пором відходить о сьомій у туман\nА я рахую чайок над водою\nВідвези мене додому\nНе залишай мене саму\nТи ж знаєш як я тебе чекаю\n",
    ),
    (
        "hu",
        "A komp hétkor indul el a ködbe\nÉs én a sirályokat számolom a parton\nVigyél engem végre haza\nNe hagyj itt egyedül az éjszakában\n",
    ),
];

fn classify_lyrics(lyrics: &[&str], flags: &[&str]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "songs.jsonl",
        to_json_lines(&lyrics.iter().map(|lyrics| json!({"lyrics": lyrics})).collect::<Vec<_>>()),
    );
    sandbox
        .run_cli(&[&["classify", "songs.jsonl", "--format", "json"], flags].concat())
        .assert_success()
        .parse_json_lines()
}

#[test]
fn builtin_model_reports_the_language_and_predicts_only_for_covered_ones() {
    let songs = [&COVERED_SONGS[..], &UNCOVERED_SONGS].concat();
    let records = classify_lyrics(&songs.iter().map(|song| song.1).collect::<Vec<_>>(), &[]);
    let actual: Vec<Value> = records.iter().map(|record| json!([record["language"], record["reason"]])).collect();
    let expected = songs.iter().map(|song| json!([song.0, UNCOVERED_SONGS.contains(song).then_some("other language")]));
    assert_eq!(actual, expected.collect::<Vec<_>>());
}

#[test]
fn korean_song_with_more_english_words_is_korean() {
    let prediction = Model::builtin().classify(&[ENGLISH_LYRICS, KOREAN_LYRICS].concat()).unwrap();
    assert_eq!(prediction.language().unwrap().code(), "ko");
}

#[test]
fn language_column_is_added_only_on_request() {
    let (sandbox, arguments) = (Sandbox::new(), ["classify", "song.txt", "--format", "csv"]);
    sandbox.write_file("song.txt", SPANISH_LYRICS);
    assert!(sandbox.run_cli(&arguments).assert_success().stdout.starts_with("id,genre,confidence,reason\n"));
    let output = sandbox.run_cli(&[&arguments[..], &["--show-language"]].concat()).assert_success().stdout;
    assert!(output.starts_with("id,genre,confidence,reason,language\n") && output.ends_with(",es\n"), "{output}");
}

#[test]
fn language_flag_rejects_the_other_covered_languages() {
    for (language, expected) in [("en", json!([null, "other language"])), ("spanish", json!(["other language", null]))]
    {
        let records = classify_lyrics(&[ENGLISH_LYRICS, SPANISH_LYRICS], &["--language", language]);
        assert_eq!(json!([records[0]["reason"], records[1]["reason"]]), expected, "{language}");
    }
    let mut model = Model::builtin().clone();
    assert!(model.restrict_language("el".parse().unwrap()).is_err());
    model.restrict_language("en".parse().unwrap()).unwrap();
    assert_eq!(model.classify(KOREAN_LYRICS).err(), Some(Reason::OtherLanguage));
}

#[test]
fn group_has_the_language_of_most_of_its_songs() {
    let longer_korean_song = [ENGLISH_LYRICS, KOREAN_LYRICS].concat();
    let prediction = Model::builtin().classify_group([CHINESE_LYRICS, KOREAN_LYRICS, &longer_korean_song]).unwrap();
    assert_eq!(prediction.language().unwrap().code(), "ko");
}

#[test]
fn explanation_marks_each_character_and_knows_the_stop_words_of_the_song() {
    for lyrics in [CHINESE_LYRICS, JAPANESE_LYRICS] {
        let explanation = Model::builtin().explain(lyrics).unwrap();
        let marked =
            explanation.lines.iter().flat_map(|line| line.words.iter().map(|mark| &line.text[mark.span.clone()]));
        assert!(marked.eq(lyrics.replace('\n', "").split_inclusive(|_| true)));
    }
    let explanation = Model::builtin().explain(SPANISH_LYRICS).unwrap();
    let is_stop_word = |word: &str| explanation.words.iter().find(|entry| entry.word == word).unwrap().is_stop_word;
    assert!(is_stop_word("los") && !is_stop_word("barcos"));
}

/// Generates songs of `template` and 6 words that are specific to the language and to `marker`.
fn generate_marked_songs(
    template: &str,
    genre: &str,
    marker: usize,
    count: usize,
    rng: &mut fastrand::Rng,
) -> Vec<Value> {
    let generate_song = |_| {
        let mut words: Vec<String> = template.split_whitespace().map(String::from).collect();
        words.extend((0..6).map(|_| generate_word(template.len() * 40 + marker * 10 + rng.usize(..10))));
        rng.shuffle(&mut words);
        let lyrics: String = words.chunks(5).map(|line| line.join(" ") + "\n").collect();
        json!({"genre": genre, "artist": generate_word(rng.usize(..300_000)), "lyrics": lyrics})
    };
    (0..count).map(generate_song).collect()
}

/// Nearly all Russian songs are rock, and their words do not differ from those of the Russian pop songs.
fn generate_skewed_songs(seed: u64) -> Vec<Value> {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let cells = [
        (ENGLISH_LYRICS, "rock", 0, 30),
        (ENGLISH_LYRICS, "pop", 1, 30),
        (SPANISH_LYRICS, "rock", 0, 15),
        (SPANISH_LYRICS, "pop", 1, 45),
        (RUSSIAN_LYRICS, "rock", 0, 57),
        (RUSSIAN_LYRICS, "pop", 0, 2),
    ];
    cells
        .into_iter()
        .flat_map(|(template, genre, marker, count)| generate_marked_songs(template, genre, marker, count, rng))
        .collect()
}

#[test]
fn balanced_model_predicts_from_the_words_and_not_from_the_language() {
    let (sandbox, rng) = (Sandbox::new(), &mut fastrand::Rng::with_seed(2));
    let russian_pop = generate_marked_songs(RUSSIAN_LYRICS, "pop", 0, 10, rng);
    let get_max_rock_confidence = || {
        let records = sandbox.query_model("classify", &russian_pop, &[]);
        records
            .iter()
            .filter(|record| record["genre"] == "rock")
            .map(|record| to_f64(&record["confidence"]))
            .fold(0.0, f64::max)
    };
    sandbox.train_model(&generate_skewed_songs(1), &["--language", "none", "--without", "characters"]);
    assert!(get_max_rock_confidence() > 0.85);
    sandbox.train_model(&generate_skewed_songs(1), &["--language", "en", "--balance-languages"]);
    assert!(get_max_rock_confidence() < 0.7, "{}", get_max_rock_confidence());
    assert!(sandbox.measure_accuracy(&generate_marked_songs(SPANISH_LYRICS, "rock", 0, 20, rng)) >= 0.9);
    assert_eq!(
        sandbox.query_model("classify", &[json!({"lyrics": KOREAN_LYRICS})], &[])[0]["reason"],
        "other language"
    );
}

#[test]
fn korean_model_accepts_mixed_songs_and_rejects_english_ones() {
    let (sandbox, rng) = (Sandbox::new(), &mut fastrand::Rng::with_seed(4));
    let mixed_lyrics = format!("{ENGLISH_LYRICS}{KOREAN_LYRICS}");
    let cells = [(KOREAN_LYRICS, "rock", 0, 12), (mixed_lyrics.as_str(), "pop", 1, 6), (ENGLISH_LYRICS, "jazz", 1, 2)];
    let songs =
        cells.map(|(template, genre, marker, count)| generate_marked_songs(template, genre, marker, count, rng));
    sandbox.train_model(&songs.concat(), &["--language", "ko", "--no-fold"]);
    let english_lyrics = fs::read_to_string(get_repo_path("examples/song.txt")).unwrap();
    let records =
        sandbox.query_model("classify", &[json!({"lyrics": mixed_lyrics}), json!({"lyrics": english_lyrics})], &[]);
    assert_eq!((&records[0]["reason"], &records[1]["reason"]), (&Value::Null, &json!("other language")));
}

#[test]
fn balancing_one_language_reports_the_minimum_song_count() {
    let sandbox = Sandbox::new();
    sandbox.write_file("songs.jsonl", to_json_lines(&generate_skewed_songs(1)[..60]));
    sandbox
        .run_cli(&["train", "songs.jsonl", "-o", "my.model", "--balance-languages"])
        .assert_exit(2, &["--balance-languages needs at least 50 songs"]);
}

#[test]
fn model_in_a_covered_language_starts_from_the_builtin_model() {
    let (sandbox, rng) = (Sandbox::new(), &mut fastrand::Rng::with_seed(3));
    let templates = [
        (
            "reggaeton",
            "Perreo en la disco toda la noche bebé\nDale mami que el dembow ya está sonando\nYo tengo la plata y tú quieres bailar\n",
        ),
        (
            "gospel",
            "Señor mi Dios te alabo por tu gracia\nJesús es la luz de mi alma y mi fe\nSanto es tu nombre gloria en el cielo\n",
        ),
    ];
    let songs = templates.map(|(genre, template)| generate_marked_songs(template, genre, 0, 6, rng)).concat();
    sandbox.train_model(&songs, &[]);
    let info = sandbox.get_model_info();
    assert!(info["uses_builtin"] == true && info["language"] == "Spanish", "{info}");
    assert_eq!(sandbox.measure_accuracy(&songs), 1.0);
}

#[test]
fn format_3_models_keep_their_labels_and_scores() {
    let get_path = |name: &str| get_repo_path(&format!("tests/fixtures/format-3/{name}"));
    for name in ["balanced", "derived"] {
        let model = Model::open(get_path(&format!("{name}.model"))).unwrap();
        let format_prediction = |&(code, lyrics): &(&str, &str)| match model.classify(lyrics) {
            Ok(prediction) => format!("{code}\t{}\t{:.3}\n", prediction.genre(), prediction.confidence()),
            Err(reason) => format!("{code}\t{reason}\n"),
        };
        let actual: String = COVERED_SONGS.iter().map(format_prediction).collect();
        assert_eq!(actual, fs::read_to_string(get_path(&format!("{name}.tsv"))).unwrap());
        // A renamed optional field would load as its default without an error, and be missing here.
        assert!(model.to_bytes() == fs::read(get_path(&format!("{name}.model"))).unwrap(), "{name} changes when saved");
    }
}
