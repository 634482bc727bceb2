"""What `qsift cost` prints."""

from qsift.devices.cost import Cost

_WAYS = {
    "training": "Training on {:,} distinct rows",
    "pairwise": "Scoring {:,} rows against each support vector",
    "pauli": "Scoring {:,} distinct rows by groups of Pauli terms",
    "eigenbasis": "Scoring {:,} distinct rows in the observable's eigenbasis",
}


def cost_text(cost: Cost) -> str:
    facts = {
        "Circuits": f"{cost.circuits:,}" + f" (and {cost.already_paid:,} in the ledger)" * bool(cost.already_paid),
        "After transpiling": f"{cost.qubits} qubits, depth {cost.depth:,}, {cost.two_qubit_gates:,} two-qubit gates",
        "Executions": f"{cost.executions:,}",
        "Jobs": f"{cost.jobs:,}",
        "Device time": f"about {cost.time}, without the queue",
    }
    lines = [f"{_WAYS[cost.way].format(cost.rows)} on {cost.backend}:", *(f"  {k:<19}{v}" for k, v in facts.items())]
    if cost.way == "training":
        lines.append(
            f"Scoring a row will take at most {cost.rows:,} circuits pairwise; qsift cost predict says exactly."
        )
    return "\n".join(lines)
