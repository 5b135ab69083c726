cmake_minimum_required(VERSION 3.20)
project(calve VERSION 0.1.0 LANGUAGES C CXX)

set(CALVE_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(CALVE_TESTS "Build the unit tests" OFF)
option(CALVE_FUZZ "Build the fuzzers (needs Clang)" OFF)
option(CALVE_WERROR "Treat warnings as errors" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O3 -g1")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction is off so that every instruction set computes the same floating-point results.
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wvla $<$<BOOL:${CALVE_WERROR}>:-Werror>
                    -ffp-contract=off -fno-math-errno -fno-strict-aliasing
                    "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wstrict-prototypes>")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES x86)
  add_compile_options(-fsigned-char) # as it is on x86, where the tests run
endif()
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>) # or libcalve.a could not hide such names
add_compile_definitions(_GNU_SOURCE CALVE_VERSION="${PROJECT_VERSION}")
if(CALVE_SANITIZE)
  add_compile_options(-fsanitize=${CALVE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g)
  add_link_options(-fsanitize=${CALVE_SANITIZE})
endif()
if(CALVE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(BZip2 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
                  libzstd>=1.5.4 liblz4 liblzma libbrotlidec libisal libdeflate libxxhash jansson sqlite3 libpcre2-8 libmd expat)

# DuckDB is loaded at run time, never linked: the system's if it is 1.5 or later, else one placed beside the programs.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES duckdb)
check_symbol_exists(duckdb_unsafe_vector_assign_string_element_len duckdb.h HAVE_SYSTEM_DUCKDB)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT HAVE_SYSTEM_DUCKDB)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/fetch-duckdb)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-duckdb OUTPUT_VARIABLE duckdb_folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(CREATE_LINK ${duckdb_folder}/libduckdb.so ${PROJECT_BINARY_DIR}/libduckdb.so COPY_ON_ERROR)
  configure_file(${duckdb_folder}/duckdb.h ${PROJECT_BINARY_DIR}/duckdb/duckdb.h COPYONLY)
  file(GLOB duckdb_users CONFIGURE_DEPENDS src/query/duck/*.c)
  set_source_files_properties(${duckdb_users} PROPERTIES COMPILE_OPTIONS "-isystem;${PROJECT_BINARY_DIR}/duckdb")
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/")
add_library(calve_core STATIC ${library_sources})
if(CALVE_SANITIZE MATCHES undefined)
  # Loops to `items + count` add zero to NULL when a list is empty. Compilers allow that, but the check
  # for pointer overflow reports it. The parsers, whose offsets come from files, keep the check.
  target_compile_options(calve_core PRIVATE -fno-sanitize=pointer-overflow)
  file(GLOB_RECURSE parser_sources src/format/*.c src/sql/*.c)
  set_source_files_properties(${parser_sources} PROPERTIES COMPILE_OPTIONS -fsanitize=pointer-overflow)
endif()
target_include_directories(calve_core PUBLIC include src)
target_link_libraries(calve_core PUBLIC PkgConfig::LIBS BZip2::BZip2 Threads::Threads m resolv ${CMAKE_DL_LIBS})

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
if(command_sources)
  add_executable(calve ${command_sources})
  target_link_libraries(calve PRIVATE calve_core)
  if(NOT CALVE_SANITIZE) # loading all of the C++ library, for two functions, is a seventh of a small load
    target_link_options(calve PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endif()

include(cmake/libraries.cmake)
if(NOT CALVE_SANITIZE)
  include(cmake/install.cmake)
endif()

if(CALVE_TESTS)
  enable_testing()
  pkg_check_modules(TEST_LIBS REQUIRED IMPORTED_TARGET cmocka snappy)
  file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE calve_core PkgConfig::TEST_LIBS)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()

if(CALVE_FUZZ)
  pkg_check_modules(FUZZ_LIBS REQUIRED IMPORTED_TARGET snappy)
  file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
  foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE calve_core PkgConfig::FUZZ_LIBS)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
