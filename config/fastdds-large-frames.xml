<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS, for a best-effort camera driver. A frame is larger than the default shared-memory
     segment, so many are lost. The segment belongs to the publisher: set
     FASTDDS_DEFAULT_PROFILES_FILE (FASTRTPS_… on Jazzy) to it in the driver's environment. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>large_frames</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>network</transport_id>
        <transport_id>large_frames</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
