"""A mock LRCLIB server on the loopback interface, for benchmarks and the Python tests.

with LrclibMock([{"artist": "Ada Vale", "title": "Roads", "lyrics": "..."}]) as mock:
    subprocess.run(["lyricknn", "tag", "music", "--fetch-lyrics", "--lrclib-url", mock.url])
    print(mock.request_count)
"""

import json
import threading
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

MAX_DURATION_DIFFERENCE_SECONDS = 2
MAX_DURATION_SECONDS = 3600
MAX_SEARCH_RESULT_COUNT = 20

Record = dict[str, Any]


def normalise_name(name: str | None) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name or "").casefold()))


def build_error(status: int, name: str) -> tuple[int, Record]:
    return status, {"name": name, "message": name, "statusCode": status}


class LrclibMock:
    """Serves `songs` while its context is active.

    Args:
        songs: Each has `artist`, `title` and `lyrics`, and optionally `album`, `duration` in seconds and
            `instrumental`. A song without a duration matches any requested duration.
        latency_seconds: The delay before each response.
    """

    def __init__(self, songs: Iterable[Mapping[str, Any]], latency_seconds: float = 0) -> None:
        self.requests: list[tuple[str, dict[str, str]]] = []
        self._latency_seconds = latency_seconds
        self._records_by_artist: dict[str, list[Record]] = defaultdict(list)
        for record_id, song in enumerate(songs, start=1):
            self._records_by_artist[normalise_name(song["artist"])].append(
                {
                    "id": record_id,
                    "trackName": song["title"],
                    "artistName": song["artist"],
                    "albumName": song.get("album"),
                    "duration": song.get("duration"),
                    "instrumental": song.get("instrumental", False),
                    "plainLyrics": song.get("lyrics"),
                    "syncedLyrics": None,
                }
            )

    @property
    def request_count(self) -> int:
        return len(self.requests)

    def __enter__(self) -> Self:
        handle_request = self._handle_request

        class RequestHandler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                url = urlsplit(self.path)
                status, payload = handle_request(url.path, dict(parse_qsl(url.query)))
                body = json.dumps(payload).encode()
                self.send_response_only(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), RequestHandler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _handle_request(self, path: str, parameters: dict[str, str]) -> tuple[int, Record | list[Record]]:
        self.requests.append((path, parameters))
        time.sleep(self._latency_seconds)
        title = normalise_name(parameters.get("track_name"))
        records = self._records_by_artist.get(normalise_name(parameters.get("artist_name")), [])
        if "album_name" in parameters:
            album = normalise_name(parameters["album_name"])
            records = [record for record in records if normalise_name(record["albumName"]) == album]
        if path == "/api/search":
            matches = [record for record in records if title in normalise_name(record["trackName"])]
            return 200, matches[:MAX_SEARCH_RESULT_COUNT]
        if path != "/api/get":
            return build_error(404, "NotFound")
        if "duration" in parameters:
            duration = float(parameters["duration"])
            if not 1 <= duration <= MAX_DURATION_SECONDS:
                return build_error(400, "ValidationError")
            records = [
                record
                for record in records
                if abs((record["duration"] or duration) - duration) <= MAX_DURATION_DIFFERENCE_SECONDS
            ]
        matches = [record for record in records if normalise_name(record["trackName"]) == title]
        return (200, matches[0]) if matches else build_error(404, "TrackNotFound")
