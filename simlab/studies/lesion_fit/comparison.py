"""How well the lesions fit, beside Foygel and Dell's model and the trivial one."""

from functools import partial

import numpy as np
import pandas as pd

from simlab.dislex.lesions.coding import KINDS
from simlab.dislex.lesions.profiles import PROFILE
from simlab.errors import listing
from simlab.phrases import count
from simlab.stats.intervals import mean_interval
from simlab.studies.lesion_fit import plots
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import MISFIT, Clinic, CohortFit
from simlab.studies.result import Part, Plot, Section, Table

MODELS = {"Fitted lesion": "", "Foygel and Dell": "_dell", "Trivial": "_trivial"}
BARS = 30  # profiles in one figure
METHOD = (
    "Foygel and Dell's (2000) semantic–phonological model was fitted to the same counts. The "
    "held-out loss is −ln of the chance that a model gives to one attempt after it has seen all "
    "the others of that sitting, averaged over its parameters under a flat prior. Omissions and "
    "intrusions play no part in it, and the other models were granted each patient's own. The "
    "test of fit refers the deviance of the attempts, and of any other scores, to χ² with a "
    "degree of freedom less for each parameter. Four constants of the read-out were chosen on 93 "
    "published profiles of 45 people."
)


def part(cohort: CohortFit, clinic: Clinic, config: LesionFitConfig, simulated: bool) -> Part:
    """The three models' fits, the profiles that are not fitted, and each patient's errors."""
    fits, models = cohort.fits, _models(cohort.fits)
    items: list[str | Table | Plot] = [
        Table(
            "models",
            models.round(4),
            "The held-out loss is a model's surprise at a trial that it was not fitted to, so a "
            "further parameter lowers it only if it helps to predict. Its excess over the fitted "
            "lesion's is a mean over patients, with a 95% interval. RMSD is the root mean square "
            "gap between fitted and observed shares; any further parameter lowers it, and the "
            "lesion has three to Foygel and Dell's two. The trivial model gives each profile its "
            "own accuracy and the whole cohort's mix of errors.",
        ),
        Plot(
            "observed_and_fitted",
            partial(plots.plot_agreement, fits.dropna(subset="rmsd"), cohort.dell),
            "Each point is a profile. A perfect fit lies on the line. Any omissions and intrusions "
            "have parameters of their own, so they test nothing.",
        ),
    ]
    notice = ""
    if fits.misfit.any():
        caption = (
            f"Profiles that the model does not fit (p < {MISFIT:g}, as 1 or 2% would be by "
            "chance), with the kind of response that it misses most. Their lesions are only "
            "the nearest that the model comes, and so are their words' chances."
        )
        items.append(Table("misfits", _misfits(fits[fits.misfit], cohort.pooled), caption))
        names = listing(fits.patient[fits.misfit].unique(), 12)
        notice = f"The model does not fit some profiles of {names}: see the table of misfits."
    metrics = {f"mean_rmsd{end}": fits[f"rmsd{end}"].mean() for end in MODELS.values()}
    metrics |= fits[["held_out_loss", "held_out_loss_dell"]].mean().to_dict()
    return Part(
        Section("How well the lesions fit", [*items, *_bars(fits, config.plots)]),
        _finding(fits.dropna(subset="rmsd"), models, simulated, bool(clinic.trials)),
        METHOD,
        notice,
        metrics | {"profiles": len(fits), "misfits": int(fits.misfit.sum())},
    )


def _models(fits: pd.DataFrame) -> pd.DataFrame:
    """Each model's loss, and its excess over the lesion's, with patients as the sample."""
    excess = (fits.held_out_loss_dell - fits.held_out_loss).groupby(fits.patient).mean().dropna()
    rmsd = fits[[f"rmsd{end}" for end in MODELS.values()]].set_axis(list(MODELS), axis=1)
    losses = [fits.held_out_loss.mean(), fits.held_out_loss_dell.mean(), np.nan]
    table = pd.DataFrame({"held_out_loss": losses}, rmsd.columns)
    ends = mean_interval(excess) if len(excess) else np.nan
    table.loc["Foygel and Dell", ["excess", "excess_low", "excess_high"]] = ends
    table = table.assign(mean_rmsd=rmsd.mean(), worst_rmsd=rmsd.max())
    table["misfits"] = pd.array([*(fits[["p_fit", "p_fit_dell"]] < MISFIT).sum(), None], "Int64")
    return table.dropna(how="all").reset_index(names="model")


def _finding(fits: pd.DataFrame, models: pd.DataFrame, simulated: bool, by_word: bool) -> str:
    if fits.empty:
        return "No word was attempted, so the models cannot be compared."
    uncoded = {"observed_" + kind for kind in KINDS[1:]}.isdisjoint(fits)
    if uncoded and not by_word:
        return "Any model fits a share correct, so the models cannot be compared."
    ours, dell, *_ = models.itertuples()
    patients = count(fits.patient.nunique(), "simulated patient" if simulated else "patient")
    text = (
        f"Over {count(len(fits), 'profile')} of {patients}, the loss on trials held out from the "
        f"fit is {ours.held_out_loss:.3f} for the fitted lesions and {dell.held_out_loss:.3f} for "
        "Foygel and Dell's model (lower is better). "
    )
    if simulated:
        text += "They were simulated from this model, so the comparison is no evidence for it."
    elif dell.excess_low > 0:
        text += "The lesions predict better than Foygel and Dell's model."
    elif dell.excess_high < 0:
        text += "Foygel and Dell's model predicts better."
    else:
        text += "These data do not show which of the two models predicts better."
    if uncoded:
        return text + " Theirs treats all words alike."
    text += f" The mean RMSD is {ours.mean_rmsd:.3f} against {dell.mean_rmsd:.3f}. "
    if not fits.misfit.any():
        return text + f"No profile departs from its fit at p < {MISFIT:g}."
    return text + f"The model does not fit {count(fits.misfit.sum(), 'profile')} (p < {MISFIT:g})."


def _bars(fits: pd.DataFrame, patients: int) -> list[Plot]:
    drawn = fits[fits.patient.isin(fits.patient.unique()[:patients])].head(5 * patients)
    pages = np.array_split(np.arange(len(drawn)), -(-len(drawn) // BARS)) if len(drawn) else []
    caption = "Each profile's errors; the rest of its responses are correct. × marks a misfit."
    if len(drawn) < len(fits):
        caption += f" The first {len(drawn)} profiles are drawn; raise plots for more."
    return [
        Plot(f"profiles_{number}", partial(plots.plot_profiles, drawn.iloc[rows]), caption)
        for number, rows in enumerate(pages, 1)
    ]


def _misfits(fits: pd.DataFrame, pooled: list[str]) -> pd.DataFrame:
    def shares(prefix: str) -> pd.DataFrame:
        own = fits.filter(like=prefix).rename(columns=lambda name: name.removeprefix(prefix))
        sounds = own.filter(["formal", "nonword"]).mul(fits.language.isin(pooled), axis=0)
        return own.sub(sounds, fill_value=0).assign(**{"formal or nonword": sounds.sum(axis=1)})

    kinds = shares("observed_").columns
    observed, fitted = (shares(each)[kinds].to_numpy() for each in ("observed_", "fitted_"))
    # Square roots put rare and common kinds on one scale of sampling error.
    worst, rows = np.abs(np.sqrt(observed) - np.sqrt(fitted)).argmax(1), np.arange(len(fits))
    return fits[[*PROFILE, "rmsd", "p_fit", "p_fit_dell"]].assign(
        kind=np.array(kinds)[worst], observed=observed[rows, worst], fitted=fitted[rows, worst]
    )
