find_package(CLI11 2.1 REQUIRED)

add_executable(cornu-cli commands.cpp files.cpp interrupt.cpp json.cpp main.cpp)
set_target_properties(cornu-cli PROPERTIES OUTPUT_NAME cornu)
target_link_libraries(cornu-cli PRIVATE cornu::cornu CLI11::CLI11 nlohmann_json::nlohmann_json)
# These run once, and optimising their two libraries takes several times as long as compiling them.
set_property(SOURCE json.cpp main.cpp PROPERTY COMPILE_OPTIONS -O0)
