# shellcheck shell=bash disable=SC2034,SC2154
# Where the conformance cases are, if anywhere. Source it after common.sh.

# The suites that pass whole.
suites=(core recurrent training breadth legacy real)

cases=$(realpath -m -- "${CORNU_CASES:-$root/../shared/cases}")
[[ -d $cases || -z ${CORNU_CASES:-} ]] || die "CORNU_CASES names $cases, which is not a folder"
