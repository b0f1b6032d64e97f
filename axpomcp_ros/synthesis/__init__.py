"""Fitting rules with z3, choosing what to ask the planner, and checking what rules permit."""
