# Sent after each scan, while something subscribes.
builtin_interfaces/Time stamp   # of the scan
Person[] people
