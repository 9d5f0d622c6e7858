"""The work of `lexicon_calibration`."""

import numpy as np
import pandas as pd

from simlab.dislex.assessment.tasks import naming_chance
from simlab.studies.lexicon_calibration.keys import LexiconCalibrationConfig
from simlab.studies.result import Context, Part, Result, Section, Table
from simlab.studies.shared.speakers import inputs, method

METHOD = "The RMSE is the root mean square, over the languages, of mean naming less its target."


def run(config: LexiconCalibrationConfig, context: Context) -> Result:
    """Train speakers, and compare their naming with the targets."""
    lexicon, lives = inputs.lexicon_of(config), inputs.lives_of(config, config.speaker)
    # A search never returns to a setting, so its speakers would only crowd the cache.
    batches = inputs.trained(config, context, lexicon, lives, keep=False)
    speakers = (each for batch in batches for each in batch)
    accuracy = np.array([naming_chance(each).double().mean(1).numpy() for each in speakers])
    levels = pd.Series(accuracy.mean(0), lexicon.languages)
    targets = np.array([config.target.l1, config.target.l2])[: len(levels)]
    error = float(np.sqrt(np.mean((levels - targets) ** 2)))
    languages = pd.DataFrame({"language": lexicon.languages})
    wanted = np.broadcast_to(targets, accuracy.shape)
    table = inputs.by_instance(languages, accuracy=accuracy, target=wanted)
    aims = " and ".join(f"{100 * target:g}%" for target in targets)
    comparison = Part(
        finding=f"Speakers {method.naming_sentence(levels)}, {100 * error:.1f} points from {aims}.",
        sections=Section("Naming", [Table("naming", table, "Each instance, and the target.")]),
        metrics={"rmse": error} | {f"naming_l{n}": level for n, level in enumerate(levels, 1)},
        method=METHOD,
    )
    design = inputs.Design(lexicon, inputs.model_of(config), lives, None)
    return Result.from_parts(
        [method.speakers_part(config, design), comparison],
        title="Calibration of a lexicon",
        main_table="naming",
        objective="rmse",
        headline=["naming_l1", "naming_l2"],
    )
