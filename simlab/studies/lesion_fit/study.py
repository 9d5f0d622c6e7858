"""The work of `lesion_fit`."""

from collections.abc import Sequence

from simlab.data import FOLDER
from simlab.dislex.lesions.profiles import read_profiles, read_tests
from simlab.dislex.lesions.trials import read_responses
from simlab.dislex.lexicon.words import lexicon_languages
from simlab.errors import UserError, listing
from simlab.questions import stopping_once
from simlab.studies.lesion_fit import comparison, lesions, report, words
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import Clinic, backgrounds, fit_cohort, speaking
from simlab.studies.result import Context, Result
from simlab.studies.shared.speakers.inputs import lexicon_of
from simlab.tables import Keys, fold

SIMULATED_PROFILES = FOLDER / "naming" / "simulated_profiles.csv"
TEST_LANGUAGE = "en"  # of the Philadelphia Naming Test


@stopping_once()
def read(config: LesionFitConfig) -> Clinic:
    """Read the profiles or the trials, and the patients' histories."""
    if config.model.readout != "spreading":
        raise UserError("Lesions are fitted with the spreading read-out. Set dislex=spreading.")
    chosen = [fold(code) for code in config.lexicon.languages]
    offered, keys = chosen or list(lexicon_languages(config.lexicon.words)), Keys.of(config)
    responses = config.responses and read_responses(
        config.responses, offered, keys, config.omissions, config.uncoded
    )
    if responses:
        profiles, accounts = responses.profiles, [responses.sheet.account]
        if config.profiles:
            accounts.append(read_tests(config.profiles, offered, profiles))
    else:
        source = config.profiles or SIMULATED_PROFILES
        profiles, *accounts = read_profiles(source, offered, config.trials, keys, config.omissions)
    if not profiles.language.any():
        profiles["language"] = _language_tested(offered, bool(chosen))
    trials = {}
    if responses:
        tested = profiles.language.unique()
        trials = responses.trials({code: lexicon_of(speaking(config, [code])) for code in tested})
    return Clinic(profiles, trials, backgrounds(config, profiles, offered), accounts)


def run(config: LesionFitConfig, context: Context) -> Result:
    """Fit every profile, and set Foygel and Dell's model and the trivial one beside the fits."""
    clinic = read(config)
    cohort = fit_cohort(config, context, clinic)
    simulated = not (config.profiles or config.responses)
    parts = [
        report.speakers(config, clinic, cohort, simulated),
        comparison.part(cohort, clinic, config, simulated),
        lesions.part(cohort, config),
        words.part(cohort, clinic, config),
        report.data(clinic.accounts),
    ]
    return Result.from_parts(
        parts,
        title="Lesions fitted to naming errors" + (" (simulated)" if simulated else ""),
        main_table="fits",
        objective="mean_rmsd",
        headline=["held_out_loss", "held_out_loss_dell", "misfits"],
    )


def _language_tested(offered: Sequence[str], chosen: bool) -> str:
    """The language of a table that names none: the only one, or English unless two were chosen."""
    if len(offered) == 1:
        return offered[0]
    if TEST_LANGUAGE in offered and not chosen:
        return TEST_LANGUAGE
    raise UserError(
        f"The profiles do not say which of {listing(offered)} was tested. Add a column language, "
        f"or for monolingual patients set lexicon.languages={offered[0]}."
    )
