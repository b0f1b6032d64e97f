# Settings for synthesis.launch.py. docs/ros.md lists every parameter.
# Rules describe the planner that they were learned from, so give it the settings that it has on the robot.
/**/planner:
  ros__parameters:
    search: tuned
/**/synthesis:
  ros__parameters:
    planner_timeout: 15.0
