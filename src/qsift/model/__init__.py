"""The whole pipeline from a table to predictions."""
