# What the shield holds the robot to, in words. It is latched, and sent whenever rules or limits are loaded.
string[] rules          # for each level, its rule; empty if it has none
string[] limits         # the site's own
string[] zones          # their names
uint8[] corners         # for each, how many it has
float64[] points        # x and y of each of those in turn, in the map frame
