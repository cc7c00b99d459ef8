package cudajvm.compute.internal.pipeline;

import cudajvm.CudaDim;
import cudajvm.CudaLongs;
import cudajvm.CudaStream;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.internal.run.Call;
import cudajvm.compute.internal.run.Launches;
import cudajvm.compute.internal.run.Target;
import cudajvm.compute.internal.translate.Words;
import cudajvm.internal.queue.Workspace;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs one kernel over all pieces of a chain. If it blocks, Java uploads the next piece and
 * collects the last while a piece runs, and stops at a failure or a match. The pieces depend only
 * on the chain, so floating results never depend on the memory that is free.
 */
abstract class Job {
  /** The elements of the longest piece. A kernel's int indices may run somewhat past its end. */
  static final int LONGEST = 1 << 30;

  /** What travels for one piece. Staged copies need so much to reach their full rate. */
  static final int BYTES = 64 << 20;

  final Chain chain;
  final CudaStream stream;
  final Words words;

  private final Target target;

  /** The header after the latest piece that Java has waited for, and that piece. */
  private long[] header = {};

  private Piece waited = Piece.NONE;

  Job(Chain chain, Target target, Words words) {
    this.chain = chain;
    this.target = target;
    this.words = words;
    stream = target.stream();
  }

  abstract CudaCompute.Kernel kernelFor(Piece piece, Stage stage);

  /** What follows the kernel as one block, if anything. It differs only in its arguments. */
  CudaCompute.@Nullable Kernel secondPassFor(Piece piece, Stage stage) {
    return null;
  }

  /** Whether the kernel of a first piece reads scratch memory that nothing has written. */
  boolean needsZeros() {
    return true;
  }

  /** The elements of one warp. */
  abstract int shareFor(int length);

  /** The entries behind the header, for any piece up to this length. */
  int entriesFor(int length) {
    return 0;
  }

  /** Comes when a piece has run without a failure, if the job blocks. */
  void collect(Piece piece) {}

  /** Whether Java needs more of the last piece than its failure, if the job blocks. */
  boolean needsLastHeader() {
    return true;
  }

  /** The total of the pieces that Java has waited for. */
  final @Nullable Object total() {
    return words.unpack(header, Piece.totalAt(waited.turn(), words) + 1);
  }

  /** The number of the results of the pieces that Java has waited for. */
  final long count() {
    if (header.length == 0) {
      return 0;
    }
    return chain.isFiltered()
        ? header[Piece.totalAt(waited.turn(), words)]
        : waited.first() + waited.length();
  }

  /** Whether an element matched before any failed. */
  final boolean hasMatched() {
    return header.length > 0 && header[Piece.MATCHED] > header[Piece.FAILED];
  }

  /**
   * Runs it, or only queues it if that is allowed and nothing must travel.
   *
   * @param width is the bytes of each result that pass through a {@link Collector}
   * @param runsIfEmpty whether the kernel has work where the chain has no elements
   */
  final Job run(boolean mayQueue, int longest, int width, boolean runsIfEmpty) {
    try (Sources sources = new Sources(chain.stage(), stream)) {
      int travelling = width + sources.width();
      boolean queues = mayQueue && travelling == 0;
      Launches.requireQueuedInCapture(target, queues);
      int most = travelling == 0 ? longest : Math.min(longest, BYTES / travelling);
      int size = (int) Math.min(chain.length(), most);
      sources.allocate(size, chain.length());
      Piece sample = new Piece(0, size, shareFor(size), 0, null);
      Call call = chain.prepare(kernelFor(sample, sources.stageFor(sample)));
      if (size > 0 || runsIfEmpty || target.onlyLoads()) {
        Launches.run(call, target, queues, launches -> launchAll(launches, call, sources, size));
      }
    }
    return this;
  }

  private void launchAll(Launches launches, Call call, Sources sources, int size) {
    int entries = entriesFor(size);
    boolean readsHeader = size < chain.length() || (launches.blocks() && needsLastHeader());
    try (CudaLongs scratch =
        entries == 0 && !(launches.blocks() && readsHeader)
            ? null
            : Workspace.longs(stream, Piece.entryAt(entries, words))) {
      Piece last = null;
      for (Piece piece = pieceAt(0, size, 0, scratch); ; ) {
        sources.upload(piece);
        if (last != null && launches.blocks() && !await(last, launches)) {
          return;
        } else if (scratch != null && (readsHeader || needsZeros())) {
          scratch.slice(last == null ? 0 : Piece.headerLength(words)).on(stream).fill(0);
        }
        launch(launches, call, piece, sources.stageFor(piece));
        if (last != null && launches.blocks()) {
          collect(last);
        }
        last = piece;
        if (chain.length() - piece.first() == piece.length()) {
          break;
        }
        piece = pieceAt(piece.first() + size, size, 1 - piece.turn(), scratch);
      }
      if (launches.blocks() && needsLastHeader() && await(last, launches)) {
        collect(last);
      }
    }
  }

  private void launch(Launches launches, Call call, Piece piece, Stage stage) {
    launches.launch(call.with(kernelFor(piece, stage)), CudaDim.of(piece.blocks()));
    CudaCompute.Kernel secondPass = secondPassFor(piece, stage);
    if (secondPass != null) {
      launches.launch(call.with(secondPass), CudaDim.of(1));
    }
  }

  private Piece pieceAt(long first, int size, int turn, @Nullable CudaLongs scratch) {
    int length = (int) Math.min(size, chain.length() - first);
    return new Piece(first, length, shareFor(length), turn, scratch);
  }

  /** Waits for a piece, and returns whether the job goes on. */
  private boolean await(Piece piece, Launches launches) {
    CudaLongs scratch = Objects.requireNonNull(piece.scratch());
    header = scratch.slice(0, Piece.headerLength(words)).on(stream).toArray();
    waited = piece;
    if (hasMatched() && header[Piece.FAILED] != 0) {
      launches.discardFailure();
    }
    return header[Piece.FAILED] == 0 && header[Piece.MATCHED] == 0;
  }
}
