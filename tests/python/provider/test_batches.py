"""A provider that yields batches gives the very words of one that yields their samples."""

import pytest

from paddle.provider import input_types as types
from paddle.provider.batches import BatchEncoder
from paddle.provider.encoder import Encoder
from paddle.provider.errors import HugeId, ProviderError

numpy = pytest.importorskip("numpy")


def encode(encoder_type, slots, items):
    encoder = encoder_type(list(slots), list(slots.values()), True, False, None)
    place = memoryview(bytearray(16)).cast("q")
    encoder.fill(encoder.number(items), 10**6, place)
    return len(encoder), place[1], b"".join(encoder.take())


def samples_of(batches):
    return [dict(zip(batch, row)) for batch in batches for row in zip(*batch.values())]


def test_arrays_and_lists_give_the_same_words_as_samples():
    random = numpy.random.default_rng(1)
    slots = {
        "id": types.integer_value(9),
        "narrow": types.dense_vector(3),
        "wide": types.dense_vector(20),
        "indices": types.sparse_binary_vector(9),
        "words": types.integer_value_sequence(9),
        "steps": types.dense_vector_sequence(2),
    }
    batches = [
        {
            "id": random.integers(9, size=count),
            "narrow": random.random((3, count)).T,
            "wide": random.random((count, 4, 5), dtype="f4"),
            "indices": random.integers(9, size=(count, count), dtype="u1"),
            "words": [[1] * n for n in range(count)] if count == 4 else numpy.ones((count, 2), int),
            "steps": random.random((count, 3, 2)),
        }
        for count in (5, 0, 4, 1, 4)
    ]
    assert encode(BatchEncoder, slots, batches) == encode(Encoder, slots, samples_of(batches))


@pytest.mark.parametrize("other", [numpy.array([1, 2, 3]), [1, 2, 3]])
def test_sparse_matrices(other):
    sparse = pytest.importorskip("scipy.sparse")
    slots = {
        "x": types.sparse_float_vector(3),
        "b": types.sparse_binary_vector(3),
        "y": types.integer_value(4),
    }
    matrix = sparse.csr_matrix([[0, 0.5, 2], [0, 0, 0], [3, 0, 0]])
    listed = {"x": [[(1, 0.5), (2, 2)], [], [(0, 3)]], "b": [[1, 2], [], [0]], "y": [1, 2, 3]}
    found = encode(BatchEncoder, slots, [{"x": matrix, "b": matrix > 0, "y": other}])
    assert found == encode(Encoder, slots, samples_of([listed]))


def test_faults_are_named():
    slots = {"x": types.integer_value(9), "y": types.integer_value(9)}
    ones = numpy.ones(2, int)
    with pytest.raises(HugeId, match=str(2**32 + 3)):
        encode(BatchEncoder, slots, [{"x": ones, "y": numpy.array([1, 2**32 + 3])}])
    with pytest.raises(ProviderError, match='2 samples of "x", but 1 of "y"'):
        encode(BatchEncoder, slots, [{"x": ones, "y": ones[:1]}])
    with pytest.raises(ProviderError, match='slot "y" is missing from the batch'):
        encode(BatchEncoder, slots, [{"x": ones}])
