# Somebody was inside the stopping field while the robot went faster than its slowest speed. It is sent 0.3 s later.
# Metres and seconds, in the map frame. Tables lie row by row, and their times count from the stamp.
uint8 FORMAT=1

uint8 format            # it stays the first field, and goes up with any change of the others
float64 stamp
string robot
string site             # the name of the one whose map is in force, if any
string walls            # the fingerprint of that site's map
uint64 run              # new at each start of the observer
uint32 number           # counts the near misses of a run
float64 x
float64 y
float32 speed
float32 gap             # from the robot's outline, or its centre if it is round, to the nearest of the person's returns
float32 seen_for        # seconds for which they had been known for a person
bool shadow             # the shield was not protecting

float64[] field         # x and y round the stopping field
float64[] person        # x and y of that return
float64[] returns       # x and y of what the sensors saw then

# The five seconds before.
float64[] track         # time, x, y, the cap, the planner's level, and the level in force
string causes           # of each of those, with spaces between them
float64[] people        # time, x and y of each
string[] speeds         # the name of each level
string[] rules          # its rule; empty if it has none
float32[] outside       # for each row of the track and each level, by how much its rule is not met; 0 if it is
