# What the planner believes before a step. On a route, it makes a permit with the Action of the same run and step.
builtin_interfaces/Time stamp
uint64 run
int32 step
string model            # the model's fingerprint
float64[] features      # in the order of the model's feature_names: the probability of each state, and last the length
bool surprised          # the last observation was impossible, and the belief restarted from it
