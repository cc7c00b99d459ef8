package cudajvm.compile;

import java.util.regex.Pattern;

/** The headers and names of libraries that only host code can use. */
final class HostLibraries {
  private static final Pattern HEADER =
      Pattern.compile(
          String.join(
              "|",
              // C++
              "any|charconv|codecvt|condition_variable|deque|exception|execution|filesystem|format",
              "forward_list|future|iomanip|ios|iosfwd|list|locale|(unordered_)?(map|set)|memory_resource",
              "(shared_)?mutex|print|queue|random|regex|stack|stdexcept|(f|i|io|o|s|str)stream|streambuf",
              "string|string_view|system_error|thread|typeindex|typeinfo|valarray|vector|version",
              // C and POSIX
              "c(ctype|errno|fenv|locale|setjmp|signal|uchar|wchar|wctype)",
              "(ctype|errno|fenv|locale|setjmp|signal|uchar|wchar|wctype|threads|err|execinfo)\\.h",
              "(dirent|dlfcn|fcntl|getopt|glob|libgen|netdb|poll|pthread|pwd|sched|semaphore)\\.h",
              "(byteswap|features|cpuid|arm_neon|\\w*intrin)\\.h",
              "(syslog|termios|unistd|omp|mpi|jni|Python|[wW]indows|conio|direct|io|process|tchar)\\.h",
              "(sys|arpa|netinet|linux|GL|GLES\\d?|GLFW|EGL|GLUT|OpenGL|X11|vulkan|opencv2?)/.*",
              // NVIDIA's
              "(cublas|cufft|cusolver|cusparse|cudnn|cutensor|cufile)(_v2|_api|Lt|Xt|Dn|Sp|Rf|w|_frontend)?\\.h",
              "(nccl|npp|nppi|npps|nvml|nvjpeg|nvrtc|nvJitLink|nvToolsExt\\w*|cupti)\\.h|nvtx3/.*",
              "(cuda_profiler_api|cudaProfiler|cuda_(gl|egl|vdpau)_interop|cudaGL|cuda_occupancy)\\.h",
              "cub/device/device_\\w+\\.cuh|cub/util_allocator\\.cuh",
              "thrust/((device|host|universal)_(vector|ptr|malloc|free)|execution_policy|system_error"
                  + "|adjacent_difference|binary_search|copy|count|equal|extrema|fill|find|for_each|gather"
                  + "|generate|inner_product|merge|partition|reduce|remove|replace|reverse|scan|scatter"
                  + "|sequence|sort|tabulate|transform|transform_reduce|transform_scan|unique)\\.h",
              // The helpers of NVIDIA's samples, which many files have taken over
              "(cutil|cutil_inline|shrUtils|nvrtc_helper|bits/stdc\\+\\+)\\.h",
              "helper_(cuda|cuda_drvapi|functions|gl|image|string|timer)\\.h"));

  /**
   * The toolkit's own, which device code can do without if they are not installed, or were removed
   * from CUDA.
   */
  private static final Pattern OPTIONAL_HEADER =
      Pattern.compile(
          "(cuda|cuda_runtime|cuda_runtime_api|curand|device_launch_parameters|device_functions|vector_types"
              + "|(texture_fetch|surface)_functions|cuda_(texture|surface)_types)\\.h");

  private static final Pattern NAME =
      Pattern.compile(
          String.join(
              "|",
              "(cuda|cu|gl)[A-Z]\\w+|(cublas|cufft|cusolver|cusparse|cudnn|nccl|npp|nvml|nvtx|nvrtc|glut|sdk)[A-Z_]\\w+",
              "curand(Create|Destroy|Generat|Set)\\w+|(MPI|omp|pthread|CUBLAS|CUFFT|CUDNN)_\\w+",
              "checkCudaErrors|getLastCudaError|f(open|close|read|write|printf|scanf|gets|puts|flush|seek|tell)",
              "sn?printf|sscanf|puts|perror|std(in|out|err)|exit|abort|s?rand|getenv|system|ato[ifl]",
              "[cr]e?alloc|qsort|time|gettimeofday|clock_gettime|u?sleep|str(n?(case)?cmp|n?cpy|n?cat|len|str|chr|to\\w+)",
              "cout|cerr|cin|endl|string|vector|map|[io]?(f|string)stream"));

  private HostLibraries() {}

  static boolean hasHeader(String name) {
    return HEADER.matcher(name).matches();
  }

  /** Whether a header that is not found may be taken as empty. */
  static boolean mayBeMissing(String name) {
    return hasHeader(name) || OPTIONAL_HEADER.matcher(name).matches();
  }

  static boolean hasName(String name) {
    return NAME.matcher(name).matches();
  }
}
