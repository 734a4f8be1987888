"""TCSMAF: twin cascade spatial multi-scale attention filtering."""
