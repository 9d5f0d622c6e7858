"""Compiled loops on plain arrays: the paper's rules, and the work between calls of any other."""
