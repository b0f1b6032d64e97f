"""Simulated robots, lasers and people."""
