#include <rung/gpu/disk_cache.h>

#include <fstream>

#include "../support/device_test.h"
#include "../support/temporary_folder.h"

namespace rung::test {
namespace {

namespace fs = std::filesystem;

RUNG_DEVICE_SUITE(ProgramCacheTest);

void FlipByte(const fs::path& path, std::streamoff offset) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const int byte = file.seekg(offset).get();
  file.seekp(offset).put(static_cast<char>(byte ^ 1));
}

TEST(DiskCache, MissesOnAnyDamage) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), 1 << 20);
  const std::string value("bits\0and more", 13);
  cache.Store("key", value);
  ASSERT_EQ(cache.Load("key"), value);
  const auto size = static_cast<std::streamoff>(fs::file_size(cache.PathOf("key")));
  for (std::streamoff at = 0; at < size; ++at) {
    cache.Store("key", value);
    FlipByte(cache.PathOf("key"), at);
    EXPECT_FALSE(cache.Load("key")) << "flipped " << at;
    cache.Store("key", value);
    fs::resize_file(cache.PathOf("key"), at);
    EXPECT_FALSE(cache.Load("key")) << "cut at " << at;
  }
  cache.Store("key", value);
  fs::copy_file(cache.PathOf("key"), cache.PathOf("other"));
  EXPECT_FALSE(cache.Load("other"));
}

TEST(DiskCache, DropsTheLeastRecentlyUsedAndNothingElse) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() + "/notes.txt") << std::string(9999, 'x');
  const DiskCache cache(folder.path(), 2500);
  for (const char* key : {"used", "unused"}) {
    cache.Store(key, std::string(1000, 'v'));
    fs::last_write_time(cache.PathOf(key), fs::file_time_type::clock::now() - std::chrono::hours(1));
  }
  ASSERT_TRUE(cache.Load("used"));
  cache.Store("new", std::string(1000, 'v'));
  EXPECT_TRUE(cache.Load("used") && cache.Load("new"));
  EXPECT_FALSE(cache.Load("unused"));
  EXPECT_TRUE(fs::exists(folder.path() + "/notes.txt"));
}

TEST(DiskCache, MakesRoomForAsManyOfSeveralAsFit) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), 2500);
  const std::string value(1000, 'v');
  cache.Store("old", value);
  cache.StoreAll({{"huge", std::string(2500, 'v')}, {"after", "v"}});
  EXPECT_TRUE(cache.Load("old"));
  EXPECT_EQ(folder.Files().size(), 1u);
  cache.StoreAll({{"a", value}, {"b", value}, {"c", value}});
  EXPECT_TRUE(cache.Load("a") && cache.Load("b"));
  EXPECT_EQ(folder.Files().size(), 2u);
}

TEST(DiskCache, AnUnusableFolderKeepsNothing) {
  const DiskCache cache("/dev/null/cache", 1 << 20);
  cache.Store("key", "value");
  EXPECT_FALSE(cache.Load("key"));
}

TEST_P(ProgramCacheTest, NewRangesAndSizesCompileNothing) {
  const auto run_all = [&](const char* size, const char* range, const char* scale, uint32_t seed) {
    EXPECT_TRUE(MatchesReference(Random(absl::StrCat("QuantizeAndDequantize f32:", size, range, scale))));
    EXPECT_TRUE(MatchesReference(Random(absl::StrCat("FakeQuantWithMinMaxArgs f32:", size, range))));
    EXPECT_TRUE(MatchesReference(
        Random(absl::StrCat("FakeQuantWithMinMaxVars f32:", size, " f32: f32: num_bits=", seed), seed)));
    EXPECT_TRUE(MatchesReference(Random("FakeQuantWithMinMaxVarsPerChannel f32:9x7 f32:7 f32:7", seed)));
  };
  run_all("100", " min=-1 max=1", " scale=0.1", 8);
  const int compilations = runtime().compilations();
  run_all("7x77", " min=0 max=1e30", " scale=1e27", 3);
  run_all("", " min=-1e-36 max=0", " scale=2e-38", 16);
  EXPECT_EQ(runtime().compilations(), compilations);
}

TEST_P(ProgramCacheTest, ProgramsOutliveTheRuntimeAndDamagedOnesAreRebuilt) {
  const TemporaryFolder folder;
  // Denormals matter at this scale, so a stored program must keep the way it treats them.
  const Sample sample = With("QuantizeAndDequantize", {{"min", "0"}, {"max", "1e-36"}, {"scale", "1.2e-38"}},
                             {Floats({1e-38f, 1e-37f})});
  const auto compilations_of_a_fresh_run = [&] {
    const std::unique_ptr<Runtime> fresh =
        Must(Runtime::Create(NewDevice(), {.cache_folder = folder.path()}));
    EXPECT_EQ(Must(CompareWithReference(*fresh, sample, Parameters::kConstant)).differing, 0);
    return fresh->compilations();
  };
  const int cold = compilations_of_a_fresh_run();
  EXPECT_GE(cold, 2);
  EXPECT_EQ(compilations_of_a_fresh_run(), 0);
  for (const fs::path& entry : folder.Files()) fs::resize_file(entry, fs::file_size(entry) / 2);
  EXPECT_EQ(compilations_of_a_fresh_run(), cold);
  for (const fs::path& entry : folder.Files())
    FlipByte(entry, static_cast<std::streamoff>(fs::file_size(entry)) - 1);
  EXPECT_EQ(compilations_of_a_fresh_run(), cold);
  EXPECT_EQ(compilations_of_a_fresh_run(), 0);
}

}  // namespace
}  // namespace rung::test
