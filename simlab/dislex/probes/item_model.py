"""The mixed model of single words' answers, for one patient or a cohort. In lme4's notation:

    correct ~ 0 + group + group:(treated + progress + early) + time + started + started:time
        + (1 | patient:session) + (1 | probe) + (1 | series:item)
        + (1 | patient) + (0 + time | patient) + (1 | series) + (0 + treated | series)

The last line is for a cohort. A group is a condition, language and set. `treated` is the effect on
the last probes of treatment, and `progress` and `early` give the course up to them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from simlab.dislex.probes.design import NAMES, ProbeSeries, last_probes
from simlab.dislex.probes.mixed_model import MixedFit, fit_mixed
from simlab.stats.intervals import critical_value

GROUP = NAMES[1:]
COURSE = ("treated", "progress", "early")
FLAT_PRIOR, WEAK_PRIOR = 100.0, 10.0  # standard deviations of a fixed effect, in log odds
MAX_EFFECTS = 1_500  # words and probes of one patient; the time grows with their cube


@dataclass(frozen=True)
class ItemModel:
    """A fit, with its rows of `model_rows`, its fixed design and the names of its random terms."""

    rows: pd.DataFrame
    design: pd.DataFrame
    terms: list[str]
    fit: MixedFit

    def coefficients(self) -> pd.DataFrame:
        """The fixed effects in log odds, and then the random terms' standard deviations."""
        errors = np.sqrt(self.fit.covariance.diagonal())
        fixed = pd.DataFrame(
            {"term": self.design.columns, "estimate": self.fit.fixed, "se": errors}
        )
        names = [f"sd({term})" for term in self.terms]
        return pd.concat([fixed, pd.DataFrame({"term": names, "estimate": self.fit.deviations})])

    def gains(self) -> pd.DataFrame:
        """Each treated group's gain on its last probes, as a share, with its 95% interval."""
        design, rows = self.design.to_numpy(), self.rows.reset_index(drop=True)
        course = self.design.columns.str.startswith(COURSE)
        effect = design[:, course] @ self.fit.fixed[course]
        if "treated | series" in self.terms:
            effect = effect + self.fit.effects[:, self.terms.index("treated | series")]
        odds = design @ self.fit.fixed + self.fit.effects.sum(axis=1)
        named, expected = expit(odds), expit(odds - effect)
        gradient = (named * (1 - named))[:, None] * design
        gradient -= (expected * (1 - expected))[:, None] * design * ~course
        found = []
        for name, own in rows[(rows.treated == 1) & (rows.early == 0)].groupby(GROUP, sort=False):
            patients = own.patient.nunique()
            weights = 1 / (patients * own.groupby("patient").item.transform("size").to_numpy())
            gain, slope = weights @ (named - expected)[own.index], weights @ gradient[own.index]
            freedom = patients - 1 if patients > 1 else max(rows.session.nunique() - 4, 2)
            margin = critical_value(freedom) * np.sqrt(slope @ self.fit.covariance @ slope)
            found.append((*name, patients, gain, max(gain - margin, -1), min(gain + margin, 1)))
        return pd.DataFrame(found, columns=[*GROUP, "patients", "gain", "gain_low", "gain_high"])

    def word_effects(self) -> pd.Series:
        """Each word's ease within its set, in log odds, by series and item."""
        effects = pd.Series(self.fit.effects[:, self.terms.index("series:item")], self.rows.index)
        return effects.groupby([self.rows.series, self.rows["item"]]).first()

    @property
    def item_spread(self) -> float:
        return float(self.fit.deviations[self.terms.index("series:item")])


def model_rows(series: Sequence[ProbeSeries], answers: pd.DataFrame) -> pd.DataFrame:
    """The answers up to the end of each set's first treatment, with the model's variables."""
    parts = []
    for number, each in enumerate(series):
        outcome = each.role != "control" and each.measurable
        end = each.periods[1].days[-1] if outcome else np.inf
        rows, days = each.probes.take(each.probes.days <= end)
        if each.role != "control" and 0 not in each.periods:
            continue
        treated, progress, early = np.zeros((3, len(days)))
        if outcome:
            last, treated = (
                last_probes(each.periods[1]).days,
                1.0 * (days > each.periods[0].days[-1]),
            )
            progress = treated * (days - last.mean()) / (end - each.periods[0].days[-1])
            early = treated * (days < last[0])
        course = {"treated": treated, "progress": progress, "early": early}
        labels = dict(zip(NAMES, each.names, strict=True))
        parts.append(
            pd.DataFrame({**labels, "series": number, "probe": rows, "session": days, **course})
        )
    if not parts:
        return pd.DataFrame(columns=["patient", "treated"])
    probes = pd.concat(parts)
    begun = probes.session.where(probes.treated == 1).groupby(probes.patient.to_numpy())
    start, end = begun.transform("min"), begun.transform("max")
    probes = probes.assign(started=1.0 * (probes.session >= start), time=probes.session - start)
    probes["time"] /= (end - start).mean() + 1
    return probes.dropna(subset="time").merge(answers, on="probe")


def fit_items(rows: pd.DataFrame) -> ItemModel:
    """Fit the `model_rows` of one patient, or of several."""
    label = rows[GROUP[0]].str.cat(rows[GROUP[1:]], sep=" ").str.split().str.join(" ")
    groups = pd.get_dummies(label, dtype=float)
    parts = [groups.add_prefix("baseline: ")]
    parts += [groups.mul(rows[name], axis=0).add_prefix(f"{name}: ") for name in COURSE]
    # Only untreated words can tell a jump in all words from the effect of treatment.
    started = rows.started * (rows.started > rows.treated).any()
    shared = {"time": rows.time, "started": started, "started:time": started * rows.time}
    design = pd.concat(parts, axis=1).assign(**shared)
    design = design.loc[:, design.any()]
    patient, ones = pd.factorize(rows.patient)[0], np.ones(len(rows))
    terms = {
        "patient:session": (pd.factorize(rows.session)[0], ones),
        "probe": (rows.probe.to_numpy(), ones),
        "series:item": (rows.groupby(["series", "item"]).ngroup().to_numpy(), ones),
    }
    if patient.any():
        terms |= {
            "patient": (patient, ones),
            "time | patient": (patient, rows.time.to_numpy()),
            "series": (rows.series.to_numpy(), ones),
            "treated | series": (rows.series.to_numpy(), rows.treated.to_numpy()),
        }
    scores = rows[["correct", "trials"]].to_numpy(float)
    fitted = partial(fit_mixed, scores, design.to_numpy(), list(terms.values()), patient)
    fit = fitted(FLAT_PRIOR)
    # A set of zeros, say, leaves an effect with no finite estimate.
    if fit.covariance.diagonal().max() > (WEAK_PRIOR / 2) ** 2:
        fit = fitted(WEAK_PRIOR)
    return ItemModel(rows, design, list(terms), fit)


def fits_in_time(rows: pd.DataFrame) -> bool:
    """Whether one patient's model has no more than `MAX_EFFECTS` words and probes."""
    return rows.groupby(["series", "item"]).ngroups + rows.probe.nunique() <= MAX_EFFECTS


def whole_set_accuracy(answers: pd.DataFrame, ease: pd.Series) -> pd.Series:
    """The share of its whole set that each probe implies, where it left some of the words out.

    As in equating by the Rasch model, the probe's ability is the one that gives its score on the
    words shown. `answers` has the column `series`, and `ease` is from `word_effects`.
    """
    words = (
        answers[["series", "item"]]
        .drop_duplicates()
        .join(ease.rename("ease"), on=["series", "item"])
    )
    table = answers[["series", "probe"]].drop_duplicates().merge(words).merge(answers, how="left")
    table = table[table.trials.isna().groupby(table.probe).transform("any")].fillna(0)
    probe, numbers = pd.factorize(table.probe)
    eases, trials = table.ease.to_numpy(), table.trials.to_numpy()
    score, ability = np.bincount(probe, table.correct), np.zeros(len(numbers))
    for step in 16 / 2 ** np.arange(30):  # bisection
        ability += step * np.sign(
            score - np.bincount(probe, trials * expit(ability[probe] + eases))
        )
    return pd.Series(expit(ability[probe] + eases)).groupby(table.probe.to_numpy()).mean().round(6)
