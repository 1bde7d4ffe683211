#pragma once

#include <rung/gpu/device_info.h>

#include <string>
#include <vector>

namespace rung {

// For matrix products.
struct Tile {
  // The results that an invocation keeps in registers.
  int rows = 1;
  int columns = 1;
  // How many of a group's invocations stand side by side, and how many share each tile's sum over K. The rest
  // stand above one another.
  int across = 1;
  int depth_split = 1;
  // Whether 32 invocations, 4 across and 8 down, multiply their tiles together, as tensor cores do.
  bool is_matrix = false;
  // Whether the group brings its operands into shared memory, and multiplies them with cooperative matrices
  // where the device has those.
  bool is_shared = false;

  bool operator==(const Tile&) const = default;
};

// How an operation's work is dealt out. It changes the speed, never the result. The numbers are powers of
// two.
struct Launch {
  int group_size = 1;
  // Elements in a vector. An operation raises it until a vector fills whole words.
  int lanes = 1;
  // Vectors for each invocation.
  int repeats = 1;
  // Whether neighbouring invocations work together, as suits a GPU: they take adjacent vectors, and share a
  // reduction. Otherwise each has a stretch of memory to itself.
  bool cooperative = true;
  Tile tile;
  // Whether one invocation does all, as suits a CPU when the work is over before a second core would start.
  bool is_single = false;

  // Unequal launches have unequal texts, by which the cache knows them.
  std::string ToString() const;
  bool operator==(const Launch&) const = default;
};

// Whether an invocation can hold a tile of bytes that is 16 wide. On phones it would halve the threads in
// flight.
inline bool HasManyRegisters(Family family) {
  return family == Family::kNvidia || family == Family::kAmd || family == Family::kIntel;
}

// How many of `count` pieces of work a CPU's invocation takes: up to `most`, but so that each core has
// several invocations.
int64_t StretchOf(const Launch& launch, int64_t count, int64_t most);

void AddOnce(const Launch& launch, std::vector<Launch>& launches);

struct Stream {
  // Of the widest element that is read or written.
  int element_bits = 32;
  // Whether the lanes of a vector each need parameters of their own.
  bool has_lane_parameters = false;
};

// The launches worth trying for work that streams through memory, the device's default first.
std::vector<Launch> StreamingLaunches(const DeviceInfo& device, const Stream& stream = {});

}  // namespace rung
