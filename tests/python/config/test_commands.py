"""dump_config, make_diagram, plotcurve and upgrade, as `paddle` runs them."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from paddle.config import reference
from paddle.trainer.config_parser import parse_config
from paddle.utils import plotcurve, python2

ROOT = Path(__file__).resolve().parents[3]


def needs(*packages):
    missing = not any(map(importlib.util.find_spec, packages))
    return pytest.mark.skipif(missing, reason=f"needs {packages[0]}")


def run(module, *arguments, python=(), **options):
    """The status, standard output and standard error."""
    done = subprocess.run(
        [sys.executable, *python, "-m", f"paddle.utils.{module}", *arguments],
        env={**os.environ, "PYTHONPATH": str(ROOT / "python")},
        capture_output=True,
        **options,
    )
    assert b"Traceback" not in done.stderr
    return done.returncode, done.stdout, done.stderr.decode()


def test_the_layer_reference_is_current():
    assert (ROOT / "docs/layers.md").read_text("utf-8") == reference.page(), reference.__doc__


def test_dump_config_prints_what_paddlepaddle_did():
    case = ROOT / "tests/conformance/cases/groups/generate_beam.py"
    assert run("dump_config", case, "", "--whole")[:2] == (
        0,
        case.with_suffix(".pbtxt").read_bytes(),
    )


def test_a_dump_holds_nothing_but_the_model(write_config):
    config = write_config("print('noise'); outputs(fc_layer(x, get_config_arg('n', int)))")
    assert run("dump_config", config, "n=7")[1].startswith(b'type: "nn"\nlayers {\n')
    expected = parse_config(config, "n=7").model_config.SerializeToString()
    assert run("dump_config", config, "n=7", "--binary")[:2] == (0, expected)
    status, dump, log = run("dump_config", config)
    assert (status, dump) == (1, b"") and "config.py:2: this config needs" in log


def test_diagram_of_a_group(write_config):
    config = write_config("""
        def step(row):
            return fc_layer([row, memory("h", 4, boot_layer=x)], 4, name="h")
        recurrent_group(step, x, reverse=True, name="g")
    """)
    assert run("make_model_diagram", config, "out.dot")[0] == 0
    assert Path("out.dot").read_text().splitlines() == [
        "digraph graphname {",
        'l0 [label="x type=data", shape=box];',
        'l1 [label="g type=recurrent_layer_group", shape=box];',
        'l5 [label="h type=gather_agent", shape=box];',
        "subgraph cluster_1 {",
        "style=dashed;",
        'label="g <==";',
        'l2 [label="x@g type=scatter_agent", shape=box];',
        'l3 [label="h+delay1@g type=agent", shape=box];',
        r'l4 [label="h@g type=fc\nact=tanh bias=_h@g.wbias", shape=box];',
        "}",
        "l0 -> l2;",
        "l4 -> l5;",
        "l0 -> l3;",
        "l4 -> l3 [style=dashed];",
        'l2 -> l4 [label="_h@g.w0"];',
        'l3 -> l4 [label="_h@g.w1"];',
        "}",
    ]
    assert run("make_model_diagram", config, config)[0] == 1 and "step" in Path(config).read_text()


def test_names_stay_text_in_a_diagram(write_config):
    run("make_model_diagram", write_config(r"""data_layer('é"] \\N &lt;\n', 1)"""), "out.dot")
    assert r'l1 [label="é\"] \\N &amp;lt;  type=data", shape=box];' in Path("out.dot").read_text(
        "utf-8"
    )


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_a_name_as_it_is(write_config):
    run("make_model_diagram", write_config(r"""data_layer('"] \\N &lt;', 1)"""), "out.dot")
    drawing = subprocess.run(["dot", "-Tsvg", "out.dot"], capture_output=True, check=True).stdout
    assert rb">&quot;] \N &amp;lt; type=data<" in drawing


LOG = """\
I0612 07:12:32.215688 1 a.cpp:1]  Batch=100 samples=9 AvgCost=9 CurrentCost=9 Eval: __$auc__=9
I0612 07:12:32.215688 1 a.cpp:1]  Test samples=5 cost=9 Eval: __$auc__=9
..I0612 07:12:32.215688 1 a.cpp:1]  Pass=4 Batch=2 samples=9 AvgCost=1.5e+06 Eval: __$auc__=0.5
I0612 07:12:32.215688 1 a.cpp:1]  Test samples=5 cost=-2 Eval: __$auc__=0.6
I0612 07:12:32.215688 1 a.cpp:1]  Test samples=5 cost=9 Eval: __$auc__=9
I0612 07:12:32.215688 1 a.cpp:1]  Pass=5 Batch=2 samples=9 AvgCost=0.25 Eval: __$auc__=0.7
"""


def test_curves_have_each_pass_and_its_own_test():
    assert plotcurve.read_curves(LOG.splitlines(), ["__$auc__", "AvgCost"]) == {
        ("AvgCost", "train"): {4: 1.5e6, 5: 0.25},
        ("AvgCost", "test"): {4: -2},
        ("__$auc__", "train"): {4: 0.5, 5: 0.7},
        ("__$auc__", "test"): {4: 0.6},
    }


@needs("matplotlib")
def test_plotcurve_goes_from_standard_input_to_a_png():
    status, picture, _ = run("plotcurve", "__$auc__", input=LOG.encode())
    assert status == 0 and picture.startswith(b"\x89PNG")


def test_plotcurve_says_what_is_missing():
    assert 'has "Cots="' in run("plotcurve", "Cots", input=LOG.encode())[2]
    assert "pip install matplotlib" in run("plotcurve", python=["-S"], input=LOG.encode())[2]


OLD = """\
# coding: latin-1
from paddle.trainer_config_helpers import *
import cPickle
print "café", 1
width = 8
for i in xrange(2):
        half = width / 2
\tshare = width / 2.0
for name, size in {"x": half}.iteritems():
    outputs(data_layer(name, size))
"""
needs_converter = needs("fissix", "lib2to3")


@needs_converter
def test_upgrade_converts_once_and_keeps_the_original(tmp_path):
    config, original = tmp_path / "net.conf", OLD.replace("\n", "\r\n").encode("latin-1")
    config.write_bytes(original)
    config.chmod(0o750)
    (tmp_path / "net.conf.py2").write_text("an older backup")
    (tmp_path / "server.conf").write_text("listen 80;")
    assert b'+print("caf' in run("upgrade", "--diff", config)[1] and config.read_bytes() == original

    status, report, _ = run("upgrade", tmp_path)
    assert status == 0 and report.count(b"check:") == 1 and b"net.conf:7: check: `/`" in report
    assert (tmp_path / "net.conf.py2.1").read_bytes() == original
    assert (tmp_path / "net.conf.py2").read_text() == "an older backup"
    converted = config.read_bytes()
    assert (
        converted.count(b"\r\n") == converted.count(b"\n")
        and config.stat().st_mode & 0o777 == 0o750
    )
    assert parse_config(config).model_config.layers[0].size == 4

    assert b"already converted" in run("upgrade", config)[1] and config.read_bytes() == converted
    assert len(list(tmp_path.iterdir())) == 4


@needs_converter
def test_upgrade_leaves_what_it_cannot_read_and_goes_on(tmp_path):
    files = {"a.py": b"x = 1\ny = (]\n", "b.py": "print 1".encode("utf-16"), "c.py": b"print 1"}
    files["new.py"] = rb'f"{1 / 2}", "\u00e9"'
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    status, _, log = run("upgrade", tmp_path, tmp_path / "none.py")
    assert (
        status == 1 and "line 2 is not Python 2" in log and "UTF-8" in log and "No such file" in log
    )
    now = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert now == {**files, "c.py": b"print(1)", "c.py.py2": b"print 1"}


def test_upgrade_names_its_package(monkeypatch):
    monkeypatch.setattr(python2, "_LIBRARIES", ["no_such_converter"])
    with pytest.raises(python2.CommandError, match="pip install fissix"):
        python2._tool.__wrapped__(True)


@pytest.mark.parametrize(
    ("source", "reasons"),
    [
        ("n /= 2", ["`/`"]),
        ("a = float(n) / 2 + 1.0 * n / m + n / -2.0 + n // 2", []),
        ("from __future__ import division\nn / 2", []),
        ("cPickle.load(open(path))", ["pickle"]),
        ("[w.decode('utf8') for w in open(path, 'rb')]", ['"b"', "decode"]),
        ("items.sort(cmp=f); np.sort(a)", ["cmp_to_key"]),
        ("hash(word) % 100", ["hashed ids"]),
        ("async = 1", ["still not Python 3"]),
    ],
)
def test_upgrade_points_out_what_it_cannot_decide(source, reasons):
    found = [reason for _, reason in python2.doubts(source)]
    assert len(found) == len(reasons) and all(map(str.__contains__, found, reasons))
