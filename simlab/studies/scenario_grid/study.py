"""The work of `scenario_grid`."""

from dataclasses import replace
from itertools import product
from math import nan
from typing import Any

import pandas as pd

from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.engine.launch import in_parallel
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.model import Life
from simlab.dislex.network.scenarios import AGES, AOAS, EXPOSURES, PAPER_NAMING, scenario
from simlab.studies.result import Context, Part, Result, Series
from simlab.studies.scenario_grid import report
from simlab.studies.scenario_grid.keys import ScenarioGridConfig
from simlab.studies.shared.speakers.inputs import lexicon_of, model_of, trained
from simlab.studies.shared.speakers.method import lexicon_notices, model_method
from simlab.studies.shared.speakers.readout import readout_method

SCENARIO = ["age", "aoa", "exposure_l1", "exposure_l2"]


def run(config: ScenarioGridConfig, context: Context) -> Result:
    """Train and test every scenario. A monolingual has the 16 of age and exposure to L1."""
    lexicon = lexicon_of(config)
    scenarios, curve = _tables(config, context, lexicon)
    ranges = _ranges(scenarios, dict(zip(lexicon.languages, PAPER_NAMING, strict=False)))
    first = scenarios[scenarios.language == lexicon.languages[0]]
    by_exposure = first.groupby("exposure_l1").accuracy.mean()
    by_aoa = scenarios.drop(first.index).groupby("aoa").accuracy.mean()
    count, notices = scenarios.groupby(SCENARIO).ngroups, lexicon_notices(config, lexicon)
    if lexicon.languages != ("es", "en"):
        notices.append("The paper's ranges are for bilinguals, of Spanish as L1 and English as L2.")
    ends = product(ranges.index, ("lowest", "highest"))
    part = Part(
        report.sections(scenarios, ranges, curve),
        report.finding(count, ranges, by_exposure, by_aoa),
        [
            model_method(config, lexicon),
            readout_method(model_of(config).readout),
            report.method(len(ranges) == 2, config.instances),
        ],
        notices,
        {
            **{f"{end}_l{place + 1}": ranges[end][place] for place, end in ends},
            "largest_difference": ranges.largest_difference.max(),
            "aoa_effect": by_aoa.iloc[0] - by_aoa.iloc[-1] if len(by_aoa) else nan,
            "exposure_effect": by_exposure.iloc[-1] - by_exposure.iloc[0],
        },
    )
    return Result.from_parts(
        [part],
        title=f"Naming before the stroke, in {count} scenarios",
        main_table="scenarios",
        objective="largest_difference",
        headline=["lowest_l1", "lowest_l2", "aoa_effect", "exposure_effect"],
        series=[
            Series(f"naming_by_delay/{code}", means.index.tolist(), means.tolist())
            for code, means in curve.pivot_table("accuracy", "delay", "language").items()
        ],
    )


def _tables(
    config: ScenarioGridConfig, context: Context, lexicon: Lexicon
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each speaker's naming in the scenarios, and at each delay of L2."""
    instances, bilingual = range(config.instances), len(lexicon.languages) == 2
    aoas = AOAS if bilingual else {"native": 0}
    exposures = EXPOSURES if bilingual else [(l1, 0.0) for l1, _ in EXPOSURES]
    grid = {}
    for age, aoa, exposure, instance in product(AGES, aoas, exposures, instances):
        life = scenario(AGES[age], AOAS[aoa], exposure, config.seed, instance)
        grid[AGES[age], AOAS[aoa], *exposure, instance, age, aoa, life.epochs, life.delay] = life
    delayed = {
        (delay, n): replace(scenario(AGES["young"], 0, EXPOSURES[0], config.seed, n), delay=delay)
        for delay, n in product(sorted(config.delays) if bilingual else (), instances)
    }
    named: dict[Life, list[float]] = {}
    for speakers in trained(config, context, lexicon, [*grid.values(), *delayed.values()]):
        scores = in_parallel(naming_chance, speakers, speakers[0].device)
        for speaker, score in zip(speakers, scores, strict=True):
            named[speaker.life] = score.double().mean(1).tolist()

    def table(keyed: dict[Any, Life], columns: list[str]) -> pd.DataFrame:
        rows = [
            (*key, *score)
            for key, life in keyed.items()
            for score in zip(lexicon.languages, named[life], strict=True)
        ]
        return pd.DataFrame(rows, columns=[*columns, "language", "accuracy"])

    first, levels = [*SCENARIO, "instance"], ["age_level", "aoa_level", "epochs", "delay"]
    scenarios = table(grid, first + levels)[[*first, "language", "accuracy", *levels]]
    return scenarios, table(delayed, ["delay", "instance"])


def _ranges(scenarios: pd.DataFrame, paper: dict[str, tuple[float, float]]) -> pd.DataFrame:
    means = scenarios.groupby(["language", *SCENARIO]).accuracy.mean()
    rows = []
    for code, (low, high) in paper.items():
        lowest, highest = means[code].min(), means[code].max()
        rows.append((code, lowest, highest, low, high, max(abs(lowest - low), abs(highest - high))))
    columns = ["lowest", "highest", "paper_lowest", "paper_highest", "largest_difference"]
    return pd.DataFrame(rows, columns=["language", *columns])
