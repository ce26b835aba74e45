# The program finds its library, and the library its modules, in lib/ beside bin/.
set(installed exastep exastep_program)
foreach(module IN ITEMS cuda nccl nvshmem plot report tiff hdf5)
  if(TARGET exastep_${module})
    list(APPEND installed exastep_${module})
  endif()
endforeach()
set_target_properties(${installed} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
list(REMOVE_ITEM installed exastep)
install(TARGETS ${installed} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS exastep EXPORT exastep LIBRARY DESTINATION lib)
install(DIRECTORY include/exastep DESTINATION include)

include(CMakePackageConfigHelpers)
install(EXPORT exastep NAMESPACE exastep:: FILE exastepTargets.cmake DESTINATION lib/cmake/exastep)
configure_file(cmake/exastepConfig.cmake.in exastepConfig.cmake @ONLY)
write_basic_package_version_file(exastepConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/exastepConfig.cmake" "${PROJECT_BINARY_DIR}/exastepConfigVersion.cmake"
  DESTINATION lib/cmake/exastep)

# A wheel can hold no links.
if(SKBUILD)
  return()
endif()

# Not in bin/, where they would hide the real OSU and nccl-tests.
install(CODE [[
  set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  execute_process(COMMAND "${prefix}/bin/exastep" bench --make-links "${prefix}/libexec/exastep" COMMAND_ERROR_IS_FATAL ANY)
]])
