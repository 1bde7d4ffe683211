#include <rung/gpu/disk_cache.h>

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <functional>
#include <random>

#include "../support/temporary_folder.h"

namespace rung::test {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLimit = 20000;
constexpr size_t kValueBytes = 3000;

std::string ValueOf(int key) { return std::string(kValueBytes, static_cast<char>('a' + key)); }
void Store(const DiskCache& cache, int key) { cache.Store(std::to_string(key), ValueOf(key)); }
bool Has(const DiskCache& cache, int key) { return cache.Load(std::to_string(key)) == ValueOf(key); }
bool Misses(const DiskCache& cache, int key) { return !cache.Load(std::to_string(key)); }

int64_t BytesIn(const TemporaryFolder& folder) {
  int64_t bytes = 0;
  for (const fs::path& file : folder.Files()) bytes += fs::file_size(file);
  return bytes;
}

pid_t Spawn(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  return child;
}

// 0 if its work gave true.
int StatusOf(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// A write past that many bytes of a file raises SIGXFSZ, and fails.
void LimitFiles(rlim_t bytes, void (*on_signal)(int)) {
  const rlimit limit = {bytes, bytes};
  setrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, on_signal);
}

TEST(CacheSurvives, KillsDuringWrites) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), kLimit);
  Store(cache, 0);
  for (rlim_t written = 0; written < kValueBytes; written += 25) {
    const int status = StatusOf(Spawn([&] {
      LimitFiles(written, [](int) { raise(SIGKILL); });
      Store(cache, 1);
      return true;
    }));
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    ASSERT_TRUE(Misses(cache, 1));
    ASSERT_LE(BytesIn(folder), kLimit) << "unfinished writes pile up";
  }
  Store(cache, 1);
  EXPECT_TRUE(Has(cache, 1));
}

TEST(CacheSurvives, AFullDisk) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), kLimit);
  Store(cache, 0);
  for (const rlim_t room : {0, 10, 1000}) {
    EXPECT_EQ(StatusOf(Spawn([&] {
                LimitFiles(room, SIG_IGN);
                Store(cache, 1);
                return Has(cache, 0) && Misses(cache, 1);
              })),
              0);
    EXPECT_EQ(folder.Files().size(), 1);
  }
}

TEST(CacheSurvives, AFolderThatCannotBeWritten) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), kLimit);
  Store(cache, 0);
  fs::permissions(cache.PathOf("0"), fs::perms(0444));
  fs::permissions(folder.path(), fs::perms(0555));
  EXPECT_EQ(StatusOf(Spawn([&] {
              // Permissions do not bind root.
              constexpr uid_t kNobody = 65534;
              if (getuid() == 0 && setuid(kNobody) != 0) return false;
              Store(cache, 0);
              Store(cache, 1);
              return Has(cache, 0) && Misses(cache, 1);
            })),
            0);
  fs::permissions(folder.path(), fs::perms::owner_all);
}

TEST(CacheSurvives, EightProcessesAtOnce) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), kLimit);
  std::vector<pid_t> children(8);
  for (size_t i = 0; i < children.size(); ++i) {
    children[i] = Spawn([&] {
      std::mt19937 random(i);
      int hits = 0;
      for (int turn = 0; turn < 500; ++turn) {
        // Twice as many as fit.
        const int key = random() % 12;
        const std::optional<std::string> found = cache.Load(std::to_string(key));
        if (found && *found != ValueOf(key)) return false;
        hits += found ? 1 : 0;
        if (!found) Store(cache, key);
      }
      return hits > 0;
    });
  }
  for (const pid_t child : children) EXPECT_EQ(StatusOf(child), 0);
  EXPECT_LE(BytesIn(folder), kLimit);
  for (const fs::path& file : folder.Files())
    EXPECT_NE(file.filename().string()[0], '.') << "an unfinished write";
}

TEST(CacheSurvives, AnEntryOverItsLimit) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), kLimit);
  Store(cache, 0);
  cache.Store("1", std::string(kLimit, 'x'));
  EXPECT_TRUE(Has(cache, 0) && Misses(cache, 1));
}

}  // namespace
}  // namespace rung::test
