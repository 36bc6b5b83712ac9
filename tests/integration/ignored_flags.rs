//! A flag that a command would ignore is a usage error.
#![cfg(feature = "cli")]

use crate::common::Sandbox;

#[test]
fn flag_without_effect_is_rejected_by_name() {
    let sandbox = Sandbox::new();
    for (command_line, flag) in [
        ("classify song.txt --alias rap=hip-hop", "--alias"),
        ("classify song.txt --model builtin --fold-to rock,pop", "--fold-to"),
        ("explain song.txt --label-column style", "--label-column"),
        ("info --seed 2", "--seed"),
        ("train songs.csv -o a.model --method bayes --k 3", "--k"),
        ("train songs.csv -o a.model --variant lstm --penalty 1", "--penalty"),
        ("classify song.txt --genres songs.csv --method cosine --vectors words.vec", "--vectors"),
        ("genres --tree --no-fold", "--no-fold"),
        ("mood train moods.csv -o a.mood --method anchors --label-column feeling", "--label-column"),
        ("mood evaluate moods.csv --fold-to rock", "--fold-to"),
        ("melody search c-d-e tunes.abc --measure lcs --fragment", "--fragment"),
        ("melody cluster tunes.abc --seed 3", "--seed"),
    ] {
        let arguments: Vec<&str> = command_line.split(' ').collect();
        sandbox.run_cli(&arguments).assert_exit(2, &[&format!("{flag} applies only")]);
    }
}
