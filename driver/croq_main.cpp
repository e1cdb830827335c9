#include <unistd.h>

#include <iostream>

#include "driver/cli.h"

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + (argc > 0 ? 1 : 0), argv + argc);
  if (argc > 0 && std::string_view(argv[0]).ends_with("croq-verify")) {
    words.insert(words.begin(), "verify");
  }
  croq::driver::Console console{std::cin,
                                std::cout,
                                std::cerr,
                                ::isatty(STDIN_FILENO) != 0,
                                ::isatty(STDOUT_FILENO) != 0,
                                ::isatty(STDERR_FILENO) != 0};
  return croq::driver::run_cli(words, console);
}
