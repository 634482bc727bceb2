"""To and from Qiskit. Nothing else imports this package until it is needed."""
