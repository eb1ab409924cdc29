"""The ready-made configs, and each kind of feature, give our predictions in ONNX Runtime."""

import random

import pytest

from paddle.export import ExportError

np = pytest.importorskip("numpy")

CLICK_MODELS = ["lr", "fm", "wide_deep", "deepfm", "dcn_v2", "dlrm"]
WORDS = ["Red", "red", "blue", "ÉTÉ", "été", "green", "a", "b"]


def clicks(count, seed, novelty=0):
    draw = random.Random(seed)

    def sometimes_empty(cell):
        return "" if draw.random() < 0.1 else cell

    return [
        {
            "shop_id": sometimes_empty(shop := draw.randrange(12 + novelty)),
            "price": sometimes_empty(round(draw.lognormvariate(0, 2 + novelty / 3), 3)),
            "city": draw.choice(["Oslo", "Köln", "", "=x", "True", f"new{novelty}"]),
            "visits": sometimes_empty(int(draw.expovariate(0.2)) - novelty),
            "weight": "heavy" if draw.random() < 0.007 + novelty / 30 else draw.gauss(0, 1),
            "label": int(draw.random() < 0.2 + shop % 3 / 4),
        }
        for _ in range(count)
    ]


def views(count, seed, novelty=0):
    draw = random.Random(seed)
    return [
        {
            "user": (user := int(draw.random() ** 3 * (20 + novelty))),
            "item": (item := draw.randrange(150 + 5 * novelty)),
            "stars": 1 + (user + item) % 5,
            "when": "" if novelty and draw.random() < 0.2 else draw.randrange(60),
            "age": "" if draw.random() < 0.1 else draw.randrange(-5, 60),
            "tags": draw.choice(["::", " :: ", "::::"]).join(draw.sample(WORDS, draw.randrange(5))),
            "text": draw.choice([" ", "\t", " \n"]).join(draw.sample(WORDS, draw.randrange(5))),
        }
        for _ in range(count)
    ]


@pytest.mark.parametrize("config", CLICK_MODELS)
def test_click_models(shop, config):
    shop.write("train.csv", clicks(1000, seed=1))
    shop.train(config, "train=train.csv")
    rows = clicks(300, seed=2, novelty=6)
    rows[0] = dict.fromkeys(rows[0], "") | {"label": 0}
    rows[1] |= {"shop_id": "3.0", "city": "'=x", "price": 1e30}
    rows[2] |= {"city": "TRUE", "visits": 1e-9}
    inputs = {each.name: each.type for each in shop.compare(rows).get_inputs()}
    assert inputs["shop_id"] == "tensor(string)"
    assert inputs["price"] == inputs["visits"] == "tensor(double)"
    assert "label" not in inputs


@pytest.mark.parametrize(
    "config, arguments",
    [
        ("mf", ""),
        ("mf", ",label=stars"),
        ("two_tower", ",hidden=8"),
        ("two_tower", ",label=stars,time=when"),
    ],
)
def test_pair_models(shop, config, arguments):
    shop.write("train.csv", views(1500, seed=1))
    shop.train(config, "train=train.csv,user=user,item=item,width=8" + arguments)
    rows = views(400, seed=2, novelty=6)
    shop.compare(rows, integer_ids=["user", "item"])
    rows[0] |= {"user": "", "item": ""}
    shop.compare(rows)


@pytest.mark.parametrize(
    "format, config, lengths",
    [("libsvm", "deepfm", (0, 6)), ("libsvm", "dlrm", (4, 4)), ("libffm", "deepfm", (0, 6))],
)
def test_sparse_formats(shop, format, config, lengths):
    draw = random.Random(1)

    def write(name, count, novelty):
        rows = [
            [
                (draw.randrange(4 + novelty), index, round(draw.uniform(-3, 3), 2))
                for index in draw.sample(range(20 + 9 * novelty), draw.randint(*lengths) + novelty)
            ]
            for _ in range(count)
        ]
        skipped = 0 if format == "libffm" else 1
        lines = [[draw.choice("01"), *(":".join(map(str, e[skipped:])) for e in r)] for r in rows]
        (shop.folder / name).write_text("".join(" ".join(line) + "\n" for line in lines))
        return np.array([row + [(0, 0, 0)] * (8 - len(row)) for row in rows])

    write("train.txt", 500, novelty=0)
    fields, indices, values = write("new.txt", 100, novelty=1).transpose(2, 0, 1)
    shop.train(config, f"train=train.txt,format={format}")
    feed = {"indices": indices.astype(np.int64), "values": values.astype(np.float32)}
    if format == "libffm":
        feed["fields"] = fields.astype(np.int64)
    np.testing.assert_allclose(shop.export().run(None, feed)[0], shop.predict("new.txt"), 0, 1e-5)


def test_every_kind_of_feature(shop):
    rows = views(600, seed=1)
    shop.write("train.csv", rows)
    shop.write("items.csv", [row | {"item": i} for i, row in enumerate(rows[:160]) if i % 7])
    shop.train_network("""
        define_table_data("train.csv", user="user", item="item", time="when")
        items = side_table("items.csv", key="item")
        item = category_feature("item", min_count=3)
        sequence = history_feature(item, 4, name="sequence")
        features = [
            item,
            category_feature("age"),
            bucket_feature("age", boundaries=[0, 18, 40], name="age_group"),
            number_feature("age", log=True, missing=-2, name="log_age"),
            categories_feature("tags", "::", form="mean", max_length=3),
            tokens_feature("text", form="sqrt"),
            history_feature(item, 0, form="sum", name="all_items"),
            item_log_share_feature(),
            category_feature("user", table=items, hash_size=9, name="owner"),
            categories_feature("tags", "::", table=items, name="item_tags"),
            number_feature(["age", "stars"], table=items, name="item_numbers"),
            bucket_feature("age", buckets=4, table=items, name="item_age"),
            fields_feature(["user", "age"], table=items, name="item_fields"),
        ]
        parts = [embedding_layer(f, 3) if f.is_ids else fc_layer(f, 3) for f in features]
        words = embedding_layer(tokens_feature("text", name="words"), 3)
        steps = fc_layer(embedding_layer(sequence, 3), 3)
        kinds = [MaxPooling(), AvgPooling(), SumPooling(), SquareRootNPooling()]
        parts += [pooling_layer(each, kind) for each in (words, steps) for kind in kinds]
        parts.append(history_attention_layer(parts[0], steps, temperature=0.3))
        score = fc_layer(concat_layer(parts, name="all"), 1, LinearActivation(), name="score")
        outputs(square_error_cost(score, label_feature("stars", "real")))
    """)
    rows = views(300, seed=2, novelty=6)
    rows[0] |= {"tags": "", "text": "", "user": "nobody"}
    rows[1] |= {"tags": "new:: red", "text": "NEW BLUE"}
    session = shop.compare(rows, layers=["all", "score"])
    assert [each.name for each in session.get_outputs()] == ["all", "score"]
    assert {"age", "age:float64"} <= {each.name for each in session.get_inputs()}


def test_refusals_name_the_feature_or_column(shop):
    shop.write("train.csv", views(100, seed=1))
    shop.train_network("""
        define_table_data("train.csv")
        tags = embedding_layer(category_feature("tags"), 1, name="known")
        hashed = embedding_layer(category_feature("user", hash_size=9), 1)
        outputs(square_error_cost(tags + hashed, label_feature("stars", "real")))
    """)
    for options, message in [
        ({}, 'the feature "user" is hashed'),
        ({"layers": "stars"}, 'the feature "stars" is a real_label'),
        ({"layers": "known", "integer_ids": "tags"}, 'no id of the column "tags"'),
        ({"layers": ["known"], "integer_ids": ["tag"]}, '"tag" is not one .* those are tags'),
        ({"layers": ["known"], "sparse_inputs": "tags"}, '"tags" is not a slot of a provider'),
    ]:
        with pytest.raises(ExportError, match=message):
            shop.export(**options)
    assert not list(shop.folder.glob("model.onnx*"))


def test_tables_past_the_limit_go_to_a_second_file(shop, monkeypatch):
    from paddle.export import files

    shop.write("train.csv", views(500, seed=1))
    shop.train("two_tower", "train=train.csv,user=user,item=item")
    monkeypatch.setattr(files, "MOST_BYTES", 20_000)
    shop.compare(views(50, seed=2))
    sizes = [(shop.folder / name).stat().st_size for name in ("model.onnx", "model.onnx.data")]
    assert sizes[0] < 20_000 < sizes[1]
    monkeypatch.setattr(files, "MOST_BYTES", 1000)
    with pytest.raises(ExportError, match="the vocabularies take"):
        shop.export()
