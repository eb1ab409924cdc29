// Constants that the host and the kernels share. This file is also compiled as OpenCL C.
#ifndef MATH_KERNELS_CONSTANTS_H
#define MATH_KERNELS_CONSTANTS_H

// The clock is a row of words that differ at each step. It lives in device memory, so that a
// recorded program freezes none of them.
enum ClockWord {
  kClockStep,        // the number of the training batch, from 1
  kClockResultSlot,  // where this step's results go
  kClockRandom,      // seeds this step's random numbers
  kClockRate,        // float: the scheduled learning rate
  kClockStepRate,    // float: the same, times the method's bias correction
  kClockWords
};

// What `countElapsed` reports for a row.
enum ElapsedWord { kElapsedSteps, kElapsedIsFirst, kElapsedWords };

#endif
