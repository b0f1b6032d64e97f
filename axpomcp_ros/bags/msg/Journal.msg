# A few seconds of one robot's driving on a site. With NearMiss, it is all that `report` and `calibrate` need.
# Metres and seconds, in the map frame. Tables lie row by row, and their times count from the stamp.
uint8 FORMAT=1

uint8 format            # it stays the first field, and goes up with any change of the others
float64 stamp           # at which it begins
string robot
string site             # the name of the one whose map is in force, if any
string walls            # the fingerprint of that site's map
uint64 run              # new at each start of the observer
uint32 number           # counts the messages of a run, so that one which is recorded twice counts once
float32 seconds
float32 metres
float32 forecast        # of the near misses in those metres
uint16 near_misses      # that were sent meanwhile

# The verdicts, twice a second and whenever the blame changes: time, x, y, the seconds lost since the row before, what
# for, the planner's level, and the level in force. What for is an index into: people, corners, obstacles, limits,
# starts, faults.
float64[] verdicts
string causes           # of each of those, with spaces between them
float64[] people        # once a second: time, x and y of each

float32[] look_times
uint16[] look_sizes     # for each look, how many of the following are its own
int64[] segments
uint8[] busy

# Where the planner asked for what the rules forbid: for how long, and the moment that was farthest outside them.
float32 overruled
float64[] unexpected    # time, x, y, and by how much; or nothing
string rule
