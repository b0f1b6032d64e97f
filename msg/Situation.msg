# What is round the robot on a site, as of a scan. Metres and seconds, in the map frame. Tables lie row by row.
float64[] way           # x, y and direction of 32 points, evenly spread from the robot on
float64 reach           # the length of that way
float64[] people        # x, y, vx, vy, radius, and 1 for a walker or else 0. A vehicle takes several rows
float64[] corners       # x and y where somebody could stand just out of view, and the probability that they do
float64[] room          # for each level, how far the robot can go on at it before it must brake for a thing
float64 speed           # as measured
int16 level             # that the robot is driven at, or is braking to
float64 late            # by which an order to brake would come later than 0.1 s after the scan
float64 deceleration
float64 reaction_time
float64[] outline       # x and y of each corner in the robot's frame, or none if it is round
float64 margin          # round that outline
float64 slip            # radians from where the robot faces to where it goes
float64[3] swing        # in a turn too tight for the way: forward, sideways and turn for each metre of the fastest corner
float64[] suspects      # x and y of what stands and may be somebody; only a site's own limits heed them
