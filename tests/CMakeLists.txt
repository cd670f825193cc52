pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Code that several test programs share.
file(GLOB SUPPORT_SOURCES CONFIGURE_DEPENDS unit/support/*.c)
add_library(test_support STATIC ${SUPPORT_SOURCES})
target_include_directories(test_support PUBLIC unit)
target_compile_definitions(test_support PUBLIC CDCLAKE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC cdclake_core PkgConfig::CMOCKA)

# unit/FOLDER/NAME_test.c becomes the test FOLDER_NAME_test.
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*/*_test.c)
foreach(source ${UNIT_TESTS})
  string(REGEX REPLACE "^(.*)/(.*)\\.c$" "\\1_\\2" name ${source})
  add_executable(${name} unit/${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(source MATCHES "^tui/")
    target_link_libraries(${name} PRIVATE cdclake_tui)
  endif()
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Programs that the end-to-end tests and the benchmark drive.
file(GLOB DRIVERS CONFIGURE_DEPENDS e2e/drivers/*.c bench/*.c)
foreach(source ${DRIVERS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

# A library that the fault tests preload. It comes before a sanitizer's own, so it can have none.
add_library(fault_shim MODULE e2e/harness/fault_shim.c)
target_compile_options(fault_shim PRIVATE -fno-sanitize=all)
target_link_options(fault_shim PRIVATE -fno-sanitize=all)
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS})
