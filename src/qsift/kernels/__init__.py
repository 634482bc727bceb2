"""Kernels, and the one interface through which the solver sees them."""
