"""The data providers that provider_config.py names."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from movielens import MovieLens
from movielens_features import Features

from paddle.trainer.PyDataProvider2 import (
    CacheType,
    dense_vector,
    integer_value,
    integer_value_sequence,
    provider,
    sparse_binary_vector,
)


def load(settings: Any, folder: str, validate: bool, **kwargs: object) -> None:
    settings.data = MovieLens(Path(folder))
    settings.features = Features(settings.data)
    settings.validate = validate
    sizes = settings.features.sizes
    ids = ("user_id", "gender", "age", "occupation", "movie_id")
    settings.input_types = {
        **{name: integer_value(sizes[name]) for name in ids},
        "genres": sparse_binary_vector(sizes["genres"]),
        "title": integer_value_sequence(sizes["title"]),
        "stars": dense_vector(1),
    }


@provider(init_hook=load, cache=CacheType.CACHE_PASS_IN_MEM)
def ratings(settings: Any, part: str) -> Iterator[dict[str, object]]:
    """A sample for each rating of the part "train" or "test"."""
    train, test = settings.data.split(settings.validate)
    users, movies = settings.features.users, settings.features.movies
    for user, movie, stars in train if part == "train" else test:
        yield {**users[user], **movies[movie], "stars": [stars]}


@provider(init_hook=load)
def every_movie(settings: Any, user: str) -> Iterator[dict[str, object]]:
    """One user beside each movie, in the order of the movies' file."""
    for movie in settings.features.movies.values():
        yield {**settings.features.users[int(user)], **movie}
