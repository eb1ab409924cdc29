"""Turns users and movies into the ids that the network reads."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Hashable

from movielens import MovieLens

AGE_GROUP_STARTS = (18, 25, 35, 45, 50, 56)  # 1M's own groups; 100K gives ages in years


class Features:
    """`users` and `movies` hold each one's values by data layer, and `sizes` each layer's size."""

    def __init__(self, data: MovieLens) -> None:
        self._vocabularies: dict[str, dict[Hashable, int]] = {}
        self.users = {
            user.id: {
                "user_id": self._id("user_id", user.id),
                "gender": self._id("gender", user.gender),
                "age": self._id("age", bisect_right(AGE_GROUP_STARTS, user.age)),
                "occupation": self._id("occupation", user.occupation),
            }
            for user in data.users.values()
        }
        self.movies = {
            movie.id: {
                "movie_id": self._id("movie_id", movie.id),
                "genres": [self._id("genres", genre) for genre in movie.genres or ["none"]],
                "title": [self._id("title", word) for word in _words(movie.title)],
            }
            for movie in data.movies.values()
        }
        self.sizes = {name: len(ids) for name, ids in self._vocabularies.items()}

    def _id(self, layer: str, value: Hashable) -> int:
        ids = self._vocabularies.setdefault(layer, {})
        return ids.setdefault(value, len(ids))


def _words(title: str) -> list[str]:
    """The year that ends a title counts as a word."""
    return re.findall(r"\w+", title.lower()) or [""]
