# Where the robot is, and what lies ahead of it. A sensor of your own on a route needs only the first four fields.
int32 OFF_ROUTE=-1

builtin_interfaces/Time stamp   # of the newest evidence
uint64 run
int32 step                      # subsegment, counted from 0 along the route, or OFF_ROUTE; on a site, 0
float64 remaining               # metres left in this step; on a site, 0

# The trip: the next steps, which begin at the robot. On a site, the whole way ahead is one.
uint8 FREE=0
uint8 SHADED=1
uint8 BLIND=2
uint8 FAR=3
uint8 ASIDE=4
uint8 NEAR=5
uint8 CLOSE=6
uint8 OBSTACLE=7
uint8 UNSEEN=8

float64[] ends                  # metres from the robot
uint8[] sights                  # what the laser says about it now

float64[] features              # on a site, what the shield judges by, in the order of the model's feature_names
Situation situation             # on a site, what the planner searches from, and what limits are foreseen by
float64[] footprint             # x and y of each corner in the robot's frame, or none if it is round
string site                     # the name of the one whose map is in force, if any

string model                    # the observer's fingerprint of it; not checked if empty
string cause                    # if not empty, why the observer cannot vouch for any of this, in one word
string reason                   # and in a sentence
