include(support/costs/costs.cmake)
set(suite_devices cpu)
set(suite_unsanitized "*NoSystemCall*")
