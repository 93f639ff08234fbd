// Asks cuDNN one question. Each needs a process of its own, as some may crash or spoil the device.

#include <iostream>

#include "questions.h"
#include "rnn.h"

int main(int argc, char** argv) try {
  const std::string wanted = argc == 2 ? argv[1] : "";
  const std::vector<cornu::probe::Question> questions = cornu::probe::all_questions();
  for (const cornu::probe::Question& question : questions) {
    if (wanted == "--list") std::cout << question.name << '\t' << question.text << '\n';
    if (wanted != question.name) continue;
    // With no device, every refusal would pass for an answer.
    cornu::probe::handle();
    question.ask();
    std::cout << '\n';
    return 0;
  }
  if (wanted == "--list") return 0;
  std::cerr << "usage: cornu-probe --list | QUESTION\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "cornu-probe: no answer, as " << error.what() << '\n';
  return 1;
}
