# Settings for robot.launch.py. docs/ros.md lists every parameter.
/**/planner:
  ros__parameters:
    search: tuned
/**/shield:
  ros__parameters:
    # On a route, set these three from your base and your localisation: they decide how early the robot slows.
    # A site has the first two in its own file, and here they can only be made more cautious.
    # deceleration: 1.0   # m/s^2
    # reaction_time: 0.1  # s
    position_error: 0.1   # m
