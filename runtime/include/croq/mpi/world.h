#pragma once

// The processes of a job, and messages between them.

#define OMPI_SKIP_MPICXX 1
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <vector>

namespace croq::mpi {

/// Plain values and bytes, read back in the order in which they were put.
struct Message {
  std::vector<char> bytes;
  size_t taken = 0;

  void put(const void* data, size_t size) {
    const char* first = static_cast<const char*>(data);
    bytes.insert(bytes.end(), first, first + size);
  }
  template <typename T>
  void put(const T& value) {
    put(&value, sizeof value);
  }

  const char* take(size_t size) {
    taken += size;
    return bytes.data() + taken - size;
  }
  template <typename T>
  T take() {
    T value;
    memcpy(static_cast<void*>(&value), take(sizeof value), sizeof value);
    return value;
  }
};

/// Errors of MPI itself end the job, as is its default.
class World {
 public:
  /// MPI is started only under a launcher, and only if the caller has not done so.
  static World& get() {
    static World world;
    return world;
  }

  bool launched() const { return peers_ != MPI_COMM_NULL; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Its number among the ranks of this machine.
  int local_rank() const { return local_rank_; }

  void send(int to, const Message& message) const {
    const unsigned long long size = message.bytes.size();
    MPI_Send(&size, 1, MPI_UNSIGNED_LONG_LONG, to, 0, peers_);
    for (size_t at = 0; at < size; at += kPartBytes)
      MPI_Send(message.bytes.data() + at, part(size - at), MPI_BYTE, to, 0, peers_);
  }

  Message receive(int from) const {
    unsigned long long size = 0;
    MPI_Recv(&size, 1, MPI_UNSIGNED_LONG_LONG, from, 0, peers_, MPI_STATUS_IGNORE);
    Message message{std::vector<char>(size)};
    for (size_t at = 0; at < size; at += kPartBytes)
      MPI_Recv(&message.bytes[at], part(size - at), MPI_BYTE, from, 0, peers_, MPI_STATUS_IGNORE);
    return message;
  }

  /// Ends every rank, since the others may be waiting for this one.
  [[noreturn]] void abort(const char* reason, int status) const {
    fflush(stdout);
    fprintf(stderr, "rank %d: %s\n", rank_, reason);
    MPI_Abort(peers_, status);
    _Exit(status);
  }

 private:
  /// MPI counts in `int`.
  static constexpr size_t kPartBytes = size_t{1} << 30;

  static int part(size_t left) { return static_cast<int>(std::min(left, kPartBytes)); }

  World() {
    int started = 0;
    MPI_Initialized(&started);
    if (started == 0) {
      if (getenv("PMIX_RANK") == nullptr && getenv("PMI_RANK") == nullptr) return;
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &started);
      atexit([] { MPI_Finalize(); });
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &peers_);
    MPI_Comm_set_errhandler(peers_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(peers_, &rank_);
    MPI_Comm_size(peers_, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(peers_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_free(&machine);
  }

  MPI_Comm peers_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
};

}  // namespace croq::mpi
