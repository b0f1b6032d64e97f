"""From poses, plans and scans to what the planner and the shield are told."""
