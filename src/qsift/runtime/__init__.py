"""Errors, threads, memory, progress, atomic writes and the building blocks of compiled code."""
