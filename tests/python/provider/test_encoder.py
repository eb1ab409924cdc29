import array
import collections
import random
import struct

import pytest

from paddle import extension
from paddle.provider.columns import PlainColumns
from paddle.provider.encoder import Encoder
from paddle.provider.errors import BadSample, SampleFailure
from paddle.provider.slot import Slot
from paddle.trainer.PyDataProvider2 import *


@pytest.fixture(autouse=True, params=["compiled", "plain"])
def loop(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr("paddle.provider.encoder.CompiledColumns", PlainColumns)
        return
    try:
        extension.load("paddle._encoder")
    except ImportError as error:
        pytest.skip(str(error))


def encode(types, samples, weigh=None):
    by_name = isinstance(types, dict)
    names = list(types) if by_name else [f"slot{n}" for n in range(len(types))]
    encoder = Encoder(names, list(types.values()) if by_name else types, by_name, False, weigh)
    encoder.add(enumerate(samples, 1), memoryview(bytearray(16)).cast("q"))
    return b"".join(encoder.take())


def test_values_are_taken_when_yielded():
    def reusing():
        sample = {"ids": [0], "row": [0.0], "pairs": [[0, 0.0]]}
        for n in (1, 2):
            sample["ids"][0] = sample["row"][0] = sample["pairs"][0][0] = n
            yield sample

    types = {"ids": integer_sequence(3), "row": dense_vector(1), "pairs": sparse_vector(3)}
    assert encode(types, reusing()) == struct.pack("2f4i2iifif", 1, 2, 4, 4, 1, 2, 8, 8, 1, 0, 2, 0)


def test_forms_of_a_sample_are_alike():
    types = {"it's": integer_value(9), "b": dense_vector(2)}
    forms = [
        {"b": [1, 2], "it's": 7, "other": None},
        {"b": [1, 2], "it's": 7},
        {"it's": 7, "b": [1, 2]},
        {"".join(["it", "'s"]): 7, "b": [1, 2]},
        collections.OrderedDict({"it's": 7, "b": (1, 2)}),
        collections.namedtuple("Sample", "a b")(7, map(float, "12")),
        (7, array.array("d", [1, 2]), "ignored"),
        [7, range(1, 3)],
    ]
    assert encode(types, forms) == struct.pack("i2f", 7, 1, 2) * len(forms)


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", ">i4", "?", "f2", "f4", ">f4", "f8"])
@pytest.mark.parametrize("side", [2, 6])
def test_any_numeric_array_is_read_as_its_values(dtype, side):
    np = pytest.importorskip("numpy")
    grid = (np.arange(2 * side * side) % 7).astype(dtype).reshape(side, -1)[:, ::2].T
    cases = [
        (dense_vector(side * side), grid, grid.ravel()),
        (dense_vector_sequence(side), grid, grid),
    ]
    if grid.dtype.kind != "f":
        cases += [
            (integer_value(9), grid[1, 0], grid[1, 0]),
            (integer_value_sequence(9), grid[1], grid[1]),
            (sparse_binary_vector(9), list(grid[1]), grid[1]),
            (integer_value_sub_sequence(9), grid, grid),
            (sparse_float_vector(9), grid[:, :2], grid[:, :2]),
        ]
    for input_type, given, plain in cases:
        assert encode([input_type], [given]) == encode([input_type], [plain.tolist()])


def test_an_array_of_the_wrong_size_or_type_is_refused():
    np = pytest.importorskip("numpy")
    with pytest.raises(BadSample, match="has 36 numbers, but its width is 30"):
        encode([dense_vector(30)], [np.zeros((6, 6))])
    with pytest.raises(BadSample, match="array of <U1"):
        encode([dense_vector(1)], [np.array(["1"])])
    with pytest.raises(BadSample, match="an integer"):
        encode([integer_sequence(3)], [np.zeros(2)])


@pytest.mark.parametrize(
    "types, sample, message",
    [
        ([dense_vector(1)], 4.0, "4.0 .* list of 1 numbers"),
        ([dense_vector(2)], "12", "list of 2 numbers"),
        ([dense_vector(2)], [1, "2"], "'2' .* a number"),
        ([dense_vector(1)], [10**400], "fits float32"),
        ([dense_vector(2), dense_vector(3)], [[0] * 3, [0] * 2], "has 3 numbers"),
        ([integer_value(2)], None, "None where an integer"),
        ([integer_value(2)], [1], "an integer"),
        ([integer_value(2)], {"slot0": 1}, "input_types is a list"),
        ([integer_value(2)] * 2, "01", "not a list of 2"),
        ([integer_sequence(2)], {0, 1}, "a list of ids"),
        ([integer_sequence(2)], {0: 0, 1: 0.5}.values(), "0.5 .* an integer"),
        ([integer_value_sub_sequence(2)], [0, 1], "a list of steps"),
        ([sparse_binary_vector(2)] * 2, [[], {0: 1.0}], "a list of indices"),
        ([sparse_float_vector(9)], [(1, 2, 3), (4,)], r"an \(index, value\) pair"),
        ([sparse_float_vector(9)], [(1.5, 2)], "an integer"),
    ],
)
def test_a_misshapen_sample_is_refused(types, sample, message):
    with pytest.raises(BadSample, match=message):
        encode(types, [sample])


def test_user_code_that_runs_after_the_yield_is_reported():
    with pytest.raises(SampleFailure, match="invalid literal"):
        encode([integer_sequence(9)], [map(int, "1x")])
    with pytest.raises(SampleFailure, match="(?s)test_encoder.py.*ZeroDivisionError"):
        encode([integer_value(9)], [0], weigh=lambda sample: 1 // sample[0])
    for weight in (-1, 0.5, None):
        with pytest.raises(SampleFailure, match="calc_batch_size returned"):
            encode([integer_value(9)], [0], weigh=lambda _, weight=weight: weight)


def test_any_value_gives_the_words_or_the_message_of_its_slot():
    np = pytest.importorskip("numpy")
    draw = random.Random(0)
    odd = [None, -1, -1.0, 2**31, 2**70, True, "1", b"\1\2", 0.5, np.int8(3), np.float32(2), []]

    def spoilt(value):
        if draw.random() < 0.03:
            return draw.choice(odd)
        if not isinstance(value, list):
            return value
        items = [spoilt(item) for item in value]
        try:
            return draw.choice([list, list, tuple, np.array])(items)
        except ValueError:  # ragged
            return items

    def some(make):
        return lambda: [make() for _ in range(draw.randrange(4))]

    def outcome(work, *arguments):
        try:
            return work(*arguments)
        except BadSample as error:
            return str(error)

    def id():
        return draw.randrange(9)

    steps = [lambda: [draw.random(), id()], some(id), some(lambda: [id(), id()]), id]
    for _ in range(600):
        kind, level = draw.randrange(4), draw.randrange(3)
        slot = Slot(0, InputType(2, level, kind))
        value = spoilt([steps[kind], some(steps[kind]), some(some(steps[kind]))][level]())
        expected = outcome(slot.encode, value)
        if isinstance(expected, bytes) and slot.width is None:
            expected = struct.pack("i", len(expected)) + expected
        assert outcome(encode, [InputType(2, level, kind)], [value]) == expected, value


def test_a_list_that_shrinks_while_it_is_read_is_harmless():
    class Clearing:
        def __float__(self):
            row.clear()
            return 1.0

    row = [Clearing(), *map(float, range(30))]
    try:
        assert len(encode([dense_vector(31)], [row])) == 4 * 31
    except BadSample as error:
        assert "has 0 numbers" in str(error)
