package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.CudaStream;
import cudajvm.CudaTypedBuffer;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.internal.run.Launches;
import cudajvm.compute.internal.run.Target;
import cudajvm.compute.internal.translate.Words;
import cudajvm.internal.memory.Scratch;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs a chain on a device. */
record DeviceRunner(Chain chain, Target target) implements Runner {
  /** With so many warps of 32 elements, any GPU is full. */
  private static final int ENOUGH_WARPS = 16_384;

  /** For jobs that keep no values in scratch memory. */
  private static final Words ANY_WORDS = Words.ofValue(Integer.class);

  /** A short chain gives a warp fewer elements than it could take, so that more can work. */
  private static int shareUpTo(int most, int length) {
    return Math.min(
        most, Warps.LANES * Math.max(1, Warps.groupsFor(length, Warps.LANES) / ENOUGH_WARPS));
  }

  private Job reduction(Fold fold, @Nullable Output output, long pinned) {
    return new Job(chain, target, chain.wordsFor(fold)) {
      @Override
      CudaCompute.Kernel kernelFor(Piece piece, Stage stage) {
        return new Reduction(piece, stage, fold, words, output, pinned, /* isSecondPass= */ false);
      }

      @Override
      CudaCompute.@Nullable Kernel secondPassFor(Piece piece, Stage stage) {
        return piece.blocks() == 1
            ? null
            : new Reduction(piece, stage, fold, words, output, pinned, /* isSecondPass= */ true);
      }

      @Override
      boolean needsZeros() {
        return false;
      }

      @Override
      boolean needsLastHeader() {
        return output == null && pinned == 0;
      }

      @Override
      int shareFor(int length) {
        return Reduction.shareFor(length);
      }

      @Override
      int entriesFor(int length) {
        return Reduction.entriesFor(length);
      }
    };
  }

  /**
   * Copies wait for all kernels of the default stream and of blocking ones. So a job in several
   * pieces takes a stream of its own, once the work before it is done.
   *
   * @param width is the bytes of each result that travel
   */
  private <T extends @Nullable Object> T overlapping(int width, Function<DeviceRunner, T> job) {
    int travelling = width + new Sources(chain.stage(), target.stream()).width();
    if (travelling == 0
        || target.onlyLoads()
        || chain.length() <= Job.BYTES / travelling
        || target.stream().isNonBlocking()) {
      return job.apply(this);
    }
    Launches.requireQueuedInCapture(target, /* mayQueue= */ false);
    target.stream().synchronize();
    try (CudaStream own = CudaStream.createNonBlocking(target.device())) {
      return job.apply(new DeviceRunner(chain, Target.of(own, /* queues= */ false)));
    }
  }

  @Override
  public @Nullable Object reduce(Fold fold) {
    return overlapping(0, it -> it.totalOf(fold));
  }

  private @Nullable Object totalOf(Fold fold) {
    Words words = chain.wordsFor(fold);
    Launches.requireQueuedInCapture(target, /* mayQueue= */ false);
    Job[] job = new Job[1];
    long[] total =
        Scratch.receive(
            target.handle(),
            words.count,
            pinned ->
                job[0] =
                    reduction(fold, null, pinned)
                        .run(/* mayQueue= */ false, Job.LONGEST, 0, /* runsIfEmpty= */ false));
    return chain.length() == 0 || target.onlyLoads()
        ? fold.identity()
        : total == null ? job[0].total() : words.unpack(total, 0);
  }

  @Override
  public void reduceInto(Fold fold, CudaTypedBuffer<?, ?> result) {
    Output output = new Output(result, null, 0);
    overlapping(
        0,
        it ->
            it.reduction(fold, output, 0)
                .run(/* mayQueue= */ true, Job.LONGEST, 0, /* runsIfEmpty= */ true));
  }

  @Override
  public boolean hasAny() {
    return overlapping(0, DeviceRunner::match).hasMatched();
  }

  private Job match() {
    Job job =
        new Job(chain, target, ANY_WORDS) {
          @Override
          CudaCompute.Kernel kernelFor(Piece piece, Stage stage) {
            return new Matching(piece, stage);
          }

          @Override
          int shareFor(int length) {
            return shareUpTo(8 * Warps.TILE, length);
          }
        };
    return job.run(/* mayQueue= */ false, Job.LONGEST, 0, /* runsIfEmpty= */ false);
  }

  /** Writes the results of a chain. */
  private abstract static class Results extends Job {
    private final long room;
    private final @Nullable CudaLongs count;

    Results(Chain chain, Target target, long room, @Nullable CudaLongs count) {
      super(chain, target, chain.needsScan() ? chain.words() : ANY_WORDS);
      this.room = room;
      this.count = count;
    }

    abstract Output outputFor(Piece piece);

    @Override
    CudaCompute.Kernel kernelFor(Piece piece, Stage stage) {
      return chain.needsScan()
          ? new Scan(piece, stage, chain.scan(), words, outputFor(piece), room, count)
          : new Writing(piece, stage, outputFor(piece));
    }

    @Override
    int shareFor(int length) {
      return shareUpTo(Warps.TILE, length);
    }

    @Override
    int entriesFor(int length) {
      // A shorter piece may have more warps than a longer one, but never twice those that are
      // enough.
      int warps =
          Math.max(
              length / Warps.TILE + 1,
              Math.min(Warps.groupsFor(length, Warps.LANES), 2 * ENOUGH_WARPS));
      return chain.needsScan() ? Scan.treeSize(Warps.groupsFor(warps, Warps.IN_BLOCK)) : 0;
    }

    Job run(boolean mayQueue, int width) {
      return run(
          mayQueue, chain.needsScan() ? Scan.LONGEST : LONGEST, width, /* runsIfEmpty= */ false);
    }
  }

  private <S> S collectIn(Collector<S> collector) {
    Results job =
        new Results(chain, target, Long.MAX_VALUE, null) {
          private long collected;

          @Override
          Output outputFor(Piece piece) {
            return collector.outputFor(stream, piece, count());
          }

          @Override
          void collect(Piece piece) {
            collector.collect(piece, collected, (int) (count() - collected));
            collected = count();
          }
        };
    try (collector) {
      job.run(/* mayQueue= */ false, collector.transfer.width());
      return collector.finish(job.count());
    }
  }

  @Override
  public Object toArray() {
    Collector.ToArray collector = new Collector.ToArray(chain, chain.findElement());
    return overlapping(collector.width, it -> it.collectIn(collector));
  }

  @Override
  public CudaTypedBuffer<?, ?> toBuffer() {
    Launches.requireQueuedInCapture(target, /* mayQueue= */ false);
    return overlapping(0, DeviceRunner::collectInBuffer);
  }

  private CudaTypedBuffer<?, ?> collectInBuffer() {
    Collector.ToBuffer collector = new Collector.ToBuffer(chain, target.stream());
    if (chain.isFiltered()) {
      return collectIn(collector);
    }
    try (collector) {
      writeTo(collector.roomFor(0, 0), null, /* mayQueue= */ false);
      return collector.finish(chain.length());
    }
  }

  @Override
  public void into(CudaTypedBuffer<?, ?> results, @Nullable CudaLongs count) {
    // Only a scan counts, or can leave results out.
    boolean counts = count != null && (chain.length() > 0 || target.onlyLoads());
    DeviceRunner runner = counts ? new DeviceRunner(chain.asFiltered(), target) : this;
    runner.overlapping(0, it -> it.writeTo(results, count, /* mayQueue= */ true));
    if (count != null && !counts) {
      count.on(target.stream()).fill(0);
    }
  }

  private Job writeTo(CudaTypedBuffer<?, ?> results, @Nullable CudaLongs count, boolean mayQueue) {
    return new Results(chain, target, results.getLength(), count) {
      @Override
      Output outputFor(Piece piece) {
        return new Output(results, null, 0);
      }
    }.run(mayQueue, 0);
  }
}
