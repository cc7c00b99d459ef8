package cudajvm.sparse;

import cudajvm.CudaCall;
import cudajvm.CudaDim;
import cudajvm.CudaDoubles;
import cudajvm.CudaGrid;
import cudajvm.CudaRange;
import cudajvm.CudaStream;
import cudajvm.blas.CudaMatrix;
import cudajvm.internal.library.OwnKernels;
import cudajvm.internal.memory.Region;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The kernel that multiplies {@link Segments} by a dense matrix. */
final class SegmentProduct {
  private static final int THREADS = 128;
  private static final int VECTOR_BYTES = 16;

  /**
   * A thread adds up one segment for four columns. It loads four terms before it needs the first.
   * The parts come first, and then all rows, of which the long ones are left out. Steps are in
   * bytes.
   */
  private static final String KERNEL =
      """
      .visible .entry NAME(.param .u64 segments, .param .u64 partCount, .param .u64 parts, .param .u64 offsets,
          .param .u64 targets, .param .u64 indices,
          .param .u64 values, .param .u32 columns, .param .u64 b, .param .u64 bRow, .param .u64 bColumn, .param .u64 c,
          .param .u64 cRow, .param .u64 cColumn, .param .u64 partial, .param .TYPE alpha, .param .TYPE beta) {
        .reg .pred %is, %isPart, %reads, %has<4>, %in<4>;
        .reg .b32 %small, %lanes, %columns, %first, %at, %left, %row;
        .reg .u64 %segment, %wide, %indices, %values, %base, %rowStep, %columnStep, %step, %place, %next, %index<4>;
        .reg .TYPE %alpha, %beta, %value<4>, %t0_<4>, %t1_<4>, %t2_<4>, %t3_<4>, %sum<4>;
        mov.u32 %small, %tid.y;
        cvt.u64.u32 %segment, %small;
        mov.u32 %small, %ctaid.x;
        mov.u32 %lanes, %ntid.y;
        mad.wide.u32 %segment, %small, %lanes, %segment;
        ld.param.u64 %wide, [segments];
        setp.ge.u64 %is, %segment, %wide;
        mov.u32 %lanes, %ntid.x;
        mov.u32 %small, %ctaid.y;
        mul.lo.u32 %small, %small, 4;
        mov.u32 %first, %tid.x;
        SPREAD
        ld.param.u32 %columns, [columns];
        setp.ge.or.u32 %is, %first, %columns, %is;
        @%is ret;
        ld.param.u64 %wide, [partCount];
        setp.lt.u64 %isPart, %segment, %wide;
        @!%isPart sub.u64 %segment, %segment, %wide;
        ld.param.u64 %place, [offsets];
        @%isPart ld.param.u64 %place, [parts];
        selp.u64 %step, 12, 4, %isPart;
        mad.lo.u64 %place, %segment, %step, %place;
        ld.global.nc.u32 %at, [%place];
        ld.global.nc.u32 %left, [%place + 4];
        sub.s32 %left, %left, %at;
        setp.gt.s32 %is, %left, LONGEST;
        @%is ret;
        cvt.u32.u64 %row, %segment;
        @%isPart ld.global.nc.u32 %row, [%place + 8];
        ld.param.u64 %place, [targets];
        setp.ne.and.u64 %is, %place, 0, !%isPart;
        mad.lo.u64 %place, %segment, 4, %place;
        @%is ld.global.nc.u32 %row, [%place];
        ld.param.u64 %indices, [indices];
        mad.wide.u32 %indices, %at, 4, %indices;
        ld.param.u64 %values, [values];
        mad.wide.u32 %values, %at, BYTES, %values;
        ld.param.u64 %base, [b];
        ld.param.u64 %rowStep, [bRow];
        ld.param.u64 %columnStep, [bColumn];
        LOCATE
        BEGIN
      more:
        INDICES
        TERMS
        SUMS
        add.u64 %indices, %indices, 4 * 4;
        add.u64 %values, %values, 4 * BYTES;
        sub.s32 %left, %left, 4;
        setp.gt.s32 %is, %left, 0;
        @%is bra more;
        ld.param.u64 %base, [c];
        ld.param.u64 %rowStep, [cRow];
        ld.param.u64 %columnStep, [cColumn];
        ld.param.TYPE %alpha, [alpha];
        ld.param.TYPE %beta, [beta];
        setp.lt.s32 %is, %row, 0;
        @%is not.b32 %row, %row;
        @%is ld.param.u64 %base, [partial];
        @%is mul.wide.u32 %rowStep, %columns, BYTES;
        @%is mov.u64 %columnStep, BYTES;
        @%is mov.TYPE %alpha, 1.0;
        setp.neu.and.TYPE %reads, %beta, 0.0, !%is;
        LOCATE
        cvt.u64.u32 %wide, %row;
        mad.lo.u64 %place, %wide, %rowStep, %base;
        FINISH
      }
      """;

  /** How a thread reaches its four columns, which begin at %first and lie %lanes apart. */
  private enum Access {
    /** Any matrices. */
    SCALAR("mad.lo.u32 %first, %small, %lanes, %first;"),
    /** The four are neighbours, and aligned. */
    VECTOR(
        "mul.lo.u32 %small, %small, %lanes; mad.lo.u32 %first, %first, 4, %small; mov.u32 %lanes,"
            + " 1;");

    final String spread;

    Access(String spread) {
      this.spread = spread;
    }

    /** Loads or stores four registers at %place, where the predicate holds. */
    String move(boolean isDouble, String operation, String registers, String predicate) {
      String pair = operation.startsWith("ld") ? " DATA, PLACE;\n" : " PLACE, DATA;\n";
      String instruction =
          operation + (this == SCALAR ? "" : isDouble ? ".v2" : ".v4") + ".TYPE" + pair;
      String code;
      if (this == SCALAR) {
        code =
            OwnKernels.fourTimes(
                "mad.lo.u64 %next, %step, #, %place; and.pred %is, %in#, "
                    + predicate
                    + "; @%is "
                    + instruction.replace("DATA", "$#").replace("PLACE", "[%next]"));
      } else {
        String first = "@" + predicate + " " + instruction.replace("PLACE", "[%place]");
        code =
            isDouble
                ? first.replace("DATA", "{$0, $1}")
                    + first.replace("DATA", "{$2, $3}").replace("%place", "%place + 16")
                : first.replace("DATA", "{$0, $1, $2, $3}");
      }
      return code.replace("$", registers);
    }

    String kernel(boolean isDouble) {
      StringBuilder terms = new StringBuilder();
      StringBuilder sums = new StringBuilder();
      for (int term = 0; term < 4; term++) {
        terms
            .append("mad.lo.u64 %place, %index" + term + ", %rowStep, %base;\n")
            .append(move(isDouble, "ld.global.nc", "%t" + term + "_", "%has" + term));
        sums.append(
            OwnKernels.fourTimes("@%has$ fma.rn.TYPE %sum#, %value$, %t$_#, %sum#;\n")
                .replace("$", Integer.toString(term)));
      }
      String code =
          KERNEL
              .replace("NAME", name() + "_TYPE")
              .replace("SPREAD", spread)
              .replace("LONGEST", Integer.toString(Segments.LONGEST))
              .replace(
                  "LOCATE",
                  """
                  cvt.u64.u32 %wide, %first;
                  mad.lo.u64 %base, %wide, %columnStep, %base;
                  cvt.u64.u32 %step, %lanes;
                  mul.lo.u64 %step, %step, %columnStep;
                  """)
              .replace(
                  "BEGIN",
                  OwnKernels.fourTimes(
                      """
                      mad.lo.u32 %small, %lanes, #, %first;
                      setp.lt.u32 %in#, %small, %columns;
                      mov.TYPE %sum#, 0.0;
                      """))
              .replace(
                  "INDICES",
                  OwnKernels.fourTimes(
                      """
                      setp.gt.s32 %has#, %left, #;
                      @%has# ld.global.nc.u32 %index#, [%indices + # * 4];
                      @%has# ld.global.nc.TYPE %value#, [%values + # * BYTES];
                      """))
              .replace("TERMS", terms)
              .replace("SUMS", sums)
              .replace(
                  "FINISH",
                  move(isDouble, "ld.global", "%t0_", "%reads")
                      + OwnKernels.fourTimes(
                          "mul.rn.TYPE %sum#, %sum#, %alpha; @%reads fma.rn.TYPE %sum#, %beta,"
                              + " %t0_#, %sum#;\n")
                      + move(isDouble, "st.global", "%sum", "%in0"));
      return OwnKernels.forType(code, isDouble);
    }
  }

  private static final String PTX =
      OwnKernels.HEADER
          + Stream.of(Access.values())
              .map(it -> it.kernel(/* isDouble= */ false) + it.kernel(/* isDouble= */ true))
              .collect(Collectors.joining());

  private SegmentProduct() {}

  /**
   * Queues {@code c = alpha a b + beta c}, but for the parts of long rows, whose sums go to {@code
   * partial}.
   */
  static void launch(
      CudaStream stream,
      Segments a,
      double alpha,
      CudaMatrix<?> b,
      double beta,
      CudaMatrix<?> c,
      @Nullable CudaRange partial) {
    boolean isDouble = a.values() instanceof CudaDoubles;
    int columns = (int) c.getColumns();
    boolean hasVectors = columns % 4 == 0 && isAligned(b) && isAligned(c);
    // Eight lanes read a whole sector of a row of floats.
    int needed = Math.max(hasVectors ? 1 : Math.min(8, columns), (columns + 3) / 4);
    int lanes = Math.min(32, Integer.highestOneBit(2 * needed - 1));
    long segments = a.partCount() + a.offsets().getLength() - 1;
    CudaGrid grid =
        CudaGrid.of(
            CudaDim.of(
                (int) ((segments - 1) / (THREADS / lanes) + 1), (columns - 1) / (4 * lanes) + 1),
            CudaDim.of(lanes, THREADS / lanes));
    String name = (hasVectors ? Access.VECTOR : Access.SCALAR) + (isDouble ? "_f64" : "_f32");
    CudaCall call =
        OwnKernels.find(stream, PTX, name)
            .call(grid.on(stream))
            .with(segments)
            .with(a.partCount())
            .with(a.parts())
            .with(a.offsets())
            .with(a.targets())
            .with(a.indices())
            .with(a.values())
            .with(columns);
    for (CudaMatrix<?> it : List.of(b, c)) {
      call =
          OwnKernels.withMatrix(
              call, it.getBuffer(), it.getOffset(), it.getRowStride(), it.getColumnStride());
    }
    call = call.with(partial);
    OwnKernels.withNumber(OwnKernels.withNumber(call, isDouble, alpha), isDouble, beta).launch();
  }

  private static boolean isAligned(CudaMatrix<?> matrix) {
    long width = matrix.getBuffer().getElementType().getSize();
    long first = Region.of(matrix.getBuffer()).address() + matrix.getOffset() * width;
    return matrix.getColumnStride() == 1
        && (first | (matrix.getRowStride() * width)) % VECTOR_BYTES == 0;
  }
}
