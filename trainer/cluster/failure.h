#pragma once

#include <string>

namespace trainer {

// How a job that failed is to end.
struct Failure {
  int status;
  std::string message;

  // Of the exception that is being handled. Any that is no std::exception is thrown on.
  static Failure current();

  void show() const;
};

}  // namespace trainer
