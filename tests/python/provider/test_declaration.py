import pytest

from paddle.provider.errors import ProviderError
from paddle.provider.list_file import read_entries
from paddle.trainer import PyDataProvider2
from paddle.trainer.PyDataProvider2 import *


def settings_of(**options):
    return provider(**options)(print)(["a"], is_train=True, input_order=["x"], extra=1)


def test_the_star_import_has_every_type_at_every_level():
    kinds = {
        "dense_vector": 0,
        "sparse_binary_vector": 1,
        "sparse_float_vector": 2,
        "sparse_vector": 2,
        "integer_value": 3,
    }
    for name, kind in kinds.items():
        for level, ending in enumerate(["", "_sequence", "_sub_sequence"]):
            made = globals()[name + ending](8 / 2)
            assert vars(made) == {"dim": 4, "seq_type": level, "type": kind}
    assert integer_value(value_range=3).dim == integer_value_sub_sequence(dim=3).dim == 3
    assert {"logging", "collections", "functools", "itertools", "cPickle"} < {
        *PyDataProvider2.__all__
    }


@pytest.mark.parametrize("dim", [0, -1, 2.5, "3", None, float("nan"), float("inf")])
def test_a_size_is_a_positive_whole_number(dim):
    with pytest.raises(ProviderError, match="the size of an input type"):
        dense_vector(dim)


def test_the_hook_sees_the_options_but_not_the_types():
    seen = {}

    def hook(settings, **keywords):
        seen.update(vars(settings), keywords=keywords)

    settings_of(input_types=[dense_vector(1)], pool_size=5, use_seq=False, init_hook=hook)
    assert (seen["input_types"], seen["pool_size"], seen["generator"]) == (None, 5, print)
    assert seen["keywords"] == dict(file_list=["a"], is_train=True, input_order=["x"], extra=1)
    assert not {"is_train", "extra", "use_seq"} & seen.keys()


def test_the_first_types_that_are_set_count():
    def setting(**attributes):
        return lambda settings, **_: vars(settings).update(attributes)

    assert settings_of(input_types=[2], init_hook=setting(input_types=[1])).slots == [1]
    assert settings_of(input_types=[2], slots=[3]).slots == [2]
    assert settings_of(slots=[3], init_hook=setting(slots=[4])).slots == [3]
    assert settings_of(init_hook=setting(slots=[4])).slots == [4]


def test_should_shuffle_takes_words(caplog):
    given = [True, 1, "T", "on", False, 0, "False", "OFF", None]
    chosen = [settings_of(should_shuffle=value).should_shuffle for value in given]
    assert chosen == [True] * 4 + [False] * 4 + [None]
    assert not caplog.records
    assert settings_of(should_shuffle="maybe").should_shuffle is None
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    "content",
    ["a b\né \n", "a b\né ", "a b\r\né \r\n", "a b\ré \r", "\ufeffa b\né \n", "\na b\n \t\né \n\n"],
)
def test_a_list_file_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / "list").write_bytes(content.encode())
    assert read_entries(str(tmp_path / "list")) == ["a b", "é "]


def test_an_unreadable_list_is_explained(tmp_path):
    (tmp_path / "wide").write_text("a\n", encoding="utf-16")
    (tmp_path / "long").write_text("a\n" + "b" * (2 << 20))
    for files, message in [
        (f"{tmp_path}/wide", "line 1: .* UTF-8"),
        (f"{tmp_path}/long", "line 2: longer than"),
        (f"{tmp_path}/absent", "absent.*No such file"),
        ("inline:[1]", "JSON array of strings"),
        ("inline:a", "JSON array of strings"),
    ]:
        with pytest.raises(ProviderError, match=message):
            read_entries(files)
