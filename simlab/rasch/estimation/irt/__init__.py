"""Marginal ML beyond the plain Rasch model: floors, slopes, ordered scores and predictors."""
