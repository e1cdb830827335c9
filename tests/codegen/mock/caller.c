/* Calls the library that is built from streams.co. Each line is a case, and then what the driver
 * and the allocator were asked. */

#include <pthread.h>
#include <stdio.h>

#include "libstreams.h"

static void* allocate(void* user, size_t bytes) {
  printf(" own-allocate");
  return user;
}

static void release(void* user, void* data) { printf(" own-release"); }

static const char* sized(int64_t count) {
  static _Thread_local croq_context context = {CROQ_ABI_VERSION};
  const croq_tensor x = {(void*)0x1000000, CROQ_F32, 1, {count}};
  const croq_tensor y = {(void*)0x2000000, CROQ_F32, 1, {count}};
  return croq_run_sized(&context, x, y) == CROQ_OK ? NULL : context.error;
}

static void* grow(void* first) {
  for (int64_t count = (intptr_t)first; count < 57000; count += 2) {
    if (sized(count) != NULL) return first;
  }
  return NULL;
}

int main(void) {
  const croq_tensor x = {(void*)0x10000, CROQ_F32, 1, {64}};
  const croq_tensor bytes = {(void*)0x10000, CROQ_U8, 1, {64}};
  void* const named = (void*)2;
  croq_context plain = {CROQ_ABI_VERSION, 0, (void*)1};
  croq_context own = {CROQ_ABI_VERSION, 0, (void*)1, allocate, release, &plain};
  croq_context bare = {CROQ_ABI_VERSION};
  croq_context own_bare = {CROQ_ABI_VERSION, 0, NULL, allocate, release, &plain};
  croq_context waiting = {CROQ_ABI_VERSION, CROQ_WAIT, (void*)1};
#define CASE(name, call) (printf(name ":"), printf(" = %d\n", call))
  CASE("scratch", croq_run_scratch(&plain, x, named));
  CASE("own", croq_run_scratch(&own, x, named));
  CASE("bare", croq_run_scratch(&bare, x, named));
  CASE("own bare", croq_run_scratch(&own_bare, x, named));
  CASE("waiting", croq_run_scratch(&waiting, x, named));
  CASE("in turn", croq_run_in_turn(&plain, x, named));
  CASE("meeting", croq_run_meeting(&plain, bytes));
  CASE("default limit", sized(12288) != NULL);
  pthread_t other;
  void* failed = NULL;
  pthread_create(&other, NULL, grow, (void*)13000);
  const void* own_failed = grow((void*)13001);
  pthread_join(other, &failed);
  CASE("two threads", failed != NULL || own_failed != NULL);
  puts(sized(58000));
  return 0;
}
