import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qsift import QRA, Detector, FidelityKernel, InputError, KernelSVC, RBFKernel, load_model, read_table
from qsift.model import container

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def saved(tmp_path_factory, flows):
    path = tmp_path_factory.mktemp("model") / "model.qsift"
    Detector("boosting").fit(flows.head(200)).save(path)
    return path


def test_a_new_process_gives_the_same_scores(flows, later_flows, tmp_path):
    models = [
        "qra-4",
        "qra-9",
        "rbf",
        "poly",
        "forest",
        "boosting",
        KernelSVC(RBFKernel()),
        KernelSVC(FidelityKernel(QRA(3))),
    ]
    detectors = [
        Detector(model, pca=6 if i == 2 else None).fit(flows.head(500), "attack_cat" if i % 3 == 0 else "label")
        for i, model in enumerate(models)
    ]
    for index, detector in enumerate(detectors):
        detector.save(tmp_path / f"{index}.qsift")
    later_flows.write_csv(tmp_path / "rows.csv")
    script = "import qsift\nfor i in range(8):\n"
    script += " qsift.load_model(f'{i}.qsift').score_table(qsift.read_table('rows.csv')).write_csv(f'{i}.csv')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for index, detector in enumerate(detectors):
        assert read_table(tmp_path / f"{index}.csv").equals(detector.score_table(later_flows))


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format-*/*.qsift")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_files_of_every_format_version_still_open(path):
    detector, rows = load_model(path), read_table(path.with_name("synthetic-rows.csv"))
    expected, scored = read_table(path.with_suffix(".csv")), detector.score_table(rows)
    assert scored["prediction"].equals(expected["prediction"])
    np.testing.assert_allclose(scored["score"], expected["score"], rtol=0, atol=1e-9)
    assert detector.evaluate(rows)["seen_in_training"] in (10, 11)  # ten training rows, and a chance twin


def test_the_current_version_has_fixtures():
    assert list((FIXTURES / f"format-{container.VERSION}").glob("*.qsift"))


def test_any_cut_or_changed_byte_is_refused(saved, tmp_path):
    content, path = saved.read_bytes(), tmp_path / "bad.qsift"
    for at in [
        *range(0, 60, 3),
        *np.random.default_rng(0).integers(len(content), size=30),
        *range(-150, 0, 3),
    ]:
        changed = bytearray(content)
        changed[at] ^= 1
        for bad in (content[:at], changed):
            path.write_bytes(bad)
            with pytest.raises(InputError, match=r"damaged|not a qsift model"):
                load_model(path)


def test_newer_and_oversized_files_are_refused(saved, tmp_path, monkeypatch):
    document, arrays = container.unpack(saved.read_bytes())
    (tmp_path / "newer").write_bytes(container.pack(document | {"version": container.VERSION + 1}, arrays))
    with pytest.raises(InputError, match="upgrade qsift"):
        load_model(tmp_path / "newer")
    monkeypatch.setattr(container, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="too large"):
        load_model(saved)


@pytest.mark.parametrize("name", ["head/children", "head/feature", "head/roots", "features/sources", "features/starts"])
def test_indices_out_of_range_are_refused_even_with_a_right_checksum(saved, tmp_path, name):
    document, arrays = container.unpack(saved.read_bytes())
    (tmp_path / "bad").write_bytes(container.pack(document, arrays | {name: arrays[name] + 10**6}))
    with pytest.raises(InputError, match="not a valid model"):
        load_model(tmp_path / "bad")


def test_numpy_opens_it_without_pickle(saved):
    with np.load(saved, allow_pickle=False) as archive:
        assert json.loads(archive["model.json"])["version"] == container.VERSION
        assert archive["profile/quantiles"].shape[1] == 101
