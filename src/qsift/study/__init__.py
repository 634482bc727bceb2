"""Trials, their runner, and the paper as a list of trials."""
