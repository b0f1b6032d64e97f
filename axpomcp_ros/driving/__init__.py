"""The live run: the planner's part in it, and the whole chain in one object."""
