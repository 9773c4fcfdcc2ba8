cmake_minimum_required(VERSION 3.20)
project(oisvm_place)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(diagnostic_msgs REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES diagnostic_msgs geometry_msgs std_msgs)
if(CMAKE_UNITY_BUILD)
  # The sources of these two do not compile as one file.
  set_target_properties(${PROJECT_NAME}__rosidl_generator_c
    ${PROJECT_NAME}__rosidl_typesupport_introspection_cpp PROPERTIES UNITY_BUILD OFF)
endif()
# CMake refuses to export NumPy's include folder when it lies in this checkout, as it does in .venv.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${bindings})
  get_target_property(folders ${bindings} INTERFACE_INCLUDE_DIRECTORIES)
  list(FILTER folders EXCLUDE REGEX "numpy|NOTFOUND")
  set_target_properties(${bindings} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
endif()

# setup.py builds the library, as it does for pip. ament_python_install_package would clash with
# the generated messages, which are a Python package of the same name.
set(library "${PROJECT_BINARY_DIR}/library")
add_custom_target(library ALL
  COMMAND "${Python3_EXECUTABLE}" -W ignore setup.py --quiet
    egg_info --egg-base "${PROJECT_BINARY_DIR}"
    build --build-base "${PROJECT_BINARY_DIR}/setuptools" --build-lib "${library}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  VERBATIM)
ament_get_python_install_dir(python_dir)
# All but the generated messages is replaced, so that a module that has moved leaves no copy.
string(CONFIGURE [[
  file(GLOB old "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/@python_dir@/@PROJECT_NAME@/*")
  list(FILTER old EXCLUDE REGEX "/(msg|srv|[^/]*\\.so)$")
  if(old)
    file(REMOVE_RECURSE ${old})
  endif()
  file(INSTALL "@library@/@PROJECT_NAME@" DESTINATION "${CMAKE_INSTALL_PREFIX}/@python_dir@" MESSAGE_NEVER)
]] install_library @ONLY)

function(install_executable name destination module call)
  configure_file(resource/executable.in "executables/${name}" @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION "${destination}")
endfunction()

set(nodes "lib/${PROJECT_NAME}")
install_executable(camera_node ${nodes} nodes.common.process "main('rooms.camera', 'CameraNode')")
install_executable(learner_node ${nodes} nodes.common.process "main('rooms.learner', 'LearnerNode')")
install_executable(pipe_node ${nodes} nodes.common.process "main('pipes.node', 'PipeNode')")
install_executable(player ${nodes} nodes.common.process "main('common.player', 'Player')")
install_executable(teach ${nodes} nodes.common.process "main('common.console', 'Console')")
install_executable(oisvm-place bin cli.main "main()")

install(DIRECTORY config launch rosbags DESTINATION "share/${PROJECT_NAME}")

enable_testing()
add_test(NAME pytest
  COMMAND "${Python3_EXECUTABLE}" -P -m pytest "--junit-xml=${PROJECT_BINARY_DIR}/pytest.xml"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(pytest PROPERTIES TIMEOUT 1800 ENVIRONMENT PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
# From Lyrical on, ament_package() installs the messages' empty __init__.py, which ours must replace.
install(CODE "${install_library}")
