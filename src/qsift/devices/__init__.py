"""Running circuits on Qiskit backends: what it costs, and never paying twice."""
