"""What `/metrics` reports. Counting is plain arithmetic on the event loop; the rest is done when it is asked for."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from qsift.model.live import LiveModel

_BUCKETS = (0.0005, 0.002, 0.01, 0.05, 0.25, 1.0, 5.0)


class Tally(Collector):
    def __init__(self, live: LiveModel) -> None:
        self._live, self._statuses = live, Counter[int]()
        self._times, self._seconds = [0] * (len(_BUCKETS) + 1), 0.0
        self.predictions: Counter = Counter()
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def answered(self, status: int, seconds: float | None) -> None:
        self._statuses[status] += 1
        if seconds is not None:
            self._times[bisect_left(_BUCKETS, seconds)] += 1
            self._seconds += seconds

    def collect(self) -> Iterator[Metric]:
        live, buckets = self._live, zip([*map(str, _BUCKETS), "+Inf"], accumulate(self._times), strict=True)
        drift = (model := live.current).window.drift()
        yield _by(CounterMetricFamily, "requests", "Requests answered.", "status", self._statuses)
        yield HistogramMetricFamily("qsift_predict_seconds", "Time to answer a POST.", list(buckets), self._seconds)
        yield _by(CounterMetricFamily, "rows", "Rows scored.", "prediction", self.predictions)
        swaps = {"done": live.swaps, "failed": live.failed_swaps}
        yield _by(CounterMetricFamily, "model_swaps", "Changes of the model file.", "outcome", swaps)
        yield _by(GaugeMetricFamily, "model_info", "The model in use.", "sha256", {model.sha256: 1})
        yield GaugeMetricFamily("qsift_window_rows", "The latest rows, which the shares and drifts are of.", drift.rows)
        yield _by(GaugeMetricFamily, "unseen_share", "Levels that training lacked.", "column", drift.unseen)
        yield _by(GaugeMetricFamily, "out_of_range_share", "Values beyond training's.", "column", drift.out_of_range)
        yield _by(GaugeMetricFamily, "drift", "Distance from the training rows, 0 to 1.", "column", drift.distances)
        yield GaugeMetricFamily("qsift_drift_limit", "The drift above which a column is an alarm.", drift.limit)
        yield GaugeMetricFamily("qsift_drift_alarm", "1 if any column is above the limit.", int(bool(drift.drifted)))


def _by(kind: type, name: str, text: str, label: str, values: Mapping) -> Metric:
    family = kind(f"qsift_{name}", text, labels=[label])
    for key, value in list(values.items()):
        family.add_metric([str(key)], value)
    return family
