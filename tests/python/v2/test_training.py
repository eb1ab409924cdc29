import io
import os
import textwrap

import pytest

np = pytest.importorskip("numpy")
RATE = 0.01


class Linear:
    """y = x * w + table[id], and its squared error."""

    def __init__(self, paddle, sparse_update=False, weight=None, **settings):
        layer, types, attr = paddle.layer, paddle.data_type, paddle.attr.Param
        x, ids = layer.data("x", types.dense_vector(3)), layer.data("id", types.integer_value(5))
        product = layer.fc(
            x, 2, paddle.activation.Linear(), "product", attr("w", **weight or {}), False
        )
        row = layer.embedding(ids, 2, "row", attr("table", sparse_update=sparse_update))
        self.y = layer.addto([product, row], name="y")
        cost = layer.square_error_cost(self.y, layer.data("target", types.dense_vector(2)))
        self.values = paddle.parameters.create(cost)
        optimizer = paddle.optimizer.Momentum(learning_rate=RATE, **settings)
        self.trainer = paddle.trainer.SGD(cost, self.values, optimizer)
        random = np.random.default_rng(0)
        self.batches = [
            list(zip(random.random((n, 3)), random.integers(4, size=n), random.random((n, 2))))
            for n in (6, 9, 2)
        ]

    def expected(self, batch):
        """For the current values: y, the mean cost and the gradients."""
        x, ids, target = map(np.array, zip(*batch))
        y = x @ self.values["w"] + self.values["table"][ids]
        dy = 2 * (y - target)
        gradients = {"w": x.T @ dy, "table": np.eye(5)[ids].T @ dy}
        return y, ((y - target) ** 2).sum() / len(batch), gradients

    def train(self, handler=None, passes=1):
        self.trainer.train(lambda: self.batches, passes, handler)
        return {name: self.values[name].tolist() for name in self.values}


def close(a, b):
    np.testing.assert_allclose(a, b, atol=1e-5)


@pytest.mark.parametrize("sparse_update", [False, True])
@pytest.mark.parametrize("pauses", [False, True])
def test_events_show_each_step(paddle, device, sparse_update, pauses):
    model, seen, known = Linear(paddle, sparse_update), [], {}

    def handle(event):
        seen.append((type(event).__name__, event.pass_id, getattr(event, "batch_id", None)))
        if isinstance(event, paddle.event.EndForwardBackward):
            known["y"], known["cost"], gradients = model.expected(model.batches[event.batch_id])
            known["after"] = {k: model.values[k] - RATE * g for k, g in gradients.items()}
            known["rows"] = model.values["table"][[s[1] for s in model.batches[event.batch_id]]]
            for name, gradient in gradients.items() if pauses else ():
                close(model.values.get_grad(name), gradient.ravel())
                close(event.gm.getLayerOutputs("y")["y"]["value"], known["y"])
                close(model.expected(model.batches[event.batch_id])[0], known["y"])
        elif isinstance(event, paddle.event.EndIteration):
            close(event.cost, known["cost"])
            outputs = event.gm.getLayerOutputs(["y", "row", "id"])
            close(outputs["y"]["value"], known["y"])
            close(outputs["row"]["value"], known["rows"])
            assert outputs["id"]["id"].tolist() == [s[1] for s in model.batches[event.batch_id]]
            for name, after in known["after"].items():
                close(model.values[name], after)
            with pytest.raises(ValueError, match="only during EndForwardBackward"):
                model.values.get_grad("w")

    model.train(handle, passes=2)
    steps = ("BeginIteration", "EndForwardBackward", "EndIteration")
    one_pass = [("BeginPass", None), *((s, b) for b in range(3) for s in steps), ("EndPass", None)]
    assert seen == [(name, p, batch) for p in (0, 1) for name, batch in one_pass]


def test_looking_into_steps_changes_nothing(paddle):
    layer, types = paddle.layer, paddle.data_type
    words = layer.embedding(layer.data("words", types.integer_value_sequence(9)), 4)
    hidden = layer.batch_norm(layer.last_seq(paddle.networks.simple_gru(words, 4)))
    scores = layer.fc(layer.dropout(hidden, 0.5), 3, paddle.activation.Softmax())
    cost = layer.classification_cost(scores, layer.data("label", types.integer_value(3)))
    batches = [[(range(1 + (n + b) % 8), n % 3) for n in range(5 + b)] for b in range(4)]

    def train(looks):
        values, kept = paddle.parameters.create(cost), []
        trainer = paddle.trainer.SGD(cost, values, paddle.optimizer.Adam(learning_rate=0.1))

        def handle(event):
            if looks and isinstance(event, paddle.event.EndForwardBackward):
                assert any([values.get_grad(name).any() for name in values])
                trainer.test(lambda: batches)
            if isinstance(event, (paddle.event.EndIteration, paddle.event.EndPass)):
                kept.append(event)

        trainer.train(lambda: batches, 1, handle)
        errors = [event.metrics["classification_error_evaluator"] for event in kept]
        close(np.average(errors[:-1], weights=[5, 6, 7, 8]), errors[-1])
        return [values[name].tolist() for name in values], [e.cost for e in kept[:-1]], errors

    assert train(looks=True) == train(looks=False)


def test_parameters_are_live(paddle):
    model = Linear(paddle)

    def handle(event):
        if isinstance(event, paddle.event.EndForwardBackward) and event.batch_id == 2:
            handle.gradient = model.expected(model.batches[2])[2]["w"]
            model.values["w"] = np.ones(6)

    close(model.train(handle)["w"], 1 - RATE * handle.gradient)
    model.values.set("w", model.values.get("w") * 0)
    result = model.trainer.test(lambda: model.batches)
    close(result.cost, model.expected(sum(model.batches, []))[1])
    close(paddle.infer(model.y, model.values, [([1, 2, 3], 4)]), model.values["table"][4:])


def test_each_call_starts_with_fresh_state(paddle):
    model = Linear(paddle, momentum=0.9)
    start = {name: model.values[name] for name in model.values}
    first = model.train()
    for name, values in start.items():
        model.values[name] = values
    assert model.train() == first


def test_two_trainers_share_parameters(paddle):
    model = Linear(paddle)
    cost = paddle.layer.sum_cost(model.y)
    other = paddle.trainer.SGD(cost, model.values, paddle.optimizer.Momentum(learning_rate=1))
    before = model.values["table"][4]

    def handle(event):
        if isinstance(event, paddle.event.EndIteration):
            other.train(lambda: [[([0, 0, 0], 4)]])

    close(model.train(handle)["table"][4], before - 3)


def test_tests_see_the_current_values_and_saves_their_average(paddle):
    model, history = Linear(paddle, model_average=paddle.optimizer.ModelAverage(1)), []

    def saved():
        file = io.BytesIO()
        model.trainer.save_parameter_to_tar(file)
        return paddle.parameters.Parameters.from_tar(io.BytesIO(file.getvalue()))["w"]

    def handle(event):
        if isinstance(event, paddle.event.EndForwardBackward) and not history:
            close(saved(), model.values["w"])
        if isinstance(event, paddle.event.EndIteration):
            history.append(model.values["w"])
            cost = model.trainer.test(lambda: model.batches[:1]).cost
            close(cost, model.expected(model.batches[0])[1])

    model.train(handle)
    close(saved(), np.mean(history, axis=0))


def test_an_explicit_zero_outranks_the_optimiser(paddle):
    decay = paddle.optimizer.L2Regularization(0.5)
    model = Linear(paddle, weight={"l2_rate": 0, "momentum": 0}, momentum=0.9, regularization=decay)
    found = [(p.decay_rate, p.momentum) for p in model.trainer.get_topology_proto().parameters]
    assert found == [(0, 0), (0.5, 0.9)]


def test_the_gradient_of_a_table_that_two_layers_read(paddle, device):
    layer, types = paddle.layer, paddle.data_type
    shared = paddle.attr.Param(name="table", sparse_update=True)
    rows = [
        layer.embedding(layer.data(n, types.integer_value(4)), 2, param_attr=shared) for n in "ab"
    ]
    cost = layer.sum_cost(layer.addto(rows))
    values, seen = paddle.parameters.create(cost), []

    def handle(event):
        if isinstance(event, paddle.event.EndForwardBackward):
            seen.append(values.get_grad("table").tolist())

    trainer = paddle.trainer.SGD(cost, values, paddle.optimizer.Momentum(learning_rate=0.1))
    trainer.train(lambda: [[(0, 3), (3, 3)]], 1, handle)
    assert seen == [[1, 1, 0, 0, 0, 0, 3, 3]]


def test_a_static_parameter_has_no_gradient(paddle):
    model, gradients = Linear(paddle, weight={"is_static": True}), []

    def handle(event):
        if isinstance(event, paddle.event.EndForwardBackward):
            gradients.append(model.values.get_grad("w").tolist())

    model.train(handle)
    assert gradients == [[0] * 6] * 3


def test_the_reader_is_called_once_a_pass(paddle):
    model, calls = Linear(paddle), []
    model.trainer.train(lambda: calls.append(1) or model.batches, 3)
    assert len(calls) == 3
    spent = iter(model.batches)
    with pytest.raises(ValueError, match="no samples in pass 1"):
        model.trainer.train(lambda: spent, 2)


def test_divergence_is_an_error_and_is_never_saved(paddle):
    model, file = Linear(paddle), io.BytesIO()
    with pytest.raises(ValueError, match="diverged in pass 0, batch"):
        model.trainer.train(lambda: [[([1e18] * 3, 0, [0, 0])]] * 9)
    with pytest.raises(ValueError, match="not finite|diverged"):
        model.trainer.save_parameter_to_tar(file)
    assert not file.getvalue()


@pytest.mark.parametrize(
    "sample, message",
    [
        (([0] * 3, 5, [0, 0]), 'slot "id" has id 5, but the valid range is 0 to 4'),
        (([0] * 3, 2**32 + 3, [0, 0]), 'slot "id" has id 4294967299, but the valid range'),
        (([0] * 3, 1.0, [0, 0]), 'slot "id" has 1.0 .* an integer'),
        (([0] * 4, 1, [0, 0]), 'slot "x" has 4 numbers, but its width is 3'),
        (([0] * 3, 1, np.array([0, np.nan])), 'slot "target" has nan at index 1'),
        (([0] * 3, 1), "the sample has 2 values for 3 slots"),
    ],
)
def test_a_bad_sample_is_named_and_loses_nothing(paddle, sample, message):
    model = Linear(paddle)
    after_first = model.values["w"] - RATE * model.expected(model.batches[0])[2]["w"]
    model.batches[1][7] = sample
    with pytest.raises(ValueError, match=f"^pass 0, batch 1, sample 7: {message}"):
        model.train()
    close(model.values["w"], after_first)


def test_feeding_and_the_forms_of_a_batch(paddle):
    sparse = pytest.importorskip("scipy.sparse")
    layer, types = paddle.layer, paddle.data_type
    inputs = [
        layer.data("dense", types.dense_vector(4)),
        layer.data("pairs", types.sparse_float_vector(4)),
        layer.data("ones", types.sparse_binary_vector(4)),
    ]
    y = layer.fc(inputs, 3)
    infer = paddle.inference.Inference(paddle.parameters.create(y), y).infer
    dense = np.array([[0, 2, 0, 0.5], [0, 0, 0, 0], [1, 0, 0, 0]])
    plain = [[dense[0], [(1, 2), (3, 0.5)], [1, 3]], [[0] * 4, [], []], [dense[2], [(0, 1)], [0]]]
    expected, matrix = infer(plain), sparse.csr_matrix(dense)
    assert len({tuple(row) for row in expected}) == 3
    backwards = [("spare", *sample[::-1]) for sample in plain]
    for batch, feeding in [
        (backwards, ["other", "ones", "pairs", "dense"]),
        (iter(backwards), {"dense": 3, "pairs": 2, "ones": 1, "unused": 9}),
        ([dict(zip(["dense", "pairs", "ones"], sample)) for sample in plain], None),
        ([(matrix[row], matrix[row], matrix[row] > 0) for row in range(3)], None),
        ({"dense": dense, "pairs": matrix, "ones": matrix > 0}, None),
        ({"dense": matrix, "pairs": matrix.tocoo(), "ones": [s[2] for s in plain]}, None),
    ]:
        assert (infer(batch, feeding=feeding) == expected).all()
    with pytest.raises(ValueError, match="takes the indices of the ones"):
        infer({"dense": dense, "pairs": matrix, "ones": dense > 0})
    with pytest.raises(ValueError, match='sample 2: slot "dense" has masked values'):
        infer({"dense": np.ma.masked_equal(dense, 1), "pairs": matrix, "ones": matrix > 0})
    with pytest.raises(KeyError, match='lacks the input "ones"'):
        infer(plain, feeding=["dense", "pairs"])
    with pytest.raises(ValueError, match='sample 2: slot "ones" has index 7'):
        infer({"dense": dense, "pairs": matrix, "ones": np.array([[0], [1], [7]])})


def test_images_may_change_their_shape(paddle):
    layer, random = paddle.layer, np.random.default_rng(0)

    def network(name, height, width):
        size = paddle.data_type.dense_array(2 * height * width)
        image = layer.data(name, size, height=height, width=width)
        attr = paddle.attr.Param("filters")
        maps = layer.img_conv(image, 3, 4, num_channels=2, param_attr=attr, bias_attr=False)
        pooled = layer.spp(maps, num_channels=4, pyramid_height=1, pool_type=paddle.pooling.Avg())
        paddle.evaluator.sum(pooled, name=f"{name}_sum")
        return layer.sum_cost(pooled)

    batches = [[(random.random((2, *shape)),) for _ in range(3)] for shape in ((5, 7), (8, 4))]
    cost, fitting = network("any", 6, 6), [network("wide", 5, 7), network("tall", 8, 4)]
    values, momentum = paddle.parameters.create(cost), paddle.optimizer.Momentum(0.5)
    trainer = paddle.trainer.SGD(cost, values, momentum)
    costs = [paddle.infer(each, values, batch).mean() for each, batch in zip(fitting, batches)]
    result = trainer.test(lambda: batches)
    close([result.cost, result.metrics["any_sum"]], [np.mean(costs)] * 2)

    start, gradients = values["filters"].ravel(), []

    def handle(event):
        if isinstance(event, paddle.event.EndForwardBackward):
            gradients.append(values.get_grad("filters"))

    trainer.train(lambda: batches, 1, handle)
    close(values["filters"].ravel(), start - 1e-3 * (1.5 * gradients[0] + gradients[1]))
    with pytest.raises(ValueError, match="one height and width within a batch"):
        paddle.infer(cost, values, batches[0] + batches[1])


def test_metrics_have_the_originals_keys(paddle):
    layer, types, evaluator = paddle.layer, paddle.data_type, paddle.evaluator
    scores = layer.data("scores", types.dense_vector_sequence(3))
    label = layer.data("label", types.integer_value_sequence(3))
    best = layer.max_id(scores)
    evaluator.chunk(best, label, chunk_scheme="IOB", num_chunk_types=1, name="a chunk")
    evaluator.precision_recall(scores, label, name="all")
    evaluator.precision_recall(scores, label, positive_label=0, name="one")
    evaluator.classification_error(scores, label, top_k=2, name="top")
    evaluator.maxid_printer(scores)
    none, sgd = paddle.parameters.Parameters(), paddle.optimizer.Momentum()
    trainer = paddle.trainer.SGD(layer.sum_cost(scores), none, sgd, [best, label])
    guesses = np.eye(3)[[0, 2, 0, 2]] + [0.1, 0, 0.1]
    metrics = trainer.test(lambda: [[(guesses, [0, 2, 2, 2])]]).metrics
    assert "all.macro-average-F1-score" in metrics
    assert {k: v for k, v in metrics.items() if not k.startswith("all.")} == pytest.approx(
        {"a chunk.precision": 0.5, "a chunk.recall": 1, "a chunk.F1-score": 2 / 3, "top": 0}
        | {"one.precision": 0.5, "one.recall": 1, "one.F1-score": 2 / 3},
        rel=1e-12,
    )


def test_metrics_of_edit_distance_and_pairs(paddle):
    layer, types, evaluator = paddle.layer, paddle.data_type, paddle.evaluator
    scores = layer.data("scores", types.dense_vector_sequence(3))
    label = layer.data("label", types.integer_value_sequence(2))
    score = layer.data("score", types.dense_vector(1))
    click, query = (layer.data(name, types.integer_value(2)) for name in ("click", "query"))
    evaluator.ctc_error(scores, label, name="a = b")
    evaluator.pnpair(score, click, query, name="pairs")
    none, sgd = paddle.parameters.Parameters(), paddle.optimizer.Momentum()
    trainer = paddle.trainer.SGD(layer.sum_cost(scores), none, sgd, [label, score, click, query])
    batch = [(np.eye(3)[[0, 1, 2]], [0, 1, 0], [n], int(n == 3), 0) for n in range(5)]
    rates = {"error": 1 / 3, "deletion_error": 1 / 3, "sequence_error": 1}
    rates |= {"insertion_error": 0, "substitution_error": 0}
    expected = {f"a = b.{key}": rate for key, rate in rates.items()} | {"pairs": 3}
    assert trainer.test(lambda: [batch]).metrics == pytest.approx(expected)


def test_a_script_keeps_its_process(paddle, device, run, tmp_path):
    script = f"""
        import os, signal, sys, threading
        import paddle.v2 as paddle
        import numpy as np

        def mapped(word):
            return word in open("/proc/self/maps").read()

        def caught():
            [mask] = [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
            return int(mask.split()[1], 16) & (2**31 - 1) & ~(1 << signal.SIGFPE - 1)

        assert not mapped("_engine.") and not mapped("OpenCL") and not os.listdir()
        before = caught()
        paddle.init(**{device})
        paddle.utils.run_check()
        assert caught() == before, (bin(caught()), bin(before))
        assert np.float32(1e-38) / np.float32(100) > 0

        cost = paddle.layer.sum_cost(paddle.layer.data("x", paddle.data_type.dense_vector(1)))
        trainer = paddle.trainer.SGD(cost, paddle.parameters.create(cost), paddle.optimizer.Adam())
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            trainer.train(lambda: iter(lambda: [[[0]]], None))
        except KeyboardInterrupt:
            print("interrupted")
    """
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # of kernels
    printed = run("python", "-c", textwrap.dedent(script), HOME=str(tmp_path), XDG_CACHE_HOME=cache)
    assert printed.startswith("paddle works on ") and printed.endswith("interrupted\n")


def test_threads_may_share_the_device(paddle):
    from concurrent.futures import ThreadPoolExecutor

    paddle.init(use_gpu=False, trainer_count=2)
    model = Linear(paddle)
    inference = paddle.inference.Inference(model.values, model.y)
    expected = [model.expected(batch)[0] for batch in model.batches]
    with ThreadPoolExecutor(3) as pool:
        training = pool.submit(model.train, passes=20)
        for found, wanted in zip(pool.map(inference.infer, model.batches * 20), expected * 20):
            close(found, wanted)
        training.result()


def test_layers_whose_repeated_rows_are_merged_show_all_their_rows(paddle):
    layer, types = paddle.layer, paddle.data_type
    user = layer.fc(layer.embedding(layer.data("user", types.integer_value(3)), 64), 64)
    words = layer.embedding(layer.data("words", types.integer_value_sequence(9)), 64)
    joined = layer.concat([user, layer.pooling(words), layer.data("x", types.dense_vector(2))])
    hidden = layer.fc(joined, 64)
    cost, shown = layer.sum_cost(hidden), [user, words, joined, hidden]
    batch = [(n % 3, range(n % 4), [n, 1]) for n in range(256)]
    values, found = paddle.parameters.create(cost), []
    expected = paddle.inference.Inference(values, shown).infer(batch, flatten_result=False)

    def handle(event):
        if isinstance(event, paddle.event.EndIteration):
            found.extend(event.gm.getLayerOutputs([each.name for each in shown]).values())

    paddle.trainer.SGD(cost, values, paddle.optimizer.Adam()).train(lambda: [batch], 1, handle)
    for output, rows in zip(found, expected):
        np.testing.assert_allclose(output["value"], rows, atol=1e-4)
    assert len(found) == 4
