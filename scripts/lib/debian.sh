# shellcheck shell=bash disable=SC2154
# A clean Debian 12 in a folder. Source it after common.sh. It needs root.

# make_debian FOLDER: the least that has apt. It finds the network as this machine does.
make_debian() {
  "$root/scripts/setup" bootstrap
  debootstrap --variant=minbase bookworm "$1" >&2
  cp --dereference /etc/hosts /etc/resolv.conf "$1/etc"
}

# in_debian FOLDER SCRIPT: runs SCRIPT in root's home there, and stops at its first failure. The
# mounts and the processes have namespaces of their own, so none outlasts it. cornu and Open MPI
# learn of the processors and their quota from /sys.
in_debian() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child \
    sh -c 'mount -t proc proc "$1/proc" && mount --rbind /sys "$1/sys" && exec chroot "$@"' sh "$1" \
    env -i -C /root HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive \
    ${http_proxy:+"http_proxy=$http_proxy"} CMAKE_BUILD_PARALLEL_LEVEL="$(job_count)" bash -ec "$2" </dev/null
}
