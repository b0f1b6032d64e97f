"""For `pip install` of the library and command line. colcon builds from CMakeLists.txt."""

from setuptools import setup

setup()
