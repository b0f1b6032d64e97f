"""POMCP: two compiled searches over one tree, each model's compiled dynamics, and the Planner that runs them."""
