"""The work of `effect_sizes`."""

from dataclasses import asdict

import pandas as pd

from simlab.dislex.effect_sizes import MEASURES, effect_sizes
from simlab.dislex.probes.pooling import GROUP, pool_gains
from simlab.dislex.probes.reading import SIMULATED_PROBES, WHOLE_SET, read_probes_with
from simlab.dislex.probes.timeline import SERIES
from simlab.dislex.probes.trend_model import trend_models
from simlab.studies.effect_sizes import report
from simlab.studies.effect_sizes.keys import EffectSizesConfig
from simlab.studies.result import Context, Result, Section, Series
from simlab.tables import Keys

USUAL_SETS = (WHOLE_SET, "trained", "related", "control")


def run(config: EffectSizesConfig, context: Context) -> Result:
    """Measure every series, pool the cohort and draw each patient."""
    probes, account = read_probes_with(
        config.probes or SIMULATED_PROBES, Keys.of(config), asdict(config.phases), config.trials
    )
    models = trend_models(probes)
    gains = models[[*SERIES, "gain", "gain_low", "gain_high", "items"]]
    sizes = effect_sizes(probes, **asdict(config.d)).merge(gains, how="left")
    pooled = pool_gains(models)
    drawn = probes[probes.patient.isin(sizes.patient.unique()[: config.plots])]
    simulated = config.probes is None
    return Result(
        title="Effect sizes of naming treatment" + (" (simulated probes)" if simulated else ""),
        finding=report.finding(pooled, simulated),
        sections=[
            report.gains_section(models, pooled, config),
            report.sizes_section(sizes, _medians(sizes), config),
            Section("Each patient", report.patient_plots(drawn, sizes, models)),
            report.data_section(probes, account),
        ],
        main_table="effect_sizes",
        metrics=_metrics(sizes, pooled),
        objective=f"median_pmg_{WHOLE_SET if WHOLE_SET in sizes['set'].values else 'trained'}",
        method=report.method(config),
        notices=[*report.notices(sizes, config), *account.notices()],
        series=[
            Series("/".join(filter(None, ("probes", *name))), range(1, len(own) + 1), own.tolist())
            for name, own in drawn.groupby(SERIES, sort=False).accuracy
        ],
    )


def _medians(sizes: pd.DataFrame) -> pd.DataFrame:
    columns = {f"median_{measure}": (measure, "median") for measure in MEASURES}
    groups = sizes.groupby(GROUP, sort=False)
    return groups.agg(series=("d", "size"), with_d=("d", "count"), **columns).reset_index()


def _metrics(sizes: pd.DataFrame, pooled: pd.DataFrame) -> dict[str, float]:
    medians = sizes.groupby("set")[list(MEASURES)].median().reindex(USUAL_SETS).stack()
    first = report.headline_groups(pooled).reset_index(drop=True).reindex([0]).iloc[0]
    return {
        "patients": sizes.patient.nunique(),
        "series": len(sizes),
        "d_undefined": int(sizes.d.isna().sum()),
        "clear_gains": int(pooled.clear_gains.sum()),
        **{f"pooled_{name}": float(first[name]) for name in ("gain", "gain_low", "gain_high")},
        **{f"median_{measure}_{name}": float(value) for (name, measure), value in medians.items()},
    }
