"""POMCP: one compiled kernel, each model's compiled dynamics, and the Planner that runs them."""
