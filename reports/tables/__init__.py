"""Tables for Markdown, CSV, LaTeX and the terminal."""
