include(support/costs/costs.cmake)
