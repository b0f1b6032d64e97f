# The state of a running synthesize_rules call, sent after each fit.
uint32 decisions
uint32 budget
string[] variables
float64[] lows          # each variable's uncertainty interval
float64[] highs
