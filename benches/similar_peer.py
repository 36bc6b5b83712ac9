"""The scikit-learn baseline: prints the indices of each song's ten nearest neighbours by TF-IDF.

Usage: similar_peer.py SONGS.jsonl
"""

import json
import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

with Path(sys.argv[1]).open() as lines:
    vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(json.loads(line)["lyrics"] for line in lines)
index = NearestNeighbors(n_neighbors=10, metric="cosine", algorithm="brute", n_jobs=-1).fit(vectors)
for neighbour_indices in index.kneighbors(return_distance=False):
    print(*neighbour_indices)
