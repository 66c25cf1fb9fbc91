"""Many tests at once."""

import numpy as np
from scipy.stats import false_discovery_control

FALSE_DISCOVERY_RATE = 0.05


def discoveries(p_values: np.ndarray) -> np.ndarray:
    """Flags what Benjamini and Hochberg's rule finds. NaN is a test that wasn't made."""
    found, made = np.zeros(p_values.shape, bool), ~np.isnan(p_values)
    found[made] = false_discovery_control(p_values[made]) <= FALSE_DISCOVERY_RATE
    return found
