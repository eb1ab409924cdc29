#!/usr/bin/env python3
"""Trains two towers on MovieLens 1M with `paddle.v2`, tests them, and predicts one rating.

Flags other than its own go to `paddle.init`, such as --use_gpu=true --gpu_id=1.
"""

from __future__ import annotations

import argparse
import math
import random
import sys
from typing import Any

import paddle.v2 as paddle
from paddle.v2.dataset import movielens

COLUMNS = "user_id gender_id age_id job_id movie_id category_id movie_title score".split()


def embedded(name: str, ids: int, width: int) -> Any:
    data = paddle.layer.data(name, paddle.data_type.integer_value(ids))
    return paddle.layer.fc(paddle.layer.embedding(data, width), width)


def user_tower() -> Any:
    parts = [
        embedded("user_id", movielens.max_user_id() + 1, 32),
        embedded("gender_id", 2, 16),
        embedded("age_id", len(movielens.age_table), 16),
        embedded("job_id", movielens.max_job_id() + 1, 16),
    ]
    return paddle.layer.fc(parts, 200)


def movie_tower() -> Any:
    movie = embedded("movie_id", movielens.max_movie_id() + 1, 32)
    genres = paddle.data_type.sparse_binary_vector(len(movielens.movie_categories()))
    genre = paddle.layer.fc(paddle.layer.data("category_id", genres), 32)
    words = paddle.data_type.integer_value_sequence(len(movielens.get_movie_title_dict()))
    vectors = paddle.layer.embedding(paddle.layer.data("movie_title", words), 32)
    title = paddle.networks.sequence_conv_pool(vectors, context_len=3, hidden_size=32)
    return paddle.layer.fc([movie, genre, title], 200)


def network() -> tuple[Any, Any]:
    """The predicted score, which is 2 * stars - 5, and its cost."""
    score = paddle.layer.cos_sim(user_tower(), movie_tower(), scale=5)
    label = paddle.layer.data("score", paddle.data_type.dense_vector(1))
    return score, paddle.layer.square_error_cost(score, label)


def train(options: argparse.Namespace) -> None:
    score, cost = network()
    parameters = paddle.parameters.create(cost)
    optimizer = paddle.optimizer.Adam(learning_rate=options.learning_rate)
    trainer = paddle.trainer.SGD(cost, parameters, optimizer)

    def report(event: object) -> None:
        if isinstance(event, paddle.event.EndIteration) and event.batch_id % 100 == 0:
            print(f"Pass {event.pass_id}, batch {event.batch_id}: cost {event.cost:.3f}")
        elif isinstance(event, paddle.event.EndPass):
            result = trainer.test(paddle.batch(movielens.test(), 256), feeding=COLUMNS)
            print(f"Pass {event.pass_id}: test RMSE {math.sqrt(result.cost) / 2:.4f} stars")

    random.seed(0)
    batches = paddle.batch(paddle.reader.shuffle(movielens.train(), buf_size=8192), 256)
    trainer.train(batches, options.passes, report, feeding=COLUMNS)
    if options.save:
        with open(options.save, "wb") as file:
            trainer.save_parameter_to_tar(file)

    user = next(iter(movielens.user_info().values()))
    movie = next(iter(movielens.movie_info().values()))
    [[predicted]] = paddle.infer(score, parameters, [user.value() + movie.value()], COLUMNS)
    print(f"User {user.index} would give {movie.title.strip()} {(predicted + 5) / 2:.2f} stars")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--passes", type=int, default=1)
    parser.add_argument("--learning_rate", type=float, default=1e-4)
    parser.add_argument("--data_home", help="the folder that has movielens/ml-1m.zip, or will")
    parser.add_argument("--save", metavar="FILE", help="write the parameters as a tar file")
    options, flags = parser.parse_known_args()
    if any("=" not in flag for flag in flags):
        parser.error("write each flag of paddle.init as --name=value")
    if options.data_home:
        paddle.dataset.common.DATA_HOME = options.data_home
    try:
        paddle.init(**dict(flag.lstrip("-").split("=", 1) for flag in flags))
        train(options)
    except (ValueError, RuntimeError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
