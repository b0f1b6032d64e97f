# A run's whole history, so that a restart or a lost message erases no evidence.
# The robot is in step len(observations). Publish it reliable and transient-local.
int16 UNKNOWN=-1

builtin_interfaces/Time stamp
uint64 run              # drawn anew at each start, lap and rejoin
uint32 first_step       # the first step that this run saw from its beginning
int16[] observations    # for each finished step, an index into the model's observations, or UNKNOWN
int16[] speeds          # for each finished step, the highest speed level driven
