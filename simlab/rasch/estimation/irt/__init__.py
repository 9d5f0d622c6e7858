"""Marginal ML of one ability, with any floors, slopes, ordered scores and predictors."""
