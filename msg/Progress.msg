# Where the robot is on the route.
int32 OFF_ROUTE=-1

builtin_interfaces/Time stamp   # of the newest evidence
uint64 run
int32 step                      # subsegment, counted from 0 along the route, or OFF_ROUTE
float64 remaining               # metres left in this step
