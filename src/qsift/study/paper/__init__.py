"""The paper's experiments as a list of trials, and the verdicts on its claims."""
