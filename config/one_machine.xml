<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS profile for a graph that is confined to one machine. The demo and the tests use it. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="one_machine" is_default_profile="true">
    <rtps>
      <!-- UDP alone. A process that hangs or dies while it holds a lock in shared memory stalls its peers. -->
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
      <!-- Room for a whole point cloud. The system may allow less: see net.core.rmem_max. -->
      <listenSocketBufferSize>4194304</listenSocketBufferSize>
      <!-- Fast DDS sometimes misses a new process until its next announcement, 3 s later. -->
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
