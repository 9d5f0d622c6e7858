"""Which parameters a table can estimate: its connected parts and its perfect and zero scores."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from simlab.errors import UserError, listing
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.tidy import ALL


def require_connected(responses: Responses, block: str = ALL) -> None:
    """Refuse a design whose parts share no person and no item: no one scale spans them."""
    seen = responses.trials.cpu().numpy() > 0
    person_part, item_part = _components(seen, seen)
    parts = np.unique(item_part[seen.any(0)])
    if len(parts) < 2:
        return
    people, labels = np.array(responses.people), np.array(responses.labels)
    described = [
        f"the rows of {listing(people[person_part == part], 4)} "
        f"on {listing(labels[item_part == part], 4)}"
        for part in parts[:3]
    ]
    raise UserError(
        f"The design{'' if block == ALL else f' of block {block!r}'} falls into {len(parts)} "
        f"unconnected parts, which share no person and no item: {'; '.join(described)}"
        f"{'; …' if len(parts) > 3 else ''}. Their abilities cannot be put on one scale. Analyse "
        "each part by itself (where.HEADER=VALUE), or add people who answered items of both."
    )


def estimable_parts(responses: Responses) -> list[tuple[np.ndarray, np.ndarray]]:
    """Masks of the people and items of each part with finite joint estimates, largest first.

    Draw an arrow from a person to each item they ever passed, and from an item to each person who
    ever failed it. Estimates are finite relative to each other just where arrows lead both ways.
    A perfect scorer, or an item that all pass, is in no part. Cells outside the parts are fixed by
    the margins, and add 0 to the joint and the conditional log-likelihood.
    """
    correct, trials = responses.correct.cpu().numpy(), responses.trials.cpu().numpy()
    person_part, item_part = _components(correct > 0, correct < trials)
    parts = [(person_part == k, item_part == k) for k in np.intersect1d(person_part, item_part)]
    return sorted(parts, key=lambda part: -part[0].sum() * part[1].sum())


def _components(to_item: np.ndarray, to_person: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Strong components of people and items, given the arrows each way ``[people, items]``."""
    people, items = to_item.shape
    targets = np.concatenate([np.nonzero(to_item)[1] + people, np.nonzero(to_person.T)[1]])
    starts = np.concatenate([[0], to_item.sum(1), to_person.sum(0)]).cumsum()
    graph = csr_array((np.ones(len(targets)), targets, starts), shape=(people + items,) * 2)
    labels = connected_components(graph, connection="strong")[1]
    return labels[:people], labels[people:]
