"""What a robot's Nav2 parameters say about it, and how the shield joins its chain of commands."""
