"""Synthetic ratings for matrix_factorization.pbtxt. Replace `ratings` to read your own."""

import random
from collections.abc import Iterator

from paddle.trainer.PyDataProvider2 import dense_vector, integer_value, provider

USERS, ITEMS = 100, 80


@provider(
    input_types={
        "user": integer_value(USERS),
        "item": integer_value(ITEMS),
        "rating": dense_vector(1),
    }
)
def ratings(settings: object, entry: str) -> Iterator[dict[str, object]]:
    """Users like the items of their own group, and there are three groups."""
    rng = random.Random(entry)
    for _ in range(10000 if entry == "train" else 500):
        user, item = rng.randrange(USERS), rng.randrange(ITEMS)
        stars = rng.gauss(4.5 if user % 3 == item % 3 else 2, 0.3)
        yield {"user": user, "item": item, "rating": [stars]}
