import os
import subprocess
import sys

import numpy as np
import pytest

from essaymark.analysis import graphs
from essaymark.analysis.analyser import Analyser


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ESSAYMARK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def five_times(factor):
    """By a graph that is built only if none is kept."""

    def build(graph):
        return [graph.apply("Mul", graph.input("x", np.float32), np.float32([factor]))]

    return graphs.open_network("product", build).run(None, {"x": np.float32([5])})[0].item()


def test_a_graph_is_built_once(cache):
    assert [five_times(2), five_times(3)] == [10, 10]


def test_changed_code_builds_its_own(cache, monkeypatch):
    five_times(2)
    monkeypatch.setattr(graphs, "_BUILDERS", graphs._BUILDERS[1:])
    assert five_times(3) == 15


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:40] + bytes([b[40] ^ 1]) + b[41:]]
)
def test_a_damaged_graph_is_built_again(cache, damage):
    five_times(2)
    (kept,) = (cache / "graphs").iterdir()
    kept.write_bytes(damage(kept.read_bytes()))
    assert [five_times(3), five_times(4)] == [15, 15]


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.touch()
    assert [five_times(2), five_times(3)] == [10, 15]


def test_fresh_graphs_give_the_answers_of_kept_ones(analyser, monkeypatch):
    monkeypatch.setattr(graphs.gzip, "decompress", lambda content: b"")
    texts = ["Marie Curie was born in Warsaw, and she later worked in France."]
    assert Analyser().analyse(texts) == analyser.analyse(texts)


def test_onnx_runtime_is_told_to_report_nothing_before_it_loads():
    program = (
        "import os, sys, essaymark;"
        "print('onnxruntime' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    unset = {name: v for name, v in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    said = subprocess.check_output([sys.executable, "-c", program], env=unset, text=True)
    assert said.split() == ["False", "1"]
