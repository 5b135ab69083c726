# libcalve.so and libcalve.a, both from the objects of calve_core. Neither has a global name but those of calve.h.

# Raised by any change that an already compiled program could not follow. tests/abi.txt holds the present one.
set(CALVE_ABI 0)

set(whole_core -Wl,--whole-archive $<TARGET_FILE:calve_core> -Wl,--no-whole-archive)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: calve_*; local: *; };\n")
file(CONFIGURE OUTPUT shared.c CONTENT "#include \"calve.h\"\n")
add_library(calve_shared SHARED ${PROJECT_BINARY_DIR}/shared.c)
target_link_libraries(calve_shared PRIVATE ${whole_core} calve_core)
# It is never unloaded, since jansson, fork and threads' destructors keep pointers into it.
target_link_options(calve_shared PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(calve_shared PROPERTIES OUTPUT_NAME calve SOVERSION ${CALVE_ABI} VERSION ${PROJECT_VERSION})
# The Python package reads the header beside the library. It is copied with each link, so that the two always agree.
add_custom_command(TARGET calve_shared POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/include/calve.h ${PROJECT_BINARY_DIR})

if(NOT CALVE_SANITIZE)
  # One object, in which every other name has become local.
  add_custom_command(OUTPUT libcalve.a DEPENDS calve_core VERBATIM
                     COMMAND ${CMAKE_LINKER} -r --force-group-allocation --whole-archive $<TARGET_FILE:calve_core> -o calve.o
                     COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=calve_* calve.o
                     COMMAND ${CMAKE_COMMAND} -E rm -f libcalve.a
                     COMMAND ${CMAKE_AR} rcs libcalve.a calve.o)
  add_custom_target(calve_static ALL DEPENDS libcalve.a)
endif()
