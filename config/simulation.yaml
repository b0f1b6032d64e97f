# Settings for simulation.launch.py. docs/ros.md lists every parameter.
/**/planner:
  ros__parameters:
    use_sim_time: true
/**/shield:
  ros__parameters:
    use_sim_time: true
    accept_uncalibrated: true   # in simulation the tables are the truth
/**/observer:
  ros__parameters:
    use_sim_time: true
    pose_source: odometry
    assume_straight: true
/**/markers:
  ros__parameters:
    use_sim_time: true
/**/simulator:
  ros__parameters:
    period: 0.1
