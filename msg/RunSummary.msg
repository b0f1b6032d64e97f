# One finished run of the simulated robot.
uint64 run
float64 expected_return
float64 expected_collisions
uint32 collisions
float64 seconds         # simulated time spent driving
int16[] speeds          # for each step, the highest level driven
uint32 late_steps       # steps driven without the planner's decision, because it did not come in time
float64 metres          # driven
uint32 near_misses      # on a site, counted from geometry; the fields that are about steps then stay empty
