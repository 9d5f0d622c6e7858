"""Kiran et al.'s levels of age, age of acquisition and exposure, as a speaker's life."""

from simlab.dislex.network.model import Life

EPOCHS = {"young": 800, "middle_aged": 1100, "old": 1400, "very_old": 1700}
DELAYS = {"native": 0, "early": 100, "late": 180, "very_late": 300}
EXPOSURES = ((0.04, 0.45), (0.125, 0.325), (0.2, 0.25), (0.32, 0.2))  # (L1, L2)

# The years that stand for each level. Those of acquisition are the paper's.
AGES = {"young": 40, "middle_aged": 55, "old": 70, "very_old": 85}
AOAS = {"native": 0, "early": 8, "late": 18, "very_late": 30}

PAPER_NAMING = ((0.70, 0.97), (0.75, 0.98))  # the range over the scenarios, in L1 and in L2


def epochs_for(age: float) -> int:
    """The epochs of training in the paper's bin for an `age` in years."""
    return list(EPOCHS.values())[(age >= 45) + (age >= 60) + (age > 80)]


def delay_for(aoa: float) -> int:
    """The epochs before L2 begins, in the paper's bin for its age of acquisition `aoa`."""
    return list(DELAYS.values())[(aoa >= 1) + (aoa >= 9) + (aoa >= 30)]


def exposures_for(share_l1: float) -> tuple[float, float]:
    """The exposures in L1 and L2 of the paper's bin for `share_l1`, L1's share of their use."""
    share = round(share_l1, 9)  # or 0.6 could fall short of itself
    return EXPOSURES[(share >= 0.4) + (share >= 0.5) + (share >= 0.6)]


def scenario(
    age: float, aoa: float, exposures: tuple[float, float], seed: int = 0, instance: int = 0
) -> Life:
    """The life that stands for a person in the paper's bins.

    Args:
        age: In years.
        aoa: The age in years at which L2 began.
        exposures: A word's chance per epoch in L1 and in L2, as from `exposures_for`.
        seed: As in `Life`.
        instance: As in `Life`.

    Returns:
        The life, for `train`.
    """
    l1, l2 = exposures
    return Life(
        epochs=epochs_for(age),
        delay=delay_for(aoa),
        exposure_l1=l1,
        exposure_l2=l2,
        seed=seed,
        instance=instance,
    )
