"""paddle predict, recommend and embeddings, and the ranking figures, against plain arithmetic."""

import csv
import io
import math
import random
import re
import subprocess

import pytest

CONFIG = """
from paddle.trainer_config_helpers import *

define_table_data("train.csv", "test.csv", user="who", item="what")
settings(batch_size=32, learning_rate=0.05, learning_method=AdamOptimizer())
user = embedding_layer(category_feature("who"), 4)
item = embedding_layer(category_feature("what"), 4, param_attr=ParamAttr(name="items"))
score = dot_prod_layer(user, item, name="score")
outputs(square_error_cost(score, label_feature("stars", "real")))
if get_config_arg("vectors", bool, True):
    serve(slope_intercept_layer(score, slope=2.0, intercept=1.0), user, item, [3, 10])
"""
USERS = [f"user {number}" for number in range(12)] + ["Zoë, Jr.", "18446744073709551615"]
ITEMS = [f"i{number}" for number in range(36)] + ["=1+1", "@x", "-7", 'a "b"']


def unmarked(cell):
    return cell[1:] if re.match(r"'+[=+\-@]", cell) else cell


class Shop:
    def __init__(self, project, build):
        self.project, self.build = project, build
        draw = random.Random(3)
        rows = [(user, item, draw.randint(1, 5)) for user in USERS for item in ITEMS]
        draw.shuffle(rows)
        self.train = rows[:330]
        self.test = [*rows[330:400], rows[0], ("stranger", "i1", 2), *[(USERS[0], "novel", 2)] * 2]
        self.write("train.csv", self.train)
        self.write("test.csv", self.test)
        (project / "config.py").write_text(CONFIG)

    def write(self, name, rows, header=("who", "what", "stars")):
        with open(self.project / name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])

    def attempt(self, job, *flags):
        command = [self.build / "paddle", job, "--model=output", *self.project.device_flags, *flags]
        return subprocess.run(command, cwd=self.project.folder, capture_output=True, text=True)

    def rows(self, job, *flags):
        done = self.attempt(job, *flags)
        assert done.returncode == 0, done.stderr
        return [[unmarked(cell) for cell in row] for row in csv.reader(io.StringIO(done.stdout))]

    def refusal(self, job, *flags):
        done = self.attempt(job, *flags)
        assert (done.returncode, done.stdout) == (1, ""), done.stderr
        return done.stderr

    def scores(self):
        self.write("all.csv", [(u, i) for u in USERS for i in ITEMS], header=("who", "what"))
        header, *rows = self.rows("predict", "--input=all.csv")
        assert header == ["prediction"]
        assert len(rows) == len(USERS) * len(ITEMS)
        values = iter(rows)
        return {user: {item: float(next(values)[0]) for item in ITEMS} for user in USERS}

    def unseen_by_score(self, scores, user):
        seen = {item for who, item, _ in self.train if who == user}
        return sorted(set(ITEMS) - seen, key=lambda item: -scores[user][item])


@pytest.fixture
def shop(project, build):
    return Shop(project, build)


@pytest.mark.parametrize("vectors", [1, 0])
def test_recommendations_are_the_best_unseen_predictions(shop, anywhere, vectors):
    anywhere.run(f"--config_args=vectors={vectors}")
    (anywhere / "train.csv").unlink()
    scores = shop.scores()
    header, *rows = shop.rows("recommend", "--top_k=5")
    assert header == ["who", "what", "rank", "score"]
    for user in USERS:
        own = [row for row in rows if row[0] == user]
        wanted = shop.unseen_by_score(scores, user)[:5]
        assert [row[1:3] for row in own] == [[item, str(n + 1)] for n, item in enumerate(wanted)]
        assert [float(row[3]) for row in own] == pytest.approx(
            [scores[user][item] for item in wanted], abs=1e-5
        )
    assert len(rows) == 5 * len(USERS)
    shop.rows("recommend", "--top_k=5", "--output=top.csv")
    _, *again = shop.rows("predict", "--input=top.csv")
    assert [float(row[0]) for row in again] == pytest.approx([float(r[3]) for r in rows], abs=1e-5)


def test_predictions_follow_from_the_embeddings(shop, anywhere):
    anywhere.run()
    vectors = {}
    for column, flags in [("who", ["--feature=who"]), ("what", [])]:
        header, *rows = shop.rows("embeddings", *flags)
        assert header == [column, "e0", "e1", "e2", "e3"]
        vectors |= {key: [float(value) for value in values] for key, *values in rows}
    assert vectors.keys() == {*USERS, *ITEMS}
    for user, row in shop.scores().items():
        for item, score in row.items():
            product = sum(a * b for a, b in zip(vectors[user], vectors[item]))
            assert score == pytest.approx(2 * product + 1, abs=1e-5)
    _, unknown, *rows = shop.rows("embeddings", "--parameter=items")
    assert unknown[0] == "<unknown>"
    assert {key: [float(v) for v in values] for key, *values in rows} == {
        item: vectors[item] for item in ITEMS
    }


def test_ranking_figures(shop, anywhere):
    line = re.findall(r"Test samples=.*", anywhere.run())[-1]
    scores = shop.scores()
    for k in (3, 10):
        recalls, gains = [], []
        for user in USERS:
            ranking = shop.unseen_by_score(scores, user)
            wanted = {i for who, i, _ in shop.test if who == user and i in [*ranking, "novel"]}
            if wanted:
                hits = [place for place, item in enumerate(ranking[:k]) if item in wanted]
                ideal = sum(1 / math.log2(place + 2) for place in range(min(k, len(wanted))))
                recalls.append(len(hits) / len(wanted))
                gains.append(sum(1 / math.log2(place + 2) for place in hits) / ideal)
        for name, values in [("recall", recalls), ("ndcg", gains)]:
            shown = float(re.search(rf"{name}@{k}=(\S+)", line)[1])
            assert shown == pytest.approx(sum(values) / len(values), abs=1e-5)


def test_chosen_users_and_all_items(shop, project):
    project.run()
    (project / "users.txt").write_bytes("\ufeffZoë, Jr.\r\n\r\nstranger\r\n".encode())
    flags = ["--users=user 3", "--users_file=users.txt", "--top_k=1000"]
    _, *rows = shop.rows("recommend", *flags, "--include_seen")
    assert [row[0] for row in rows] == [
        user for user in ["user 3", "Zoë, Jr.", "stranger"] for _ in ITEMS
    ]
    _, *rows = shop.rows("recommend", *flags)
    unseen = shop.unseen_by_score(shop.scores(), "user 3")
    assert [row[1] for row in rows if row[0] == "user 3"] == unseen


def test_a_users_file_is_a_list_or_a_table(shop, project):
    def users(contents):
        (project / "users").write_bytes(contents)
        _, *rows = shop.rows("recommend", "--users_file=users", "--top_k=1")
        return [row[0] for row in rows]

    project.run()
    both = ["user 3", "Zoë, Jr."]
    assert users('"who"\n"user 3"\n"Zoë, Jr."\n'.encode()) == both
    assert users("Export\n\nn;WHO\r\n1;user 3\r\n2;Zoë, Jr.\r\n3;user 3\r\n4;".encode()) == both
    for ids in (["user 3", "who", "user 3"], ["who else", "user 3"], ['"a', "user 3"]):
        assert users("\n".join(ids).encode()) == ids
    for contents, cause in [("user 3".encode("utf-16"), "UTF-16"), (b"n,who\n1,a\n2\n", "line 3")]:
        (project / "users").write_bytes(contents)
        assert cause in shop.refusal("recommend", "--users_file=users")


def test_ids_never_become_formulas(shop, project):
    project.run()
    cells = [row[0] for row in csv.reader(io.StringIO(shop.attempt("embeddings").stdout))]
    assert {"'=1+1", "'@x", "-7", 'a "b"'} <= set(cells)


def test_a_failure_leaves_the_output_file_alone(shop, project):
    project.run()
    assert shop.rows("predict", "--input=test.csv", "--output=out/p.csv", "--layers=score") == []
    written = project.contents("out")
    assert written["p.csv"].splitlines()[0] == b"score"
    assert len(written["p.csv"].splitlines()) == 1 + len(shop.test)
    shop.write("partial.csv", [("user 1",)], header=("who",))
    assert "what" in shop.refusal("predict", "--input=partial.csv", "--output=out/p.csv")
    assert project.contents("out") == written
    (project / "files.list").write_text("test.csv")
    for files in ("test.csv", "t*.csv", "files.list"):
        assert "would replace" in shop.refusal("predict", f"--input={files}", "--output=./test.csv")


def test_mistakes(shop, project):
    project.run()
    assert "--input" in shop.refusal("predict")
    assert "--top_k is for paddle recommend" in shop.refusal("embeddings", "--top_k=3")
    assert "--config cannot take effect" in shop.refusal("embeddings", "--config=config.py")
    assert "at least 1" in shop.refusal("recommend", "--top_k=0")
    assert 'no layer "scor"' in shop.refusal("predict", "--input=test.csv", "--layers=scor")
    assert "--feature=what --parameter=items" in shop.refusal("embeddings", "--feature=wat")


def test_a_providers_model_is_pointed_to_the_test_job(project, build):
    project.run()
    assert "--predict_output_dir" in Shop(project, build).refusal("recommend")
