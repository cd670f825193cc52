cmake_minimum_required(VERSION 3.18)
project(cdclake VERSION 0.4.0 LANGUAGES C)
include(GNUInstallDirs)

set(CDCLAKE_MYSQL_PREFIX "" CACHE PATH
    "Prefix of the MySQL client library to use; empty takes the system's")
option(CDCLAKE_WERROR "Treat warnings as errors" OFF)
option(CDCLAKE_TESTS "Build the tests (needs cmocka)" OFF)
set(CDCLAKE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 CDCLAKE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(CDCLAKE_WERROR)
  add_compile_options(-Werror)
endif()
if(CDCLAKE_SANITIZE)
  add_compile_options(-fsanitize=${CDCLAKE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CDCLAKE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
                  jansson yaml-0.1 libpcre2-8 sqlite3 libzstd liblz4 zlib libxxhash
                  libbrotlidec libbrotlienc libcurl)
# These two ship no usable pkg-config file on Debian.
find_library(AVRO_LIBRARY avro REQUIRED)
find_library(SNAPPY_LIBRARY snappy REQUIRED)

add_library(mysql_client INTERFACE)
if(CDCLAKE_MYSQL_PREFIX)
  find_path(MYSQL_INCLUDE_DIR mysql.h PATHS ${CDCLAKE_MYSQL_PREFIX}/include
            PATH_SUFFIXES mysql mariadb NO_DEFAULT_PATH REQUIRED)
  find_library(MYSQL_LIBRARY NAMES mysqlclient mariadb PATHS ${CDCLAKE_MYSQL_PREFIX}/lib
               PATH_SUFFIXES mariadb NO_DEFAULT_PATH REQUIRED)
  target_include_directories(mysql_client SYSTEM INTERFACE ${MYSQL_INCLUDE_DIR})
  target_link_libraries(mysql_client INTERFACE ${MYSQL_LIBRARY})
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # The installed programs must find it too.
else()
  pkg_search_module(MYSQL REQUIRED IMPORTED_TARGET libmariadb mysqlclient)
  target_link_libraries(mysql_client INTERFACE PkgConfig::MYSQL)
endif()

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
# Only the program that needs it is linked with ncurses.
file(GLOB_RECURSE TUI_SOURCES CONFIGURE_DEPENDS src/tui/*.c)
list(REMOVE_ITEM SOURCES ${TUI_SOURCES})
add_library(cdclake_core STATIC ${SOURCES})
target_include_directories(cdclake_core PUBLIC src)
target_link_libraries(cdclake_core PUBLIC PkgConfig::LIBS ${AVRO_LIBRARY} ${SNAPPY_LIBRARY}
                      mysql_client Threads::Threads m)

file(GLOB PROGRAMS CONFIGURE_DEPENDS tools/*.c)
foreach(source ${PROGRAMS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE cdclake_core)
  install(TARGETS ${name})
endforeach()

if(TUI_SOURCES)
  pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
  add_library(cdclake_tui STATIC ${TUI_SOURCES})
  target_link_libraries(cdclake_tui PUBLIC cdclake_core PkgConfig::NCURSES)
endif()
if(TARGET cdclake-top)
  target_link_libraries(cdclake-top PRIVATE cdclake_tui)
endif()

include(share/install.cmake)

if(CDCLAKE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
