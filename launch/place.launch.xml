<launch>
  <arg name="image" default="camera/image_raw" description="An Image or CompressedImage topic; for several cameras, their topics with commas between"/>
  <arg name="pose" default="pose" description="An Odometry or PoseWithCovarianceStamped topic, such as amcl_pose"/>
  <arg name="map" default="map" description="An OccupancyGrid topic, whose walls shape the rooms"/>
  <arg name="cues" default="" description="Such as crfh,sift; by default the model's, or the best installed"/>
  <arg name="self_teach" default="" description="true lets a localized robot teach itself unknown views"/>
  <arg name="bag" default="" description="A recording to play in place of the sensor"/>
  <arg name="teach" default="" description="A labeled recording to play and teach first"/>
  <arg name="bag_topic" default="" description="The topic to read, if the bag has several"/>
  <arg name="speed" default="1.0" description="Of recordings, in times real time; 0 is as fast as possible"/>
  <arg name="loop" default="false" description="Play the bag again and again"/>
  <arg name="rviz" default="false" description="Show it all in rviz"/>
  <arg name="frame" default="map" description="The fixed frame of rviz"/>
  <arg name="web" default="" description="true serves the page for teaching from a browser"/>
  <arg name="web_address" default="" description="Where the page listens; by default 127.0.0.1, and 0.0.0.0 for a phone"/>
  <arg name="web_port" default="" description="The page's port; by default 8760"/>
  <arg name="web_url" default="" description="The page's address behind a proxy"/>
  <arg name="model_file" default="" description="Where lessons are kept; by default under ROS_HOME, or temporary with a recording"/>
  <arg name="params" default="$(find-pkg-share oisvm_place)/config/place.yaml" description="A parameter file"/>
  <arg name="namespace" default="" description="Put before every relative name"/>
  <arg name="camera" default="true" description="Start the camera node on this machine"/>
  <arg name="learner" default="true" description="Start the learner node on this machine"/>

  <!-- Each side starts with a letter, because launch does not read '' as empty text. -->
  <let name="replay" value="$(not-equals 'x$(var bag)$(var teach)' x)"/>
  <let name="first_image" value="$(eval &quot;'$(var image)'.partition(',')[0].strip()&quot;)"/>
  <let name="more_images" value="$(eval &quot;'$(var image)'.partition(',')[2]&quot;)"/>

  <node pkg="oisvm_place" exec="camera_node" namespace="$(var namespace)" output="screen" on_exit="shutdown" if="$(var camera)">
    <param from="$(var params)"/>
    <param name="launch.cues" value="$(var cues)" type="str"/>
    <param name="launch.more_images" value="$(var more_images)" type="str"/>
    <remap from="image" to="$(var first_image)"/>
  </node>

  <node pkg="oisvm_place" exec="learner_node" namespace="$(var namespace)" output="screen" on_exit="shutdown" if="$(var learner)">
    <param from="$(var params)"/>
    <param name="launch.cues" value="$(var cues)" type="str"/>
    <param name="launch.model_file" value="$(var model_file)" type="str"/>
    <param name="launch.self_teach" value="$(var self_teach)" type="str"/>
    <param name="launch.web" value="$(var web)" type="str"/>
    <param name="launch.web_address" value="$(var web_address)" type="str"/>
    <param name="launch.web_port" value="$(var web_port)" type="str"/>
    <param name="launch.web_url" value="$(var web_url)" type="str"/>
    <param name="temporary" value="$(var replay)"/>
    <remap from="pose" to="$(var pose)"/>
    <remap from="map" to="$(var map)"/>
  </node>

  <node pkg="oisvm_place" exec="player" namespace="$(var namespace)" output="screen" if="$(var replay)">
    <param name="subject" value="place"/>
    <param name="bag" value="$(var bag)" type="str"/>
    <param name="teach" value="$(var teach)" type="str"/>
    <param name="topic" value="$(var bag_topic)" type="str"/>
    <param name="speed" value="$(var speed)"/>
    <param name="loop" value="$(var loop)"/>
    <remap from="image" to="$(var first_image)"/>
    <remap from="pose" to="$(var pose)"/>
  </node>

  <node pkg="rviz2" exec="rviz2" name="place_rviz" namespace="$(var namespace)" if="$(var rviz)"
        args="-d $(find-pkg-share oisvm_place)/config/place.rviz -f $(var frame)"/>
</launch>
