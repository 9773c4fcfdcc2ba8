<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS, for one machine: nothing is sent beyond 127.0.0.1, and large frames fit in shared
     memory. Set FASTDDS_DEFAULT_PROFILES_FILE (FASTRTPS_… on Jazzy) to this file, and
     ROS_AUTOMATIC_DISCOVERY_RANGE to SYSTEM_DEFAULT. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>loopback</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>large_frames</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="one_machine" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>loopback</transport_id>
        <transport_id>large_frames</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <!-- Nodes that start together can miss the five default ones, and then wait 3 s. -->
        <discovery_config>
          <initialAnnouncements><count>20</count></initialAnnouncements>
        </discovery_config>
        <metatrafficUnicastLocatorList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></metatrafficUnicastLocatorList>
        <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
