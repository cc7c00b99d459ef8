/** The Gradle plugin {@code cudajvm}. Start at {@link cudajvm.gradle.CudaExtension}. */
@NullMarked
package cudajvm.gradle;

import org.jspecify.annotations.NullMarked;
