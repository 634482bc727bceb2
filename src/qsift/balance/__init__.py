"""Samplers that balance the classes of a training set."""
