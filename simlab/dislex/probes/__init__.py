"""Single-case studies: tables of naming probes, their models and their plots."""
