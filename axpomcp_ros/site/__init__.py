"""The floor: maps, their segments, and the routes that are drawn on them."""
