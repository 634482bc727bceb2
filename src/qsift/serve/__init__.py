"""HTTP over a loaded model."""
