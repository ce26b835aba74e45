# The program finds its library, and the library its modules, in lib/ beside bin/.
set(installed exastep exastep_program)
foreach(module IN ITEMS cuda nccl nvshmem report tiff hdf5)
  if(TARGET exastep_${module})
    list(APPEND installed exastep_${module})
  endif()
endforeach()
set_target_properties(${installed} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${installed} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY include/exastep DESTINATION include)

# Not in bin/, where they would hide the real OSU and nccl-tests.
install(CODE [[
  set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  execute_process(COMMAND "${prefix}/bin/exastep" bench --make-links "${prefix}/libexec/exastep" COMMAND_ERROR_IS_FATAL ANY)
]])
