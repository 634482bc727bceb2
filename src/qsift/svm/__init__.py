"""The exact support vector solver and its scikit-learn estimator."""
