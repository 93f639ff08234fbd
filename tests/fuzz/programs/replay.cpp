// Stands in for libFuzzer in an ordinary build: cornu-fuzz --target=NAME FILE... reads each file.

#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <string>

#include <cornu/tests/fuzz/programs/fuzzer.h>

std::size_t LLVMFuzzerMutate(std::uint8_t* /*data*/, std::size_t size, std::size_t /*max_size*/) {
  return size;
}

int main(int argc, char** argv) {
  LLVMFuzzerInitialize(&argc, &argv);
  for (const std::string path : std::span(argv + 1, argc - 1)) {
    if (path.starts_with('-')) continue;
    std::ifstream file(path, std::ios::binary);
    if (!file) {
      std::cerr << "Cannot read " << path << ".\n";
      return 1;
    }
    const std::string input(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
    std::cout << "Survived " << path << '\n';
  }
}
