"""Against the expected outputs in RSMTool's own test suite."""

import csv

import pytest

from essaymark import files
from essaymark.evaluation.score_file import Bounds, ScoreColumns, evaluate_table

OURS = {"corr": "r", "wtkappa": "qwk", "R2": "r2", "SMD": "smd", "RMSE": "rmse", "DSM": "dsm"}
ALWAYS_ROUNDED = {"kappa": "kappa", "exact_agr": "exact", "adj_agr": "adjacent"}
SPREADS = {"h": "human", "h1": "first_rater", "h2": "second_rater"}


def evaluated(path, columns, bounds=None):
    with files.open_source(path) as source:
        return evaluate_table(files.read_table(source, columns.names), columns, {}, bounds)


@pytest.fixture(scope="module")
def evaluation(shared):
    path = shared / "evaluation/predictions_scaled_with_subgroups.csv"
    return evaluated(path, ScoreColumns("score", "h1", ("h2",), ("L1",)), Bounds(1, 6))


@pytest.fixture(scope="module")
def expected(shared):
    def table(name):
        with (shared / "evaluation/expected" / f"{name}.csv").open() as lines:
            return {row.pop(""): row for row in csv.DictReader(lines)}

    return table


def figure(agreement, name, score="scale_trim", prefix=""):
    """Our figure for one of RSMTool's column names."""
    rounded = score == "scale_trim_round"
    scores, _, statistic = name.partition("_")
    if name == "N":
        return agreement.n
    if name in ALWAYS_ROUNDED:
        return getattr(agreement, prefix + ALWAYS_ROUNDED[name])
    if name in OURS:
        return getattr(agreement, prefix + OURS[name] + ("_rounded" if rounded else ""))
    machine = "rounded" if rounded else "machine"
    return getattr(agreement.spreads[SPREADS.get(scores, machine)], statistic)


def close_to(value):
    return pytest.approx(float(value), abs=1e-9)


@pytest.mark.parametrize("score", ["scale_trim", "scale_trim_round"])
def test_agreement_with_the_first_rater(evaluation, expected, score):
    for name, value in expected("eval")[score].items():
        if score == "scale_trim_round" or name not in ALWAYS_ROUNDED:
            assert figure(evaluation, name, score) == close_to(value), name


def test_agreement_between_raters_and_the_drop_from_it(evaluation, expected):
    for name, value in expected("consistency")[""].items():
        assert figure(evaluation, name, prefix="rater_") == close_to(value), name
    degradation = expected("degradation")
    for name in ("corr", "wtkappa", *ALWAYS_ROUNDED):
        value = degradation["scale_trim_round" if name in ALWAYS_ROUNDED else "scale_trim"][name]
        assert -figure(evaluation, name, prefix="drop_") == close_to(value), name


def test_each_subgroup(evaluation, expected):
    groups = evaluation.subgroups[0].groups
    assert len(groups) == 4
    for group in groups:
        for name, value in expected("eval_by_L1")[group.name].items():
            assert figure(group, *name.split(".")) == close_to(value), name
        for name, value in expected("consistency_by_L1")[group.name].items():
            assert figure(group, name, prefix="rater_") == close_to(value), name


def test_the_three_fairness_regressions(evaluation, expected):
    table = expected("fairness_metrics_by_L1")
    fits = evaluation.subgroups[0].regressions
    assert len(fits) == 3
    for fit in fits:
        name = fit.name.replace("_", " ").capitalize()
        assert (fit.r2, fit.p) == (close_to(table["R2"][name]), close_to(table["sig"][name]))
        assert fit.base_group == table["R2"]["base_category"]


def test_the_confusion_matrix(evaluation, expected):
    rows = [[*map(int, row.values()), 0] for row in expected("confMatrix").values()]
    assert evaluation.prompts[0].confusion == [*rows, [0] * 6]


def test_true_score_figures(evaluation, expected):
    table = expected("true_score_eval")
    assert evaluation.error_variance == close_to(table["scale_trim"]["Variance of errors"])
    assert evaluation.true_variance == close_to(table["scale_trim"]["True score var"])
    assert evaluation.true_mse == close_to(table["scale_trim"]["MSE true"])
    assert evaluation.prmse == close_to(table["scale_trim"]["PRMSE true"])
    assert evaluation.prmse_rounded == close_to(table["scale_trim_round"]["PRMSE true"])


def test_prmse_with_four_raters(shared):
    columns = ScoreColumns("system", "h1", ("h2", "h3", "h4"))
    evaluation = evaluated(shared / "evaluation/prmse_data.csv", columns)
    assert evaluation.prmse == pytest.approx(0.5409673, abs=1e-7)
    assert evaluation.error_variance == close_to(0.509375)
