"""Not speed but scores: trained encodings and herding on real data, always with the defaults."""

import time

import numpy as np

from benchmarks import data
from benchmarks.harness import line, spell, table
from qsift import Detector, Study, read_table
from qsift.metrics.paired import Noise
from qsift.runtime.progress import progress
from qsift.study.runner import Runner
from qsift.study.store import open_store
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.contest import difference
from qsift.study.workflow.partition import partition
from qsift.study.workflow.search import Record, Search
from qsift.study.workflow.sizes import sampled
from qsift.study.workflow.trials import Bout

MODELS = ("qra-8", "trained-qra-8", "rbf", "trained-rbf", "boosting")
DRAWS = 20


def data_sets():
    """Without a test table, a study's stratified fifth is held out."""
    other = data.FOLDER / "other"
    for name, path, label, test in (
        ("UNSW-NB15, test partition", data.SAMPLE, None, read_table(data.TEST_PARTITION)),
        ("UNSW-NB15, held out", data.SAMPLE, None, None),
        ("NSL-KDD", other / "KDDTrain+_20Percent.txt", None, None),
        ("Mammography", other / "mammography.csv", "last", None),
    ):
        settings = Study(path, label).settings
        yield name, settings, partition(read_table(path), test, settings)


def trained_encodings():
    table("Trained encodings", ("Data", "Model", "Macro-F1", "Balanced accuracy", "ROC-AUC", "Training time"))
    for name, settings, split in data_sets():
        rows = split.training.table if split.description["test_is_held_out"] else read_table(data.SAMPLE)
        for model in MODELS:
            start = time.perf_counter()
            detector = Detector(model, verbose=False).fit(rows, settings.label)
            seconds, scores = time.perf_counter() - start, detector.evaluate(split.test.table)
            shown = (f"{scores[key]:.3f}" for key in ("macro_f1", "balanced_accuracy", "roc_auc"))
            line(name, f"`{model}`", *shown, spell(seconds))


def over_draws(gaps):
    """The samples vary, and the training file is taken as given."""
    return gaps.mean(), Noise(gaps.var(ddof=1) / len(gaps), len(gaps) - 1)


def samplers():
    table("Herding against random sampling, `qra-8`", ("Data", "Herding", "Random", "Difference, points"))
    for name, settings, split in data_sets():
        with progress("", show=False) as bar, open_store(None) as store:
            search = Search(split.pool, settings, Runner(store, bar), Record())
            start = Candidate("qra-8", bandwidth=split.pool.bandwidths(Candidate("qra-8").plan(0))[2])
            for ours, theirs in ((50, 50), (100, 100), (25, 50), (50, 100)):
                wanted = [sampled(start, "herding", ours), sampled(start, "random", theirs)]
                bouts = [
                    [Bout(judged.setting, draw=draw) for draw in range(DRAWS)]
                    for judged in search.judge("", wanted).values()
                ]
                sides = [list(search.runner.run(split.exam, side).values()) for side in bouts]
                gap = 100 * np.array(difference(*sides, split.exam, over_draws, 0.05))
                means = (np.mean([each["scores"]["balanced_accuracy"] for each in side]) for side in sides)
                cells = (f"{mean:.3f} at {size}" for mean, size in zip(means, (ours, theirs), strict=True))
                line(name, *cells, "{:+.1f} ({:+.1f} to {:+.1f})".format(*gap))


def run():
    trained_encodings()
    samplers()
