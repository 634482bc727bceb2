"""To and from Qiskit, which is imported only by the functions that need it."""
