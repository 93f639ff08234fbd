include(support/costs/costs.cmake)
set(suite_devices cpu)
# A sanitizer makes system calls of its own, and under one the pool has no racks.
set(suite_unsanitized "*NoSystemCall*:*TakesNoLock")
