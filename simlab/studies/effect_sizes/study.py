"""The work of `effect_sizes`."""

from dataclasses import asdict

from simlab.dislex.effect_sizes import effect_sizes
from simlab.dislex.probes.contrasts import contrasts
from simlab.dislex.probes.differences import INTERVAL
from simlab.dislex.probes.item_model import equated
from simlab.dislex.probes.reading import SIMULATED_PROBES, WHOLE_SET, ProbeTable, read_probe_table
from simlab.dislex.probes.roles import check_words, roles_of
from simlab.dislex.probes.timeline import series_columns
from simlab.dislex.probes.verdicts import TREND, CaseSeries
from simlab.questions import stopping_once
from simlab.studies.effect_sizes import report, verdict_report
from simlab.studies.effect_sizes.keys import EffectSizesConfig
from simlab.studies.result import Context, Result, Series
from simlab.tables import Keys


@stopping_once()
def read(config: EffectSizesConfig) -> ProbeTable:
    """The probes, with each one's role."""
    source, phases = config.probes or SIMULATED_PROBES, asdict(config.phases)
    probes, answers, account = read_probe_table(source, Keys.of(config), phases, config.trials)
    if config.treated_language:
        stated = probes.reindex(columns=["treated_language"]).treated_language.astype(str)
        probes["treated_language"] = stated.fillna(config.treated_language.lower())
    probes["role"] = roles_of(probes, asdict(config.sets), account.name)
    if answers is not None:
        check_words(probes, answers, account)
    return ProbeTable(probes, answers, account)


def run(config: EffectSizesConfig, context: Context) -> Result:
    """Judge and measure every series, pool the cohort and draw each patient."""
    probes, answers, account = read(config)
    cases = CaseSeries(probes if answers is None else equated(probes, answers), config.regression)
    scored, names = probes.assign(phase=cases.probes.phase), series_columns(probes)
    columns = [*names, *INTERVAL, "items", "basis"]
    gains = cases.verdicts[columns].set_index(names)
    trends = cases.models.assign(basis=TREND)[columns].set_index(names)
    sizes = effect_sizes(scored, **asdict(config.d)).join(gains.combine_first(trends), on=names)
    drawn = scored[scored.patient.isin(sizes.patient.unique()[: config.plots])]
    return Result.from_parts(
        [
            report.simulated_part(config),
            verdict_report.verdicts_part(cases, config),
            verdict_report.contrasts_part(contrasts(cases), cases.verdicts),
            report.items_part(cases, answers),
            report.sizes_part(sizes, config),
            report.patients_part(drawn, sizes, cases),
            report.data_part(probes, account),
        ],
        title="Effect sizes of naming treatment" + ("" if config.probes else " (simulated probes)"),
        main_table="effect_sizes",
        objective=f"median_pmg_{WHOLE_SET if WHOLE_SET in sizes['set'].values else 'trained'}",
        headline=["clear_gains", "pooled_gain", "patients"],
        series=[
            Series("/".join(filter(None, ("probes", *name))), range(1, len(own) + 1), own.tolist())
            for name, own in drawn.groupby(names, sort=False).accuracy
        ],
    )
