"""Batched statevector simulation."""
