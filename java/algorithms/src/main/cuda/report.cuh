// Leaves a failure in the device's table, for Java's next wait to throw. FailureTable.java tells the layout
// and the protocol.
#pragma once

// A kernel that can fail ends with these, which FailureReport.java adds.
#define REPORT_PARAMETERS \
  long long entries, long long records, long long key, const void* source, long long timeline, \
      long long epoch, long long thread
#define REPORT Report{entries, records, key, (long long) source, timeline, epoch, thread}

// Problems.java has the same order.
enum Problem { BAD_INDEX, BAD_KEY, BAD_EDGE, BAD_PROBABILITY };

struct Report {
  long long entries, records, key, source, timeline, epoch, thread;

  static constexpr int slots = 1024, tries = 8, entryLength = 4, recordLength = 48;

  // Of a call's failures, that of the lowest position stays.
  __device__ void fail(long long position, Problem problem, long long value, long long limit) const {
    for (int tried = 0;;) {
      long long wanted = tried == tries ? -1 : key;
      int slot = tried == tries ? slots : (key + tried) & (slots - 1);
      volatile long long* entry = (long long*) entries + slot * entryLength;
      long long held = entry[0];
      __threadfence();
      long long lowest = entry[1];
      if (held == wanted && lowest <= position) return;
      if (held != 0 && held != wanted) {
        tried++;
      } else if (atomicCAS((int*) (entry + 2), 0, 1) == 0) {
        __threadfence();
        bool writes = entry[0] == held && entry[1] == lowest;
        if (writes) {
          entry[1] = position;
          __threadfence();
          entry[0] = wanted;
          volatile long long* record = (long long*) records + slot * recordLength;
          long long version = record[0];
          record[0] = version + 1;
          __threadfence_system();
          record[1] = wanted, record[2] = source, record[3] = timeline, record[4] = epoch, record[5] = thread;
          record[6] = position, record[7] = problem, record[8] = value, record[9] = limit;
          __threadfence_system();
          record[0] = version + 2;
          __threadfence_system();
          ((volatile long long*) records)[(slots + 1) * recordLength] = 1;
        }
        __threadfence();
        *(volatile int*) (entry + 2) = 0;
        if (writes) return;
      }
    }
  }
};

// A thread's first number that is outside a range. Reporting it only at the end keeps that code out of loops.
struct FirstOutside {
  long long limit, position = -1, value = 0;

  // The positions rise from call to call.
  __device__ bool admits(long long number, long long at) {
    bool isInside = (unsigned long long) number < limit;
    if (!isInside && position < 0) position = at, value = number;
    return isInside;
  }

  __device__ void tell(Report report, Problem problem) const {
    if (position >= 0) report.fail(position, problem, value, limit);
  }
};
