"""Reading, known layouts, downloads and synthetic flows."""
