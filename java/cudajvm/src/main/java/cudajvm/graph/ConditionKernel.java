package cudajvm.graph;

import cudajvm.CudaFunction;
import cudajvm.internal.library.OwnKernels;

/** The kernel that sets a condition to an int in memory. */
final class ConditionKernel {
  private static final String PTX =
      OwnKernels.HEADER
          + """
          .extern .func cudaGraphSetConditional(.param .b64 condition, .param .b32 value);
          .visible .entry setCondition(.param .b64 condition, .param .u64 value) {
            .reg .b64 %condition, %at;
            .reg .b32 %value;
            .param .b64 first;
            .param .b32 second;
            ld.param.b64 %condition, [condition];
            ld.param.u64 %at, [value];
            ld.b32 %value, [%at];
            st.param.b64 [first], %condition;
            st.param.b32 [second], %value;
            call.uni cudaGraphSetConditional, (first, second);
          }
          """;

  private ConditionKernel() {}

  static CudaFunction find(CudaCondition condition) {
    return OwnKernels.find(condition, PTX, "setCondition");
  }
}
