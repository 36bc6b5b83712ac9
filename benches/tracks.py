"""Times `lyricknn tracks` against pandas and statsmodels on 600,000 synthetic rows, and checks that they agree.

Usage: tracks.py BINARY
       tracks.py --example    prints examples/tracks.csv
"""

import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timing import print_table, time_command

ROW_COUNT = 600_000
PEER = Path(__file__).with_name("tracks_peer.py")


def generate_tracks(rows: int, recent_ratio: float) -> pd.DataFrame:
    """A table with the columns and spellings of Spotify's. `recent` is the share of tracks from 2010 to 2019."""
    random = np.random.default_rng(1)
    year = np.where(
        random.random(rows) < recent_ratio, random.integers(2010, 2020, rows), random.integers(1950, 2010, rows)
    )
    energy, danceability = random.beta(3, 1.8, rows), random.beta(6, 4, rows)
    instrumentalness = random.beta(0.08, 0.9, rows).round(6)
    speechiness = np.minimum(0.022 + random.lognormal(-3.2, 1.15, rows), 0.96)
    loudness = -15 + 12 * energy - 5 * instrumentalness + random.normal(0, 2, rows)
    mean_popularity = 58 + 20 * danceability - 18 * energy - 22 * instrumentalness + 1.2 * loudness
    log_odds = 0.8 + 2.5 * danceability + 1.5 * np.log(speechiness)
    days = zip(year, random.integers(1, 13, rows), random.integers(1, 29, rows), strict=True)
    return pd.DataFrame(
        {
            "id": [f"synthetic{row:013}" for row in range(1, rows + 1)],
            "name": [f"Made-up Song {row}" + (", Café Version" if row % 9 == 0 else "") for row in range(1, rows + 1)],
            "popularity": (mean_popularity + random.normal(0, 8 + 14 * energy)).clip(0, 100).round().astype(int),
            "duration_ms": random.integers(90_000, 400_000, rows),
            "explicit": (random.logistic(size=rows) < log_odds).astype(int),
            "artists": [f"['Nobody {row % 997}'" + (", 'A Guest']" if row % 5 == 0 else "]") for row in range(rows)],
            "id_artists": [f"['artist{row % 997:016}']" for row in range(rows)],
            "release_date": [f"{y}" if day > 22 else f"{y}-{month:02}-{day:02}" for y, month, day in days],
            "danceability": danceability.round(3),
            "energy": energy.round(3),
            "key": random.integers(0, 12, rows),
            "loudness": loudness.round(3),
            "mode": random.integers(0, 2, rows),
            "speechiness": speechiness.round(4),
            "acousticness": (0.85 - 0.8 * energy + random.normal(0, 0.2, rows)).clip(0, 1).round(3),
            "instrumentalness": instrumentalness,
            "liveness": random.beta(1.5, 6, rows).round(4),
            "valence": random.beta(2, 2, rows).round(3),
            "tempo": np.where(random.random(rows) < 0.004, 0, random.normal(121, 25, rows).round(3)),
            "time_signature": 4,
        }
    )


def results_match(lyricknn_result: Any, peer_result: Any) -> bool:
    """Whether every statistic of the peer equals lyricknn's, to 1e-6 relative."""
    if isinstance(peer_result, dict):
        return all(results_match(lyricknn_result[name], value) for name, value in peer_result.items())
    if isinstance(peer_result, list):
        return len(lyricknn_result) == len(peer_result) and all(map(results_match, lyricknn_result, peer_result))
    return (
        math.isclose(lyricknn_result, peer_result, rel_tol=1e-6, abs_tol=1e-290)
        if isinstance(peer_result, float)
        else bool(lyricknn_result == peer_result)
    )


def main(binary: str) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        table = Path(directory) / "tracks.csv"
        # The share of the public 600,000-track set.
        generate_tracks(ROW_COUNT, recent_ratio=0.18).to_csv(table, index=False)
        for job in ["popularity", "explicit"]:
            lyricknn_result = time_command([binary, "tracks", job, table, "--format", "json"])
            peer_result = time_command([sys.executable, PEER, job, table])
            if not results_match(json.loads(lyricknn_result.stdout), json.loads(peer_result.stdout)):
                raise SystemExit(f"the results of {job} differ")
            cells = [f"{timing.seconds:.2f} s, {timing.peak_mb:.0f} MB" for timing in (lyricknn_result, peer_result)]
            ratios = [
                f"{peer_result.seconds / lyricknn_result.seconds:.1f}x",
                f"{lyricknn_result.peak_mb / peer_result.peak_mb:.0%}",
            ]
            rows.append([f"tracks {job}", *cells, *ratios])
    print_table([f"{ROW_COUNT:,} rows", "lyricknn", "pandas + statsmodels", "Speed", "Memory"], rows)


if __name__ == "__main__":
    if sys.argv[1] == "--example":
        example = generate_tracks(500, recent_ratio=0.9).drop(
            columns=["artists", "id_artists", "key", "time_signature"]
        )
        example.to_csv(sys.stdout, index=False)
    else:
        main(sys.argv[1])
