"""Randomness that depends on its purpose alone, so that no result depends on what else is run."""

import numpy as np


def seeds_for(seed: int, purpose: str, *numbers: int) -> np.random.SeedSequence:
    return np.random.SeedSequence([*purpose.encode(), *numbers, seed])
