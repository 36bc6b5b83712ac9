//! Language names, stop words and censored words.

use std::fs::File;
use std::io::{BufRead, BufReader};

use lyricknn::Language;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::common::{Sandbox, get_shared_path};

#[test]
fn language_parses_from_codes_tags_and_names() {
    let cases = [
        ("pt", "pt-BR,pt_BR,pt_BR.UTF-8,Português,portugues,por,Brazilian Portuguese,Portuguese (Brazil)"),
        ("zh", "zh-CN,zh-Hant-TW,Chinese,Mandarin,zho,chi,cmn,中文"),
        ("no", "nb,nn,no,nor,nob,Norwegian,Norsk,Bokmål"),
        ("de", "Deutsch,ger,deu,de-AT"),
        ("es", "es-419,Español,Latin American Spanish"),
        ("en", "en-US, ENGLISH "),
        ("cs", "cs,cze,ces,Czech,čeština"),
        ("sl", "Slovenian,Slovene"),
        ("tr", "TÜRKÇE"),
        ("bg", "bg,български"),
        ("und", "none,None"),
    ];
    for (expected, names) in cases {
        for name in names.split(',') {
            assert_eq!(name.parse::<Language>().ok().map(Language::code), Some(expected), "{name}");
        }
    }
    for name in ["", "Klingon", "no-such-language", "xx-US", "songs in Elvish"] {
        assert!(name.parse::<Language>().is_err(), "{name}");
    }
}

#[test]
fn stop_words_match_standard_spelling() {
    let cases = [
        ("ro", "Și ești niște toți luna", "luna"),
        ("el", "Αυτός είναι από της όπως λιμάνι", "λιμάνι"),
        ("ru", "Ещё всё её луна", "луна"),
        ("tr", "İçin NASIL deniz", "deniz"),
    ];
    let sandbox = Sandbox::new();
    for (language, lyrics, expected) in cases {
        sandbox.write_file("songs.csv", format!("genre,lyrics\nA,{lyrics}\nA,{lyrics} {lyrics}\nB,fog\nB,fog gull\n"));
        let output = sandbox.run_cli(&["stats", "songs.csv", "--language", language, "--format", "json"]);
        let genre = output.assert_success().parse_json_lines().remove(0);
        let words: Vec<&Value> = genre["telling_words"].as_array().unwrap().iter().map(|word| &word["word"]).collect();
        assert_eq!(words, [expected], "{language}");
    }
}

#[test]
fn censored_word_is_read_as_the_original() {
    let cases = [
        ("f**k", "fuck"),
        ("Sh*t,", "shit"),
        ("b****es", "bitches"),
        ("f***k", "fuck"),
        ("mother****er", "motherfucker"),
        ("f**kin'", "fuckin'"),
        ("sh-t", "shit"),
        ("d#mn café", "damn café"),
        ("*hit*", "hit"),
        ("well-worn", "well worn"),
    ];
    let sandbox = Sandbox::new();
    let get_sorted_words = |phrase: &str| {
        sandbox.write_file(
            "song.txt",
            format!("The ferry leaves at seven with the {phrase}\nI count the gulls and feed the dog\n"),
        );
        let record = sandbox.run_cli(&["explain", "song.txt", "--format", "json"]).parse_json_lines().remove(0);
        let mut words: Vec<String> =
            record["words"].as_array().unwrap().iter().map(|word| word["word"].to_string()).collect();
        words.sort();
        words
    };
    for (censored, original) in cases {
        assert_eq!(get_sorted_words(censored), get_sorted_words(original), "{censored}");
    }
    let count_new_words = |phrase: &str| get_sorted_words(phrase).len() - get_sorted_words("").len();
    assert_eq!(count_new_words("**** the **** the ****"), 1);
    assert!(count_new_words("**** ferry **** leaves **** at **** seven **** with ****") > 2);
}

#[test]
#[ignore = "needs ../shared"]
fn censoring_costs_little_hip_hop_recall() {
    let profanity = Regex::new(r"(?i)\b(\w*(fuck|shit|bitch|nigg|pussy)\w*|ass|dick|hoes?|damn)\b").unwrap();
    let corpus = flate2::read::GzDecoder::new(File::open(get_shared_path("data/corpus/test.jsonl.gz")).unwrap());
    let songs = BufReader::new(corpus).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let texts: Vec<String> = songs
        .filter(|song| song["genre"] == "hip-hop")
        .map(|song| song["lyrics"].as_str().unwrap().to_owned())
        .filter(|lyrics| profanity.is_match(lyrics))
        .collect();
    let sandbox = Sandbox::new();
    let compute_recall = |censor: fn(&str) -> String| {
        let to_row = |text: &String| {
            format!("{}\n", json!({"lyrics": profanity.replace_all(text, |word: &Captures| censor(&word[0]))}))
        };
        sandbox.write_file("songs.jsonl", texts.iter().map(to_row).collect::<String>());
        let records = sandbox.run_cli(&["classify", "songs.jsonl", "--format", "json"]).parse_json_lines();
        records.iter().filter(|record| record["genre"] == "hip-hop").count() as f64 / texts.len() as f64
    };
    let censors: [fn(&str) -> String; 3] = [
        |_| "****".to_owned(),
        |word| {
            word.char_indices()
                .map(|(offset, c)| if offset == 0 || offset + 1 == word.len() { c } else { '*' })
                .collect()
        },
        |word| word.replacen(|c| "aeiouAEIOU".contains(c), "*", 1),
    ];
    let (baseline, recalls) = (compute_recall(str::to_owned), censors.map(compute_recall));
    println!("recall {baseline:.3} uncensored, {recalls:.3?} censored");
    // A word with no letter left cannot be restored, so `****` costs more.
    assert!(recalls.iter().zip([0.015, 0.01, 0.01]).all(|(recall, max_loss)| baseline - recall <= max_loss));
}
