"""A study's summary rendered as HTML, figures and terminal text."""
