"""Between a real or simulated robot and the model: routes, observations, calibration and the simulator."""
