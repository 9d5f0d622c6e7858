"""The words, tables and figures of the report on the pre-stroke scenarios."""

from functools import partial

import pandas as pd

from simlab.dislex.therapy.scenario_plots import plot_delays, plot_scenarios
from simlab.studies.result import Plot, Section, Table
from simlab.style import language_name

ANCHORS = {"10 years": 175, "20 years": 260}  # the delays by which the paper set its scale


def finding(count: int, ranges: pd.DataFrame, by_exposure: pd.Series, by_aoa: pd.Series) -> str:
    """The range of naming, and the effects of exposure to L1 and of the age of acquiring L2."""
    names = [language_name(code) for code in ranges.language]
    spans = [
        f"{row.lowest:.0%} to {row.highest:.0%} in {name} "
        f"(paper: {row.paper_lowest:.0%} to {row.paper_highest:.0%})"
        for name, row in zip(names, ranges.itertuples(), strict=True)
    ]
    text = (
        f"Over the {count} scenarios, naming runs from {' and from '.join(spans)}. From its lowest "
        f"exposure to its highest, {names[0]} goes from {by_exposure.iloc[0]:.0%} to "
        f"{by_exposure.iloc[-1]:.0%}."
    )
    if len(by_aoa):
        text += (
            f" From native to very late acquisition, {names[1]} goes from {by_aoa.iloc[0]:.0%} to "
            f"{by_aoa.iloc[-1]:.0%}."
        )
    return text


def sections(scenarios: pd.DataFrame, ranges: pd.DataFrame, curve: pd.DataFrame) -> list[Section]:
    """The scenarios and, for bilinguals, the `curve` of naming against the delay of L2."""
    paper = {row.language: (row.paper_lowest, row.paper_highest) for row in ranges.itertuples()}
    caption = "A point is the mean of four ages, and its bar their range."
    ranges_caption = "The lowest and highest of the scenarios' means, and their gap to the paper's."
    grid = Section(
        "The scenarios",
        [
            Plot("scenarios", partial(plot_scenarios, scenarios, paper), caption),
            Table("ranges", ranges, ranges_caption),
            Table("scenarios", scenarios, "Every speaker's naming.", rows=0),
        ],
    )
    if curve.empty:
        return [grid]
    delays = Plot(
        "aoa_curve",
        partial(plot_delays, curve, ANCHORS),
        f"Young speakers at the highest exposure to {language_name(ranges.language[1])}; bands are "
        "± 1 SD of the instances. The paper takes the last delay with native-like naming as 10 "
        "years, and the first with a marked decline as 20.",
    )
    table = Table("aoa_curve", curve, "Naming against the delay of L2.", rows=0)
    return [grid, Section("Age of acquisition", [delays, table])]


def method(bilingual: bool, instances: int) -> str:
    """The paragraph on the scenarios."""
    crossed = " and the paper's four exposures to L1"
    if bilingual:
        crossed = (
            ", four ages of acquisition of L2 (delays of 0 to 300 epochs) and four pairs of "
            "exposures"
        )
    return (
        f"The scenarios cross four ages (800 to 1,700 epochs){crossed}. Each speaker (n = "
        f"{instances} a scenario) is tested at the four ages of one life. In the table, age and "
        "aoa are years that stand for their levels."
    )
