"""The path by which the manual imports the virtual cohort's keys."""

from simlab.studies.virtual_cohort.keys import VirtualCohortConfig

__all__ = ["VirtualCohortConfig"]
