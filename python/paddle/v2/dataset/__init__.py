"""Public data sets, which are downloaded into `common.DATA_HOME` when first read."""

from . import cifar, common, imdb, imikolov, mnist, movielens, uci_housing, wmt14

__all__ = [
    "cifar", "common", "imdb", "imikolov", "mnist", "movielens", "uci_housing", "wmt14",
]  # fmt: skip
