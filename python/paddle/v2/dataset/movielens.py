"""MovieLens 1M, by GroupLens Research (Harper and Konstan, 2015). Its README has its terms."""

from __future__ import annotations

import functools
import io
import random
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ..reader.decorator import Reader
from . import common
from .python2_set import in_set_order

URL = "http://files.grouplens.org/datasets/movielens/ml-1m.zip"
MD5 = "c4d9eecfca2ab87c1945afe126590906"

age_table = [1, 18, 25, 35, 45, 50, 56]

Row = TypeVar("Row")


class UserInfo:
    def __init__(self, index: str | int, gender: str, age: str | int, job_id: str | int) -> None:
        if gender.upper() not in ("M", "F"):
            raise ValueError(f"the gender is M or F, not {gender!r}")
        if int(age) not in age_table:
            raise ValueError(f"the age is one of {age_table}, not {age}")
        self.index, self.job_id = int(index), int(job_id)
        self.is_male = gender.upper() == "M"
        self.age = age_table.index(int(age))

    def value(self) -> list[Any]:
        """A sample's first four columns."""
        return [self.index, 0 if self.is_male else 1, self.age, self.job_id]

    def __repr__(self) -> str:
        gender, age = "M" if self.is_male else "F", age_table[self.age]
        return f"<UserInfo id({self.index}), gender({gender}), age({age}), job({self.job_id})>"


class MovieInfo:
    def __init__(self, index: str | int, categories: list[str], title: str) -> None:
        self.index, self.categories, self.title = int(index), categories, title

    def words(self) -> list[str]:
        """As Python 2 took bytes apart: only ASCII has white space or case."""
        return [word.decode("latin-1") for word in self.title.encode("latin-1").lower().split()]

    def value(self) -> list[Any]:
        """A sample's next three columns."""
        return _catalogue().columns_of(self)

    def __repr__(self) -> str:
        return f"<MovieInfo id({self.index}), title({self.title}), categories({self.categories})>"


def _movie(index: str, title: str, categories: str) -> MovieInfo:
    return MovieInfo(index, categories.split("|"), re.sub(r"\(\d+\)$", "", title))


def _rows(path: str, member: str, width: int, parse: Callable[..., Row]) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(f"ml-1m/{member}") as file:
            for number, line in enumerate(io.TextIOWrapper(file, "latin-1"), 1):
                fields = line.strip().split("::")
                try:
                    if len(fields) == width:
                        yield parse(*fields)
                    elif fields != [""]:
                        raise ValueError(f"expected {width} fields separated by ::")
                except (ValueError, KeyError) as error:
                    cause = f"unknown id {error}" if isinstance(error, KeyError) else error
                    raise ValueError(f"{path}, {member}, line {number}: {cause}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        raise ValueError(f"cannot read {path}: {error}; delete it to download it afresh") from None


class _Catalogue:
    def __init__(self, path: str) -> None:
        self.path = path
        users = _rows(path, "users.dat", 5, lambda *fields: UserInfo(*fields[:4]))
        self.users = {user.index: user for user in users}
        self.movies = {movie.index: movie for movie in _rows(path, "movies.dat", 3, _movie)}
        if not self.users or not self.movies:
            raise ValueError(f"{path} lists no users or no movies; delete it to download it afresh")
        # Parameters that the original saved need its numbering.
        self.categories = in_set_order(name for m in self.movies.values() for name in m.categories)
        self.words = in_set_order(word for m in self.movies.values() for word in m.words())

    def columns_of(self, movie: MovieInfo) -> list[Any]:
        categories = [self.categories[name] for name in movie.categories]
        return [movie.index, categories, [self.words[word] for word in movie.words()]]


_catalogue_at = functools.lru_cache(maxsize=1)(_Catalogue)


def _catalogue() -> _Catalogue:
    return _catalogue_at(common.cached(URL, "movielens", MD5))


def _reader(is_test: bool, rand_seed: int, test_ratio: float) -> Reader:
    def read() -> Iterator[list[Any]]:
        catalogue, draw = _catalogue(), random.Random(rand_seed).random
        users = {str(index): user.value() for index, user in catalogue.users.items()}
        movies = {str(index): catalogue.columns_of(m) for index, m in catalogue.movies.items()}

        def sample(user: str, movie: str, rating: str, _: str) -> list[Any] | None:
            if (draw() < test_ratio) != is_test:
                return None
            index, categories, words = movies[movie]
            return [*users[user], index, categories[:], words[:], [2 * float(rating) - 5]]

        return filter(None, _rows(catalogue.path, "ratings.dat", 4, sample))

    return read


def train(rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    """Samples of a user's `value()`, a movie's, and [2 * stars - 5]."""
    return _reader(False, rand_seed, test_ratio)


def test(rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    return _reader(True, rand_seed, test_ratio)


def user_info() -> dict[int, UserInfo]:
    return _catalogue().users


def movie_info() -> dict[int, MovieInfo]:
    return _catalogue().movies


def movie_categories() -> dict[str, int]:
    return _catalogue().categories


def get_movie_title_dict() -> dict[str, int]:
    return _catalogue().words


def max_user_id() -> int:
    return max(user_info())


def max_movie_id() -> int:
    return max(movie_info())


def max_job_id() -> int:
    return max(user.job_id for user in user_info().values())


def fetch() -> None:
    common.cached(URL, "movielens", MD5)
