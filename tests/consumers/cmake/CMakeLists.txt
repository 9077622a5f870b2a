cmake_minimum_required(VERSION 3.16)
project(consumer C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(METHODID REQUIRED IMPORTED_TARGET methodid)

add_executable(runtime ../runtime.c)
target_link_libraries(runtime PkgConfig::METHODID)
