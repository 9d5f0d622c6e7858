"""The work of `lesion_fit`."""

import pandas as pd

from simlab.data import FOLDER
from simlab.dislex.lesions.profiles import PROFILE, read_profiles
from simlab.dislex.lexicon.words import lexicon_languages
from simlab.errors import UserError
from simlab.stats.intervals import mean_interval
from simlab.studies.lesion_fit import report
from simlab.studies.lesion_fit.changes import changes
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import CohortFit, backgrounds, fit_cohort, language_tested
from simlab.studies.result import Context, Result
from simlab.tables import Keys, fold

SIMULATED_PROFILES = FOLDER / "naming" / "simulated_profiles.csv"


def run(config: LesionFitConfig, context: Context) -> Result:
    """Fit every profile, and set Foygel and Dell's model and the trivial one beside the fits."""
    if config.model.readout != "spreading":
        raise UserError("Lesions are fitted with the spreading read-out. Set dislex=spreading.")
    chosen = [fold(code) for code in config.lexicon.languages]
    offered = chosen or list(lexicon_languages(config.lexicon.words))
    source = config.profiles or SIMULATED_PROFILES
    profiles, account = read_profiles(
        source, offered, config.trials, Keys.of(config), config.omissions
    )
    if not profiles.language.any():
        profiles["language"] = language_tested(offered, bool(chosen))
    patients = backgrounds(config, profiles, offered)
    cohort = fit_cohort(config, context, profiles, patients)
    fits = _fits(profiles, cohort)
    fits["from_history"] = [patients[name].from_history for name in fits.patient]
    models = _models(fits)
    return Result(
        title="Lesions fitted to naming errors" + ("" if config.profiles else " (simulated)"),
        finding=report.finding(fits, models, simulated=config.profiles is None),
        sections=[
            report.fit_section(fits, models, cohort, config),
            report.lesion_section(fits, changes(fits, cohort.deviances), config),
            report.words_section(cohort),
            report.data_section(account),
        ],
        main_table="fits",
        metrics={
            "mean_rmsd": float(fits.rmsd.mean()),
            "mean_rmsd_dell": float(fits.rmsd_dell.mean()),
            "mean_rmsd_trivial": float(fits.rmsd_trivial.mean()),
            "profiles": len(fits),
            "misfits": int(fits.misfit.sum()),
        },
        objective="mean_rmsd",
        method=report.method(config, cohort, patients),
        notices=[*report.notices(config, fits, cohort, patients), *account.notices()],
    )


def _fits(profiles: pd.DataFrame, cohort: CohortFit) -> pd.DataFrame:
    """Each profile's fit, with the observed shares and the other models' RMSD."""
    counts = profiles.drop(columns=PROFILE)
    trials = counts.sum(axis=1)
    others = {
        "misfit": cohort.fits.p_fit < report.MISFIT,
        "rmsd_dell": cohort.dell.rmsd,
        "p_fit_dell": cohort.dell.p_fit,
        "dell_semantic": cohort.dell.s,
        "dell_phonological": cohort.dell.p,
        # The errors of one patient's cohort are that patient's own.
        "rmsd_trivial": cohort.trivial.rmsd if profiles.patient.nunique() > 1 else float("nan"),
        "trials": trials.round(6),
    }
    observed = counts.div(trials, axis=0).add_prefix("observed_")
    fits = cohort.fits.assign(**others).join(observed).reset_index(drop=True)
    return fits[list(dict.fromkeys([*PROFILE, "rmsd", "misfit", *fits.columns]))]


def _models(fits: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean RMSD, and its excess over the lesion's, with patients as the sample."""
    rows = []
    for model, column in report.MODELS.items():
        excess = (fits[column] - fits.rmsd).groupby(fits.patient).mean()
        own = column == "rmsd"
        interval = [float("nan")] * 3 if own else mean_interval(excess)
        rows.append((model, fits[column].mean(), fits[column].max(), *interval))
    columns = ["model", "mean_rmsd", "worst_rmsd", "excess", "excess_low", "excess_high"]
    misfits = pd.array([*(fits[["p_fit", "p_fit_dell"]] < report.MISFIT).sum(), None], "Int64")
    return pd.DataFrame(rows, columns=columns).assign(misfits=misfits).dropna(subset="mean_rmsd")
