// libFuzzer's entry points. It leaves flags with two dashes to us:
//   --target=NAME        the reader to fuzz
//   --write-seeds=FOLDER writes FOLDER/NAME/ and FOLDER/NAME.dict for each target, and ends

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>

#include <cornu/framework/internal/message.h>
#include <cornu/tests/fuzz/programs/fuzzer.h>
#include <cornu/tests/fuzz/targets.h>

namespace {

using cornu::fuzz::Target;

const Target* chosen = nullptr;

void write_seeds(const Target& target, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder / target.name);
  int count = 0;
  for (const std::string& seed : target.seeds())
    std::ofstream(folder / target.name / ("seed-" + std::to_string(count++)), std::ios::binary)
        << seed;
  std::ofstream dictionary(folder / (std::string(target.name) + ".dict"));
  for (const std::string& word : target.words()) {
    dictionary << '"';
    for (const unsigned char byte : word) dictionary << cornu::internal::text("\\x{:02x}", byte);
    dictionary << "\"\n";
  }
}

}  // namespace

int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  constexpr std::string_view kWrite = "--write-seeds=";
  cornu::fuzz::prepare();
  for (const std::string_view flag : std::span(*argv, *argc)) {
    for (const Target& target : cornu::fuzz::targets()) {
      if (flag == "--target=" + std::string(target.name)) chosen = &target;
      if (flag.starts_with(kWrite)) write_seeds(target, flag.substr(kWrite.size()));
    }
    if (flag.starts_with(kWrite)) std::exit(0);
  }
  if (chosen == nullptr) {
    std::cerr << "Give --target= one of:";
    for (const Target& target : cornu::fuzz::targets()) std::cerr << ' ' << target.name;
    std::cerr << '\n';
    std::exit(2);
  }
  chosen->seeds();  // They register what they need.
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cornu::fuzz::accepts(*chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  std::mt19937 random(seed);
  if (chosen->mutate != nullptr && random() % 5 != 0) {
    const std::string input = chosen->mutate({reinterpret_cast<const char*>(data), size}, random);
    if (input.size() <= max_size) return std::copy(input.begin(), input.end(), data) - data;
  }
  return LLVMFuzzerMutate(data, size, max_size);
}
