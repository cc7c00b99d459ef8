/**
 * Devices, code, buffers and streams. Start at {@link cudajvm.CudaDevice} and {@link
 * cudajvm.CudaFloats}.
 *
 * <p>Unless a class says otherwise, these rules hold:
 *
 * <ul>
 *   <li>Any thread may use any object, with no set-up.
 *   <li>Whoever creates an {@link java.lang.AutoCloseable} owns it and closes it. Closing is
 *       repeatable. A view, such as a function or a slice, owns nothing.
 *   <li>Using a closed object, or a view of one, throws {@link java.lang.IllegalStateException}. A
 *       call that races {@code close} either finishes or throws that.
 *   <li>Misuse throws the usual Java exception. Any call that reaches the driver may throw {@link
 *       cudajvm.CudaException}.
 *   <li>A call waits for the GPU only if it says that it blocks.
 *   <li>A typed buffer counts in elements, and untyped memory in bytes. Ranges exclude their end.
 * </ul>
 */
@NullMarked
package cudajvm;

import org.jspecify.annotations.NullMarked;
