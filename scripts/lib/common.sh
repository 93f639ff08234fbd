# shellcheck shell=bash disable=SC2034
# What the scripts share. Source it; it changes no directory.

set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)
build=$root/build
cache=${XDG_CACHE_HOME:-${HOME:-$root/.deps}/.cache}/cornu

say() { printf '==> %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^$/{/^#/s/^# \{0,1\}//p}' "$0"; }

# Call it with an option that the script has no use for.
help_or_refuse() {
  if [[ $1 == -h || $1 == --help ]]; then
    usage
    exit 0
  fi
  printf '%s: unknown argument "%s"\n\n' "${0##*/}" "$1" >&2
  usage >&2
  exit 2
}

# One job a core, but no more than fit in memory at 1.5 GiB each.
job_count() {
  if [[ ${CMAKE_BUILD_PARALLEL_LEVEL:-} =~ ^[1-9][0-9]*$ ]]; then
    echo "$CMAKE_BUILD_PARALLEL_LEVEL"
    return
  fi
  local jobs fit file limit
  jobs=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
  local limits=("$(awk '/^MemAvailable:/ { printf "%.0f", $2 * 1024 }' /proc/meminfo)")
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    if [[ -r $file ]]; then limits+=("$(<"$file")"); fi
  done
  for limit in "${limits[@]}"; do
    [[ $limit =~ ^[0-9]+$ ]] || continue
    fit=$((limit / (1536 * 1024 * 1024)))
    if ((fit < jobs)); then jobs=$fit; fi
  done
  echo $((jobs > 0 ? jobs : 1))
}

timed() {
  local start=$SECONDS
  "$@"
  say "$* took $((SECONDS - start)) s"
}

# Copies the checkout into the folder $1, without git's files or anything built or fetched.
copy_checkout() {
  mkdir -p "$1"
  tar -C "$root" --anchored --exclude={./.git,./.deps,./build,'./build-*'} -cf - . | tar -C "$1" -xf -
}

# The option for warnings that build/ has. Another build that has it too shares its objects in ccache.
strictness() {
  local strict
  strict=$(sed -n 's/^CORNU_WARNINGS_AS_ERRORS:BOOL=//p' "$build/CMakeCache.txt" 2>/dev/null || true)
  echo "-DCORNU_WARNINGS_AS_ERRORS=${CORNU_WARNINGS_AS_ERRORS:-${strict:-OFF}}"
}

# configure_variant NAME OPTION...: configures build-NAME. It lies as deep as build/, so ccache
# supplies every object that the options leave alone.
configure_variant() {
  cmake -S "$root" -B "$build-$1" -G Ninja --log-level=WARNING "$(strictness)" "${@:2}" >/dev/null
}

# build_in FOLDER [TARGET...]
build_in() {
  local folder=$1
  shift
  cmake --build "$folder" --parallel "$(job_count)" ${1:+--target} "$@" >&2
}

# test_in FOLDER [CTEST_OPTION...]
test_in() {
  ctest --test-dir "$1" --parallel "$(job_count)" --output-on-failure --progress --no-tests=error "${@:2}"
}

# A regular expression for just these names.
any_of() {
  local IFS='|'
  echo "^($*)\$"
}

# Configures build/ with the given CMake options. A new one starts without the tests, and an old
# one keeps its settings, so that one script never makes the next compile everything again.
configure() {
  local options=()
  if [[ ! -f $build/CMakeCache.txt ]]; then options+=(-G Ninja -DCORNU_BUILD_TESTS=OFF); fi
  if [[ -n ${CORNU_WARNINGS_AS_ERRORS:-} ]]; then
    options+=("-DCORNU_WARNINGS_AS_ERRORS=$CORNU_WARNINGS_AS_ERRORS")
  fi
  cmake -S "$root" -B "$build" --log-level=WARNING "${options[@]}" "$@" >/dev/null
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# Where set-up puts conda-forge's clang-tidy. It skips the system's headers, and so takes less than
# half the time of Debian's.
clang_tidy_version=22
clang_tidy_home=$cache/clang-tools-$clang_tidy_version

# Where set-up unpacks the libraries that the kernels need on Arm.
arm_root=$cache/arm64

# The virtual environment for scripts/requirements/$1.txt. Checkouts with the same pins share it.
venv_for() {
  local pins
  pins=$(sha256sum <"$root/scripts/requirements/$1.txt")
  echo "$cache/venvs/$1-${pins:0:12}"
}
