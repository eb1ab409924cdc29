"""Reads MovieLens 100K or 1M from a folder as GroupLens ships it."""

from __future__ import annotations

import gzip
import random
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from demo_support import DataError

Row = TypeVar("Row")

HELD_OUT_SHARE = 0.1


class User(NamedTuple):
    id: int
    gender: str
    age: int
    occupation: str


class Movie(NamedTuple):
    id: int
    title: str
    genres: list[str]


class Rating(NamedTuple):
    user: int
    movie: int
    stars: float


class MovieLens:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if (folder / "u.item").exists():
            users = _rows(folder / "u.user", "|", 5, lambda f: _user(f[0], f[2], f[1], f[3]))
            movies = _rows(folder / "u.item", "|", 24, _movie_of_100k)
            self._separator = "\t"
            self.ratings_files = [folder / "u1.base", folder / "u1.test"]
        elif (folder / "movies.dat").exists():
            users = _rows(folder / "users.dat", "::", 5, lambda f: _user(*f[:4]))
            movies = _rows(folder / "movies.dat", "::", 3, _movie_of_1m)
            self._separator = "::"
            self.ratings_files = [_ratings_file_of_1m(folder)]
        elif folder.is_dir():
            raise DataError(f"{folder} has no u.item (MovieLens 100K) and no movies.dat (1M)")
        else:
            raise DataError(f"{folder} is not a folder")
        self.users = {user.id: user for user in users}
        self.movies = {movie.id: movie for movie in movies}

    def split(self, validate: bool) -> tuple[list[Rating], list[Rating]]:
        """Training and test ratings: 100K's own u1 split, or a random tenth of 1M.

        With `validate` the test ratings play no part, and a tenth of the others stands in for them.
        """
        first = self._ratings(self.ratings_files[0])
        if len(self.ratings_files) == 1:
            train, test = _hold_out(first, seed=0)
        else:
            train, test = first, [] if validate else self._ratings(self.ratings_files[1])
        return _hold_out(train, seed=1) if validate else (train, test)

    def approximate_training_size(self) -> int:
        """Quick, since it parses nothing; it counts the ratings that are held out too."""
        return sum(1 for line in _lines(self.ratings_files[0]) if line.strip())

    def all_ratings(self) -> list[Rating]:
        return [rating for path in self.ratings_files for rating in self._ratings(path)]

    def _ratings(self, path: Path) -> list[Rating]:
        return list(_rows(path, self._separator, 4, self._rating))

    def _rating(self, fields: list[str]) -> Rating:
        user, movie, stars = int(fields[0]), int(fields[1]), float(fields[2])
        if user not in self.users:
            raise ValueError(f"user {user} is not in the list of users")
        if movie not in self.movies:
            raise ValueError(f"movie {movie} is not in the list of movies")
        if not 1 <= stars <= 5:
            raise ValueError(f"a rating is from 1 to 5 stars, not {stars:g}")
        return Rating(user, movie, stars)


def _rows(path: Path, separator: str, width: int, parse: Callable[[list[str]], Row]) -> list[Row]:
    rows = []
    for number, line in enumerate(_lines(path), 1):
        if line.strip(f"{separator} \t\n"):
            fields = [field.strip() for field in line.split(separator)]
            try:
                if len(fields) != width:
                    raise ValueError(f"expected {width} fields separated by {separator!r}")
                rows.append(parse(fields))
            except ValueError as error:
                raise DataError(f"{path}:{number}: {error}, in {line.strip()!a:.80}") from None
    if not rows:
        raise DataError(f"{path} is empty")
    return rows


def _lines(path: Path) -> Iterator[str]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="latin-1") as file:
            yield from file
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from None


def _user(id: str, gender: str, age: str, occupation: str) -> User:
    return User(int(id), gender.upper(), int(age), occupation.lower())


def _movie_of_100k(fields: list[str]) -> Movie:
    genres = [str(column) for column, flag in enumerate(fields[5:]) if int(flag)]
    return Movie(int(fields[0]), fields[1], genres)


def _movie_of_1m(fields: list[str]) -> Movie:
    return Movie(int(fields[0]), fields[1], fields[2].lower().split("|"))


def _ratings_file_of_1m(folder: Path) -> Path:
    """ratings.dat, or else the one file that looks like a renamed or compressed copy."""
    shipped = folder / "ratings.dat"
    copies = [*folder.glob("ratings*.dat"), *folder.glob("ratings*.dat.gz")]
    return copies[0] if len(copies) == 1 else shipped


def _hold_out(ratings: list[Rating], seed: int) -> tuple[list[Rating], list[Rating]]:
    draw = random.Random(seed).random
    kept: list[Rating] = []
    held_out: list[Rating] = []
    for rating in ratings:
        (held_out if draw() < HELD_OUT_SHARE else kept).append(rating)
    return kept, held_out
