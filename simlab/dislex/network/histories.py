"""Language histories, as questionnaires record them, and the lives that they stand for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import inf, isnan, nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simlab.dislex.network.model import EPOCHS_A_YEAR, Change, Life, Model
from simlab.dislex.network.scenarios import EXPOSURES
from simlab.errors import UserError, listing
from simlab.tables import Column, Sheet, Source, fold, read_sheet
from simlab.tables.account import USED

EXPOSURE = 0.45  # a word's chance per epoch, over all languages: the reference speaker's
CHILDHOOD = 6  # years: the languages that were used before school stay easier to learn
YOUTH = (10, 16)  # the years that may count for more epochs, so that a young adult's maps settle
REGULAR_USE = 0.05  # the least share among the healthy bilinguals; below it, exposure falls to 0
ROUNDING = 0.021  # how far shares may miss 1, as three of 0.33 do
OLDEST = 120

_COLUMNS = [
    Column("patient", "label", required=False, aliases=("person", "participant", "id")),
    Column("from_age", "number", minimum=0, maximum=OLDEST),
    Column("to_age", "number", blank=True, minimum=0, maximum=OLDEST),
    Column("exposure", "proportion", required=False, blank=True),
]


@dataclass(frozen=True)
class Uptake:
    """How the use of a language becomes learning. By default, in proportion to its share."""

    least: float = 0.0  # the exposure to any language that is in regular use
    sole: float = EXPOSURE  # and to an only language
    power: float = 1.0  # between the two, it rises with the odds of use to this power
    head_start: float = 1.0  # divides the exposure to a language that `CHILDHOOD` lacked
    young_year: int = EPOCHS_A_YEAR  # the epochs in each year of `YOUTH`

    def exposure(self, share: float, childhood: float = 1) -> float:
        """A word's chance per epoch, given its language's share of use now and in childhood."""
        dominance = share**self.power / (share**self.power + max(1 - share, 0) ** self.power)
        now = self.least * min(share / REGULAR_USE, 1) + (self.sole - self.least) * dominance
        return float(now * self.head_start ** (childhood - 1))


FITTED = Uptake(0.105, 0.28, 4.5, 1.6, 100)  # for the spreading model, by benchmarks/bilinguals.py


@dataclass(frozen=True)
class Period:
    """Some years of a life."""

    from_age: float
    to_age: float  # infinite for a last period that goes on
    use: Mapping[str, float]  # each language's share, by its code; they sum to 1
    exposure: float = nan  # over all languages, in place of the history's `Uptake`
    place: str = field(default="The history", compare=False)  # its file and row, for messages


@dataclass(frozen=True)
class History:
    """One person's periods, from birth and without a gap."""

    periods: tuple[Period, ...]
    notices: tuple[str, ...] = field(default=(), compare=False)  # on how its table was read
    uptake: Uptake = field(default_factory=Uptake)

    def under(self, model: Model) -> "History":
        """This history, as speakers of that model learn from it."""
        return replace(self, uptake=FITTED if model.is_spreading else Uptake())

    @property
    def age(self) -> float:
        """The age in years at which the history ends."""
        return self.periods[-1].to_age

    @property
    def languages(self) -> list[str]:
        """The codes of the languages that the person ever used."""
        used = (code for period in self.periods for code, share in period.use.items() if share)
        return list(dict.fromkeys(used))

    def childhood(self, language: str) -> float:
        """The share of use that the language with this code had over `CHILDHOOD`."""
        years = [_years(period, 0, CHILDHOOD) for period in self.periods]
        return float(np.average([period.use[language] for period in self.periods], weights=years))

    def epoch_at(self, age: float) -> int:
        """The epoch at an age in years. Youth may run faster, except at a given exposure."""
        usual = (period for period in self.periods if isnan(period.exposure))
        young = sum(_years(period, YOUTH[0], min(YOUTH[1], age)) for period in usual)
        return epoch_at(age) + round(young * (self.uptake.young_year - EPOCHS_A_YEAR))

    def ages_at(self, epochs: ArrayLike) -> np.ndarray:
        """The age in years at each of these epochs."""
        ages = sorted({*YOUTH, *(period.from_age for period in self.periods), OLDEST + 1})
        return np.interp(np.asarray(epochs), [self.epoch_at(age) for age in ages], ages).round(9)

    def until(self, age: float | None) -> "History":
        """The history of a person of this age in years, at which an open last period ends."""
        *earlier, last = self.periods
        if last.to_age < inf:
            return self
        if age is None:
            raise UserError(
                f"{last.place}: to_age is empty, and the person's age is not known. Fill it in, or "
                "give the age in speaker.age or the patients table."
            )
        if age < last.from_age:
            raise UserError(
                f"{last.place}: the period starts at {last.from_age:g}, past the person's age of "
                f"{age:g}. End their history at that age."
            )
        return replace(self, periods=(*earlier, replace(last, to_age=age)))

    def life(
        self, languages: Sequence[str], age: float | None = None, seed: int = 0, instance: int = 0
    ) -> Life:
        """The life of a speaker with this history.

        A language that the speaker lacks only takes its share of the time.

        Args:
            languages: The speaker's codes, L1 first.
            age: The person's age in years, if it is known apart from the history, which must then
                end within a year of it, or be open.
            seed: As in `Life`.
            instance: As in `Life`.

        Returns:
            A life with no more `changes` than it needs, so that one which restates a scenario of
            the paper's equals that scenario's.
        """
        history = self.until(age)
        history._check(languages, age)
        stages = {}
        for period in self.periods:
            uptake = self.uptake if isnan(period.exposure) else Uptake(sole=period.exposure)
            # To three places, so that a share of 0.444 gives the paper's 0.2.
            own = [round(uptake.exposure(period.use[c], self.childhood(c)), 3) for c in languages]
            stages[self.epoch_at(period.from_age)] = own if len(own) > 1 else [*own, 0.0]
        delay, l2 = next(((start, own[1]) for start, own in stages.items() if own[1]), (0, 0.0))
        steps: list[Change] = [
            (start, l1, l2 if start < delay else second, *others)
            for start, (l1, second, *others) in stages.items()
        ]
        changes = [step for last, step in pairwise(steps) if step[1:] != last[1:]]
        least = map(min, zip(*EXPOSURES, strict=True))
        if not changes and any(
            0 < own < low for own, low in zip(steps[0][1:], least, strict=False)
        ):
            changes = steps[:1]  # so that a little-used language's map ages as in any other history
        return Life(
            epochs=self.epoch_at(history.age),
            delay=delay,
            exposure_l1=steps[0][1],
            exposure_l2=steps[0][2],
            further=tuple((0, exposure) for exposure in steps[0][3:]),
            changes=tuple(changes),
            seed=seed,
            instance=instance,
        )

    def _check(self, languages: Sequence[str], age: float | None) -> None:
        last = self.periods[-1]
        if absent := [code for code in languages if code not in last.use]:
            raise UserError(
                f"{last.place}: there is no column use_{absent[0]}; the history has "
                f"{listing(f'use_{code}' for code in last.use)}. Add it, or set lexicon.languages."
            )
        if not set(languages) & set(self.languages):
            raise UserError(
                f"{last.place}: this person never used {listing(languages)}. Set lexicon.languages."
            )
        if age is not None and abs(self.age - age) > 1:
            past = next((each for each in self.periods if each.to_age > age + 1), None)
            fault = "past" if past else "before"
            raise UserError(
                f"{(past or last).place}: the period ends at {(past or last).to_age:g}, {fault} "
                f"the person's age of {age:g}. End their history at that age."
            )


def _years(period: Period, start: float, end: float) -> float:
    """How much of the period lies between two ages."""
    return max(0, min(period.to_age, end) - max(period.from_age, start))


def epoch_at(years: float) -> int:
    """The epochs in so many years of adult life."""
    return round(years * EPOCHS_A_YEAR)


def read_histories(source: Source, model: Model | None = None) -> dict[str | None, History]:
    """Read a table with a row for each period of a life.

    Args:
        source: A file or data frame with from_age, to_age and `use_<code>` for each language, and
            optionally patient and exposure. Shares sum to 1 or to 100, and an empty one is 0. An
            empty to_age leaves the last period open.
        model: That of the speakers who will live these histories; by default, the paper's.

    Returns:
        Each patient's history; or, where the table has no patient column, one under None.
    """
    sheet = read_sheet(source, _COLUMNS)
    uses = [name for name in sheet.headers if name.startswith("use_")]
    if not uses:
        raise UserError(
            f"{sheet.source} has no column of a language's use, such as use_en. Its columns are "
            f"{listing(sheet.headers.values(), 15)}."
        )
    table = sheet.select(_COLUMNS)
    table["use"] = pd.Series(_shares(sheet, uses).to_dict("index"))
    table["to_age"] = table.to_age.fillna(inf)
    table["exposure"] = table.get("exposure", nan)
    notices = sheet.account.notices()
    if unused := [name for name, use in sheet.account.columns.items() if use != USED]:
        notices.append(f"These columns of the history are not used: {listing(unused)}.")
    people = table.groupby("patient", sort=False) if "patient" in table else [(None, table)]
    model = model or Model()
    return {name: _history(sheet, rows, tuple(notices)).under(model) for name, rows in people}


def _shares(sheet: Sheet, uses: list[str]) -> pd.DataFrame:
    """Each row's shares by language, summing to 1. Without % signs, their sums tell the unit."""
    signs = sheet.cells[uses].map(lambda cell: "%" in cell).any(axis=None)
    shares = sheet.select(
        Column(name, "proportion" if signs else "number", blank=True, minimum=0) for name in uses
    )
    totals = shares.sum(axis=1)
    whole = 100 if totals.median() > 10 else 1
    if len(wrong := totals[(totals / whole - 1).abs() > ROUNDING]):
        scale, unit = (100, "%") if signs else (1, "")
        sums = listing(f"{scale * total:.4g}{unit}" for total in wrong)
        raise sheet.error(
            wrong.index,
            f"the shares of use sum to {sums}, not {scale * whole}{unit}. "
            "Give every language that was used a column, even one that the lexicon lacks.",
        )
    shares = shares.fillna(0).div(totals, axis=0)
    return shares.rename(columns=lambda name: fold(re.sub(r"^use_|[_(%)]+$", "", name)))


def _history(sheet: Sheet, rows: pd.DataFrame, notices: tuple[str, ...]) -> History:
    periods: list[Period] = []
    before: list[int] = []  # the row of the period before
    reached = 0.0
    ordered = rows.sort_values(["from_age", "to_age"])[["from_age", "to_age", "use", "exposure"]]
    for row, start, end, use, exposure in ordered.itertuples():
        if end <= start:
            raise sheet.error([row], f"to_age ({end:g}) must be later than from_age ({start:g}).")
        if reached == inf:
            raise sheet.error(before, "to_age is empty, but only a last period can be left open.")
        if start != reached:
            low, high = sorted((start, reached))
            fault = "periods overlap" if start < reached else "the history has a gap"
            raise sheet.error(
                [*before, row],
                f"{fault} from age {low:g} to {min(high, end):g}. Start the first period at 0, and "
                "each later one at the age where the one before it ends.",
            )
        periods.append(Period(start, end, use, exposure, f"{sheet.source}, row {row}"))
        reached, before = end, [row]
    return History(tuple(periods), notices)
