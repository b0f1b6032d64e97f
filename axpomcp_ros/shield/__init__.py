"""The part that must be trusted: what is permitted, and the gate on the velocity stream. Time is passed in."""
