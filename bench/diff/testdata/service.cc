// A service with a fixed amount of work. PARSE_PASSES sets how much of it parse does: 10 is about a
// tenth of the time. parse shares its leaves, in the allocator and the strings, with the others.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#define NOINLINE __attribute__((noinline))

static unsigned next(unsigned& seed) { return (seed = seed * 1664525 + 1013904223) >> 8; }

NOINLINE std::string request(unsigned& seed) {
  std::string text;
  for (int i = 0; i < 60; i++) text += "a-rather-long-key-" + std::to_string(next(seed) % 500) + ";";
  return text;
}

NOINLINE std::vector<std::string> parse(const std::string& text) {
  std::vector<std::string> fields;
  for (int pass = 0; pass < PARSE_PASSES; pass++) {
    fields.clear();
    for (size_t start = 0, end; (end = text.find(';', start)) != text.npos; start = end + 1) {
      fields.push_back(text.substr(start, end - start));
    }
  }
  return fields;
}

NOINLINE size_t count(const std::vector<std::string>& fields) {
  size_t size = 0;
  for (int pass = 0; pass < 8; pass++) {
    std::map<std::string, int> counts;
    for (const std::string& field : fields) counts[field]++;
    size += counts.size();
  }
  return size;
}

NOINLINE size_t rank(unsigned& seed) {
  std::vector<unsigned> scores(900);
  for (unsigned& score : scores) score = next(seed);
  std::sort(scores.begin(), scores.end());
  return scores[7];
}

NOINLINE size_t render(const std::vector<std::string>& fields) {
  size_t hash = 0;
  for (int pass = 0; pass < 12; pass++) {
    for (const std::string& field : fields) {
      for (char c : "<li>" + field + "</li>") hash = hash * 31 + c;
    }
  }
  return hash;
}

NOINLINE size_t serve(unsigned& seed) {
  std::vector<std::string> fields = parse(request(seed));
  return count(fields) + rank(seed) + render(fields);
}

int main() {
  unsigned seed = 1;
  size_t sum = 0;
  for (int i = 0; i < 2000; i++) sum += serve(seed);
  std::printf("%zu\n", sum);
}
