# The libraries for a build with a cluster's own compiler and MPI: see docs/clusters.md.
name: exastep-libraries
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake >=3.25
  - make
  - bison
  - cli11
  - eigen
  - fmt
  - libhwy
  - libpng
  - libsqlite
  - libtiff
  - expat
  - hdf5 * nompi*
  - nlohmann_json
  - tomlplusplus
  - zlib
  - cairo
  - libarchive
  - openssl
