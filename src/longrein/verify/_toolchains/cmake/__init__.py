"""C and C++ projects that CMake builds and CTest tests."""
