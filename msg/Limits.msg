# The site's own limits that the shield holds, for display. It is latched, and sent whenever they are loaded.
string[] sentences
string[] zones          # their names
uint8[] corners         # for each, how many it has
float64[] points        # x and y of each of those in turn, in the map frame
