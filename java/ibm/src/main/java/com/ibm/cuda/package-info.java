/**
 * The API of IBM's CUDA4J, implemented over {@code cudajvm}.
 *
 * <p>Unless a class says otherwise, these rules hold:
 *
 * <ul>
 *   <li>Any thread may use any object, with no set-up. All work uses the device's primary context
 *       and, if it names no stream, the legacy default stream.
 *   <li>Whoever creates a buffer, stream, event, module or linker releases it. That is repeatable,
 *       and later use throws {@link java.lang.IllegalStateException}. The collector frees only
 *       pinned host buffers.
 *   <li>A failure of CUDA throws {@link com.ibm.cuda.CudaException}. Without a usable driver and
 *       device, its code is {@link com.ibm.cuda.CudaError#NoDevice}.
 *   <li>A call waits for the GPU only if it says that it blocks.
 * </ul>
 */
@NullMarked
package com.ibm.cuda;

import org.jspecify.annotations.NullMarked;
