<?xml version="1.0" encoding="UTF-8"?>
<!-- For the demo and the tests. Fast DDS sometimes misses a new process until its next announcement, 3 s later. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="quick_discovery" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <initialAnnouncements>
            <count>40</count>
            <period><sec>0</sec><nanosec>50000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
