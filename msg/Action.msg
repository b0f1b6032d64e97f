# The planner's speed command for a step.
builtin_interfaces/Time stamp
uint64 run
int32 step
string model            # the model's fingerprint
int16 speed             # level; 0 is the slowest
float64 mps             # that level in m/s
float64[] q             # estimated return of each level; NaN where it was not searched
uint32[] visits         # simulations that began with each level
