# The program and the public library find the private one, and that finds the modules, in lib/ beside bin/.
set(installed exastep_main exastep_core ${modules})
set(with_rpath exastep ${installed})
list(REMOVE_ITEM with_rpath exastep_inject)
set_target_properties(${with_rpath} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${installed} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS exastep EXPORT exastep LIBRARY DESTINATION lib NAMELINK_SKIP)
install(DIRECTORY tools/profile/lesson/steps/ DESTINATION share/exastep/lesson)
install(DIRECTORY include/exastep DESTINATION include)
# As source, since each compiler has its own format for modules.
install(FILES bindings/fortran/exastep.f90 DESTINATION include/exastep)

include(CMakePackageConfigHelpers)
install(EXPORT exastep NAMESPACE exastep:: FILE exastepTargets.cmake DESTINATION lib/cmake/exastep)
configure_file(cmake/exastepConfig.cmake.in exastepConfig.cmake @ONLY)
write_basic_package_version_file(exastepConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/exastepConfig.cmake" "${PROJECT_BINARY_DIR}/exastepConfigVersion.cmake"
  DESTINATION lib/cmake/exastep)

# A wheel can hold no links, so there a linker script leads from -lexastep to the library.
if(SKBUILD)
  file(GENERATE OUTPUT wheel/libexastep.so CONTENT "INPUT($<TARGET_SONAME_FILE_NAME:exastep>)\n")
  install(FILES "${PROJECT_BINARY_DIR}/wheel/libexastep.so" DESTINATION lib)
  return()
endif()
install(TARGETS exastep LIBRARY DESTINATION lib NAMELINK_ONLY)

# Not in bin/, where they would hide the real OSU and nccl-tests.
install(CODE [[
  set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  execute_process(COMMAND "${prefix}/bin/exastep" bench --make-links "${prefix}/libexec/exastep" COMMAND_ERROR_IS_FATAL ANY)
]])
