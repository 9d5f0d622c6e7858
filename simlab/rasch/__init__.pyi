from .checks.classical import against_chance, split_half
from .checks.diagnostics import item_fit, person_fit, reliability
from .checks.dif import Dif, compare_groups
from .checks.exact import exact_tests
from .checks.fit_plots import plot_dif, plot_fit
from .checks.premise import Premise, check_premise
from .checks.statistics import TableStatistics
from .comparison.candidates import Ranking
from .comparison.ranking import rank_models
from .comparison.two_abilities import TwoAbilityFit, fit_two_abilities
from .data.example import simulated_pairs, simulated_responses
from .data.participants import read_participants
from .data.reading import read_pairs, read_responses
from .data.responses import MODELS, Responses
from .estimation.calibration import RaschCalibration
from .estimation.fit import RaschFit, fit_rasch
from .estimation.plots import plot_item_curves, plot_wright_map
from .inference.convergence import Sampling
from .mixture.calibration import MixtureCalibration, classify
from .mixture.modes import MixtureEstimate, estimate_mixture
from .mixture.parameters import MixtureParameters
from .mixture.plots import plot_membership, plot_profiles, plot_ranking
from .mixture.posterior import MixtureFit, fit_mixture
from .mixture.priors import Priors
from .mixture.profiles import class_profiles, class_table
from .mixture.sensitivity import sensitivity_table
from .scoring.change import reliable_change
from .scoring.information import information_table, short_form
from .scoring.plots import plot_information, plot_scores, plot_visits
from .scoring.published import read_calibration
from .scoring.saved import load_calibration, save_calibration

__all__ = [
    "MODELS",
    "Dif",
    "MixtureCalibration",
    "MixtureEstimate",
    "MixtureFit",
    "MixtureParameters",
    "Premise",
    "Priors",
    "Ranking",
    "RaschCalibration",
    "RaschFit",
    "Responses",
    "Sampling",
    "TableStatistics",
    "TwoAbilityFit",
    "against_chance",
    "check_premise",
    "class_profiles",
    "class_table",
    "classify",
    "compare_groups",
    "estimate_mixture",
    "exact_tests",
    "fit_mixture",
    "fit_rasch",
    "fit_two_abilities",
    "information_table",
    "item_fit",
    "load_calibration",
    "person_fit",
    "plot_dif",
    "plot_fit",
    "plot_information",
    "plot_item_curves",
    "plot_membership",
    "plot_profiles",
    "plot_ranking",
    "plot_scores",
    "plot_visits",
    "plot_wright_map",
    "rank_models",
    "read_calibration",
    "read_pairs",
    "read_participants",
    "read_responses",
    "reliability",
    "reliable_change",
    "save_calibration",
    "sensitivity_table",
    "short_form",
    "simulated_pairs",
    "simulated_responses",
    "split_half",
]
