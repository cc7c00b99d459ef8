/**
 * From CUDA C++ source to an image: compiling, link-time optimisation and fatbins. None of it needs
 * a GPU, and nothing here is closed.
 *
 * <p>The work is done by NVIDIA's NVRTC or nvcc, nvJitLink and nvFatbin, which {@link
 * cudajvm.compile.CudaToolkit} says how to provide. A call that needs a missing one throws a {@link
 * cudajvm.CudaException} that says what was tried.
 */
@NullMarked
package cudajvm.compile;

import org.jspecify.annotations.NullMarked;
