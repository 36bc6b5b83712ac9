"""Input features of the not-lyrics network. src/text/not_lyrics.rs must compute the same features in the same order."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

SAMPLE_BYTES = 1200
UNSPACED_SCRIPT_RANGES = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
LETTERS_PER_UNSPACED_CHAR = 4
WORD_PATTERN = re.compile(
    f"[{UNSPACED_SCRIPT_RANGES}]|(?:[^\\W_{UNSPACED_SCRIPT_RANGES}]|['\u0300-\u036f\u0900-\u0963\u0980-\u0dff])+"
)
CHARACTER_CLASS_PATTERNS = [
    re.compile(pattern)
    for pattern in [r"[0-9]", r"[#$%&*+/<=>@\[\\\]^_{|}~]", r"[:;]", r"[,，、]", r"[()]", r"[!?]", r'["“”]', r"-"]
    + [r"(?<!\.)\.(?=[ \n]|$)|。", r"\.(?=[a-z0-9])", r" (?= )"]
]


@dataclass
class TextSample:
    text: str
    words: list[str]


def extract_sample(cleaned_text: str) -> TextSample:
    """Return the middle SAMPLE_BYTES of `cleaned_text`, which excludes headings and credits."""
    data = cleaned_text.encode()
    start = max(0, len(data) - SAMPLE_BYTES) // 2
    text = data[start : start + SAMPLE_BYTES].decode(errors="ignore")
    return TextSample(text, [word for token in WORD_PATTERN.findall(text) if (word := token.strip("'"))])


def count_letters(word: str) -> int:
    return LETTERS_PER_UNSPACED_CHAR if re.match(f"[{UNSPACED_SCRIPT_RANGES}]", word) else len(word)


def compute_shape_features(sample: TextSample) -> list[float]:
    words = sample.words
    word_count = max(1, len(words))
    word_lengths = [count_letters(word) for word in words]
    line_lengths = [length for line in sample.text.split("\n") if (length := len(WORD_PATTERN.findall(line)))] or [1]
    bigrams = set(pairwise(words))
    return [
        math.log(word_count),
        len(set(words)) / word_count,
        len(bigrams) / word_count,
        min(sum(word_lengths) / word_count, 12),
        math.sqrt(sum(length >= 9 for length in word_lengths) / word_count),
        math.log(max(1, sum(line_lengths) / len(line_lengths))),
        math.log(max(line_lengths)),
        sum(length <= 2 for length in line_lengths) / len(line_lengths),
        sample.text.count(".\n") / len(line_lengths),
    ] + [math.sqrt(min(1, len(pattern.findall(sample.text)) / word_count)) for pattern in CHARACTER_CLASS_PATTERNS]


def compute_vocabulary_features(words: list[str], log_ratios: dict[str, int]) -> list[float]:
    """Return the fraction of distinct words in `log_ratios`, and their mean negative and positive log ratio."""
    distinct = set(words)
    known_log_ratios = [log_ratios[word] for word in distinct if word in log_ratios]
    distinct_count = max(1, len(distinct))
    return [
        len(known_log_ratios) / distinct_count,
        -sum(min(0, log_ratio) for log_ratio in known_log_ratios) / distinct_count,
        sum(max(0, log_ratio) for log_ratio in known_log_ratios) / distinct_count,
    ]
