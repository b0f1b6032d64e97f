# What the planner believes before a step. With the Action of the same run and step, it makes a permit.
builtin_interfaces/Time stamp
uint64 run
int32 step
string model            # the model's fingerprint
float64[] features      # the probability of each state in the current step, then the length that rules see
bool surprised          # the last observation was impossible, and the belief restarted from it
