"""Fills in missing genres from lyrics and the library's other evidence, with the album logic of `lyricknn tag`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from optparse import Values
from typing import TYPE_CHECKING, Any

import mediafile
from beets import ui
from beets.library import Album, Item, Library
from beets.plugins import BeetsPlugin
from beets.ui import UserError  # type: ignore[attr-defined]
from lyricknn import Error, _native, _settings
from lyricknn._model import BUILTIN_MODEL_NAME, Model

if TYPE_CHECKING:
    from beets.importer import ImportSession, ImportTask

# Holds a copy of each predicted genre, so that it is not used as evidence. `lyricknn tag` writes the same file tag.
ITEM_PROVENANCE_FIELD = "lyricknn_genre"
# Items inherit their album's flexible fields, so the album's field needs a different name.
ALBUM_PROVENANCE_FIELD = "lyricknn_album_genre"
GENRE_SEPARATOR = "; "
# The maximum number of items whose lyrics are in memory at a time.
BATCH_SIZE = 4096


def get_provenance_field(entity: Item | Album) -> str:
    return ITEM_PROVENANCE_FIELD if isinstance(entity, Item) else ALBUM_PROVENANCE_FIELD


def get_provenance(entity: Item | Album) -> str:
    return str(entity.get(get_provenance_field(entity)) or "")


def join_genres(genres: Iterable[str] | None) -> str:
    """Returns a string for comparison. ID3v2.3 stores several genres as one value, joined by `/`."""
    return GENRE_SEPARATOR.join(genres or []).replace("/", GENRE_SEPARATOR)


def is_predicted(genres: list[str] | None, provenance: str | None) -> bool:
    return bool(provenance) and join_genres([provenance or ""]) == join_genres(genres)


def has_predicted_genres(entity: Item | Album) -> bool:
    return is_predicted(entity.genres, get_provenance(entity))


def set_predicted_genres(entity: Item | Album, genres: list[str]) -> None:
    entity.update({"genres": genres, get_provenance_field(entity): GENRE_SEPARATOR.join(genres)})


def build_track_tags(item: Item) -> dict[str, object]:
    return {
        "path": os.fsdecode(item.path),
        "album_id": item.album_id,
        "title": item.title or None,
        "artist": item.artist or None,
        "artist_id": item.mb_artistid or item.mb_albumartistid or None,
        "album_artist": item.albumartist or None,
        "album": item.album or None,
        "is_compilation": bool(item.comp),
        "genres": list(item.genres or []),
        "is_predicted": has_predicted_genres(item),
        "styles": [item.style] if item.style else [],
    }


def read_unimported_genres(item: Item) -> list[str]:
    """Returns the genres in the item's file if the user set them there and the database does not have them."""
    try:
        file = mediafile.MediaFile(os.fsdecode(item.path))
    except (mediafile.UnreadableFileError, OSError):
        return []
    is_known = join_genres(file.genres) == join_genres(item.genres)
    return [] if is_known or is_predicted(file.genres, getattr(file, ITEM_PROVENANCE_FIELD)) else file.genres or []


def format_track_count(track_count: int) -> str:
    return f"{track_count} track{'' if track_count == 1 else 's'}"


def escape_controls(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


@dataclass(frozen=True)
class Proposal:
    album: "_native.Album"
    item_ids: list[int]

    @property
    def meets_threshold(self) -> bool:
        return self.album["reason"] is None

    def __str__(self) -> str:
        album, genres = self.album, GENRE_SEPARATOR.join(self.album["genres"])
        name = " - ".join([album["artist"] or "No artist", album["title"] or "no album"])
        prediction = f"{genres}, {album['confidence']:.0%}, by {album['basis']}" if genres else ""
        if not self.meets_threshold:
            prediction = f"no genre ({album['reason']}{': ' if prediction else ''}{prediction})"
        conflict = f"; conflict ({album['conflict']})" if album["conflict"] else ""
        return escape_controls(f"{name} ({format_track_count(len(self.item_ids))}): {prediction}{conflict}")


class LibraryPlanner:
    """Holds the scored tracks of the entire library, because every album is evidence for the others."""

    def __init__(self, library: Library, model: _native.Model) -> None:
        self.library = library
        self.model = model
        self.tracks: dict[int, _native.Track] = {}
        # Keyed by album id: an extra track with the album's own genres, if none of its items has a genre.
        self.album_genre_tracks: dict[int, _native.Track] = {}
        self.add_items(library.items(), library.albums())

    def add_items(self, items: Iterable[Item], albums: Iterable[Album]) -> None:
        album_genres = {album.id: album.genres for album in albums if album.genres and not has_predicted_genres(album)}
        album_tags: dict[Any, dict[str, object]] = {}
        item_iterator = iter(items)
        while batch := list(islice(item_iterator, BATCH_SIZE)):
            batch_tags = [build_track_tags(item) for item in batch]
            tracks = self._score_tracks(batch_tags, [item.lyrics or "" for item in batch])
            for item, tags, track in zip(batch, batch_tags, tracks, strict=True):
                self.tracks[item.id or 0] = track
                if not track.is_blank:
                    album_genres.pop(item.album_id, None)
                elif item.album_id in album_genres:
                    genre_tags = {"genres": album_genres[item.album_id], "is_predicted": False, "title": None}
                    album_tags.setdefault(item.album_id, tags | genre_tags)
        album_tags = {album_id: tags for album_id, tags in album_tags.items() if album_id in album_genres}
        tracks = self._score_tracks(list(album_tags.values()), [""] * len(album_tags))
        self.album_genre_tracks.update(zip(album_tags, tracks, strict=True))

    def _score_tracks(self, tags: list[dict[str, object]], lyrics: list[str]) -> list[_native.Track]:
        return _native.score_tracks(self.model, tags, lyrics, _settings.ALL_CORES)

    def adopt_file_genres(self, proposals: list[Proposal]) -> list[tuple[Item, list[str]]]:
        """Treats each genre that is only in the file of a proposed item as the user's tag, and returns those items."""
        item_ids = [item_id for proposal in proposals if proposal.meets_threshold for item_id in proposal.item_ids]
        adopted = []
        for item in filter(None, map(self.library.get_item, item_ids)):
            if genres := read_unimported_genres(item):
                tags = build_track_tags(item) | {"genres": genres, "is_predicted": False}
                [track] = self._score_tracks([tags], [item.lyrics or ""])
                if not track.is_blank:
                    self.tracks[item.id or 0] = track
                    adopted.append((item, genres))
        return adopted

    def build_proposals(self, items: Iterable[Item], policy: dict[str, Any]) -> list[Proposal]:
        requested_ids, item_ids = {item.id for item in items}, dict(enumerate(self.tracks))
        tracks = [*self.tracks.values(), *self.album_genre_tracks.values()]
        proposals = [
            Proposal(album, [item_ids[index] for index in album["tracks"] if item_ids.get(index, -1) in requested_ids])
            for album in _native.plan_albums(self.model, tracks, policy, _settings.ALL_CORES)
        ]
        return [proposal for proposal in proposals if proposal.item_ids]

    def apply_proposal(self, proposal: Proposal, should_write: bool) -> int:
        """Returns the number of changed items. An item whose file cannot be written is not changed."""
        genres, changed_items, old_genres = proposal.album["genres"], [], []
        for item in filter(None, map(self.library.get_item, proposal.item_ids)):
            old_genres.append(item.genres)
            set_predicted_genres(item, genres)
            if not should_write or item.try_write():
                item.store()
                changed_items.append(item)
        album_ids = {item.album_id for item in changed_items if item.album_id}
        for album in filter(None, map(self.library.get_album, album_ids)):
            is_replaceable = not album.genres or album.genres in old_genres or has_predicted_genres(album)
            if is_replaceable and all(item.genres == genres for item in album.items()):
                set_predicted_genres(album, genres)
                album.store(inherit=False)
        return len(changed_items)


def omit_stale_provenance(tags: dict[str, Any], **_: object) -> None:
    """Deletes the provenance tag from a file whose genres are not predicted."""
    if not is_predicted(tags.get("genres"), tags.get(ITEM_PROVENANCE_FIELD)):
        tags[ITEM_PROVENANCE_FIELD] = None


def delete_stale_provenance(model: Item | Album, **_: object) -> None:
    """Deletes the provenance field from the database once the user has changed the genres."""
    if model.id and get_provenance(model) and not has_predicted_genres(model):
        del model[get_provenance_field(model)]
        model.store()


def inherit_provenance(album: Album, **_: object) -> None:
    """The importer copies the items' genres to their album, so the album must also record that they are predicted."""
    source_items = [item for item in album.items() if item.genres == album.genres]
    if source_items and all(map(has_predicted_genres, source_items)):
        set_predicted_genres(album, album.genres)
        album.store(inherit=False)


class LyricknnPlugin(BeetsPlugin):
    def __init__(self) -> None:
        super().__init__()
        self.config.add({"auto": False, "model": BUILTIN_MODEL_NAME, "min_confidence": None})
        self._import_planner: LibraryPlanner | None = None
        if ITEM_PROVENANCE_FIELD not in mediafile.MediaFile.fields():
            tag_name = ITEM_PROVENANCE_FIELD.upper()
            media_field = mediafile.MediaField(
                mediafile.MP3DescStorageStyle(tag_name),
                mediafile.MP4StorageStyle(f"----:com.apple.iTunes:{tag_name}"),
                mediafile.StorageStyle(tag_name),
                mediafile.ASFStorageStyle(tag_name),
            )
            self.add_media_field(ITEM_PROVENANCE_FIELD, media_field)
        self.register_listener("write", omit_stale_provenance)
        # `register_listener` adds a wrapper that is not reentrant, and the plugin's own callbacks cause this event.
        self.listeners["database_change"].append(delete_stale_provenance)
        self.register_listener("album_imported", inherit_provenance)
        if self.config["auto"].get(bool):
            self.import_stages = [self.tag_imported_items]
            self.register_listener("item_removed", self.remove_track)
            self.register_listener("import_begin", self.prepare_import)

    def commands(self) -> list[ui.Subcommand]:
        command = ui.Subcommand("lyricknn", help="fill in missing genres from lyrics and other tags")
        add_option = command.parser.add_option
        add_option("-p", "--pretend", action="store_true", help="show the proposals, and change nothing")
        add_option("-y", "--yes", action="store_true", help="skip the confirmation prompt")
        add_option("-w", "--write", action="store_true", default=None, help="write file tags [default: import.write]")
        add_option("-W", "--nowrite", action="store_false", dest="write", help="change only the database")
        add_option("--redo", action="store_true", help="also recompute the genres that lyricknn wrote")
        add_option("--min-confidence", type="float", metavar="P", help="set no genre if the confidence is below P")
        add_option("--model", metavar="FILE", help="a model file written by `lyricknn train`, or `builtin`")
        command.func = self.run_command
        return [command]

    def run_command(self, library: Library, options: Values, query: list[str]) -> None:
        self.config.set_args({"min_confidence": options.min_confidence, "model": options.model})
        policy = self._build_policy() | {"redo": options.redo}
        if not (items := library.items(query)):
            raise UserError("No matching items found.")
        planner = LibraryPlanner(library, self._load_model())
        proposals = planner.build_proposals(items, policy)
        while adopted := planner.adopt_file_genres(proposals):
            for item, genres in adopted:
                message = f"{item}: kept {GENRE_SEPARATOR.join(genres)}, which is only in the file; run `beet update`"
                ui.print_(escape_controls(message))
            proposals = planner.build_proposals(items, policy)
        for proposal in proposals:
            ui.print_(str(proposal))
        proposals = [proposal for proposal in proposals if proposal.meets_threshold]
        track_count = sum(len(proposal.item_ids) for proposal in proposals)
        count_text, should_write = format_track_count(track_count), ui.should_write(options.write)
        if not proposals:
            ui.print_("No genres to fill in.")
        elif options.pretend:
            ui.print_(f"Would give {count_text} a genre.")
        elif options.yes or ui.input_yn(f"Give {count_text} a genre{' and write tags' if should_write else ''}? (Y/n)"):
            changed_count = sum(planner.apply_proposal(proposal, should_write) for proposal in proposals)
            ui.print_(f"Gave {format_track_count(changed_count)} a genre.")
            if failure_count := track_count - changed_count:
                raise UserError(
                    f"{format_track_count(failure_count)} could not be written; fix the files and run again"
                )

    def prepare_import(self, session: "ImportSession") -> None:
        """Reads the library once, and validates the settings before anything is imported."""
        self._build_policy()
        self._import_planner = LibraryPlanner(session.lib, self._load_model())

    def tag_imported_items(self, session: "ImportSession", task: "ImportTask") -> None:
        planner, items = self._import_planner, task.imported_items()
        assert planner is not None
        planner.add_items(items, [task.album] if task.is_album else [])
        for proposal in planner.build_proposals(items, self._build_policy()):
            self._log.info("{}", proposal)
            if proposal.meets_threshold:
                # The importer decides after this stage whether to write the files.
                planner.apply_proposal(proposal, should_write=False)

    def remove_track(self, item: Item) -> None:
        if self._import_planner:
            self._import_planner.tracks.pop(item.id or 0, None)
            self._import_planner.album_genre_tracks.pop(item.album_id or 0, None)

    def _build_policy(self) -> dict[str, Any]:
        try:
            min_confidence = _settings.validate_probability(self.config["min_confidence"].get(), "min_confidence")
        except Error as error:
            raise UserError(f"lyricknn: {error}") from error
        return {"min_confidence": min_confidence}

    def _load_model(self) -> _native.Model:
        setting = self.config["model"]
        try:
            return Model.from_source(None if setting.get() == BUILTIN_MODEL_NAME else setting.as_filename()).native
        except (Error, OSError) as error:
            raise UserError(f"lyricknn: {error}") from error
