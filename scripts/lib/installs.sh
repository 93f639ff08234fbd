# shellcheck shell=bash disable=SC2154
# Installing cornu, and using the result as a user would. Source it after common.sh.

# The folder of the libraries under the prefix $1.
libdir_of() { dirname "$(find "$1" -type d -name pkgconfig)"; }

# install_and_move BUILD PREFIX: the tree is installed elsewhere, so it must be relocatable.
install_and_move() {
  cmake --install "$1" --prefix "$2.before" >/dev/null
  mv "$2.before" "$2"
  local file
  while read -r file; do
    if { readelf --dynamic "$file" 2>/dev/null || cat "$file"; } | grep -aF -e "$root/" -e "$2.before"; then
      die "$file names the checkout, or where it was installed"
    fi
  done < <(find "$2" -type f -not -name '*.h' -not -name '*.a')
}

# run_trainer PREFIX FOLDER: runs FOLDER/train, and the installed command on what that saves.
run_trainer() (
  local libdir
  libdir=$(libdir_of "$1")
  cd "$2" || exit
  ./train >devices.txt
  "$1/bin/cornu" summary trained.keras >/dev/null
  "$1/bin/cornu" devices >>devices.txt
  if [[ -f $libdir/libcornu_cuda.so ]] && grep 'plug-in' devices.txt; then
    die "the installed CUDA plug-in is not found"
  fi
  # With no mpirun, this is a job of one rank.
  if [[ -f $libdir/libcornu_mpi.so ]]; then
    OMPI_MCA_ess_singleton_isolated=1 "$1/bin/cornu" fit trained.keras --distributed --input x.npy --target y.npy \
      --epochs 1 --save again.keras
  fi
)

# train_by_cmake PREFIX [TARGET...]: those targets of tests/install are built too.
train_by_cmake() {
  local user=$1-by-cmake
  cp -r "$root/tests/install" "$user"
  cmake -S "$user" -B "$user/build" -G Ninja -DCMAKE_PREFIX_PATH="$1" >/dev/null
  grep -qF "cornu_DIR:PATH=$1/" "$user/build/CMakeCache.txt" || die "find_package found another cornu"
  build_in "$user/build" train "${@:2}"
  run_trainer "$1" "$user/build"
}

# train_by_pkg_config PREFIX
train_by_pkg_config() {
  local user=$1-by-pkg-config libdir flags
  libdir=$(libdir_of "$1")
  read -ra flags < <(PKG_CONFIG_LIBDIR=$libdir/pkgconfig env pkg-config --cflags --libs cornu)
  if [[ -f $libdir/libcornu.so ]]; then flags+=("-Wl,-rpath,$libdir"); fi
  mkdir "$user"
  "${CXX:-g++}" -std=c++20 "$root/tests/install/train.cpp" "${flags[@]}" -o "$user/train"
  run_trainer "$1" "$user"
}

# Leaves the Debian packages in build-deb/. They use the system's oneDNN, which apt can supply.
make_packages() {
  configure_variant deb -DCMAKE_INSTALL_PREFIX=/usr -DDNNL_ROOT=/usr -DCORNU_BUILD_TESTS=OFF
  build_in "$build-deb" cornu_installable
  rm -f "$build"-deb/*.deb
  (cd "$build-deb" && cpack >&2)
}
