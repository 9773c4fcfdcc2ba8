<launch>
  <arg name="rviz" default="true" description="Show both in rviz"/>
  <arg name="speed" default="2.0" description="In times real time; 0 is as fast as possible"/>
  <arg name="loop" default="true" description="Play the test drives again and again"/>

  <let name="share" value="$(find-pkg-share oisvm_place)"/>

  <group>
    <include file="$(var share)/launch/place.launch.xml">
      <arg name="teach" value="$(var share)/rosbags/rooms_teach"/>
      <arg name="bag" value="$(var share)/rosbags/rooms_test"/>
    </include>
  </group>

  <group>
    <include file="$(var share)/launch/pipe.launch.xml">
      <arg name="teach" value="$(var share)/rosbags/pipe_teach"/>
      <arg name="bag" value="$(var share)/rosbags/pipe_test"/>
    </include>
  </group>
</launch>
