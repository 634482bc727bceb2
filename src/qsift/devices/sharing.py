"""A backend is a connection and not part of a model: copies share it, and a pickle keeps only its name."""

import copy
from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from qsift.devices.backends import name_of
from qsift.devices.connection import Connection


class SharesBackend(BaseEstimator):
    """For an estimator with the parameters `backend` and `ledger`."""

    backend: Any
    ledger: Any

    def _connections(self) -> dict[tuple, Connection]:
        return self.__dict__.setdefault("_shared", {})

    def connection(self) -> Connection:
        key = self.backend if isinstance(self.backend, str) else id(self.backend), str(self.ledger)
        return self._connections().setdefault(key, Connection(self.backend, self.ledger))

    def sharing_with(self, other: "SharesBackend") -> Self:
        self.__dict__["_shared"] = other._connections()
        return self

    def __sklearn_clone__(self) -> Self:
        if self.backend is None:
            return super().__sklearn_clone__()
        given = self.get_params(deep=False)
        copies = {name: value if name == "backend" else clone(value, safe=False) for name, value in given.items()}
        return type(self)(**copies).sharing_with(self)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict) -> Self:
        twin = copy.copy(self)
        twin.__dict__.update(
            {k: copy.deepcopy(v, memo) for k, v in vars(self).items() if k not in ("backend", "_shared")}
        )
        return twin if self.backend is None else twin.sharing_with(self)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in super().__getstate__().items() if name != "_shared"}
        return state if self.backend is None else state | {"backend": None, "backend_name_": name_of(self.backend)}
