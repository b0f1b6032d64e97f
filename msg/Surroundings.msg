# What the observer makes of a site, for display. It is sent only while something subscribes. Places are in the map frame.
builtin_interfaces/Time stamp
string model            # the observer's fingerprint of it
float64[] path          # x and y of points along the way ahead, from the robot on
float64[] tracks        # x, y and the velocity along each, for each of the people
string site             # the name of the one whose map is in force, if any
float64[] footprint     # x and y of each corner of the outline in force, in the robot's frame
int64[] segments        # those that have lately been looked at
uint8[] quiet           # for each, the looks that found nobody
uint8[] busy            # and those that found somebody
