# What the shield lets through, and why. Sent on every change, and repeated at up to 10 Hz.
int16 NO_REQUEST=-1

builtin_interfaces/Time stamp
uint64 run
int32 step
int16 requested         # the planner's level for this step, or NO_REQUEST without a valid permit
int16 permitted         # the level in force
int16 driven            # the level of the command that left the shield last
int16[] ahead           # the highest level that the rules permit in each step from the robot on
float64 cap             # m/s; it differs from the permitted level's speed while it ramps up or down
string cause            # one word for programs; "permitted" when nothing is overridden
string reason           # a sentence for people
bool shadow             # true: the cap is reported but NOT applied
float64 max_risk        # the bound in force; the observer holds the robot's own near misses against it
float64 deceleration    # m/s^2, and
float64 reaction_time   # seconds, that the shield reckons with; the observer looks as far ahead as they need
