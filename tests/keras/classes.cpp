// Prints the registry, a class to a line: its family, and its name.

#include <cstdio>

#include <cornu/framework/internal/registry.h>

int main(int count, char** families) {
  for (int i = 1; i < count; ++i) {
    for (const std::string& name : cornu::internal::known_names({families[i], {}}, true))
      std::printf("%s %s\n", families[i], name.c_str());
  }
}
