"""config.py's two towers without the history, fed by a Python provider."""

from pathlib import Path
from urllib.parse import unquote

from movielens import MovieLens
from movielens_features import Features

from paddle.trainer.config_parser import get_config_arg
from paddle.trainer_config_helpers import *

folder = unquote(get_config_arg("data", str))  # a comma in the path is written %2C
validate = get_config_arg("validate", bool, False)
scored_user = get_config_arg("score_for", str, "")  # predict for this user instead of training
width = get_config_arg("width", int, 32)

movielens = MovieLens(Path(folder))
sizes = Features(movielens).sizes

# L2 is paid once a batch. Sharing it out over a pass lets one setting suit any amount of data.
ratings = movielens.approximate_training_size()
batch_size = get_config_arg("batch_size", int, max(32, ratings // 300))
settings(
    batch_size=batch_size,
    learning_rate=get_config_arg("learning_rate", float, 0.01),
    learning_method=AdamOptimizer(),
    regularization=L2Regularization(get_config_arg("l2", float, 35) * batch_size / ratings),
    model_average=ModelAverage(0.5),
)

data = {name: data_layer(name, size) for name, size in sizes.items()}
small = ParamAttr(initial_std=0.05)


def embedding(name: str) -> LayerOutput:
    return embedding_layer(data[name], width, name=f"{name}_vector", param_attr=small)


each_genre = full_matrix_projection(data["genres"], param_attr=small)
genres = mixed_layer(width, each_genre, name="genres_vector")
title = pooling_layer(embedding("title"), AvgPooling())
movie = addto_layer([embedding("movie_id"), genres, title], name="movie", bias_attr=True)

user_parts = [embedding(name) for name in ("user_id", "gender", "age", "occupation")]
user = addto_layer(user_parts, name="user", bias_attr=True)

# The towers learn only the distance from a usual rating.
stars = dot_prod_layer(user, movie) + 3.5

source = {"folder": folder, "validate": validate}
if scored_user:
    define_py_data_sources2(None, [scored_user], "movielens_provider", "every_movie", source)
    outputs(stars)
else:
    define_py_data_sources2(["train"], ["test"], "movielens_provider", "ratings", source)
    outputs(square_error_cost(stars, data_layer("stars", 1)))
