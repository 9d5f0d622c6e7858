"""The inputs of the Rasch studies, and the report's account of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress

import pandas as pd

from simlab.devices import choose_device
from simlab.errors import UserError, listing
from simlab.questions import stopping_once
from simlab.rasch.data import example
from simlab.rasch.data.design import require_connected
from simlab.rasch.data.participants import item_values, person_values
from simlab.rasch.data.reading import Reading, Scale, read_responses
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.wide import NOT_SCORES
from simlab.studies.result import Section, Table
from simlab.studies.schemas.responses import ResponsesConfig
from simlab.tables import Account, Participants, read_participants
from simlab.tables.participants import ID_HEADERS

CALIBRATION_FILE = "calibration.pt"
#: The keys that `read_responses` takes as they are.
READER_KEYS = ["where", "trials", "sentence_groups", "ignore", "missing", "sheet", "items"]
READER_KEYS += ["lowest_score", "visits", "date_order", "header_row"]
SIMULATED = (
    "These are simulated data, shaped like the paper's and drawn from three classes. They say "
    "nothing about patients. Give responses=FILE to analyse your own."
)


@dataclass(frozen=True, eq=False)
class ResponseData:
    """What a Rasch study has read."""

    responses: Responses  # without the people and items that have no trials
    participants: pd.DataFrame | None  # indexed by id, in the responses' order
    simulated: bool  # whether the responses are the embedded ones
    notices: list[str]  # what a reader must know about the files
    reading: Reading  # the responses' file as it was read
    participants_table: Participants | None  # the participants' file, likewise

    def titled(self, title: str) -> str:
        """A figure's or report's title, marked if the data are simulated."""
        return f"{title} (simulated data)" if self.simulated else title

    def person_values(self, names: Sequence[str]) -> pd.DataFrame:
        """The named columns for each row of `responses`, as floats or labels."""
        return person_values(names, self.responses, self.reading, self.participants_table)

    def item_values(self, names: Sequence[str]) -> pd.DataFrame:
        """The named columns for each item of `responses`, as floats or labels."""
        return item_values(names, self.responses, self.reading)

    @property
    def section(self) -> Section:
        """The report's Data section. Ask for it last: it tells which columns have been used."""
        accounts = _accounts(self.reading, self.participants_table)
        paragraphs = [paragraph for account in accounts for paragraph in account.paragraphs()]
        listed = Table(
            "data_account",
            pd.concat([account.frame() for account in accounts], ignore_index=True),
            "What became of every sheet, row and column.",
            0,
        )
        return Section("Data", [*paragraphs, *_design(self.responses), listed])


@stopping_once()
def load_inputs(
    config: ResponsesConfig,
    *,
    connected: bool = True,
    scale: Scale | None = None,
    known_items: Sequence[str] = (),
) -> ResponseData:
    """Read and check a Rasch study's files.

    Scoring alone needs no design that is ``connected``. It gives the calibration's ``scale``, and
    its ``known_items``, by which those of a wide table are recognised.
    """
    device = choose_device(config.device)
    table = None
    if config.participants is not None:
        ids = [*ID_HEADERS, *filter(None, [config.columns.person])]
        table = read_participants(config.participants, ids, config.missing)
    covariates = [*getattr(config, "person_predictors", ()), getattr(config, "dif", None)]
    reading = read_responses(
        config.responses or example.RESPONSES,
        columns=vars(config.columns),
        participants=table,
        known_items=known_items,
        scale=scale or getattr(config, "scale", "binomial"),
        covariates=[*filter(None, covariates)],
        **{key: getattr(config, key) for key in READER_KEYS},
    )
    responses = reading.responses.answered().to(device)
    if connected:
        require_connected(responses)
    participants = _participants(responses, reading, table)
    simulated = config.responses is None
    notices = [SIMULATED] if simulated else []
    notices += [notice for account in _accounts(reading, table) for notice in account.notices()]
    notices += _cautions(responses, reading, table)
    return ResponseData(responses, participants, simulated, notices, reading, table)


def _accounts(reading: Reading, table: Participants | None) -> list[Account]:
    sheets = (reading.sheet, table.sheet if table else None, reading.item_table)
    return [sheet.account for sheet in sheets if sheet is not None]


def _participants(
    responses: Responses, reading: Reading, table: Participants | None
) -> pd.DataFrame | None:
    """The participants' columns, and the responses' own group if it has one for each person."""
    people = pd.Index(responses.people, name="person")
    known = None if table is None else table.of(people.unique().tolist())
    if reading.sheet.has("group") and not (table and table.has("group")):
        with suppress(UserError):
            groups = person_values(["group"], responses, reading, None).set_axis(people)
            groups = groups[~people.duplicated()]
            known = groups if known is None else known.join(groups)
    return known


def _cautions(responses: Responses, reading: Reading, table: Participants | None) -> list[str]:
    """Who and what was left out, and what the reader had to take as meant."""
    everything, people, items = reading.responses, set(responses.people), responses.columns
    named = {
        "People with no responses, left out": [
            person for person in dict.fromkeys(everything.people) if person not in people
        ],
        "Items with no responses, left out": compress(
            everything.labels, (key not in items for key in everything.columns)
        ),
        "Not in the participants table, but in the fit": (
            table.absent(dict.fromkeys(responses.people)) if table else []
        ),
        "Ids that differ only in leading zeros were taken as different people": _padded(responses),
    }
    if reading.wide:
        named["The table was read as wide, with the items"] = reading.rows["item"].unique()
        named["Not taken as items (items names any that are)"] = [
            header for header, use in reading.sheet.account.columns.items() if use == NOT_SCORES
        ]
    else:
        named["Check that no rows are entered twice. About twice the usual trials, or more"] = (
            _doubled(responses)
        )
    return [f"{what}: {names}." for what, found in named.items() if (names := listing(found, 50))]


def _padded(responses: Responses) -> list[str]:
    ids = pd.Series(responses.people).drop_duplicates()
    return ids[ids.str.lstrip("0").duplicated(keep=False)].tolist()


def _doubled(responses: Responses) -> list[str]:
    trials = responses.trials.where(responses.trials > 0, float("nan"))
    ratio = (trials / trials.nanmedian(0).values).nanmean(1)
    return list(compress(responses.people, (ratio > 1.8).tolist()))


def _extremes(responses: Responses) -> list[str]:
    right, wrong = responses.correct > 0, responses.correct < responses.trials
    kinds = {
        "People with every answer right": compress(responses.people, (~wrong.any(1)).tolist()),
        "People with every answer wrong": compress(responses.people, (~right.any(1)).tolist()),
        "Items that all pass": compress(responses.labels, (~wrong.any(0)).tolist()),
        "Items that all fail": compress(responses.labels, (~right.any(0)).tolist()),
    }
    return [f"{kind}: {names}." for kind, found in kinds.items() if (names := listing(found, 40))]


def _design(responses: Responses) -> list[str | Table]:
    """The size of the table, and its people and items with extreme scores."""
    trials = responses.trials[responses.trials > 0].long().cpu()
    sizes, counts = trials.unique(return_counts=True)
    least, most = int(sizes[0]), int(sizes[-1])
    spread = f"{least}" if least == most else f"{least} to {most} (median {int(trials.median())})"
    size, total = ("Highest score", "Points") if responses.ordinal else ("Trials", "Correct")
    visits = "" if responses.visits is None else f", with {len(responses.visits):,} visits in all"
    parts: list[str | Table] = [
        f"People: {len(set(responses.people)):,}{visits}. Items: {len(responses.items):,} "
        f"({listing(responses.labels, 24)}). Cells: {responses.cells:,} with answers, "
        f"{responses.trials.numel() - responses.cells:,} empty. {size} per cell: {spread}. "
        f"{total}: {int(responses.correct.sum()):,} of {int(trials.sum()):,} "
        f"({float(responses.correct.sum() / trials.sum()):.1%})."
    ]
    if len(responses.people) > 1:
        parts += _extremes(responses)
    if least < most and not responses.ordinal:
        per_cell = pd.DataFrame({"trials": sizes.numpy(), "cells": counts.numpy()})
        caption = "How many cells have each number of trials."
        parts.append(Table("trials_per_cell", per_cell, caption, 0))
    return parts
