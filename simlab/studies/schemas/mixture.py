"""The keys of the mixture model and of the comparison of models."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, UserCode


@dataclass(config=CHECKED, kw_only=True)
class PriorSettings:
    """The priors of the mixture, on the logit scale."""

    ability_variance: float = Field(5, ge=0.1, le=1000, description="Of a class's ability α.")
    difficulty_variance: float = Field(5, ge=0.1, le=1000, description="Of a difficulty β.")
    sigma: Literal["half_cauchy", "gamma", "uniform"] = Field(
        "half_cauchy", description="The prior of σ, the spread of abilities within a class."
    )
    cauchy_scale: float = Field(2.5, ge=0.01, le=100, description="The half-Cauchy's scale.")
    gamma_shape: float = Field(0.01, ge=1e-4, le=100, description="The a of Gamma(a, a).")
    uniform_limit: float = Field(100, ge=10, le=1000, description="The b of Uniform(0, b).")


@dataclass(config=CHECKED, kw_only=True)
class MixtureSettings:
    """How a mixture is fitted."""

    prior: PriorSettings = Field(default_factory=PriorSettings)
    model: UserCode | None = Field(
        None, description="Your own Pyro model for `rasch_fit`, as `my_module.my_model`."
    )
    sampler: Literal["auto", "hmc", "nuts"] = Field(
        "auto",
        description="`hmc` is the batched Hamiltonian sampler, and `nuts` Pyro's own, which is far "
        "slower. `auto` first tries independent proposals, and takes `hmc` if their checks fail.",
    )
    starts: int = Field(48, ge=2, le=2000, description="Optimiser runs in the search for modes.")
    chains: int = Field(8, ge=2, le=64, description="Markov chains, advanced as one batch.")
    warmup: int = Field(150, ge=20, le=10_000, description="Draws per chain spent on tuning.")
    draws: int = Field(
        500, ge=20, le=50_000, description="Draws per chain before convergence is first checked."
    )
    max_draws: int = Field(
        8000, ge=20, le=50_000, description="The budget: draws per chain at which sampling ends."
    )
    rhat: float = Field(1.01, gt=1, le=2, description="The largest R-hat that counts as converged.")
    ess: float = Field(1000, ge=10, description="The smallest bulk ESS that counts as converged.")
    svi_steps: int = Field(3000, ge=200, le=100_000, description="The budget of `method=svi`.")
    sensitivity: bool = Field(True, description="Tabulate the fit under the paper's other priors.")
