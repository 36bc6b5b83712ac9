"""Trains the network that distinguishes lyrics from other text, and prints its weights.

Usage: train.py SONGS OTHER. Both are JSON Lines from `lyricknn words`, and OTHER also has gather.py's columns.
"""

import json
import math
import random
import re
import sys
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from features import WORD_PATTERN, compute_shape_features, compute_vocabulary_features, extract_sample

Record = dict[str, Any]
LogRatios = dict[str, int]

SONG_COUNT = 12_000
# A word enters the vocabulary if at least this fraction of the artists, or of the packages, uses it.
MIN_GROUP_RATIO = 0.012
MAX_LOG_RATIO = 4
HIDDEN_UNIT_COUNT = 24
NATURAL_LANGUAGE_KINDS = {"prose", "manual", "list"}
MAX_ENGLISH_NON_ASCII_RATIO = 0.005
SYLLABLES = [consonant + vowel for consonant in "bdfgjklmnprstvz" for vowel in "aeiouäé"]


def is_non_english(text: str) -> bool:
    return sum(letter.isalpha() and not letter.isascii() for letter in text) > MAX_ENGLISH_NON_ASCII_RATIO * len(text)


def compute_word_frequencies(texts: list[str]) -> dict[str, float]:
    counts = Counter(word for text in texts for word in set(extract_sample(text).words))
    total = sum(counts.values())
    return {word: count / total for word, count in counts.items()}


def select_vocabulary(records: list[Record], group_key: str) -> set[str]:
    groups_by_word = defaultdict(set)
    for record in records:
        for word in extract_sample(record["words"]).words:
            groups_by_word[word].add(record[group_key])
    min_group_count = MIN_GROUP_RATIO * len({record[group_key] for record in records})
    return {word for word, groups in groups_by_word.items() if len(groups) >= min_group_count}


def compute_log_ratios(songs: list[Record], non_lyrics: list[Record]) -> LogRatios:
    """Return the rounded log ratio of each frequent English word's frequency in `non_lyrics` to that in `songs`."""
    english_records = [record for record in non_lyrics if not is_non_english(record["words"])]
    song_frequencies, non_lyric_frequencies = (
        compute_word_frequencies([record["words"] for record in records]) for records in (songs, english_records)
    )
    non_english_frequencies = compute_word_frequencies(
        [record["words"] for record in non_lyrics if is_non_english(record["words"])]
    )
    log_ratios = {}
    for word in sorted(select_vocabulary(songs, "artist") | select_vocabulary(english_records, "package")):
        ratio = math.log((non_lyric_frequencies.get(word, 0) + 2e-6) / (song_frequencies.get(word, 0) + 2e-6))
        # Words that also occur in other languages are excluded, so that they do not penalise non-English songs.
        is_shared = ratio > 0.5 and (
            len(word) <= 3 or non_english_frequencies.get(word, 0) > 2 * non_lyric_frequencies.get(word, 0)
        )
        if re.fullmatch("[a-z']+", word) and not is_shared:
            log_ratios[word] = round(max(-MAX_LOG_RATIO, min(MAX_LOG_RATIO, ratio)))
    return log_ratios


def translate_to_synthetic_language(text: str, rng: random.Random) -> str:
    """Translate `text` to a synthetic language with a different word length, keeping a few English words."""
    length_factor, keep_probability, drop_probability = rng.uniform(0.7, 1.7), rng.uniform(0, 0.2), rng.uniform(0, 0.3)
    inflection_count, spellings = rng.choice([1, 1, 2, 3]), dict[tuple[str, int], str]()
    previous_word = ""

    def translate_word(match: re.Match[str]) -> str:
        nonlocal previous_word
        # The hash depends only on the bigram, so a repeated line has the same translation.
        word, context, previous_word = match[0], zlib.crc32((previous_word + match[0]).encode()), match[0]
        if not word.isascii() or word.isdigit():
            return word
        if len(word) <= 3 and context % 100 < 100 * drop_probability:
            return ""
        form = (word, context % inflection_count if len(word) > 3 else 0)
        if form not in spellings:
            length = max(2, round(len(word) * length_factor + rng.gauss(0, 1)))
            spellings[form] = (
                word if rng.random() < keep_probability else "".join(rng.choices(SYLLABLES, k=length))[:length]
            )
        return spellings[form]

    translated = WORD_PATTERN.sub(translate_word, text[:2500])
    return translated if "  " in text else re.sub(r"(?m)^ +| +(?=[ ,.]|$)", "", translated)


def replace_technical_terms(text: str, log_ratios: LogRatios, general_words: list[str], rng: random.Random) -> str:
    """Replace most technical terms in `text` with general words, since package text is biased towards computing."""
    replace_probability, words = rng.uniform(0.6, 1), dict[str, str]()

    def replace_word(match: re.Match[str]) -> str:
        word = match[0]
        if word not in words:
            is_technical = word.isalpha() and log_ratios.get(word, MAX_LOG_RATIO) >= 2 and len(word) > 2
            replacement = rng.choice(general_words) if rng.random() < 0.7 else "".join(rng.choices(SYLLABLES, k=3))
            words[word] = replacement if is_technical and rng.random() < replace_probability else word
        return words[word]

    return WORD_PATTERN.sub(replace_word, text[:2500])


def generate_track_list(general_words: list[str], rng: random.Random) -> str:
    """Generate a synthetic track list: titles with track numbers or durations."""
    template = rng.choice(["{n}. {a}", "{n:02} {a}", "{n}) {a} - {b}", "{a} {t}", "{n}. {a} {t}", "{n} - {a} ({t})"])

    def generate_title() -> str:
        return " ".join(rng.choices(general_words, k=rng.randint(1, 3)))

    def generate_duration() -> str:
        return f"{rng.randint(1, 7)}:{rng.randrange(60):02}"

    return "".join(
        template.format(n=n, a=generate_title(), b=generate_title(), t=generate_duration()) + "\n"
        for n in range(1, rng.randint(6, 30))
    )


def reformat_song(song: str, rng: random.Random) -> str:
    """Reformat `song` with a random line separator, and truncate it with probability 0.5."""
    lines = song.splitlines()
    if rng.random() < 0.5:
        start = rng.randrange(len(lines))
        lines = lines[start : start + rng.randint(2, 12)]
    separator = rng.choice(["\n", "\n", "\n", " ", " ", ", ", ". ", " / ", ",\n", ".\n"])
    return separator.join(lines if separator in "\n " else [line.rstrip(",.") for line in lines]) + "\n"


def extract_features(texts: list[str], log_ratios: LogRatios) -> NDArray[np.float64]:
    return np.array(
        [
            compute_shape_features(sample) + compute_vocabulary_features(sample.words, log_ratios)
            for sample in map(extract_sample, texts)
        ]
    )


def build_training_texts(
    songs: list[Record], non_lyrics: list[Record], log_ratios: LogRatios, rng: random.Random
) -> tuple[list[str], list[str]]:
    lyric_texts = [record["words"] for record in songs]
    lyric_texts += [reformat_song(text, rng) for text in lyric_texts]
    lyric_texts += [translate_to_synthetic_language(text, rng) for text in rng.sample(lyric_texts, len(songs))]
    non_lyric_texts = [record["words"] for record in non_lyrics]
    single_line_texts = [text.replace("\n", " ") + "\n" for text in rng.sample(non_lyric_texts, len(non_lyrics) // 8)]
    synthetic_texts = [
        translate_to_synthetic_language(text, rng) for text in rng.sample(non_lyric_texts, len(non_lyrics) // 8)
    ]
    general_words = [word for word, log_ratio in log_ratios.items() if -3 <= log_ratio <= 1 and len(word) > 3]
    prose = [
        record["words"]
        for record in non_lyrics
        if record["kind"] in NATURAL_LANGUAGE_KINDS and not is_non_english(record["words"])
    ]
    non_lyric_texts += (
        single_line_texts
        + synthetic_texts
        + [replace_technical_terms(text, log_ratios, general_words, rng) for text in prose]
    )
    return lyric_texts, non_lyric_texts + [
        generate_track_list(general_words, rng) for _ in range(len(non_lyrics) // 20)
    ]


def train_network(songs: list[Record], non_lyrics: list[Record]) -> tuple[LogRatios, list[NDArray[np.float64]]]:
    """Return the word log ratios, and the bias and weights of each hidden unit followed by those of the output unit."""
    rng = random.Random(0)
    training_songs = rng.sample(songs, SONG_COUNT)
    log_ratios = compute_log_ratios(training_songs, non_lyrics)
    lyric_texts, non_lyric_texts = build_training_texts(training_songs, non_lyrics, log_ratios, rng)
    features = extract_features(lyric_texts + non_lyric_texts, log_ratios)
    scaler = StandardScaler().fit(features)
    network = MLPClassifier((HIDDEN_UNIT_COUNT,), alpha=0.02, max_iter=60, learning_rate_init=0.003, random_state=0)
    network.fit(scaler.transform(features), [False] * len(lyric_texts) + [True] * len(non_lyric_texts))
    weights = network.coefs_[0] / scaler.scale_[:, None]
    biases = network.intercepts_[0] - scaler.mean_ @ weights
    return log_ratios, [
        *np.column_stack([biases, weights.T]),
        np.append(network.intercepts_[1], network.coefs_[1]),
    ]


def read_records(path: str) -> list[Record]:
    records = map(json.loads, Path(path).read_text().split("\n")[:-1])
    return [record | {"words": record["words"] + "\n"} for record in records if record["words"]]


def main() -> None:
    log_ratios, units = train_network(
        read_records(sys.argv[1]), [record for record in read_records(sys.argv[2]) if not record["held_out"]]
    )
    for unit in units:
        print("unit", *(f"{number:.4f}" for number in unit))
    for log_ratio in range(-MAX_LOG_RATIO, MAX_LOG_RATIO + 1):
        print("words", log_ratio, *(word for word in log_ratios if log_ratios[word] == log_ratio))


if __name__ == "__main__":
    main()
