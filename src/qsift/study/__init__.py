"""Trials, their runner and store, and the two studies made of them: the workflow and the paper."""
