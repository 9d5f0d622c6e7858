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
from numpy.typing import ArrayLike
from scipy.special import expit

from simlab.dislex.probes.design import NAMES, ProbeSeries
from simlab.dislex.probes.differences import INTERVAL
from simlab.dislex.probes.mixed_model import MixedFit, fit_mixed
from simlab.dislex.probes.pooling import MAX_GROUPS, unit_of
from simlab.dislex.probes.timeline import series_columns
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

    def gains(self, verdicts: pd.DataFrame) -> pd.DataFrame:
        """Each treated group's gain on its last probes, in items, with its 95% interval.

        The lower end is lowered as far as its `verdicts` allow for regression and for scale.
        """
        design, rows = self.design.to_numpy(), self.rows
        course = self.design.columns.str.startswith(COURSE)
        effect = design[:, course] @ self.fit.fixed[course]
        if "treated | series" in self.terms:
            effect = effect + self.fit.effects[:, self.terms.index("treated | series")]
        odds = design @ self.fit.fixed + self.fit.effects.sum(axis=1)
        named, expected = expit(odds), expit(odds - effect)
        gradient = (named * (1 - named))[:, None] * design
        gradient -= (expected * (1 - expected))[:, None] * design * ~course
        found, judged = [], verdicts.dropna(subset="allowance").groupby(GROUP)
        for name, own in rows[(rows.treated == 1) & (rows.early == 0)].groupby(GROUP, sort=False):
            patients = own.patient.nunique()
            weights = 1 / (patients * own.groupby("patient").item.transform("size").to_numpy())
            gain, slope = weights @ (named - expected)[own.index], weights @ gradient[own.index]
            freedom = patients - 1 if patients > 1 else max(rows.session.nunique() - 4, 2)
            margin = critical_value(freedom) * np.sqrt(slope @ self.fit.covariance @ slope)
            series = judged.get_group(name)
            unit, out_of = unit_of(series["items"])
            ends = np.clip([gain, gain - margin - series.allowance.mean(), gain + margin], -1, 1)
            found.append((*name, patients, *(out_of * ends), unit, out_of))
        return pd.DataFrame(found, columns=[*GROUP, "patients", *INTERVAL, "unit", "out_of"])


def model_rows(series: Sequence[ProbeSeries], answers: pd.DataFrame) -> pd.DataFrame:
    """The answers up to the end of each set's first treatment, with the model's variables."""
    parts = []
    for number, each in enumerate(series):
        if each.role != "control" and 0 not in each.periods:
            continue
        rows, days = each.probes if each.role == "control" else each.periods[0]
        course: dict[str, ArrayLike] = dict.fromkeys(COURSE, 0.0)
        if each.role != "control" and each.measurable:
            begins, last = days[-1], each.periods[1].last().days
            rows, days = each.probes.take(each.probes.days <= last[-1])
            treated = 1.0 * (days > begins)
            progress = treated * (days - last.mean()) / (last[-1] - begins)
            course = {"treated": treated, "progress": progress, "early": treated * (days < last[0])}
        labels = dict(zip(NAMES, each, strict=False)) | {"series": number}
        parts.append(pd.DataFrame({**labels, "probe": rows, "session": days, **course}))
    probes = pd.concat(parts, ignore_index=True)
    begun = probes.session.where(probes.treated == 1).groupby(probes.patient)
    start, end = begun.transform("min"), begun.transform("max")
    time = (probes.session - start) / ((end - start).mean() + 1)
    probes = probes.assign(started=1.0 * (time >= 0), time=time)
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


def is_too_large(rows: pd.DataFrame) -> bool:
    """Whether the `model_rows` pass `MAX_GROUPS`, or any patient's pass `MAX_EFFECTS`."""
    words = rows.drop_duplicates(["series", "item"]).patient.value_counts()
    effects = words + rows.groupby("patient").probe.nunique()
    return effects.max() > MAX_EFFECTS or rows.groupby(GROUP).ngroups > MAX_GROUPS


def equated(probes: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """The probes with the score that each implies for its whole set, if it left out some words.

    Answers are split, by alternating least squares, into the probe's level and the word's ease.
    """
    probe, share = answers.probe.to_numpy(), (answers.correct / answers.trials).to_numpy()
    series = probes.groupby(series_columns(probes)).ngroup().to_numpy()
    word = answers.groupby([series[probe], "item"]).ngroup().to_numpy()
    owner = series[probe][np.unique(word, return_index=True)[1]]  # each word's series
    ease, words = np.zeros(len(owner)), np.bincount(owner)[series]
    for _ in range(50):
        level = np.bincount(probe, share - ease[word]) / np.bincount(probe)
        ease = np.bincount(word, share - level[probe]) / np.bincount(word)
    whole = np.clip(level + np.bincount(owner, ease)[series] / words, 0, 1)
    accuracy = probes.accuracy.where(np.bincount(probe) == words, whole)
    return probes.assign(accuracy=accuracy, correct=(accuracy * probes.trials).round(6))
