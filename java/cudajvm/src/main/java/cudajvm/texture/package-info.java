/**
 * Images and volumes on the GPU's sampling hardware: arrays, strided copies, textures and surfaces.
 *
 * <p>The rules of package {@link cudajvm} hold. Sizes and positions are in elements, each of which
 * is one pixel with all its channels, unless a name says bytes. What the hardware cannot do throws
 * {@link java.lang.IllegalArgumentException} with the cause.
 */
@NullMarked
package cudajvm.texture;

import org.jspecify.annotations.NullMarked;
