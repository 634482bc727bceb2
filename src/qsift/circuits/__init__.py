"""Circuits as data, and the encodings that define them."""
