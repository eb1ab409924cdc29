"""Makes up users, movies and ratings, in the form of MovieLens 100K."""

from __future__ import annotations

import random
from pathlib import Path

USERS, MOVIES, GENRES, TASTES, RATINGS_PER_USER = 400, 300, 19, 3, 75
_OCCUPATIONS = "artist doctor educator engineer retired student writer".split()
_ADJECTIVES = "Amber Broken Distant Electric Hidden Last Little Midnight Quiet Wild".split()
_NOUNS = "Café City Garden Harbour Journey Letter Machine River Summer Witness".split()


def write(folder: Path) -> None:
    """Always the same sample. Stars follow hidden tastes and qualities, plus noise."""
    rng = random.Random(0)

    def vector(deviation: float) -> list[float]:
        return [rng.gauss(0, deviation) for _ in range(TASTES)]

    files: dict[str, list[str]] = {"u.user": [], "u.item": [], "u1.base": [], "u1.test": []}
    genre_traits = [vector(0.5) for _ in range(GENRES)]
    movies = {}
    for movie in range(1, MOVIES + 1):
        genre = rng.randrange(GENRES)
        movies[movie] = rng.gauss(0, 0.4), [a + b for a, b in zip(genre_traits[genre], vector(0.4))]
        title = f"{rng.choice(_ADJECTIVES)} {rng.choice(_NOUNS)} ({rng.randrange(1950, 2000)})"
        flags = "|".join(str(int(column == genre)) for column in range(GENRES))
        files["u.item"].append(f"{movie}|{title}||||{flags}")

    for user in range(1, USERS + 1):
        age, gender, occupation = rng.randrange(15, 70), rng.choice("FM"), rng.choice(_OCCUPATIONS)
        files["u.user"].append(f"{user}|{age}|{gender}|{occupation}|00000")
        generosity, taste = rng.gauss(3.4, 0.3), vector(0.6)
        for movie in rng.sample(list(movies), RATINGS_PER_USER):
            quality, traits = movies[movie]
            liking = generosity + quality + sum(a * b for a, b in zip(taste, traits))
            stars = min(5, max(1, round(rng.gauss(liking, 0.5))))
            part = "u1.test" if rng.random() < 0.2 else "u1.base"
            files[part].append(f"{user}\t{movie}\t{stars}\t0")

    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="latin-1")
