"""The attention network and its three variants in PyTorch, as a peer for speed and for equal outputs.

Usage: han_peer.py train MODEL SONGS THREADS    one epoch from MODEL's weights; prints its seconds
       han_peer.py predict MODEL SONGS THREADS  prints the seconds, then each song's scores

MODEL is made by `lyricknn train --method han`. SONGS holds a JSON object a line, with `genre` and
with `lyrics` in lower-case words separated by spaces. The seconds leave out start-up and reading.
"""

import json
import random
import struct
import sys
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

UNIT_COUNT, HIDDEN_SIZE, BATCH_SIZE, LANES = 50, 100, 64, 16
Song = list[list[int]]


def wrap_words(words: list[int], max_length: int) -> Song:
    segments = -(-len(words) // max_length)
    starts = [segment * (len(words) // segments) + min(segment, len(words) % segments) for segment in range(segments)]
    return [words[start:end] for start, end in zip(starts, [*starts[1:], len(words)], strict=False)]


def segment_song(lyrics: str, variant: str, rows: dict[str, int]) -> Song:
    def encode_words(text: str) -> list[int]:
        return [rows.get(word, 0) for word in text.split()]

    if variant == "lstm":
        return [encode_words(lyrics)[:600]]
    if variant != "sections":
        return [segment for line in lyrics.split("\n") for segment in wrap_words(encode_words(line), 10)][:60]
    segments = [segment for section in lyrics.split("\n\n") for segment in wrap_words(encode_words(section), 60)]
    excess, sections = len(segments) - 10, segments[:1]
    for segment in segments[1:]:
        if excess > 0 and len(sections[-1]) + len(segment) <= 60:
            sections[-1], excess = sections[-1] + segment, excess - 1
        else:
            sections.append(segment)
    return sections[:10]


def pack_sequences(sequences: list[list[int]]) -> PackedSequence:
    max_length = max(map(len, sequences))
    padded = torch.tensor([sequence + [0] * (max_length - len(sequence)) for sequence in sequences])
    return pack_padded_sequence(padded, list(map(len, sequences)), batch_first=True, enforce_sorted=False)


class Encoder(nn.Module):  # type: ignore[misc,unused-ignore]
    """Turns each packed sequence of vectors into one vector."""

    def __init__(self, variant: str) -> None:
        super().__init__()
        self.variant = variant
        self.recurrent = (
            nn.LSTM(HIDDEN_SIZE, UNIT_COUNT)
            if variant == "lstm"
            else nn.GRU(HIDDEN_SIZE, UNIT_COUNT, bidirectional=True)
        )
        self.hidden = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.context = nn.Parameter(torch.zeros(HIDDEN_SIZE))

    def forward(self, inputs: PackedSequence) -> Tensor:
        packed = self.recurrent(inputs)[0]
        if self.variant == "lstm":
            return pad_packed_sequence(packed, padding_value=-torch.inf)[0].amax(0)
        states, lengths = pad_packed_sequence(packed)
        if self.variant == "average":
            return states.sum(0) / lengths[:, None]
        scores = packed._replace(data=torch.tanh(self.hidden(packed.data)) @ self.context)
        attention_weights = pad_packed_sequence(scores, padding_value=-torch.inf)[0].softmax(0)
        return (attention_weights[:, :, None] * states).sum(0)

    def read_padded(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """The LSTM again: PyTorch's fused kernel, many times faster here, takes no packed sequences."""
        is_padding = torch.arange(len(inputs))[:, None] >= lengths
        return self.recurrent(inputs)[0].masked_fill(is_padding[:, :, None], -torch.inf).amax(0)


class Network(nn.Module):  # type: ignore[misc,unused-ignore]
    def __init__(self, variant: str, words: int, genres: int) -> None:
        super().__init__()
        self.variant = variant
        self.embedding = nn.Embedding(words + 1, HIDDEN_SIZE)
        self.encoders = nn.ModuleList(Encoder(variant) for _ in range(1 if variant == "lstm" else 2))
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(UNIT_COUNT if variant == "lstm" else HIDDEN_SIZE, genres)

    def forward(self, songs: list[Song]) -> Tensor:
        words = pack_sequences([part for song in songs for part in song])
        if self.variant == "lstm":
            padded, lengths = pad_packed_sequence(words)
            return self.output(self.dropout(self.encoders[0].read_padded(self.embedding(padded), lengths)))
        parts = self.dropout(self.encoders[0](words._replace(data=self.embedding(words.data))))
        numbers = iter(range(len(parts)))
        lines = pack_sequences([[next(numbers) for _ in song] for song in songs])
        return self.output(self.dropout(self.encoders[1](lines._replace(data=parts[lines.data]))))


def load_network(path: Path) -> tuple[Network, dict[str, int], list[str]]:
    """The network in a model file, its words' embedding rows, and its genres."""
    data = path.read_bytes()
    metadata: dict[str, Any] = json.loads(data[struct.unpack_from("<Q", data, 16)[0] :])
    stored = metadata["fitted"]["han"]

    def read_array(span: list[int], dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.frombuffer(bytearray(data[span[0] : span[1]]), dtype=dtype)

    text, ends = data[slice(*stored["words"]["text"])], read_array(stored["words"]["ends"], torch.int32).tolist()
    rows = {text[start:end].decode(): row for row, (start, end) in enumerate(zip([0, *ends], ends, strict=False), 1)}
    network, remaining_weights = Network(stored["variant"], len(rows), stored["genres"]), read_array(stored["layers"])

    def load_layer(weight: Tensor | None, bias: Tensor) -> None:
        """A stored layer is a padded row for each input, then one of biases."""
        nonlocal remaining_weights
        inputs, stride = 0 if weight is None else weight.shape[1], -(-len(bias) // LANES) * LANES
        layer, remaining_weights = (
            remaining_weights[: (inputs + 1) * stride].view(-1, stride)[:, : len(bias)],
            remaining_weights[(inputs + 1) * stride :],
        )
        bias.data.copy_(layer[-1])
        if weight is not None:
            weight.data.copy_(layer[:-1].T)

    network.embedding.weight.data.copy_(read_array(stored["embeddings"]).view(-1, HIDDEN_SIZE))
    for encoder in network.encoders:
        for input_weight, state_weight, input_bias, state_bias in encoder.recurrent.all_weights:
            load_layer(input_weight, input_bias)
            load_layer(state_weight, state_bias)
        if network.variant in ("lines", "sections"):
            load_layer(encoder.hidden.weight, encoder.hidden.bias)
            load_layer(None, encoder.context)
    load_layer(network.output.weight, network.output.bias)
    assert len(remaining_weights) == 0
    return network, rows, [genre["name"] for genre in metadata["genres"]]


def train_epoch(network: Network, songs: list[Song], labels: Tensor) -> None:
    optimiser = torch.optim.RMSprop(network.parameters(), lr=0.002, foreach=True)
    order = random.Random(1).sample(range(len(songs)), len(songs))
    for start in range(0, len(songs), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        optimiser.zero_grad()
        nn.functional.cross_entropy(network([songs[index] for index in batch]), labels[batch]).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()


def predict(network: Network, songs: list[Song]) -> Tensor:
    """Batches songs of similar length, which minimises padding."""
    order = sorted(range(len(songs)), key=lambda index: sum(map(len, songs[index])))
    with torch.inference_mode():
        batches = [
            [songs[index] for index in order[start : start + BATCH_SIZE]] for start in range(0, len(songs), BATCH_SIZE)
        ]
        return torch.cat([network.eval()(batch) for batch in batches])[torch.tensor(order).argsort()]


def main() -> None:
    job, model, table, threads = sys.argv[1:]
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    network, rows, genres = load_network(Path(model))
    records = [json.loads(line) for line in Path(table).read_text().splitlines()]
    songs = [segment_song(record["lyrics"], network.variant, rows) for record in records]
    labels = torch.tensor([genres.index(record["genre"]) for record in records])
    # The first call of each kind loads code.
    if job == "train":
        train_epoch(network, songs[:2], labels)
    predict(network, songs[:2])
    start = time.perf_counter()
    scores = []
    if job == "train":
        train_epoch(network.train(), songs, labels)
    else:
        scores = predict(network, songs).tolist()
    print(json.dumps({"seconds": time.perf_counter() - start, "genres": genres, "scores": scores}))


if __name__ == "__main__":
    main()
