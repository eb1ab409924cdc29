// Beam search. These kernels are launched over one column. With B paths to a sample, its rows hold:
//   scores     B of the live paths, B of the paths being grown, B of the finished ones, the floor.
//              A path that is not live scores -infinity.
//   finished   their number, then the last step, the path and the last word of each, best first.
//              Only the best B can matter.
//   trail      for each step and each path grown in it: the path that it grew from, and its word.
// `progress` is one row: the step, and whether any path is live.

FORMULA void setNumber(Floats m, int row, int column, float x) {
  m.data[(Offset)row * m.stride + column] = x;
}

FORMULA void setId(Ints m, int row, int column, int id) {
  m.data[(Offset)row * m.stride + column] = id;
}

// Makes room for a score in a list of at most `most`, best first, each with `width` ids.
// Returns its place, which is `most` if it is not good enough. Earlier entries win ties.
FORMULA int rankScore(Floats scores, Ints ids, int row, int firstId, int width, int count, int most,
                      float score) {
  int place = count;
  for (; place > 0 && at(scores, row, place - 1) < score; --place) {
    if (place == most) continue;
    setNumber(scores, row, place, at(scores, row, place - 1));
    for (int k = firstId + place * width; k < firstId + (place + 1) * width; ++k) {
      setId(ids, row, k, idAt(ids, row, k - width));
    }
  }
  if (place < most) setNumber(scores, row, place, score);
  return place;
}

// A single path needs no score.
FORMULA float extendedScore(float score, Floats probabilities, int path, int word, int beam,
                            int takesLog) {
  if (word < 0) return -INFINITY;
  if (beam == 1) return score;
  const float p = at(probabilities, path, word);
  return score + (takesLog != 0 ? log(p) : p);
}

// One step for one sample. `candidates` are each path's B likeliest words. Each path of the next
// step gets its word, and its parent among the sample's paths.
KERNEL advanceBeams(Work w, Out scores, IdsOut finished, IdsOut trail, IdsOutAny parents,
                    IdsOutAny words, InAny probabilities, Ids candidates, Ids progress, int beam,
                    int endWord, int mostWords, int takesLog) {
  if (w.first != 0) return;
  const int step = idAt(progress, 0, 0);
  const Floats grownScores = fromColumn(scores, beam);
  const Floats doneScores = fromColumn(scores, 2 * beam);
  const int firstLink = 2 * beam * step;
  if (step == 0) {
    for (int path = 0; path < beam; ++path) {
      setNumber(scores, w.row, path, path == 0 ? 0.0f : -INFINITY);
    }
  }
  int done = step == 0 ? 0 : idAt(finished, w.row, 0);
  float lowest = step == 0 ? 0.0f : at(scores, w.row, 3 * beam);
  int grown = 0;
  float worstGrown = -INFINITY;
  // Paths that go on come first, since a finished one is kept only if it is no worse than they.
  for (int ends = 0; ends < 2; ++ends) {
    for (int k = 0; k < beam * beam; ++k) {
      const int path = k / beam;
      const int word = idAt(candidates, w.row * beam + path, k % beam);
      const float score = extendedScore(at(scores, w.row, path), probabilities, w.row * beam + path,
                                        word, beam, takesLog);
      if (!(score > -INFINITY) || (word == endWord || step + 1 == mostWords) != (ends == 1))
        continue;
      if (ends == 0) {
        const int place = rankScore(grownScores, trail, w.row, firstLink, 2, grown, beam, score);
        if (place == beam) continue;
        if (grown < beam) ++grown;
        setId(trail, w.row, firstLink + 2 * place, path);
        setId(trail, w.row, firstLink + 2 * place + 1, word);
      } else if (score >= worstGrown) {
        if (score < lowest) lowest = score;
        const int place = rankScore(doneScores, finished, w.row, 1, 3, done, beam, score);
        if (place == beam) continue;
        if (done < beam) ++done;
        setId(finished, w.row, 1 + 3 * place, step);
        setId(finished, w.row, 2 + 3 * place, path);
        setId(finished, w.row, 3 + 3 * place, word);
      }
    }
    if (grown > 0) worstGrown = at(grownScores, w.row, grown - 1);
    while (done > 0 && at(doneScores, w.row, done - 1) < worstGrown) --done;
  }
  if (grown > 0 && done == beam && lowest >= at(grownScores, w.row, 0)) grown = 0;
  setId(finished, w.row, 0, done);
  setNumber(scores, w.row, 3 * beam, lowest);
  for (int path = 0; path < beam; ++path) {
    const int link = firstLink + 2 * path;
    setNumber(scores, w.row, path, path < grown ? at(grownScores, w.row, path) : -INFINITY);
    setId(parents, w.row * beam + path, 0, path < grown ? idAt(trail, w.row, link) : 0);
    setId(words, w.row * beam + path, 0, path < grown ? idAt(trail, w.row, link + 1) : 0);
  }
}

// Counts the step, and gives the clock new random numbers. Launched over one element.
KERNEL finishSearchStep(Work w, IdsOutAny progress, IdsOutAny clock, InAny scores, Ids samples) {
  if (w.first != 0) return;
  int goesOn = 0;
  for (int sample = 0; sample < idAt(samples, 0, 0); ++sample) {
    if (at(scores, sample, 0) > -INFINITY) goesOn = 1;
  }
  setId(progress, 0, 0, idAt(progress, 0, 0) + 1);
  setId(progress, 0, 1, goesOn);
  setId(clock, 0, kClockRandom, (int)scramble((Bits)idAt(clock, 0, kClockRandom) + 1U));
}

// Gives each of a sample's results `mostWords` rows: its words, and the paths that chose them.
// Both are -1 beyond its end.
KERNEL traceResults(Work w, IdsOutAny words, IdsOutAny paths, Ids finished, Ids trail, int beam,
                    int results, int mostWords) {
  if (w.first != 0) return;
  for (int result = 0; result < results; ++result) {
    const int first = (w.row * results + result) * mostWords;
    const int last = result < idAt(finished, w.row, 0) ? idAt(finished, w.row, 1 + 3 * result) : -1;
    int path = -1;
    int word = -1;
    for (int step = mostWords - 1; step >= 0; --step) {
      if (step == last) {
        path = idAt(finished, w.row, 2 + 3 * result);
        word = idAt(finished, w.row, 3 + 3 * result);
      } else if (step < last) {
        word = idAt(trail, w.row, 2 * (beam * step + path) + 1);
        path = idAt(trail, w.row, 2 * (beam * step + path));
      }
      setId(words, first + step, 0, word);
      setId(paths, first + step, 0, path);
    }
  }
}

// Finds a row of a chosen path, or -1. places[row] = {k, base, length}, and the row is
//   base + paths[k] * length + (k mod mostWords) * rowsOfStep
KERNEL findPathRows(Work w, IdsOut rowIds, Ids paths, Ids places, int mostWords, int rowsOfStep) {
  const int k = idAt(places, w.row, 0);
  const int path = idAt(paths, k, 0);
  const int row = idAt(places, w.row, 1) + path * idAt(places, w.row, 2);
  putId(w, rowIds, w.row, 0, path < 0 ? -1 : row + k % mostWords * rowsOfStep);
}

// Lists the results that exist: their number, each sample's first, and each one's place among the
// samples * results and its score. Launched over one element.
KERNEL listResults(Work w, IdsOutAny count, IdsOutAny firstResults, IdsOutAny places,
                   OutAny resultScores, InAny scores, Ids finished, Ids samples, int beam,
                   int results) {
  if (w.first != 0) return;
  int listed = 0;
  setId(firstResults, 0, 0, 0);
  for (int sample = 0; sample < idAt(samples, 0, 0); ++sample) {
    for (int k = 0; k < results && k < idAt(finished, sample, 0); ++k, ++listed) {
      setId(places, listed, 0, sample * results + k);
      setNumber(resultScores, listed, 0, at(scores, sample, 2 * beam + k));
    }
    setId(firstResults, sample + 1, 0, listed);
  }
  setId(count, 0, 0, listed);
}

// Lists the rows of some spans (all, without `spanIds`), each up to its first negative mark.
// If the spans are sub-sequences, `sampleStarts` gets each sample's first row. Launched over one
// element.
KERNEL listMarkedRows(Work w, IdsOutAny count, IdsOutAny rowIds, IdsOutAny newStarts,
                      IdsOutAny sampleStarts, Ids marks, Ids starts, Ids spanIds, Ids spans,
                      Ids firstSpans, Ids samples) {
  if (w.first != 0) return;
  int listed = 0;
  setId(newStarts, 0, 0, 0);
  for (int k = 0; k < idAt(spans, 0, 0); ++k) {
    const int span = idOr(spanIds, k, k);
    const int end = idAt(starts, span + 1, 0);
    for (int row = idAt(starts, span, 0); row < end && idAt(marks, row, 0) >= 0; ++row) {
      setId(rowIds, listed++, 0, row);
    }
    setId(newStarts, k + 1, 0, listed);
  }
  setId(count, 0, 0, listed);
  if (!present(sampleStarts)) return;
  for (int sample = 0; sample <= idAt(samples, 0, 0); ++sample) {
    setId(sampleStarts, sample, 0, idAt(newStarts, idAt(firstSpans, sample, 0), 0));
  }
}
