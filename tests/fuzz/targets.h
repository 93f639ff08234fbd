#pragma once

// One target for each reader of files. scripts/fuzz runs them under libFuzzer.

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/config.h>

namespace cornu::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// It may throw a cornu::Error. Anything else is a fault.
  void (*read)(std::string_view input);
  Inputs (*seeds)();
  /// For libFuzzer's dictionary.
  Inputs (*words)();
  /// A change that keeps to the input's form. Null where any change of bytes will do.
  std::string (*mutate)(std::string_view input, std::mt19937& random);
};

const std::vector<Target>& targets();

/// Sets this process up: one thread, no log, and limits that keep each input quick.
void prepare();
/// False if the reader refuses `input`.
bool accepts(const Target& target, std::string_view input);

// seeds.cpp
Inputs npy_seeds();
Inputs csv_seeds();
Inputs vectors_seeds();
Inputs config_seeds();
Inputs archive_seeds();
Inputs hdf5_seeds();
/// The keys and strings in `config_seeds`.
Inputs config_words();

// mutations.cpp
/// Overwrites a few bytes, or a number among them.
std::string mutate_bytes(std::string_view input, std::mt19937& random);
/// Replaces, repeats or removes values of the JSON.
std::string mutate_config(std::string_view input, std::mt19937& random);
/// Changes a member, and gives it the right checksum.
std::string mutate_archive(std::string_view input, std::mt19937& random);

}  // namespace cornu::fuzz
