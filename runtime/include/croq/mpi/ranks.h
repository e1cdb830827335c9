#pragma once

// The `mpi` level. Rank 0 runs the kernel's host code and owns its tensors; the others serve it.
// For each rank it packs an order: the body's name, the rank's indices, the scalars, and the tile
// of each tensor. A rank answers with the tiles that it may have written.
//
// A tile is a bound on what a rank touches, so those of two ranks can overlap although their writes
// do not. Rank 0 therefore takes only the bytes that came back different from how they went out.
//
// Include it after the target's host header.

#include <deque>
#include <exception>
#include <map>
#include <string>

#include "tile.h"
#include "world.h"

namespace croq::mpi {

/// A rank's statements. It gets a pointer to each of its tensors' addresses, and then to each
/// scalar.
using Body = void (*)(kernel::Call& call, const s64* indices, void* const* passed);

inline std::map<std::string, Body>& bodies() {
  static std::map<std::string, Body> by_name;
  return by_name;
}

/// Makes a body known by a name that is the same in every process.
inline bool enrol(const char* name, Body body) { return bodies().emplace(name, body).second; }

enum class Order : char { Run, CallEnded, CallFailed, ProgramEnded };

/// A tile on this rank's device. The kernel addresses it as if the whole tensor were there, so it
/// takes the room from its first element to its last, at the alignment that it has in the whole.
class Resident {
 public:
  Resident(kernel::Call& call, Message& order)
      : tile_(order.take<Tile>()),
        start_(tile_.begin() / kAlignment * kAlignment),
        staged_(kernel::cdiv(tile_.end() - start_ + 1, kAlignment) * kAlignment) {
    tile_.each_row(
        [&](s64 at, s64 bytes) { memcpy(&staged_[at - start_], order.take(bytes), bytes); });
    data_ = call.scratch({{1, 1, 1}, 1}, static_cast<s64>(staged_.size()), "a rank's tile");
    call.copy_in(data_, staged_.data(), staged_.size());
    whole_ = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(data_) - start_);
  }

  void* passed() { return &whole_; }

  void answer(kernel::Call& call, Message& reply) {
    if (!tile_.written) return;
    call.copy_out(staged_.data(), data_, staged_.size());
    tile_.each_row([&](s64 at, s64 bytes) { reply.put(&staged_[at - start_], bytes); });
  }

 private:
  static constexpr s64 kAlignment = 256;

  Tile tile_;
  s64 start_;
  std::vector<char> staged_;
  void* data_ = nullptr;
  void* whole_ = nullptr;
};

inline std::vector<s64> take_list(Message& order) {
  std::vector<s64> list(order.take<size_t>());
  for (s64& value : list) value = order.take<s64>();
  return list;
}

inline void put_list(Message& order, const std::vector<s64>& list) {
  order.put(list.size());
  for (const s64 value : list) order.put(value);
}

/// Runs an order whose first byte has been taken.
inline Message obey(Message& order) {
  const auto length = order.take<size_t>();
  const std::string name(order.take(length), length);
  const auto body = bodies().find(name);
  if (body == bodies().end()) kernel::fail(CROQ_FAILED, "this program lacks `%s`", name.c_str());
  const std::vector<s64> indices = take_list(order);
  std::vector<s64> scalars = take_list(order);
  croq_context context{CROQ_ABI_VERSION};
  kernel::Call call(context, true);
  call.device(World::get().local_rank());
  std::deque<Resident> tiles;
  std::vector<void*> passed;
  while (order.taken < order.bytes.size())
    passed.push_back(tiles.emplace_back(call, order).passed());
  for (s64& scalar : scalars) passed.push_back(&scalar);
  body->second(call, indices.data(), passed.data());
  call.wait();
  fflush(stdout);
  Message reply;
  for (Resident& tile : tiles) tile.answer(call, reply);
  return reply;
}

/// Under a launcher, a failure inside `action` ends the job.
template <typename Action>
void together(Action action) {
  const World& world = World::get();
  try {
    action();
  } catch (const kernel::Failure& failure) {
    if (world.size() == 1) throw;
    world.abort(failure.message, failure.status == CROQ_NO_DEVICE ? 2 : 1);
  } catch (const std::bad_alloc&) {
    if (world.size() == 1) kernel::fail(CROQ_FAILED, "the host has no memory for the ranks' tiles");
    world.abort("the host has no memory for the ranks' tiles", 1);
  }
}

/// Gives the first order that is not to run something.
inline Order serve() {
  const World& world = World::get();
  for (;;) {
    Order kind = Order::Run;
    together([&] {
      Message order = world.receive(0);
      kind = order.take<Order>();
      if (kind == Order::Run) world.send(0, obey(order));
    });
    if (kind != Order::Run) return kind;
  }
}

inline void tell_all(Order kind) {
  Message order;
  order.put(kind);
  for (int rank = 1; rank < World::get().size(); ++rank) World::get().send(rank, order);
}

inline bool is_program = false;

/// Runs ahead of `main`, which only rank 0 reaches.
inline bool start_program() {
  is_program = true;
  if (World::get().rank() == 0) return atexit([] { tell_all(Order::ProgramEnded); }) == 0;
  while (serve() != Order::ProgramEnded) continue;
  exit(0);
}

/// One call of a kernel. Every rank makes the calls of a library, but only rank 0 goes on.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    if (World::get().rank() != 0 || is_program) return;
    tell_all(std::uncaught_exceptions() > exceptions_ ? Order::CallFailed : Order::CallEnded);
  }

  /// True on the other ranks, once rank 0 has finished.
  bool served(croq_value* result) const {
    if (World::get().rank() == 0) return false;
    if (serve() == Order::CallFailed) kernel::fail(CROQ_REJECTED, "the call failed on rank 0");
    memset(result, 0, sizeof *result);
    return true;
  }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

/// One execution of a level, as rank 0 sees it.
class Level {
 public:
  /// A library that runs without a launcher takes the ranks in turn.
  Level(kernel::Call& call, const char* body, std::vector<s64> extents, const char* where)
      : call_(call), body_(body), extents_(std::move(extents)) {
    const World& world = World::get();
    for (const s64 extent : extents_)
      ranks_ = kernel::min<s64>(ranks_ * kernel::max<s64>(extent, 0), kernel::kMaxElements);
    kernel::expect(
        ranks_ == world.size() || (!world.launched() && !is_program),
        "%s: this level needs %lld ranks, but the job has %d: start it with `mpirun -np %lld`",
        where, ranks_, world.size(), ranks_);
  }

  template <typename T>
  void share(T* tensor, std::initializer_list<s64> shape, bool written) {
    tiles_.emplace_back(shape, sizeof(T), written);
    tensors_.emplace_back(call_, tensor, tiles_.back().whole_bytes());
  }

  template <typename T>
  void pass(T scalar) {
    memcpy(&scalars_.emplace_back(), &scalar, sizeof scalar);
  }

  /// `find(indices, tiles)` adds to the tile of each tensor what that rank can touch.
  template <typename Find>
  void run(Find find) {
    const World& world = World::get();
    together([&] {
      std::vector<Share> shares;
      for (s64 rank = 0; rank < ranks_; ++rank) shares.push_back(share_of(rank, find));
      for (int rank = 1; rank < world.size(); ++rank) world.send(rank, shares[rank].order);
      for (s64 rank = 0; rank < ranks_; ++rank) {
        Share& share = shares[rank];
        share.order.take<Order>();
        merge(share, rank > 0 && world.launched() ? world.receive(rank) : obey(share.order));
      }
    });
    for (size_t nth = 0; nth < tiles_.size(); ++nth) {
      if (tiles_[nth].written) tensors_[nth].write_back();
    }
  }

 private:
  struct Share {
    Message order;
    std::vector<Tile> tiles;
    /// Where the elements of each tile start in the order.
    std::vector<size_t> starts;
  };

  template <typename Find>
  Share share_of(s64 rank, Find& find) {
    std::vector<s64> indices(extents_.size());
    for (size_t axis = indices.size(); axis-- > 0; rank /= extents_[axis])
      indices[axis] = rank % extents_[axis];
    Share share{{}, tiles_, {}};
    find(indices.data(), share.tiles.data());
    Message& order = share.order;
    order.put(Order::Run);
    order.put(strlen(body_));
    order.put(body_, strlen(body_));
    put_list(order, indices);
    put_list(order, scalars_);
    for (size_t nth = 0; nth < tiles_.size(); ++nth) {
      order.put(share.tiles[nth]);
      share.starts.push_back(order.bytes.size());
      const char* whole = static_cast<const char*>(tensors_[nth].data());
      share.tiles[nth].each_row([&](s64 at, s64 bytes) { order.put(whole + at, bytes); });
    }
    return share;
  }

  void merge(const Share& share, Message reply) {
    for (size_t nth = 0; nth < tiles_.size(); ++nth) {
      if (!tiles_[nth].written) continue;
      char* whole = static_cast<char*>(tensors_[nth].data());
      const char* before = share.order.bytes.data() + share.starts[nth];
      share.tiles[nth].each_row([&](s64 at, s64 bytes) {
        const char* after = reply.take(bytes);
        for (s64 byte = 0; byte < bytes; ++byte) {
          if (after[byte] != before[byte]) whole[at + byte] = after[byte];
        }
        before += bytes;
      });
    }
  }

  kernel::Call& call_;
  const char* body_;
  std::vector<s64> extents_;
  s64 ranks_ = 1;
  std::vector<s64> scalars_;
  /// For each tensor: an empty tile, and a copy of the whole on the host.
  std::vector<Tile> tiles_;
  std::deque<kernel::Mirror> tensors_;
};

}  // namespace croq::mpi
