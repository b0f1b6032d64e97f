cmake_minimum_required(VERSION 3.20)
project(axpomcp_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
# These two lie beside the code that reads them from bags, since that must work with no ROS.
foreach(name Journal NearMiss)
  list(APPEND interfaces ${PROJECT_SOURCE_DIR}/axpomcp_ros/bags:msg/${name}.msg)
endforeach()
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces)

# rosidl has made a Python package of this name, with its own __init__.py, and
# ament_python_install_package would clash with it. So the code is installed into that package.
ament_get_python_install_dir(python_dir)
set(package_dir ${python_dir}/${PROJECT_NAME})
install(FILES axpomcp_ros/api.py axpomcp_ros/py.typed DESTINATION ${package_dir})
foreach(folder files models rules shield traces planning nav2 site perception driving calibration bags simulation synthesis studies cli nodes)
  install(DIRECTORY axpomcp_ros/${folder} DESTINATION ${package_dir} PATTERN __pycache__ EXCLUDE)
endforeach()

# The programs keep to the venv that is active now, so that a terminal which has only sourced the workspace will do.
if(DEFINED ENV{VIRTUAL_ENV})
  set(python "$ENV{VIRTUAL_ENV}/bin/python3")
else()
  set(python python3)
endif()

function(install_launcher name module destination)
  configure_file(resource/launcher.py.in launchers/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/launchers/${name} DESTINATION ${destination})
endfunction()

foreach(node planner synthesis shield watchdog simulator observer markers doctor launch_facts)
  install_launcher(${node} nodes.${node} lib/${PROJECT_NAME})
endforeach()
install_launcher(axpomcp cli.app bin)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
