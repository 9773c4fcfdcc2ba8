<launch>
  <arg name="rviz" default="true" description="Show both in rviz"/>
  <arg name="web" default="" description="true serves the page for teaching from a browser"/>
  <arg name="web_address" default="" description="Where the page listens; by default 127.0.0.1, and 0.0.0.0 for a phone"/>
  <arg name="speed" default="2.0" description="In times real time; 0 is as fast as possible"/>
  <arg name="loop" default="true" description="Play the test drives again and again"/>

  <group>
    <include file="$(find-pkg-share oisvm_place)/launch/place.launch.xml">
      <arg name="teach" value="$(find-pkg-share oisvm_place)/rosbags/rooms_teach"/>
      <arg name="bag" value="$(find-pkg-share oisvm_place)/rosbags/rooms_test"/>
    </include>
  </group>

  <group>
    <include file="$(find-pkg-share oisvm_place)/launch/pipe.launch.xml">
      <arg name="teach" value="$(find-pkg-share oisvm_place)/rosbags/pipe_teach"/>
      <arg name="bag" value="$(find-pkg-share oisvm_place)/rosbags/pipe_test"/>
    </include>
  </group>
</launch>
