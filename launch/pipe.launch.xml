<launch>
  <arg name="scan" default="scan" description="A LaserScan topic across the pipe, or a PointCloud2"/>
  <arg name="pose" default="odom" description="An Odometry topic, for distances in meters"/>
  <arg name="imu" default="imu" description="An Imu topic, for true clock positions"/>
  <arg name="bag" default="" description="A recording to play in place of the sensor"/>
  <arg name="teach" default="" description="A labeled recording to play and teach first"/>
  <arg name="bag_topic" default="" description="The topic to read, if the bag has several"/>
  <arg name="speed" default="1.0" description="Of recordings, in times real time; 0 is as fast as possible"/>
  <arg name="loop" default="false" description="Play the bag again and again"/>
  <arg name="rviz" default="false" description="Show it all in rviz"/>
  <arg name="web" default="" description="true serves the page for teaching from a browser"/>
  <arg name="web_address" default="" description="Where the page listens; by default 127.0.0.1, and 0.0.0.0 for a phone"/>
  <arg name="web_port" default="" description="The page's port; by default 8761"/>
  <arg name="web_url" default="" description="The page's address behind a proxy"/>
  <arg name="model_file" default="" description="Where lessons are kept; by default under ROS_HOME, or temporary with a recording"/>
  <arg name="params" default="$(find-pkg-share oisvm_place)/config/pipe.yaml" description="A parameter file"/>
  <arg name="namespace" default="" description="Put before every relative name"/>

  <!-- Each side starts with a letter, because launch does not read '' as empty text. -->
  <let name="replay" value="$(not-equals 'x$(var bag)$(var teach)' x)"/>

  <node pkg="oisvm_place" exec="pipe_node" namespace="$(var namespace)" output="screen" on_exit="shutdown">
    <param from="$(var params)"/>
    <param name="launch.model_file" value="$(var model_file)" type="str"/>
    <param name="launch.web" value="$(var web)" type="str"/>
    <param name="launch.web_address" value="$(var web_address)" type="str"/>
    <param name="launch.web_port" value="$(var web_port)" type="str"/>
    <param name="launch.web_url" value="$(var web_url)" type="str"/>
    <param name="temporary" value="$(var replay)"/>
    <remap from="scan" to="$(var scan)"/>
    <remap from="pose" to="$(var pose)"/>
    <remap from="imu" to="$(var imu)"/>
  </node>

  <node pkg="oisvm_place" exec="player" name="pipe_player" namespace="$(var namespace)" output="screen" if="$(var replay)">
    <param name="subject" value="pipe"/>
    <param name="bag" value="$(var bag)" type="str"/>
    <param name="teach" value="$(var teach)" type="str"/>
    <param name="topic" value="$(var bag_topic)" type="str"/>
    <param name="speed" value="$(var speed)"/>
    <param name="loop" value="$(var loop)"/>
    <remap from="scan" to="$(var scan)"/>
    <remap from="pose" to="$(var pose)"/>
    <remap from="imu" to="$(var imu)"/>
  </node>

  <node pkg="rviz2" exec="rviz2" name="pipe_rviz" namespace="$(var namespace)" if="$(var rviz)"
        args="-d $(find-pkg-share oisvm_place)/config/pipe.rviz"/>
</launch>
