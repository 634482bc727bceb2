"""The hybrid workflow: the two loops, the size question, the contest, and the models to deploy."""
