# Settings for robot.launch.py. docs/ros.md lists every parameter.
/**/planner:
  ros__parameters:
    search: tuned
/**/shield:
  ros__parameters:
    # Set these three from your base and your localisation: they decide how early it slows for a new segment.
    deceleration: 1.0     # m/s^2
    reaction_time: 0.1    # s
    position_error: 0.1   # m
